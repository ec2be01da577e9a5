# Import everything at the top: once built, a guest can open no file.
import wit_world
from wit_world.imports import host
from wit_world.imports.reading import Answer, File


class WitWorld(wit_world.WitWorld):
    def describe(self) -> host.Manifest:
        # The mode that it serves. "signatures", "map" or "auto" would be asked before Pando's own.
        manifest = host.Manifest("my-plugin")
        manifest.set_description("Lists a file's top-level declarations")
        return manifest

    def read_file(self, file: File) -> Answer | None:
        """Return None to decline: the next strategy of this name is tried, or the whole file is sent."""
        top_level = [symbol for symbol in file.outline() or [] if symbol.depth() == 0]
        lines = [f"{symbol.line()}-{symbol.end_line()} {symbol.signature()}" for symbol in top_level]
        return Answer.text("\n".join(lines)) if lines else None
