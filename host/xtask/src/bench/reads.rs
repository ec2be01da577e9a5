//! Outlines and the code index, on Python's standard library.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use pando_plugin::Outliner;
use pando_syntax::TreeSitter;

use super::{Bench, cost_of, median_ms};

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let asked = Command::new("python3")
        .args(["-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"])
        .output()
        .context("cannot run python3")?;
    let library = PathBuf::from(String::from_utf8(asked.stdout)?.trim());

    let module = std::fs::read_to_string(library.join("argparse.py"))?;
    let text = module.repeat(5000_usize.div_ceil(module.lines().count()));
    let outline = |text: &str| TreeSitter.outline(Path::new("long.py"), text);
    outline(&text).context("argparse.py has no outline")?;
    let longer = text.repeat(10);
    outline(&longer).context("the longer text has no outline")?;
    let time = median_ms(21, || outline(&text));
    bench.report(&format!("outline of {} lines", text.lines().count()), time, "ms", None);
    bench.report_growth(time, median_ms(5, || outline(&longer)));

    // A copy, so that no repository or ignore file above the library takes part.
    let copy = bench.folder().join("library");
    crate::succeed(Command::new("cp").arg("-R").arg(&library).arg(&copy))?;
    std::fs::write(copy.join(".gitignore"), "site-packages\n")?;
    std::thread::sleep(std::time::Duration::from_secs(3)); // The index rereads files that were written just now.
    let mut index = Command::new(bench.pando()?);
    index.arg("index").current_dir(&copy).env_clear().env("HOME", bench.folder());
    let (first, again) = (cost_of(&mut index)?, cost_of(&mut index)?);
    bench.report("first index", first.seconds, "s", None);
    bench.report("  its peak memory", first.peak_mib, "MiB", Some(300.0));
    bench.report("index with nothing changed", again.seconds, "s", None);
    bench.report("  as a ratio to the first", again.seconds / first.seconds, "×", Some(0.05));
    Ok(())
}
