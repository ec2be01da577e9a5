//! Commands, jobs and the sandbox.

use std::io::Write;

use serde_json::json;

use crate::support::*;

/// Whether the process whose id is in this file of the project has ended.
pub(crate) fn has_ended(scratch: &Scratch, pid_file: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", scratch.read(pid_file).trim()])
        .output()
        .unwrap()
        .stdout;
    state.trim_ascii().is_empty() || state.trim_ascii().starts_with(b"Z")
}

fn job(id: u32, action: &str) -> Step {
    call("job", json!({ "id": id, "action": action }))
}

#[test]
fn a_timeout_kills_all_that_a_command_started() {
    let scratch = Scratch::new();
    let command = "trap '' TERM; sleep 99 & echo $! > deaf; set -m; sleep 99 & echo $! > own_group; echo began; wait";
    let results = scratch.results([call("bash", json!({ "command": command, "timeout": 1500 }))]);
    assert_has(&results[0], "began\n[killed at its timeout of 1500 ms; exit code 137]");
    wait_until("they have ended", || has_ended(&scratch, "deaf") && has_ended(&scratch, "own_group"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_left_the_session_does_not_hold_up_the_call() {
    let scratch = Scratch::new();
    assert!(scratch.results([bash("setsid sleep 99 & echo $! > pid; echo hi")])[0].starts_with("hi\n[exit code 0"));
    std::process::Command::new("kill").arg(scratch.read("pid").trim()).status().unwrap();
}

#[test]
fn nothing_waits_for_a_person_and_nothing_persists() {
    let results = Scratch::new().results([
        bash("read x"),
        bash("read x < /dev/tty"),
        bash("$EDITOR f; echo $PAGER; cd /; export A=1"),
        bash("pwd; echo \"<$A>\""),
    ]);
    assert_eq!(results[0], "[exit code 1]");
    assert_has(&results[1], "[exit code 1]");
    assert_eq!(results[2], "cat\n[exit code 0]");
    assert_has(&results[3], "the work é\n<>");
}

#[test]
fn a_slow_command_becomes_a_job() {
    let scratch = Scratch::with_config("[Bash]\nWait = '500ms'");
    let slow = bash("echo one; until [ -e go ]; do sleep 0.05; done; echo two; exit 3");
    let results = scratch.results([slow, job(1, "read"), write("go", ""), job(1, "wait"), job(1, "read")]);
    assert_has(&results[0], "as job 1]");
    assert_has(&results[1], "[job 1 is still running]");
    assert_eq!(results[3], "two\n[job 1 has ended; exit code 3]");
    assert_has(&results[4], "there is no job 1");
}

#[test]
fn jobs_can_be_killed_and_end_with_the_conversation() {
    let scratch = Scratch::new();
    let background = call("bash", json!({ "command": "echo $$ > first; sleep 99", "background": true }));
    let results = scratch.results([background, bash("sleep 99 & echo $! > second"), job(1, "kill")]);
    assert_has(&results[1], "what it left in the background is job 2");
    assert_has(&results[2], "job 1 has ended");
    assert!(has_ended(&scratch, "first") && has_ended(&scratch, "second"));
}

/// Asks the kernel itself, so that a sandbox which fails for another reason fails its test.
pub(crate) fn has_landlock() -> bool {
    // landlock_create_ruleset(NULL, 0, LANDLOCK_CREATE_RULESET_VERSION)
    let version =
        "import ctypes, sys; sys.exit(sys.platform != 'linux' or ctypes.CDLL(None).syscall(444, None, 0, 1) < 3)";
    std::process::Command::new("python3").args(["-c", version]).status().unwrap().success()
}

#[test]
fn the_sandbox_confines_commands_and_file_tools_or_refuses_to_start() {
    let mut scratch = Scratch::with_config("[Sandbox]\nWritablePaths = ['listed']");
    scratch.variables.push(("TMPDIR".into(), scratch.bin.display().to_string()));
    scratch.write(scratch.home.join("listed/kept"), "");
    scratch.write(scratch.home.join("precious"), "mine");
    let steps = [
        bash("touch in $TMPDIR/t ~/listed/new 2> /dev/null; sh -c ': > ~/precious'; rm ~/precious"),
        write("~/precious", "x"),
        write("a/b", "x"),
    ];
    let (ran, model) = scratch.play(&["--sandbox", "--yolo", "-p", "Go"], steps);
    assert_eq!(std::fs::read_to_string(scratch.home.join("precious")).unwrap(), "mine");
    if !has_landlock() {
        assert_has(ran.error(), "sandbox is asked for but unavailable");
        assert!(model.requests().is_empty() && !scratch.has("in"));
        // Not `eprintln!`, which the test runner hides when a test passes.
        return writeln!(std::io::stderr(), "note: this kernel lacks Landlock 3, so only the refusal was tested")
            .unwrap();
    }
    ran.ok();
    assert!(
        scratch.has("in")
            && scratch.has("a/b")
            && scratch.bin.join("t").exists()
            && scratch.home.join("listed/new").exists()
    );
    model.results()[..2].iter().for_each(|result| assert_has(result, "the sandbox"));
}

#[test]
fn one_end_of_an_output_can_be_asked_for() {
    let ends = [
        json!({ "command": "seq 9", "head_limit": 2 }),
        json!({ "command": "seq 9", "head_limit": 2, "tail_lines": 1 }),
    ];
    let results = Scratch::new().results(ends.map(|arguments| call("bash", arguments)));
    assert!(
        results[0].starts_with("1\n2\n[7 lines cut; recall ") && results[1].ends_with("]\n9\n[exit code 0]"),
        "{results:?}"
    );
}

#[test]
fn a_hidden_failure_counts_and_a_word_that_was_asked_for_does_not() {
    let scratch = Scratch::new();
    scratch.program("suite", "echo \"3 passed; $1 failed\"; exit $1");
    scratch.write("src/a.py", "raise ValueError('error: bad')\n");
    let cases = [
        ("suite 0; true", false),
        ("suite 2; true", true),
        ("suite 2\ntrue", true),
        ("ls; suite 2 2>&1 | tail -5", true),
        ("grep -rn error src | head", false),
        ("cat src/a.py | grep -n error; true", false),
        ("find src -name '*.py' | xargs grep error | sort", false),
        ("suite 0; grep error src/a.py", false),
        ("sed -n 1p src/a.py; cat src/a.py", false),
        ("test -e gone || echo 'not found'", false),
    ];
    let events = scratch.play(&["--yolo", "-f", "jsonl", "-p", "Test"], cases.map(|(line, _)| bash(line))).0.ok();
    let events = events.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert_eq!(
        events.filter_map(|event| event["failed"].as_bool()).collect::<Vec<_>>(),
        cases.map(|(_, failed)| failed)
    );
}

#[test]
fn a_jobs_output_is_read_while_the_database_is_locked() {
    let scratch = Scratch::new();
    let flood = "until [ -e go ]; do sleep 0.05; done; sleep 0.5; head -c 1000000 /dev/zero; touch flooded";
    let (database, work) = (scratch.data.join("state.sqlite3"), scratch.work.clone());
    let lock_until_flooded = with(move |_| {
        let (connection, work) = (rusqlite::Connection::open(&database).unwrap(), work.clone());
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        std::fs::write(work.join("go"), "").unwrap();
        std::thread::spawn(move || {
            wait_until("the job has printed more than a pipe holds", || work.join("flooded").exists());
            drop(connection);
        });
        say("Done.")
    });
    let steps = [call("bash", json!({ "command": flood, "background": true })), lock_until_flooded];
    let (ran, _) = scratch.play(&["--yolo", "-q", "-p", "Go"], steps);
    assert_eq!((ran.err.as_str(), scratch.has("flooded")), ("", true), "storing the reply held up the job");
}

#[test]
fn a_line_longer_than_one_argument_runs_as_typed() {
    let (scratch, text) = (Scratch::new(), "é 'a' \"$b\" \\n * 表\n".repeat(40_000));
    let line = format!("cat > long <<'END'\n{text}END\nwords='x y'; printf '[%s]' $# $words; exit 3");
    let result = scratch.results([bash(&line)]).remove(0);
    assert!(result.starts_with("[0][x][y]") && result.contains('3'), "{result}");
    assert!(scratch.read("long") == text);
}
