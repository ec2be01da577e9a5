//! `pando plugin new`

use super::Kit;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use pando_base::{Error, files};
use pando_plugin::is_plugin_name;

use super::{project_folder, typed};
use crate::terminal::{self, say};

const LONGEST_NAME: usize = 64;

#[derive(clap::Args)]
pub(crate) struct NewArgs {
    /// The kind of plugin
    #[arg(ignore_case = true)]
    kind: Kind,
    /// The folder to create; the plugin is named after it
    name: PathBuf,
    /// The language to write it in; TOML is for filters only
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    lang: Language,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Shortens a command's output
    #[value(alias = "output-filter")]
    Filter,
    /// Decides how much of a file the model gets
    #[value(alias = "read-strategy")]
    Read,
    /// Decides when a goal is done
    #[value(alias = "goal-evaluator")]
    Evaluator,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Language {
    #[default]
    Lua,
    Toml,
    Rust,
    Python,
}

/// The template for a kind of plugin, from one folder of `templates`.
macro_rules! template {
    ($kind:expr, $folder:literal, $extension:literal) => {
        match $kind {
            Kind::Filter => include_str!(concat!("templates/", $folder, "/filter.", $extension)),
            Kind::Read => include_str!(concat!("templates/", $folder, "/read.", $extension)),
            Kind::Evaluator => include_str!(concat!("templates/", $folder, "/evaluator.", $extension)),
        }
    };
}

pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        && name.len() <= LONGEST_NAME
}

/// The Lua library's types for an editor, each with its path. They are hidden, so that they are not taken for plugins.
pub(super) fn lua_types() -> impl Iterator<Item = (String, String)> {
    pando_lua::library_files().map(|(path, text)| (format!(".types/{path}"), String::from_utf8_lossy(&text).into()))
}

pub(super) fn run(kit: &Kit, args: &NewArgs) -> Result<()> {
    let name = args.name.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        is_plain_name(&name),
        "{:?} cannot name a plugin; use up to {LONGEST_NAME} letters, digits, - and _, as in deploy-log",
        args.name
    );
    if args.lang == Language::Toml {
        ensure!(args.kind == Kind::Filter, "only a filter can be written in TOML; use --lang lua, rust or python");
        ensure!(is_plugin_name(format!("{name}.toml").as_ref()), "{name}.toml is a toolchain's file; use another name");
    }
    ensure!(
        args.kind != Kind::Read || !name.eq_ignore_ascii_case("full"),
        "the mode full always sends the whole file; use another name"
    );
    let folder = kit.config.places.cwd.join(&args.name);
    let contents = contents(args.kind, args.lang, &name);
    match folder.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::create_dir(&folder)) {
        Err(_) if folder.symlink_metadata().is_ok() => {
            bail!("{} is already there; use another name, or remove it", args.name.display())
        }
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => bail!("{} is inside a file", args.name.display()),
        made => made.map_err(|cause| Error::io("create", &args.name, cause))?,
    }
    for (path, text) in &contents {
        let file = folder.join(path);
        files::write_atomically(&file, text.as_bytes()).map_err(|cause| Error::io("write", &file, cause))?;
    }
    say(&format!("Made {}, with its tests in {name}.tests.toml.", typed(kit, &folder.join(&contents[0].0))));
    tell_next_steps(kit, args, &folder, &name);
    Ok(())
}

/// Each file's path and text, the plugin's source first.
fn contents(kind: Kind, language: Language, name: &str) -> Vec<(String, String)> {
    let world = match kind {
        Kind::Filter => "output-filter",
        Kind::Read => "read-strategy",
        Kind::Evaluator => "goal-evaluator",
    };
    let mut templates = match language {
        Language::Lua => vec![
            ("my-plugin.lua", template!(kind, "lua", "lua")),
            (".luarc.json", include_str!("templates/lua/luarc.json")),
            (".gitignore", "/.types\n"),
        ],
        Language::Toml => vec![("my-plugin.toml", include_str!("templates/toml/filter.toml"))],
        Language::Rust => vec![
            ("src/lib.rs", template!(kind, "rust", "rs")),
            ("Cargo.toml", include_str!("templates/rust/Cargo.toml.in")),
            ("wit/plugin.wit", pando_wasm::WIT),
            (".gitignore", "/target\n"),
        ],
        Language::Python => vec![
            ("app.py", template!(kind, "python", "py")),
            ("pyproject.toml", include_str!("templates/python/pyproject.toml.in")),
            ("wit/plugin.wit", pando_wasm::WIT),
            (".gitignore", "/.bindings\n__pycache__\n"),
        ],
    };
    templates.push(("my-plugin.tests.toml", template!(kind, "tests", "toml")));
    let fill = |text: &str| {
        text.replace("my-world", world)
            .replace("my-plugin", name)
            .replace("-my-crate", &format!("-{}", name.to_lowercase()))
    };
    let mut contents: Vec<_> = templates.iter().map(|(path, text)| (fill(path), fill(text))).collect();
    if language == Language::Lua {
        contents.extend(lua_types());
    }
    contents
}

fn tell_next_steps(kit: &Kit, args: &NewArgs, folder: &Path, name: &str) {
    let (path, home) = (typed(kit, folder), project_folder(kit));
    let mut steps = Vec::new();
    if matches!(args.lang, Language::Rust | Language::Python) {
        steps.push(vec![format!("pando plugin build {path}"), "# after each edit".to_owned()]);
    }
    steps.push(vec![format!("pando plugin test {path}")]);
    let is_in_use = folder.parent() == Some(&home);
    if !is_in_use {
        let home = typed(kit, &home);
        steps.push(vec![format!("mkdir -p {home} && mv {path} {home}/"), "# put it to use".to_owned()]);
    }
    steps.push(vec![match args.kind {
        Kind::Filter => format!("pando run -- {name}"),
        Kind::Read => format!("pando read FILE --mode {name}"),
        Kind::Evaluator => "pando --goal \"Fix the failing tests\"".to_owned(),
    }]);
    terminal::show(&format!("Next:\n{}", terminal::table("  ", "ll", &steps)));
    if !is_in_use {
        say("To use it where it is, list the folder in [Bash] OutputFilterPaths.");
    }
}
