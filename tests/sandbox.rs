//! The sandbox in linked checkouts, and what it tells the model. `shell.rs` tests a system that has no Landlock.

use crate::git_hooks::{person_runs, repository};
use crate::shell::has_landlock;
use crate::support::*;

const COMMIT: &str = "touch a && git add a && git commit -qm a && git checkout -qb new && git branch -qD old";

/// The scratch folder is in the real temporary folder, so the sandbox gets another.
fn confined_results(scratch: &mut Scratch, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
    scratch.config = "[Sandbox]\nEnabled = true".to_owned();
    scratch.variables.push(("TMPDIR".into(), scratch.bin.display().to_string()));
    scratch.results(steps)
}

#[test]
fn a_linked_worktree_and_a_submodule_can_commit_but_not_change_the_main_checkout() {
    if !has_landlock() {
        return;
    }
    for (set_up, checkout) in [
        ("git worktree add -q ../data/worktrees/side; git branch old", "../data/worktrees/side"),
        ("git submodule -q add ../origin sub; git -C sub branch old", "sub"),
    ] {
        let mut scratch = repository();
        person_runs(&scratch, set_up);
        let outside = format!("touch '{}/b'", scratch.work.display());
        scratch.work = scratch.work.join(checkout).canonicalize().unwrap();
        let results = confined_results(&mut scratch, [bash(COMMIT), bash(&outside)]);
        assert_eq!(results[0], "[exit code 0]");
        assert_has(&results[1], "the sandbox");
    }
}

#[test]
fn a_forged_git_file_opens_nothing() {
    if !has_landlock() {
        return;
    }
    for forgery in [
        "echo 'gitdir: ../origin' > .git",
        "echo 'gitdir: ../origin/worktrees/side' > .git",
        "ln -s ../side/.git .git",
        "mkdir own; echo 'gitdir: own' > .git; echo \"$PWD/.git\" > own/gitdir; echo ../../origin > own/commondir",
    ] {
        let mut scratch = repository();
        person_runs(&scratch, &format!("git -C ../origin worktree add -q ../side; rm -rf .git; {forgery}"));
        confined_results(&mut scratch, [bash("touch ran ../origin/opened")]);
        assert!(scratch.has("ran") && !scratch.has("../origin/opened"), "{forgery}");
    }
}

#[test]
fn the_model_is_told_of_the_sandbox_only_where_it_was_the_cause() {
    if !has_landlock() {
        return;
    }
    let mut scratch = Scratch::new();
    scratch.program("fetcher", "mkdir ~/cache 2> /dev/null || { echo \"code EACCES\npath $HOME/cache\"; exit 1; }");
    scratch.write("run.sh", "true");
    scratch.write("old.log", format!("open {}/x: Permission denied\n", scratch.home.display()));
    let cases = [
        ("fetcher", true),
        ("fetcher 2>&1 | tail", true),
        ("fetcher 2>&1 | grep a -i", true),
        ("echo a > ~/x; cat run.sh", true),
        ("echo a | tee ~/x | wc -l", true),
        ("git config --global user.name A", true),
        ("cd ~ && mkdir x", true),
        ("./run.sh", false),
        ("./run.sh; true", false),
        ("cat old.log", false),
        ("grep denied old.log | head", false),
        ("cat ~/missing", false),
    ];
    let results = confined_results(&mut scratch, cases.map(|(line, _)| bash(line)));
    for ((line, is_blamed), result) in cases.iter().zip(results) {
        assert_eq!(result.contains("the sandbox"), *is_blamed, "{line}: {result}");
    }
}
