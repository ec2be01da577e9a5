use std::time::Duration;

use pando_config::{ServerConfig, Transport};
use pando_mcp::McpServers;
use pando_tools::servers::{ServerState, Servers};

use crate::{Fixture, PATIENCE, eventually, script};

/// Ignores SIGTERM, and starts a process that holds its pipes open.
const STUBBORN: &str = "trap '' TERM; sleep 60 & echo $! >>pids";

fn is_running(pid: &str) -> bool {
    if cfg!(target_os = "linux") {
        // An orphan stays a zombie where nothing reaps it.
        return std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    }
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
}

#[tokio::test]
async fn servers_start_together() {
    let folder = tempfile::tempdir().unwrap();
    let meet = |name: &str, other: &str| ServerConfig {
        name: name.into(),
        transport: script(&[("BEFORE", &format!("touch {name}; until [ -e {other} ]; do sleep 0.01; done"))]),
        timeout: PATIENCE,
    };
    let servers =
        McpServers::new(vec![meet("a", "b"), meet("b", "a")], folder.path().into(), vec![], folder.path().into());
    servers.settled().await;
    assert!(servers.states().values().all(|state| matches!(state, ServerState::Ready(_))));
    let unknown = servers.call("c", "echo", serde_json::Map::new()).await.unwrap_err();
    assert_eq!(unknown.to_string(), "there is no MCP server c");
}

#[tokio::test]
async fn a_hidden_variable_is_seen_only_if_the_server_sets_it() {
    let show = ("BEFORE", "ECHO=${HOME-unset}");
    assert_eq!(Fixture::start(script(&[show])).await.call("echo").await.unwrap().text, "unset");
    assert_eq!(Fixture::start(script(&[show, ("HOME", "own")])).await.call("echo").await.unwrap().text, "own");
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let fixture = Fixture::start(script(&[("BEFORE", r"seq 50000 >&2; printf 'no\033[0m key' >&2; exit 7")])).await;
    let cause = fixture.cause_of_death();
    assert!(cause.starts_with("it ended (exit status: 7)") && cause.ends_with("50000\nno key"), "{cause}");
    assert!(cause.len() < 2100);
    assert!(fixture.error("echo").await.ends_with(&cause));

    let missing = Transport::Stdio { command: "./absent".into(), arguments: vec![], variables: [].into() };
    assert!(Fixture::start(missing).await.cause_of_death().starts_with("cannot find \"./absent\""));
    assert_eq!(Fixture::start(Transport::Unusable("why".into())).await.cause_of_death(), "why");
}

#[tokio::test]
async fn a_start_that_times_out_is_ended() {
    for stall in ["sleep 60", "yes", "cat /dev/zero"] {
        let fixture = Fixture::unstarted(script(&[("BEFORE", stall)]), Duration::from_millis(300));
        fixture.servers.settled().await;
        assert!(fixture.cause_of_death().starts_with("it did not start within 300ms"));
        assert!(!fixture.file("pids").lines().any(is_running));
    }
}

#[tokio::test]
async fn a_crashed_server_keeps_its_tools_and_restarts_at_the_next_call() {
    for before in ["", STUBBORN] {
        let fixture = Fixture::start(script(&[("ECHO", "hi"), ("BEFORE", before)])).await;
        let version = fixture.servers.version();
        let error = fixture.error("crash").await;
        assert!(error.contains("exit status: 3") && error.ends_with("out of cheese"), "{error}");
        assert_eq!(fixture.tools(), ["first", "second"]);
        eventually(|| !fixture.file("pids").lines().any(is_running)).await;
        assert_eq!(fixture.call("echo").await.unwrap().text, "hi");
        assert_eq!(fixture.file("received").matches("crash").count(), 1);
        assert_eq!(fixture.servers.version(), version);
    }
}

#[tokio::test]
async fn an_answer_just_before_the_end_arrives() {
    assert_eq!(Fixture::start(script(&[])).await.call("last_words").await.unwrap().text, "bye");
}

#[tokio::test]
async fn restarts_in_a_row_are_bounded() {
    let fixture = Fixture::start(script(&[])).await;
    for _ in 0..3 {
        fixture.error("crash").await;
    }
    fixture.call("echo").await.unwrap();
    for _ in 0..10 {
        assert!(fixture.error("crash").await.ends_with("out of cheese"));
    }
    assert_eq!(fixture.file("pids").lines().count(), 4 + 5);
    assert!(fixture.cause_of_death().starts_with("after 5 restarts in a row"));
}

#[tokio::test]
async fn dropping_leaves_no_process_behind() {
    let while_starting = format!("{STUBBORN}; wait");
    for before in [STUBBORN, &while_starting] {
        let fixture = Fixture::unstarted(script(&[("BEFORE", before), ("AFTER", "wait")]), PATIENCE);
        fixture.servers.start();
        eventually(|| fixture.file("pids").lines().count() == 2).await;
        if before == STUBBORN {
            fixture.servers.settled().await;
        }
        let pids = fixture.file("pids");
        assert!(pids.lines().all(is_running));
        drop(fixture);
        eventually(|| !pids.lines().any(is_running)).await;
    }
}

#[tokio::test]
async fn stopping_closes_stdin_and_fails_calls() {
    let fixture = Fixture::start(script(&[("AFTER", "echo yes >closed")])).await;
    fixture.servers.stop();
    assert_eq!(fixture.file("closed"), "yes\n");
    assert_eq!(fixture.error("echo").await, "MCP server s is not running: it was stopped");

    let fixture = Fixture::start(script(&[])).await;
    let stop = async {
        eventually(|| fixture.file("received").contains("hang")).await;
        fixture.servers.stop();
    };
    assert!(tokio::join!(fixture.error("hang"), stop).0.ends_with("it was stopped"));
}

#[tokio::test]
async fn a_server_without_initialize_is_discovered_and_an_older_one_never_is() {
    let newer = Fixture::start(script(&[("NO_INITIALIZE", "1"), ("ECHO", "hello")])).await;
    assert_eq!(newer.tools(), ["first", "second"]);
    assert_eq!(newer.call("echo").await.unwrap().text, "hello");
    assert_eq!(newer.servers.instructions()["s"], "Be quick.");
    eventually(|| newer.file("received").contains("subscriptions/listen")).await;

    assert!(!Fixture::start(script(&[])).await.file("received").contains("server/discover"));
}
