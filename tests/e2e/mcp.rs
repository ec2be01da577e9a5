//! Real MCP servers, over both transports.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::*;

/// The server has no setting for its address, and would listen on every interface.
const ON_LOOPBACK: &str = "--import=data:text/javascript,import{Server}from'node:net';\
const{listen}=Server.prototype;Server.prototype.listen=function(port,...rest){return(listen.call(this,Number(port),'127.0.0.1',...rest))}";

#[test]
#[ignore = "needs real MCP servers"]
fn tools_of_real_servers_are_found_and_run() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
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
