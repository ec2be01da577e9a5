//! A run with one reply, beside Codex, against one scripted server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::{Bench, Cost, cost_of, median};
use crate::{release_folder, succeed};

const PACKAGE: &str = "@openai/codex@0.177.3";
const RUNS: usize = 11;
/// The usual size: words in the prompt, pieces of the reply, lines of `AGENTS.md`, and files in the project.
const USUAL: (usize, usize, usize, usize) = (40, 300, 40, 500);

fn packages() -> Result<PathBuf> {
    Ok(release_folder()?.with_file_name("peers"))
}

/// Installs Codex, and gives xtask on a network of its own, where Codex reaches nothing but the script.
pub(super) fn isolated(xtask: &Path) -> Result<Command> {
    succeed(Command::new("npm").args(["install", "--silent", "--no-audit", PACKAGE, "--prefix"]).arg(packages()?))?;
    let mut command = Command::new("unshare");
    command.args(["--net", "--map-root-user", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]).arg(xtask);
    Ok(command)
}

/// The native program. Through npm's launcher, Node.js would add to its cost.
fn codex() -> Result<PathBuf> {
    let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let systems = inside(packages()?.join("node_modules/@openai")).flat_map(|package| inside(package.join("vendor")));
    systems
        .map(|system| system.join("bin/codex"))
        .find(|program| program.is_file())
        .context("Codex has no native program")
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    for scale in [1, 10] {
        let (project, prompt) = (project(bench.folder(), scale)?, "Explain this. ".repeat(scale * USUAL.0 / 2));
        let url = serve(scale * USUAL.1)?;
        let mut costs: [Vec<Cost>; 2] = Default::default();
        for _ in 0..RUNS {
            let home = home(bench.folder(), &url)?;
            let mut commands = [bench.command(&bench.pando()?, &project), bench.command(&codex()?, &project)];
            commands[0].args(["--model", "openai-compatible.scripted", "--quiet", "--prompt", &prompt]);
            commands[1]
                .args(["exec", "--model", "scripted", "--sandbox", "workspace-write", &prompt])
                .stderr(Stdio::null());
            for (command, costs) in commands.iter_mut().zip(&mut costs) {
                costs.push(cost_of(command.env("HOME", home.path()))?);
            }
        }
        let size = if scale == 1 { "one reply" } else { "ten times the size" };
        let [cpu, memory] = [|cost: &Cost| cost.cpu_ms, |cost: &Cost| cost.peak_mib]
            .map(|of| costs.each_ref().map(|runs| median(runs.iter().map(of))));
        for (what, [ours, theirs], unit, share) in [("CPU time", cpu, "ms", 0.15), ("peak memory", memory, "MiB", 0.25)]
        {
            bench.report(&format!("{size}: {what}"), ours, unit, None);
            bench.report("  Codex's", theirs, unit, None);
            bench.report("  as a ratio", ours / theirs, "×", Some(share));
        }
    }
    Ok(())
}

fn project(folder: &Path, scale: usize) -> Result<PathBuf> {
    let project = folder.join(format!("project-{scale}"));
    fs::create_dir_all(project.join("src"))?;
    fs::write(
        project.join("AGENTS.md"),
        "Keep each change small, and run the tests before you finish.\n".repeat(scale * USUAL.2),
    )?;
    (0..scale * USUAL.3).try_for_each(|n| fs::write(project.join(format!("src/part_{n}.py")), "value = 1\n"))?;
    succeed(Command::new("git").args(["init", "--quiet"]).current_dir(&project))?;
    Ok(project)
}

/// A new one for each run, so both programs also set up their stores.
fn home(folder: &Path, url: &str) -> Result<tempfile::TempDir> {
    let home = tempfile::tempdir_in(folder)?;
    fs::write(home.path().join(".pando.toml"), format!("[Providers.openai-compatible]\nBaseURL = '{url}'\n"))?;
    fs::create_dir(home.path().join(".codex"))?;
    let settings = format!(
        "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
         features = {{ plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false }}\n\
         model_providers.scripted = {{ name = 'scripted', base_url = '{url}', wire_api = 'responses' }}\n"
    );
    fs::write(home.path().join(".codex/config.toml"), settings)?;
    Ok(home)
}

/// Gives its address.
fn serve(pieces: usize) -> Result<String> {
    let server = Server::http("127.0.0.1:0").map_err(anyhow::Error::from_boxed)?;
    let url = format!("http://{}/v1", server.server_addr());
    let stream: Header = "content-type: text/event-stream".parse().ok().context("the header is wrong")?;
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let events = if request.url().ends_with("/responses") { responses(pieces) } else { chat(pieces) };
            let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
            // A run whose request fails, fails too.
            let _ = std::io::copy(request.as_reader(), &mut std::io::sink());
            let _ = request.respond(Response::from_data(body).with_header(stream.clone()));
        }
    });
    Ok(url)
}

const PIECE: &str = " word";

fn chat(pieces: usize) -> Vec<Value> {
    let mut events = vec![json!({ "choices": [{ "delta": { "content": PIECE } }] }); pieces];
    let usage = json!({ "prompt_tokens": 2000, "completion_tokens": pieces });
    events.push(json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": usage }));
    events
}

fn responses(pieces: usize) -> Vec<Value> {
    let item = |text: &str| json!({ "type": "message", "id": "m", "role": "assistant", "content": [{ "type": "output_text", "text": text }] });
    let usage = json!({ "input_tokens": 2000, "output_tokens": pieces, "total_tokens": 2000 + pieces });
    let mut events = vec![
        json!({ "type": "response.created", "response": { "id": "r" } }),
        json!({ "type": "response.output_item.added", "item": item("") }),
    ];
    events.extend(vec![json!({ "type": "response.output_text.delta", "delta": PIECE }); pieces]);
    events.push(json!({ "type": "response.output_item.done", "item": item(&PIECE.repeat(pieces)) }));
    events.push(json!({ "type": "response.completed", "response": { "id": "r", "usage": usage } }));
    events
}
