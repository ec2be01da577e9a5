wit_bindgen::generate!({ path: "wit", world: "output-filter" });

use pando::plugin::host::{self, Regex};

/// Drop what you know to be noise, and keep the rest.
const NOISE: &str = r"^\s*(?:Downloading|Fetching|Waiting for) \S+$";

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        let manifest = Manifest::new("my-plugin");
        manifest.set_description("Drops progress lines");
        // The leading words of the commands to shorten, such as "deploy push".
        manifest.set_commands(&["my-plugin".into()]);
        manifest
    }

    /// Return `None` to decline, and the next filter is tried.
    fn apply(run: &Run) -> Option<String> {
        log_panics();
        let noise = Regex::compile(NOISE).expect("NOISE is valid");
        let output = host::plain(&run.output());
        Some(output.lines().filter(|line| !noise.test(line)).collect::<Vec<_>>().join("\n"))
    }

    /// If the command is a test, a build or a lint, a report makes it evidence for goals.
    fn check(_run: &Run) -> Option<CheckReport> {
        log_panics();
        None
    }
}

/// A guest has no stderr, so a panic's message would be lost.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
}
