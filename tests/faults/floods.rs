//! Output without end.

use crate::support::*;

const MOST_MEMORY_KIB: u64 = 200 << 10;

/// What the model gets of a command in a goal, having checked Pando's peak memory.
fn flood(command: &str) -> String {
    let scratch = Scratch::with_config("[Goal]\nMaxIterations = 1\n[Bash]\nWait = '10m'");
    // As a test run, which plugins read for evidence, and after one that has loaded the tokenizer.
    scratch.program("cargo", &format!("[ $2 = warm ] && exec seq 2000\n{command}"));
    let model = Model::start([bash("cargo test warm"), bash("cargo test all")]);
    let kib = super::peak_kib(&scratch.command(Some(&model), &["--goal", "Look"])).0;
    assert!(kib < MOST_MEMORY_KIB, "{} MiB", kib >> 10);
    let result = model.results().remove(1);
    assert!(result.len() < 31_000, "{} bytes", result.len());
    result
}

#[test]
fn half_a_gigabyte_keeps_both_ends_and_its_last_error() {
    let noise = "yes 'all is well so far' | head -c 250000000";
    let result = flood(&format!("echo first; {noise}; echo; echo 'error: in the middle'; {noise}; echo last; exit 3"));
    assert!(result.starts_with("first\n") && result.ends_with("last\n[exit code 3]"));
    assert_has(&result, "error: in the middle");
    assert_has(&result, "; recall ");
}

#[test]
fn so_does_one_endless_line() {
    let noise = "head -c 250000000 /dev/zero | tr '\\0' x";
    let result = flood(&format!("{noise}; printf ' fatal: in the middle '; {noise}; printf ' last'"));
    assert!(result.contains("fatal: in the middle") && result.ends_with(" last\n[exit code 0]"));
}

#[test]
fn so_do_bytes_that_are_no_text() {
    let noise = "head -c 30000000 /dev/zero | tr '\\0' '\\377'";
    assert_has(flood(&format!("{noise}; echo ' error: in the middle'; {noise}")), "error: in the middle");
}

#[test]
fn so_do_errors_without_end() {
    assert_has(flood("seq -f 'error: case %.0f' 1500000; yes | head -c 9000000"), "error: case 1500000");
}
