//! Text that is piped in: as the prompt, beside one, or not meant for Pando at all.

use std::io::{IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use pando_base::encoding;

const LONGEST: u64 = 8 << 20;

/// `None` if there is only white space.
pub(super) fn read() -> Result<Option<String>> {
    let mut bytes = Vec::new();
    std::io::stdin().take(LONGEST + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(
        bytes.len() as u64 <= LONGEST,
        "the piped prompt is longer than {} MiB; put the text in a file and name it in the prompt",
        LONGEST >> 20
    );
    let text = encoding::with_lf(&encoding::decode(&bytes).context("the piped prompt is not text")?.text);
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

/// Warns if input is waiting, and says whether it did. It stays unread, as a `while read` loop around Pando needs it.
pub(super) fn warn_if_waiting() -> bool {
    let stdin = std::io::stdin();
    let is_waiting = !stdin.is_terminal() && rustix::io::ioctl_fionread(&stdin).is_ok_and(|bytes| bytes > 0);
    if is_waiting {
        crate::terminal::warn(
            "standard input is not sent; --stdin sends it with the prompt, and </dev/null ends this warning",
        );
    }
    is_waiting
}
