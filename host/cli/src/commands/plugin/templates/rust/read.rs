wit_bindgen::generate!({ path: "wit", world: "read-strategy" });

use pando::plugin::host;

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        // The mode that it serves. "signatures", "map" or "auto" would be asked before Pando's own.
        let manifest = Manifest::new("my-plugin");
        manifest.set_description("Lists a file's top-level declarations");
        manifest
    }

    /// Return `None` to decline: the next strategy of this name is tried, or the whole file is sent.
    fn read_file(file: &File) -> Option<Answer> {
        log_panics();
        let top_level = file.outline()?.into_iter().filter(|symbol| symbol.depth() == 0);
        let lines: Vec<_> =
            top_level.map(|symbol| format!("{}-{} {}", symbol.line(), symbol.end_line(), symbol.signature())).collect();
        (!lines.is_empty()).then(|| Answer::text(&lines.join("\n")))
    }
}

/// A guest has no stderr, so a panic's message would be lost.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
}
