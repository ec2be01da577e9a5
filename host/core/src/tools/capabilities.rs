//! What `[Lua] Capabilities` lets a script's tools do beyond computing.

use std::sync::Arc;

use pando_base::{Error, Result, files};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{Access, Context, run_to_end};
use crate::external::{Capability, Granted};
use crate::session::forbidden;

const LARGEST_READ: u64 = 8 << 20;

pub(super) fn granted(context: &Arc<Context>, stop: &CancellationToken) -> Vec<Capability> {
    let capability = |word: &String| {
        let (context, stop, runtime) = (context.clone(), stop.clone(), Handle::current());
        let (name, function): (_, Granted) = match word.as_str() {
            "read" => ("pando_read_file", Box::new(move |path| read(&context, path))),
            "env" => (
                "pando_getenv",
                Box::new(move |name| {
                    Ok(context.host.config.places.variable(name).map(|value| context.host.secrets.redact(value)).into())
                }),
            ),
            "shell" => ("pando_shell", Box::new(move |line| runtime.block_on(shell(&context, line, &stop)))),
            _ => return None,
        };
        Some(Capability { name, function })
    };
    context.host.config.lua.capabilities.iter().filter_map(capability).collect()
}

fn check(context: &Context, access: &Access) -> Result<()> {
    forbidden(&context.host, access, true).map_or(Ok(()), |reason| Err(Error::denied(format!("refused: {reason}"))))
}

fn read(context: &Context, typed: &str) -> Result<Value> {
    let path = context.path(typed);
    check(context, &Access::Read(path.clone()))?;
    if !files::real_path(&path).starts_with(&context.host.config.project_root) {
        return Err(Error::denied(format!("{typed} is outside the project")));
    }
    Ok(context.host.secrets.redact(&files::read_text(&path, LARGEST_READ)?).into())
}

async fn shell(context: &Context, line: &str, stop: &CancellationToken) -> Result<Value> {
    check(context, &Access::Command(line.to_owned()))?;
    let ended = tokio::time::timeout(context.host.config.lua.timeout, run_to_end(context, line, stop)).await;
    let (ended, _) = ended.ok().transpose()?.flatten().ok_or_else(|| Error::cancelled("the command was stopped"))?;
    Ok(json!({ "output": String::from_utf8_lossy(&ended.output), "exit_code": ended.exit_code }))
}
