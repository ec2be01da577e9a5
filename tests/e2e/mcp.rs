//! Real MCP servers, over both transports.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::*;

/// The server has no setting for its address, and would listen on every interface.
const ON_LOOPBACK: &str = "--import=data:text/javascript,import{Server}from'node:net';\
const{listen}=Server.prototype;Server.prototype.listen=function(port,...rest){return(listen.call(this,Number(port),'127.0.0.1',...rest))}";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
#[ignore = "needs real MCP servers"]
fn a_login_to_the_sdks_example_server_is_kept_until_the_logout() {
    let [port, auth_port] = [free_port(), free_port()];
    let sdk = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/node/node_modules/@modelcontextprotocol/sdk");
    let mut server = Command::new("node");
    server.arg(format!("{sdk}/dist/esm/examples/server/simpleStreamableHttp.js")).args(["--oauth", "--oauth-strict"]);
    server
        .env("MCP_PORT", port.to_string())
        .env("MCP_AUTH_PORT", auth_port.to_string())
        .env("NODE_OPTIONS", ON_LOOPBACK);
    let _running = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the server listens", || {
        [port, auth_port].iter().all(|port| TcpStream::connect(("127.0.0.1", *port)).is_ok())
    });
    let scratch = Scratch::with_config(&format!("[MCPServers.demo]\nURL = 'http://localhost:{port}/mcp'"));
    assert_has(scratch.pando(&["mcp", "list"]).out, "run `pando mcp login demo`");

    let mut login = Running(scratch.command(None, &["mcp", "login", "demo"]).spawn().unwrap());
    let mut lines = BufReader::new(login.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let page = lines.find(|line| line.starts_with("http")).expect("it names a page");
    // The example approves at once, so following its redirect is all that a browser does.
    let browser = Command::new("node")
        .args(["-e", "fetch(process.argv[1]).then(it => it.text()).then(console.log)", &page])
        .output();
    assert_has(String::from_utf8(browser.unwrap().stdout).unwrap(), "Pando is logged in");
    assert_has(lines.last().unwrap(), "Logged in.");
    let file = scratch.home.join(".local/share/pando/auth").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let steps =
        [bash("sleep 5"), call("demo_greet", json!({ "name": "Pando" })), bash(&format!("cat {}", file.display()))];
    let results = scratch.results(steps);
    assert_has(&results[1], "Hello, Pando!");
    assert_has(&results[2], r#""access_token":"[redacted by pando]""#);
    scratch.pando(&["mcp", "logout", "demo"]).ok();
    assert_has(scratch.pando(&["mcp", "list"]).out, "refused access");
}

#[test]
#[ignore = "needs real MCP servers"]
fn tools_of_real_servers_are_found_and_run() {
    let port = free_port();
    let mut server = Command::new("mcp-server-everything");
    server.arg("streamableHttp").env("PORT", port.to_string()).env("NODE_OPTIONS", ON_LOOPBACK);
    let _running = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());

    let scratch = Scratch::with_config(&format!(
        "[ToolDiscovery]\nMode = 'always'\n[MCPServers.remote]\nURL = 'http://127.0.0.1:{port}/mcp'\n\
         [MCPServers.local]\nCommand = 'mcp-server-everything'\nTimeout = '2m'\n[MCPServers.git]\nCommand = 'mcp-server-git'\nTimeout = '2m'"
    ));
    assert!(Command::new("git").args(["init", "-q"]).current_dir(&scratch.work).status().unwrap().success());
    assert_eq!(scratch.pando(&["mcp", "list"]).ok().matches("ready").count(), 3);

    let run = |tool: &str, parameters| call("tool_search", json!({ "tool_name": tool, "parameters": parameters }));
    let steps = [
        bash("sleep 15"), // A busy machine may start them later than the first request waits.
        call("tool_search", json!({ "query": "add two numbers", "source": "remote" })),
        run("remote_get-sum", json!({ "a": 2, "b": 40 })),
        run("local_echo", json!({ "message": "hello" })),
        run("git_git_status", json!({ "repo_path": scratch.work })),
        run("local_get-tiny-image", json!({})),
    ];
    let (ran, model) = scratch.play(&["--yolo", "-p", "Go"], steps);
    ran.ok();
    let request = model.last_request();
    let expected = [
        "remote_get-sum(a:number, b:number)",
        "42",
        "Echo: hello",
        "No commits yet",
        "[image from local_get-tiny-image",
    ];
    expected.iter().for_each(|part| assert_has(request.0.to_string(), part));
    assert_has(request.0.to_string(), "data:image/png;base64,");
}
