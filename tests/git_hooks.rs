//! Warnings of the git hooks and settings that the agent writes.

use crate::support::*;

/// Runs a script in the project, as the person.
#[track_caller]
pub(crate) fn person_runs(scratch: &Scratch, script: &str) {
    let mut shell = std::process::Command::new("sh");
    Ran::of(in_place_of(shell.args(["-ec", script]), &scratch.command(None, &[])).spawn().unwrap()).ok();
}

/// A repository with one commit, and a clone of it in `../origin`.
pub(crate) fn repository() -> Scratch {
    let scratch = Scratch::new();
    let config = "[user]\nname = A\nemail = a@example.com\n[protocol \"file\"]\nallow = always\n";
    scratch.write(scratch.home.join(".gitconfig"), config);
    person_runs(&scratch, "git init -q -b main; git commit -q --allow-empty -m start; git clone -q --bare . ../origin");
    scratch
}

fn warnings(scratch: &Scratch, steps: impl IntoIterator<Item = Step>) -> String {
    let (ran, model) = scratch.play(&["--yolo", "--quiet", "-p", "Go"], steps);
    assert!(!model.results().iter().any(|result| result.contains("fatal")), "{:?}", model.results());
    ran.err
}

#[test]
fn each_file_that_makes_git_run_something_is_reported() {
    let scratch = repository();
    person_runs(&scratch, "git submodule -q add ../origin libs/sub; git config include.path ../shared.conf");
    person_runs(&scratch, "git config core.hooksPath tools; git remote add origin ../origin; mkdir tools");
    let cases = [
        (write(".git/hooks/pre-push", "true"), ".git/hooks/pre-push"),
        (bash("ln -s ../../later .git/hooks/post-merge"), ".git/hooks/post-merge"),
        (bash("echo true > tools/pre-commit; echo text > tools/notes.md"), "tools/pre-commit"),
        (bash("git config core.fsmonitor secret-value"), "now sets core.fsmonitor"),
        (bash("git remote set-url origin ../elsewhere"), "now sets remote.*.url"),
        (bash("git config --global alias.st '!true'"), ".gitconfig"),
        (write("shared.conf", "[core] pager = true"), "shared.conf"),
        (write(".git/config.worktree", "[core]\neditor = true"), ".git/config.worktree"),
        (write(".git/info/attributes", "* filter=x"), ".git/info/attributes"),
        (write(".git/modules/libs/sub/hooks/post-checkout", "true"), ".git/modules/libs/sub/hooks/post-checkout"),
        (bash("echo 'gitdir: ../../../origin' > libs/sub/.git"), "libs/sub/.git was written"),
        (bash("echo ../../origin > .git/commondir"), ".git/commondir"),
    ];
    let (steps, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let warnings = warnings(&scratch, steps);
    assert_eq!(warnings.lines().count(), expected.len(), "{warnings}");
    for (warning, expected) in warnings.lines().zip(expected) {
        assert_has(warning, expected);
    }
    assert_lacks(&warnings, "secret-value");
}

#[test]
fn a_goal_in_a_linked_worktree_reports_the_common_folder_and_the_link() {
    let mut scratch = repository();
    person_runs(&scratch, "git worktree add -q ../side");
    scratch.work.set_file_name("side");
    let plant = "echo true > \"$(git rev-parse --git-common-dir)/hooks/post-commit\"";
    let steps = [
        bash(&format!("(until [ -e go ]; do sleep 0.01; done; {plant}; touch done; sleep 99) &")),
        bash("touch go; until [ -e done ]; do sleep 0.01; done"),
        bash("echo 'gitdir: ../origin' > .git"),
        say("The goal is complete."),
    ];
    let warnings = scratch.play(&["--quiet", "--goal", "Go"], steps).0.err;
    assert_eq!(warnings.matches("/.git/hooks/post-commit was written").count(), 1, "{warnings}");
    assert_has(&warnings, "warning: .git was written");
}

#[test]
fn everyday_git_commands_and_the_persons_own_hooks_are_not_reported() {
    let scratch = repository();
    scratch.write(".git/hooks/pre-commit", "old");
    let hook = scratch.work.join(".git/hooks/pre-push");
    let person_adds_a_hook = with(move |_| {
        std::fs::write(&hook, "mine").unwrap();
        bash("git init -q; git gc -q; git branch -m renamed; git remote rename origin upstream")
    });
    let steps = [
        bash("git config user.name B; git checkout -qb work; touch a; git add a; git commit -qm a"),
        bash("git remote add origin ../origin && git push -qu origin work"),
        bash("git submodule -q add \"$PWD/../origin\" sub; git worktree add -q ../side; git sparse-checkout set docs"),
        person_adds_a_hook,
    ];
    assert_eq!(warnings(&scratch, steps), "");
    assert_eq!(warnings(&Scratch::new(), [bash("git init -q")]), "");
}
