//! Folds the line that `zip` and `unzip` print for each file into one line for each folder.

wit_bindgen::generate!({ path: "wit", world: "output-filter" });

use std::collections::BTreeMap;

use pando::plugin::host::{self, Regex};

/// A complaint about a file follows its name after two spaces, so such a line does not match.
const ENTRY: &str = r"^ *(?:adding|updating|creating|inflating|extracting): ((?:\S+ )*?\S+)(?: \(\w+ \d+%\))? *$";
const FOLDER_DEPTH: usize = 2;

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        let manifest = Manifest::new("archives");
        manifest.set_description("Counts the files that zip and unzip handle, by folder");
        manifest.set_commands(&["zip".into(), "unzip".into()]);
        manifest
    }

    fn apply(run: &Run) -> Option<String> {
        log_panics();
        // With these, the output is the files' own content.
        if run.argv().iter().any(|word| word == "-p" || word == "-c") {
            return None;
        }
        let (entry, output) = (Regex::compile(ENTRY).expect("ENTRY is valid"), host::plain(&run.output()));
        let (mut kept, mut folders) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for line in output.lines() {
            match entry.find(line).and_then(|mut groups| groups.pop()?) {
                Some(path) if path.ends_with('/') => {}
                Some(path) => folders.entry(folder_of(&path)).or_default().push(path),
                None => kept.push(line.to_owned()),
            }
        }
        kept.extend(folders.iter().map(|(folder, files)| match &files[..] {
            [only] => only.clone(),
            _ => format!("{folder}/ ({} files)", files.len()),
        }));
        (!folders.is_empty()).then(|| kept.join("\n"))
    }

    fn check(_run: &Run) -> Option<CheckReport> {
        None
    }
}

fn folder_of(path: &str) -> String {
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    folder.split('/').take(FOLDER_DEPTH).collect::<Vec<_>>().join("/")
}

/// A guest has no stderr, so a panic's message would be lost.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
}
