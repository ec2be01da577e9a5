wit_bindgen::generate!({ path: "wit", world: "output-filter" });

use pando::plugin::host::{self, Regex};
use serde_json::{Value, json};

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        let manifest = Manifest::new("conformance");
        manifest.set_description("Does as it is told");
        manifest.set_commands(&["deploy push".into()]);
        manifest.set_match_command("^ship");
        manifest.set_sniff(&["^Deploying".into()]);
        manifest.set_composable(true);
        manifest.set_runner(true);
        manifest
    }

    fn apply(run: &Run) -> Option<String> {
        let settings: Value = serde_json::from_str(&host::settings()).unwrap();
        let input = json!({
            "command": run.command(), "argv": run.argv(), "cwd": run.cwd(), "exit_code": run.exit_code(),
            "own_exit_code": run.own_exit_code(), "output": run.output(),
        });
        let result = conformance::act(&settings.to_string(), input, host::log);
        let Some(pattern) = settings["pattern"].as_str() else { return result };
        let (regex, text) = (Regex::compile(pattern).unwrap(), host::plain(&run.output()));
        let helped = json!({
            "error": host::looks_like_error(&text), "test": regex.test(&text),
            "first": regex.find(&text).map(|groups| groups[0].clone()), "matches": regex.find_all(&text).len(),
            "replaced": regex.replace(&text, settings["replacement"].as_str()?),
        });
        Some(helped.to_string())
    }

    fn check(_run: &Run) -> Option<CheckReport> {
        let settings: Value = serde_json::from_str(&host::settings()).unwrap();
        let report = CheckReport::new(settings["check"].as_str()?, Some(false));
        report.set_tool("deployer");
        report.set_selection(&["web".into()]);
        report.set_count(3);
        report.set_summary("1 of 3 failed");
        report.set_failures(&["login".into()]);
        Some(report)
    }
}
