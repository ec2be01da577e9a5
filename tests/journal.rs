//! Whose each change is, and what a revert, `/undo` and `/diff` make of it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;
use serde_json::json;

use crate::goals::{FIX_TESTS, calculator, ending, fix, signal_once_started};
use crate::support::*;

pub(crate) const UPDATE: [&str; 3] = ["-q", "--goal", "Update the files"];
pub(crate) const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

pub(crate) fn done() -> Step {
    say("The goal is complete. I updated the files.")
}

/// The person runs this in the project while the model thinks of `next`.
pub(crate) fn meanwhile(scratch: &Scratch, line: &'static str, next: Step) -> Step {
    let work = scratch.work.clone();
    with(move |_| {
        shell_in(&work, line);
        next.clone()
    })
}

#[test]
fn a_persons_edit_is_no_work_but_a_check_has_not_seen_it() {
    let scratch = calculator("MaxIterations = 2");
    let (ran, _) =
        scratch.play(&UPDATE, [bash("touch ../x"), meanwhile(&scratch, "echo mine > mine.txt", done()), done()]);
    assert_eq!((ending(&ran).as_str(), &ran.json()["changed_files"]), ("timeout 2 max_iterations", &json!([])));
    assert_eq!(scratch.pando(&["goal", "diff"]).ok(), "");

    let steps = [fix(), bash("cargo test"), meanwhile(&scratch, "echo more >> mine.txt", say("All tests pass."))];
    let ran = scratch.play(&FIX_TESTS, steps).0;
    assert_eq!((ending(&ran).as_str(), &ran.json()["changed_files"]), ("completed 1", &json!(["calc.rs"])));
    assert_eq!(ran.json()["checks"][0]["by_host"], true);
}

#[test]
fn a_revert_keeps_what_the_person_wrote_in_the_same_file() {
    let scratch = Scratch::new();
    scratch.write("poem", POEM);
    let second = meanwhile(&scratch, "sed -i s/four/mine/ poem", bash("sed -i s/seven/7/ poem"));
    scratch.play(&UPDATE, [edit("poem", "one", "1"), second, done()]).0.ok();
    let patch = scratch.pando(&["goal", "diff"]).ok();
    assert_has(&patch, "-one\n+1\n two\n three\n mine\n five\n six\n-seven\n+7\n");
    assert_has(scratch.pando(&["goal", "revert"]).ok(), "Restored poem, and kept the edits that others made to it");
    assert_eq!(scratch.read("poem"), POEM.replace("four", "mine"));
}

#[test]
fn an_edit_between_two_of_the_agents_is_reached_before_it_is_overwritten() {
    let scratch = Scratch::new();
    scratch.write("a", "0\n");
    let second = meanwhile(&scratch, "echo mine > a", bash("echo 2 > a"));
    scratch.play(&UPDATE, [bash("echo 1 > a"), second, done()]).0.ok();
    assert_has(scratch.pando(&["goal", "revert"]).error(), "a is back only to an edit of somebody else's");
    assert_eq!(scratch.read("a"), "mine\n");
    let then = |flags: &[&str]| {
        scratch.pando(&[&["goal", "revert"], flags].concat()).ok();
        scratch.read("a")
    };
    assert_eq!([then(&[]), then(&["--undo"]), then(&["--undo"])], ["0\n", "mine\n", "2\n"]);
}

#[test]
fn odd_names_modes_links_and_folders_come_back() {
    let scratch = Scratch::new();
    let odd = scratch.work.join(OsStr::from_bytes(b"caf\xe9/men\xfc"));
    scratch.write(&odd, "mine");
    scratch.shell("mkdir empty kept; mkdir -m 700 private; echo 1 > private/a; chmod 640 private/a; echo x > one; ln one two; echo f > swap");
    scratch.shell("git init -q; echo built > .gitignore; mkdir built; echo old > built/a; git add -f built/a");
    let wreck = "rm -r caf* private empty swap; mkdir -p swap/in fresh; touch kept/new; sed -i s/x/y/ one; sed -i s/old/new/ b*/a";
    scratch.play(&UPDATE, [bash(wreck), done()]).0.ok();
    assert_has(scratch.pando(&["goal", "diff"]).ok(), r#"--- "a/caf\351/men\374""#);
    scratch.pando(&["goal", "revert"]).ok();
    let status = |name: &str| scratch.work.join(name).metadata().unwrap();
    assert_eq!(fs::read(odd).unwrap(), b"mine");
    assert_eq!([status("private").mode() & 0o777, status("private/a").mode() & 0o777], [0o700, 0o640]);
    assert_eq!(status("one").ino(), status("two").ino());
    assert_eq!([scratch.read("one"), scratch.read("swap"), scratch.read("built/a")], ["x\n", "f\n", "old\n"]);
    assert_eq!(["empty", "kept", "kept/new", "fresh"].map(|name| scratch.has(name)), [true, true, false, false]);
}

#[test]
fn diff_and_revert_take_paths() {
    let scratch = Scratch::new();
    scratch.write("src/poem", POEM);
    scratch.shell("git init -q");
    let steps = [edit("src/poem", "two", "2\n2"), write("src/new/junk", "x\n"), bash("printf '\\0' > blob"), done()];
    scratch.play(&UPDATE, steps).0.ok();
    let stat = scratch.pando(&["goal", "diff", "--stat"]).ok();
    let words = stat.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words, "blob binary src/new/junk +1 -0 src/poem +2 -1 3 files changed, 3 lines added, 1 removed");
    let one = scratch.pando(&["--cwd", "src", "goal", "diff", "--", "poem"]);
    assert_eq!((one.out.matches("diff --git").count(), &*one.err), (1, ""));
    assert_has(scratch.pando(&["goal", "revert", "--", "poem"]).error(), "has not changed poem");
    assert_has(scratch.pando(&["goal", "revert", "--", "src/new/junk"]).ok(), "Removed src/new/junk\n");
    assert!(!scratch.has("src/new") && scratch.has("blob") && scratch.read("src/poem") != POEM);
}

#[test]
fn a_killed_commands_work_is_the_goals_and_later_work_is_not() {
    let (scratch, model) =
        (Scratch::new(), Model::start([bash("echo 1 > its; sleep 0.4; touch ../started; sleep 99")]));
    signal_once_started(&scratch, scratch.command(Some(&model), &UPDATE).spawn().unwrap(), Signal::KILL);
    scratch.write("mine", "x");
    let patch = scratch.pando(&["goal", "diff"]).ok();
    assert_has(&patch, "+++ b/its");
    assert_lacks(patch, "mine");
    let resumed = scratch.play(&["-q", "goal", "resume"], [done()]).0;
    assert_eq!((ending(&resumed).as_str(), &resumed.json()["changed_files"]), ("completed 2", &json!(["its"])));
    scratch.pando(&["goal", "revert"]).ok();
    assert!(scratch.has("mine") && !scratch.has("its"));
}

#[test]
fn a_denied_file_is_not_copied_and_a_revert_says_that_it_cannot_restore_it() {
    let scratch = Scratch::with_config("[Permissions]\nDeny = ['read(secret)']");
    scratch.write("secret", "a made-up password");
    scratch.program("scramble", "echo gone > secret");
    scratch.play(&UPDATE, [bash("scramble"), done()]).0.ok();
    assert_has(scratch.pando(&["goal", "revert"]).error(), "left secret as it is");
    for file in scratch.data.read_dir().unwrap().flatten().filter(|file| file.path().is_file()) {
        assert_lacks(String::from_utf8_lossy(&fs::read(file.path()).unwrap()), "made-up password");
    }
}

#[test]
fn commands_that_only_read_cost_no_scan() {
    let scratch = Scratch::new();
    scratch.write("poem", POEM);
    scratch.results(
        ["ls | sort -r | uniq -c", "cd . && sed -n '1,2p;/six/p' poem 2>/dev/null", "grep -c o poem; sleep 0"]
            .map(bash),
    );
    assert!(!scratch.data.join("checkpoints.sqlite3").exists());
    for line in ["sed -n 'w copy' poem", "sort -o copy poem", "uniq poem copy", "echo $(touch copy)", "cat poem > copy"]
    {
        scratch.results([bash(line)]);
        assert_has(scratch.play(&["--continue", "-p", "/undo"], []).0.err, "Removed copy.");
    }
}

#[test]
fn undo_covers_commands_and_sub_agents_and_outlives_a_restart() {
    let scratch = Scratch::with_config("[Mesnada]\nEnabled = true");
    scratch.write("poem", POEM);
    scratch.results([bash("sed -i s/one/1/ poem")]);
    let spawn = call("mesnada_spawn_agent", json!({ "prompt": "Write", "background": false }));
    scratch
        .play(&["--yolo", "--continue", "-p", "More"], [spawn, bash("echo x > sub.txt"), say("Written."), say("Done.")])
        .0
        .ok();
    scratch.shell("sed -i s/seven/mine/ poem");
    let typed = |command| scratch.play(&["--continue", "-p", command], []).0.err;
    let patch = typed("/diff");
    assert!(patch.contains("+1\n") && patch.contains("+++ b/sub.txt") && !patch.contains("mine"), "{patch}");
    assert_has(typed("/undo"), "Removed sub.txt.");
    assert_has(typed("/undo"), "Restored poem, and kept");
    assert_eq!(scratch.read("poem"), POEM.replace("seven", "mine"));
    assert_has(typed("/undo"), "no edit to undo");
    assert_has(typed("/redo"), "Restored poem");
    assert_has(typed("/redo"), "Restored sub.txt.");
    assert_has(typed("/redo"), "no /undo to take back");
    assert!(scratch.read("poem").starts_with("1\n") && scratch.read("poem").ends_with("mine\n"));
}

#[test]
fn ignored_files_that_a_command_names_come_back_and_others_are_named() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "data\n*.cfg\n*.o\n");
    ["data/x.csv", "a.cfg", "b.cfg", "c.cfg", "a.o"].iter().for_each(|name| scratch.write(name, "mine"));
    scratch.program("tidy", "rm c.cfg a.o");
    let steps = [bash("mv data fixtures; sed -i s/m/M/ fixtures/x.csv; gzip a.cfg; rm b.*"), bash("tidy"), done()];
    scratch.play(&UPDATE, steps).0.ok();
    assert_lacks(scratch.pando(&["goal", "diff"]).ok(), "data/x.csv");
    let warnings = scratch.pando(&["goal", "revert"]).error();
    assert_eq!((warnings.lines().count(), warnings.contains("left c.cfg as it is")), (1, true), "{warnings}");
    assert_eq!(["data/x.csv", "a.cfg", "b.cfg"].map(|name| scratch.read(name)), ["mine"; 3]);
}

#[test]
fn a_new_ignore_rule_hides_nothing_from_a_resumed_goal() {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1");
    scratch.write("notes.md", "mine");
    scratch.program("tidy", "rm notes.md");
    scratch.play(&UPDATE, [bash("echo '*.md' > .gitignore"), say("There is more to do.")]);
    scratch.play(&["goal", "resume"], [bash("tidy"), done()]);
    scratch.pando(&["goal", "revert"]).ok();
    assert_eq!(scratch.read("notes.md"), "mine");
}

#[test]
fn an_undo_that_fails_holds_up_no_earlier_one() {
    let scratch = Scratch::new();
    scratch.write("a", "0");
    scratch.play(&UPDATE, [bash("echo 1 > a; echo 1 > n"), done()]).0.ok();
    scratch.write("a", "mine");
    ["a", "n"].iter().for_each(|name| drop(scratch.pando(&["goal", "revert", "--", name]).ok()));
    scratch.write("n/file", "in the way");
    scratch.pando(&["goal", "revert", "--undo"]).error();
    scratch.pando(&["goal", "revert", "--undo"]).ok();
    assert_eq!(scratch.read("a"), "mine");
}
