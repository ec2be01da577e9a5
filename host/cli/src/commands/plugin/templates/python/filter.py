# Import everything at the top: once built, a guest can open no file.
import re

import wit_world
from wit_world.imports import host
from wit_world.imports.filtering import CheckReport, Run

# Drop what you know to be noise, and keep the rest.
NOISE = re.compile(r"\s*(?:Downloading|Fetching|Waiting for) \S+$")


class WitWorld(wit_world.WitWorld):
    def describe(self) -> host.Manifest:
        manifest = host.Manifest("my-plugin")
        manifest.set_description("Drops progress lines")
        # The leading words of the commands to shorten, such as "deploy push".
        manifest.set_commands(["my-plugin"])
        return manifest

    def apply(self, run: Run) -> str | None:
        """Return None to decline, and the next filter is tried."""
        lines = host.plain(run.output()).splitlines()
        return "\n".join(line for line in lines if not NOISE.match(line))

    def check(self, run: Run) -> CheckReport | None:
        """If the command is a test, a build or a lint, a report makes it evidence for goals."""
        return None
