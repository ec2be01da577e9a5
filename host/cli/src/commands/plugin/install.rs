//! `pando plugin install`, `update` and `remove`

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use pando_base::{Error, files, text};
use pando_config::EffectiveSetting;
use pando_plugin::installed::{Installed, RECORD};
use pando_plugin::{Kind, PluginEntry, plugin_files};

use super::fetch::{fetch, is_git_url, list};
use super::{Kit, new, project_folder, test, typed};
use crate::terminal::{self, say};

#[derive(clap::Args)]
pub(crate) struct InstallArgs {
    /// A folder, a file or a git URL
    source: String,
    /// The branch, tag or commit of a git URL; defaults to its default branch
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Install it under this name; defaults to the source's
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Install it in the project, and not for you alone
    #[arg(long)]
    project: bool,
}

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct ChangeFlags {
    /// The project's, and not your own
    #[arg(long)]
    project: bool,
    /// Go on even if its files have been edited, which loses the edits
    #[arg(long)]
    force: bool,
}

pub(super) fn install(kit: &Kit, args: InstallArgs) -> Result<()> {
    let places = &kit.config.places;
    let source = match is_git_url(&args.source) {
        true => args.source,
        false => {
            files::real_path(&files::expand(&args.source, &places.cwd, places.home.as_deref())).display().to_string()
        }
    };
    let user = source.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    ensure!(
        !(args.project && source.starts_with("http") && user.is_some()),
        "the URL would be stored in the project with its login; leave that out, and let git ask for it"
    );
    let last = source.trim_end_matches('/').trim_end_matches("/.git").rsplit(['/', ':']).next().unwrap_or_default();
    let stem = [".git", ".lua", ".toml", ".wasm"].iter().find_map(|end| last.strip_suffix(end)).unwrap_or(last);
    let name = args.name.unwrap_or_else(|| stem.trim_start_matches('.').replace(['.', ' '], "-"));
    ensure!(new::is_plain_name(&name), "{name:?} cannot name a plugin; give --name with letters, digits, - and _");
    let folder = if args.project { project_folder(kit) } else { users_folder(kit) }.join(&name);
    if folder.symlink_metadata().is_ok() {
        bail!(
            "{} is already there; `pando plugin update {name}` renews it, and --name picks another name",
            typed(kit, &folder)
        );
    }
    put(kit, Installed { source, rev: args.rev, ..Installed::default() }, &folder)
}

pub(super) fn update(kit: &Kit, name: Option<&str>, flags: ChangeFlags) -> Result<ExitCode> {
    let chosen = match name {
        Some(name) => vec![named(kit, name, flags)?],
        None => all(kit)
            .into_iter()
            .filter(|(folder, _)| flags.project == folder.starts_with(project_folder(kit)))
            .collect(),
    };
    if chosen.is_empty() {
        say(if flags.project {
            "The project has installed no plugin."
        } else {
            "You have installed no plugin; --project updates the project's."
        });
    }
    let mut code = ExitCode::SUCCESS;
    for (folder, record) in chosen {
        let checked = check_source(kit, &folder, &record).and_then(|()| check_unedited(kit, &folder, &record, flags));
        if let Err(error) = checked.and_then(|()| put(kit, record, &folder)) {
            terminal::warn(&format!("{} stays as it was: {error:#}", name_of(&folder)));
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

pub(super) fn remove(kit: &Kit, name: &str, flags: ChangeFlags) -> Result<()> {
    let (folder, record) = named(kit, name, flags)?;
    check_unedited(kit, &folder, &record, flags)?;
    fs::remove_dir_all(&folder).map_err(|cause| Error::io("remove", &folder, cause))?;
    say(&format!("Removed {}.", typed(kit, &folder)));
    Ok(())
}

/// Each installed folder with its record, the project's first.
pub(super) fn all(kit: &Kit) -> Vec<(PathBuf, Installed)> {
    let in_folder = |place: PathBuf| {
        let mut folders: Vec<_> = place.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.sort();
        folders.into_iter().filter(|folder| new::is_plain_name(&name_of(folder)))
    };
    let folders = [project_folder(kit), users_folder(kit)].into_iter().flat_map(in_folder);
    folders.filter_map(|folder| Installed::of(&folder).map(|record| (folder, record))).collect()
}

pub(super) fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Its source, without a login, and its commit.
pub(super) fn describe(record: &Installed) -> String {
    let source = EffectiveSetting::url(&record.source);
    let commit = record.commit.as_ref().map(|commit| format!(" at {}", text::head(commit, 12))).unwrap_or_default();
    format!("{}{commit}", source.as_str().unwrap_or_default())
}

fn users_folder(kit: &Kit) -> PathBuf {
    kit.config.places.config.join("plugins")
}

fn named(kit: &Kit, name: &str, flags: ChangeFlags) -> Result<(PathBuf, Installed)> {
    let mut installed = all(kit);
    installed.retain(|(folder, _)| !flags.project || folder.starts_with(project_folder(kit)));
    let names: Vec<_> = installed.iter().map(|(folder, _)| name_of(folder)).collect();
    // The last is the user's, where `install` puts it without --project.
    match names.iter().rposition(|known| known.eq_ignore_ascii_case(name)) {
        Some(at) => Ok(installed.swap_remove(at)),
        None if names.is_empty() => bail!("no plugin is installed; delete one of your own by hand"),
        None => bail!("{name:?} is not installed; there are {}", names.join(", ")),
    }
}

/// A project's record may be a stranger's, who could have this machine's files copied into the project.
fn check_source(kit: &Kit, folder: &Path, record: &Installed) -> Result<()> {
    let is_remote = match record.source.split_once("://") {
        Some((scheme, _)) => ["https", "ssh"].contains(&scheme),
        None => is_git_url(&record.source),
    };
    ensure!(
        is_remote && !record.source.contains("::")
            || !folder.starts_with(project_folder(kit))
            || kit.config.trusts_plugin(&name_of(folder)),
        "the project says that it comes from {}; add --trust to copy that into the project",
        text::inert(&describe(record))
    );
    Ok(())
}

fn check_unedited(kit: &Kit, folder: &Path, record: &Installed, flags: ChangeFlags) -> Result<()> {
    if flags.force {
        return Ok(());
    }
    let path = typed(kit, folder);
    if let Some(added) = list(folder)?.left_out.iter().find(|name| *name != Path::new(RECORD)) {
        bail!("{path} has {}, which was not installed; move it, or --force drops it", added.display());
    }
    ensure!(hash_of(folder)? == record.hash, "{path} has been edited since it was installed; --force drops the edits");
    Ok(())
}

fn hash_of(folder: &Path) -> Result<String> {
    let mut all = Vec::new();
    for name in list(folder)?.files {
        let path = folder.join(&name);
        let mut bytes = fs::read(&path).map_err(|cause| Error::io("read", &path, cause))?;
        // Git may change the line ends of a project's copy.
        bytes.retain(|byte| *byte != b'\r');
        all.push(format!("{} {}", pando_base::hash(&bytes), name.display()));
    }
    Ok(pando_base::hash(all.join("\n").as_bytes()))
}

/// Fetches the source beside `folder`, tests it there, and only then puts it in that place.
fn put(kit: &Kit, earlier: Installed, folder: &Path) -> Result<()> {
    let (place, name) = (folder.with_file_name(""), name_of(folder));
    let staging = fs::create_dir_all(&place).and_then(|()| tempfile::Builder::new().prefix(".new-").tempdir_in(&place));
    let staging = staging.map_err(|cause| Error::io("write to", &place, cause))?;
    let fresh = staging.path().join(&name);
    fs::create_dir(&fresh).map_err(|cause| Error::io("create", &fresh, cause))?;
    let commit = fetch(kit, &earlier.source, earlier.rev.as_deref(), &fresh)?;
    let mut record = Installed { commit, hash: hash_of(&fresh)?, ..earlier.clone() };
    if (&record.commit, &record.hash) == (&earlier.commit, &earlier.hash) && hash_of(folder)? == record.hash {
        say(&format!("{name} is up to date."));
        return Ok(());
    }
    let staged = format!("{}/", files::shown(staging.path(), &kit.config.places.cwd));
    let entries =
        tested(kit, &fresh, &name).map_err(|error| anyhow::anyhow!(error.to_string().replace(&staged, "")))?;
    record.plugins =
        entries.iter().filter_map(|it| Some(it.source.path.as_ref()?.strip_prefix(&fresh).ok()?.to_owned())).collect();
    record.plugins.dedup();
    fs::write(fresh.join(RECORD), serde_json::to_string_pretty(&record)? + "\n").context("cannot write the record")?;
    let old = staging.path().join(".old");
    let has_old = folder.exists();
    if has_old {
        fs::rename(folder, &old).map_err(|cause| Error::io("replace", folder, cause))?;
    }
    fs::rename(&fresh, folder).or_else(|cause| {
        if has_old {
            fs::rename(&old, folder)?;
        }
        Err(Error::io("write", folder, cause))
    })?;
    let plugins: Vec<_> =
        entries.iter().map(|entry| format!("{} ({})", entry.name(), entry.manifest.kind.name())).collect();
    say(&format!("Installed {name} from {} in {}: {}.", describe(&record), typed(kit, folder), plugins.join(", ")));
    if entries.iter().any(|entry| entry.manifest.kind == Kind::Evaluator) && folder.starts_with(users_folder(kit)) {
        say("An evaluator of your own judges every goal, and can have commands run under your permissions.");
    }
    Ok(())
}

/// The plugins in a folder, if all load and pass their tests.
fn tested(kit: &Kit, folder: &Path, name: &str) -> Result<Vec<PluginEntry>> {
    let mut files = plugin_files(folder);
    files.retain(|file| !is_another_tools_config(file));
    let is_main = |file: &PathBuf| file.with_extension("") == folder.join(name);
    let has_main = files.iter().any(is_main);
    let mut entries = Vec::new();
    for (file, outcome) in kit.plugins.load_all(files) {
        match outcome {
            Ok(loaded) => entries.extend(loaded),
            // Beside the plugin that gives the folder its name, this may be a script for its author.
            Err(error) if has_main && !is_main(&file) => terminal::warn(&format!("{error}; that file is left unused")),
            Err(error) => return Err(error.into()),
        }
    }
    ensure!(
        !entries.is_empty(),
        "it holds no .lua, .toml or .wasm plugin. Installing runs no build, so a Rust or Python plugin must come with its .wasm file"
    );
    ensure!(test::report(kit, &entries, Vec::new(), false, name)?, "its tests fail, so it is not installed");
    Ok(entries)
}

/// Such as `stylua.toml`.
fn is_another_tools_config(file: &Path) -> bool {
    let table = || files::read_text(file, 1 << 20).ok()?.parse::<toml::Table>().ok();
    let is_ours = |key: &String| ["filters", "commands", "checks"].iter().any(|ours| key.eq_ignore_ascii_case(ours));
    file.extension().is_some_and(|extension| extension == "toml")
        && table().is_some_and(|table| !table.keys().any(is_ours))
}
