//! What the guests of all three worlds can be told to do. `tests/conformance/plugin.lua` is their twin.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

static CALLS: AtomicU32 = AtomicU32::new(0);

/// Does what the setting `act` says. `input` is what the guest was given, as JSON.
pub fn act(settings: &str, input: Value, log: fn(&str)) -> Option<String> {
    std::panic::set_hook(Box::new(move |panic| log(&panic.to_string())));
    let settings: Value = serde_json::from_str(settings).unwrap();
    Some(match settings["act"].as_str()? {
        "echo" => input.to_string(),
        "settings" => settings.to_string(),
        "log" => {
            log("a note");
            "logged".to_owned()
        }
        "count" => (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string(),
        "read a file" => std::fs::read_to_string(settings["path"].as_str()?).unwrap_or("unreachable".to_owned()),
        "read a variable" => std::env::var("PATH").unwrap_or("unreachable".to_owned()),
        "throw" => panic!("out of cheese"),
        "loop" => loop {
            black_box(());
        },
        "hog" => loop {
            black_box(vec![0u8; 1 << 20].leak());
        },
        "recurse" => recurse(0).to_string(),
        "huge" => "x".repeat(33 << 20),
        _ => return None,
    })
}

fn recurse(depth: u32) -> u32 {
    if depth == u32::MAX { 0 } else { recurse(depth + 1).rotate_left(3) ^ recurse(depth + 2) }
}
