//! Files that are made from the code, so that they cannot drift from it.

use anyhow::{Result, ensure};
use clap::CommandFactory;
use pando_config::settings::{SETTINGS, Setting, Trust};
use pando_plugin::{Index, Kind, Plugins};

use crate::{parts_in, root};

const NOTICE: &str = "<!-- Written by `cargo xtask generate`. -->";

pub(crate) fn run(only_check: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let parts = parts_in(folder.path())?;
    let defaults = parts.plugins.defaults();
    ensure!(defaults.failures.is_empty(), "a default plugin does not load");
    let files = [
        ("host/cli/plugin-index.json", serde_json::to_string_pretty(&Index::of(defaults))? + "\n"),
        ("docs/default-filters.md", default_filters(defaults)),
        ("docs/settings.md", settings()),
        ("docs/commands.md", commands()),
        ("docs/pando.schema.json", format!("{:#}\n", pando_config::schema::json())),
    ];
    for (name, text) in
        files.iter().filter(|(name, text)| std::fs::read_to_string(root().join(name)).ok().as_ref() != Some(text))
    {
        ensure!(!only_check, "{name} is out of date; run `cargo xtask generate`");
        std::fs::write(root().join(name), text)?;
    }
    Ok(())
}

fn row(cells: &[&str]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}

fn heading(cells: &[&str]) -> String {
    row(cells) + &"|---".repeat(cells.len()) + "|\n"
}

fn default_filters(defaults: &Plugins) -> String {
    let mut page = format!(
        "# Default filters\n\n{NOTICE}\n\n[Filters](filters.md) says how one is chosen, and how to write your own.\n\n"
    );
    page += &heading(&["Filter", "Commands", "Known by its output too", "What it does"]);
    for entry in defaults.chain(Kind::Filter) {
        let manifest = &entry.manifest;
        let commands: Vec<_> =
            manifest.commands.iter().chain(&manifest.match_command).map(|command| format!("`{command}`")).collect();
        let name = format!("[{}](../{})", manifest.name, entry.source.label);
        page += &row(&[
            &name,
            &commands.join(", "),
            if manifest.sniff.is_empty() { "" } else { "yes" },
            &manifest.description,
        ]);
    }
    page
}

fn settings() -> String {
    let mut page = format!(
        "# Settings\n\n{NOTICE}\n\n[Config](config.md) says where the files are, how they merge, and what trust is.\n"
    );
    let split = |setting: &Setting| setting.key.rsplit_once('.').unwrap_or(("", setting.key));
    for table in SETTINGS.chunk_by(|a, b| split(a).0 == split(b).0) {
        page += &match split(&table[0]).0 {
            "" => "\n".to_owned(),
            "providerAccounts.*" => "\n## `[[providerAccounts]]`\n\n".to_owned(),
            name => format!("\n## `[{}]`\n\n", name.replace('*', "NAME")),
        };
        page += &heading(&["Key", "Value", "Default", "Meaning", "In a project, needs trust"]);
        for setting in table {
            let default = if setting.default.is_null() { String::new() } else { format!("`{}`", setting.default) };
            page += &row(&[
                &format!("`{}`", split(setting).1.replace('*', "NAME")),
                &setting.kind.allowed(),
                &default,
                setting.help,
                trust(setting.trust),
            ]);
        }
    }
    page
}

fn trust(trust: Trust) -> &'static str {
    match trust {
        Trust::Never => "",
        Trust::Always => "always",
        Trust::IfOutsideProject => "to point outside it",
        Trust::IfUnsafeDataFolder => "to point outside it, or to bring a database",
        Trust::IfChangesAccounts => "to change the user's accounts",
        Trust::IfAboveUsers => "to raise the user's limit",
        Trust::IfTurnedTo(_) => "to loosen the user's choice",
        Trust::IfOtherProvider => "to change the user's provider",
    }
}

fn commands() -> String {
    fn describe(command: &mut clap::Command, is_top: bool, page: &mut String) {
        if is_top || !command.has_subcommands() {
            let usage = command.render_usage().to_string().replace("Usage: ", "").replace(" [OPTIONS]", "");
            *page += &format!(
                "\n## `{}`\n\n{}.\n",
                usage.lines().next().unwrap_or_default(),
                command.get_about().unwrap_or_default()
            );
            page.extend(command.get_visible_aliases().map(|alias| format!("Also `{alias}`.\n")));
            let own = command
                .get_arguments()
                .filter(|argument| (is_top || !argument.is_global_set()) && argument.get_id() != "help");
            let rows: String = own.filter_map(argument).collect();
            if !rows.is_empty() {
                *page += &format!("\n{}{rows}", heading(&["Argument", "Meaning"]));
            }
        }
        command
            .get_subcommands_mut()
            .filter(|inner| inner.get_name() != "help")
            .for_each(|inner| describe(inner, false, page));
    }
    let (mut page, mut command) = (format!("# Commands\n\n{NOTICE}\n"), pando::Args::command());
    command.build();
    describe(&mut command, true, &mut page);
    page
}

fn argument(argument: &clap::Arg) -> Option<String> {
    let short = argument.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let values: Vec<_> = argument.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    let values = if values.is_empty() || !argument.get_action().takes_values() {
        String::new()
    } else {
        format!(": {}", values.join(", "))
    };
    let help = argument.get_help().filter(|_| !argument.is_hide_set())?.to_string().replace('<', "\\<");
    Some(row(&[&format!("{short}`{argument}`"), &format!("{help}{values}")]))
}
