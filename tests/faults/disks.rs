//! A data folder that takes no more, and the limits of the recall store.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use super::sound_database;
use crate::goals::{FIX_TESTS, calculator, ending};
use crate::support::*;

/// The work was done, unfiltered, and the person heard once of each thing that was not kept.
#[track_caller]
fn assert_only_the_record_is_lost(ran: &Ran, model: &Model) {
    assert_eq!(ending(ran), "completed 1");
    assert!(model.results().iter().all(|result| !result.contains("recall")));
    assert_has(&model.results()[0], "case_7");
    assert_eq!(
        ["is not recorded", "could not be recalled"].map(|words| ran.err.matches(words).count()),
        [1, 1],
        "{}",
        ran.err
    );
}

#[test]
fn a_folder_that_cannot_be_written_costs_the_record_and_not_the_work() {
    let scratch = calculator("");
    // Rights would not stop a test that runs as root.
    scratch.write(&scratch.data, "a file where the folder should be");
    let (ran, model) = scratch.play(&FIX_TESTS, mend_calculator());
    assert_only_the_record_is_lost(&ran, &model);
    assert_has(&ran.err, "savings are not recorded");
    assert_has(scratch.pando(&["run", "--", "cargo", "test"]).ok(), "case_7");
}

#[test]
fn so_does_a_full_disk_and_what_was_stored_stays_sound() {
    let scratch = calculator("");
    scratch.play(&["-p", "Before"], []).0.ok();
    // No file may grow beyond 512 bytes, and a write that would fails part way.
    let (mut full, model) = (Command::new("sh"), Model::start(mend_calculator()));
    full.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$@""#, "sh"]);
    assert_only_the_record_is_lost(&Ran::of(wrapped(full, &scratch.command(Some(&model), &FIX_TESTS))), &model);
    sound_database(&scratch.data);
    let (ran, model) = scratch.play(&["--continue", "-p", "After"], []);
    assert_eq!(
        (ran.err.as_str(), model.last_request().of_role("user")),
        ("", vec!["[The project]\nFiles: calc.rs\n\nBefore".to_owned(), "After".to_owned()])
    );
    assert_eq!(scratch.data.join("recall").read_dir().unwrap().count(), 0, "no part of an original stays");
}

#[test]
fn the_recall_store_is_private_and_drops_what_is_too_old_or_too_much() {
    let scratch = calculator("");
    let store = scratch.data.join("recall");
    let first = recall_id(&scratch.results([bash("cargo test")])[0]);
    for (path, mode) in
        [(store.clone(), 0o700), (store.join(&first), 0o600), (scratch.data.join("state.sqlite3"), 0o600)]
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode, "{}", path.display());
    }
    let keep = |name: &str, mib: u64, days: u64| {
        let file = File::create(store.join(name)).unwrap();
        file.set_len(mib << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
    };
    for (kept, dropped) in [((1, 29), (1, 31)), ((300, 1), (300, 2))] {
        keep("000000001", kept.0, kept.1);
        keep("000000002", dropped.0, dropped.1);
        fs::remove_file(store.join(".pruned")).unwrap();
        scratch.pando(&["run", "cargo test"]);
        assert_eq!([&*first, "000000001", "000000002"].map(|id| store.join(id).exists()), [true, true, false]);
    }
}
