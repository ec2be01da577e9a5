//! What the first prompt says of the project.

use crate::audit::project;
use crate::goals::FIX_TESTS;
use crate::support::*;

fn first_prompt(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.play(arguments, []).1.requests()[0].last("user")
}

#[test]
fn it_has_git_the_tree_and_the_tests_once() {
    let scratch = project("");
    scratch.shell("git init -qb trunk; git add .; git -c user.name=a -c user.email=a@example.com commit -qm 'Add sums'; echo >> calc.sh");
    let overview = "[The project]\nGit: trunk, at \"Add sums\"; M calc.sh\nFiles: Cargo.toml calc.sh tests/\ntests/: adds.sh doubles.sh\nTests: `cargo test --no-fail-fast`";
    assert_eq!(first_prompt(&scratch, &["-p", "Hello"]), format!("{overview}\n\nHello"));
    assert_eq!(first_prompt(&scratch, &["--continue", "-p", "Again"]), "Again");
    assert_eq!(first_prompt(&project("[TokenOptimization]\nProjectOverview = false"), &["-p", "Hello"]), "Hello");
}

#[test]
fn it_stays_small_and_runs_no_program_of_the_repositorys() {
    let scratch = Scratch::new();
    (0..900).for_each(|n| scratch.write(format!("package_{}/part_{}/file_{n}.py", n % 90, n % 7), ""));
    scratch.shell("git init -q; echo '* filter=x' > .gitattributes; git add .; touch package_1/*/*; git config filter.x.clean 'touch ../ran; cat'");
    assert!(tokens(&first_prompt(&scratch, &["-p", "Hello"])) < 400 && !scratch.has("../ran"));
}

#[test]
fn only_a_goal_about_failing_checks_starts_with_their_output() {
    assert_has(first_prompt(&project(""), &FIX_TESTS), "`cargo test --no-fail-fast` was just run for you:\n");
    assert_has(first_prompt(&project(""), &["--goal", "CI is red. Sort it out."]), "1 failed");
    assert_lacks(first_prompt(&project(""), &["--goal", "Add a triple function, with tests"]), "was just run");
    assert_lacks(first_prompt(&project("RunChecks = false"), &FIX_TESTS), "was just run");
}

#[test]
fn it_lists_no_file_that_a_rule_denies() {
    let scratch = Scratch::with_config("[Permissions]\nDeny = ['read(private/**)']");
    scratch.write("private/layoffs.txt", "");
    scratch.write("public/menu.txt", "");
    let prompt = first_prompt(&scratch, &["-p", "Hello"]);
    assert_has(&prompt, "menu.txt");
    assert_lacks(&prompt, "layoffs");
}
