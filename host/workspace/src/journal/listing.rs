//! What a folder held when it was last read, and the stamps that show without a read whether it still does.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{FileType, Stat};

use super::Version;

/// Nanoseconds since 1970, as file times have them.
pub(super) type Nanos = i64;

pub(super) const MILLISECOND: Nanos = 1_000_000;
const SECOND: Nanos = 1000 * MILLISECOND;
/// How far file times may lag behind the clock.
pub(super) const CLOCK_TICK: Nanos = 20 * MILLISECOND;

pub(super) fn now() -> Nanos {
    jiff::Timestamp::now().as_nanosecond() as Nanos
}

/// What `stat` says of a path.
#[derive(Debug, Clone, Copy)]
pub(super) struct Status {
    pub kind: FileType,
    pub mode: u32,
    pub device: u64,
    pub has_other_names: bool,
    pub stamp: Stamp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub size: u64,
    pub inode: u64,
    pub modified: Nanos,
    /// Unlike `modified`, no program can set it.
    pub changed: Nanos,
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: Stat) -> Self {
        let time = |seconds: i64, nanos: i64| seconds.saturating_mul(SECOND).saturating_add(nanos);
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode as u32,
            device: stat.st_dev as u64,
            has_other_names: stat.st_nlink > 1,
            stamp: Stamp {
                size: stat.st_size as u64,
                inode: stat.st_ino as u64,
                modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
                changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            },
        }
    }
}

impl Stamp {
    /// Whether a change after `now` would show in it. Some file systems count only every other second.
    pub(super) fn is_settled(&self, now: Nanos) -> bool {
        let grain = if self.changed % SECOND == 0 { 2 * SECOND } else { 0 };
        self.changed.saturating_add(grain + CLOCK_TICK) < now
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Listing {
    /// The folder's own, if it had settled. It is not stored, as the ignore rules may be others next time.
    pub stamp: Option<Stamp>,
    /// The ignore files in it.
    pub rule_files: Vec<(&'static str, Stamp)>,
    /// By name. One that is ignored has nothing known of it.
    pub entries: Vec<(OsString, Option<Known>)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Known {
    pub version: Version,
    pub stamp: Stamp,
    pub is_settled: bool,
    /// The journal has a copy.
    pub is_kept: bool,
}

impl Known {
    pub(super) fn still_holds(&self, now: &Stamp) -> bool {
        self.is_settled && self.stamp == *now
    }
}

const TRACKED: u8 = 1;
const SETTLED: u8 = 2;
const KEPT: u8 = 4;

impl Listing {
    pub(super) fn get(&self, name: &OsStr) -> Option<&Option<Known>> {
        self.entries.binary_search_by(|(other, _)| other.as_os_str().cmp(name)).ok().map(|at| &self.entries[at].1)
    }

    pub(super) fn tracked(&self) -> impl Iterator<Item = (&OsStr, &Known)> {
        self.entries.iter().filter_map(|(name, known)| Some((name.as_os_str(), known.as_ref()?)))
    }

    pub(super) fn ignored(&self) -> impl Iterator<Item = &OsStr> {
        self.entries.iter().filter(|(_, known)| known.is_none()).map(|(name, _)| name.as_os_str())
    }

    /// Each entry as its name, a zero byte, its flags and, if it is tracked, its numbers.
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (name, known) in &self.entries {
            bytes.extend(name.as_bytes());
            let Some(Known { version, stamp, is_settled, is_kept }) = *known else {
                bytes.extend([0, 0]);
                continue;
            };
            bytes.extend([0, TRACKED | if is_settled { SETTLED } else { 0 } | if is_kept { KEPT } else { 0 }]);
            bytes.extend(version.hash.to_le_bytes());
            bytes.extend(version.mode.to_le_bytes());
            bytes.extend([version.link, stamp.size, stamp.inode].map(u64::to_le_bytes).as_flattened());
            bytes.extend([stamp.modified, stamp.changed].map(i64::to_le_bytes).as_flattened());
        }
        bytes
    }

    pub(super) fn decode(mut bytes: &[u8]) -> Option<Self> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }
        let (rest, mut entries) = (&mut bytes, Vec::new());
        while !rest.is_empty() {
            let name = OsStr::from_bytes(rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?).to_owned();
            let [_, flags] = take(rest)?;
            if flags & TRACKED == 0 {
                entries.push((name, None));
                continue;
            }
            let version = Version {
                hash: u128::from_le_bytes(take(rest)?),
                mode: u32::from_le_bytes(take(rest)?),
                link: u64::from_le_bytes(take(rest)?),
            };
            let stamp = Stamp {
                size: u64::from_le_bytes(take(rest)?),
                inode: u64::from_le_bytes(take(rest)?),
                modified: i64::from_le_bytes(take(rest)?),
                changed: i64::from_le_bytes(take(rest)?),
            };
            let (is_settled, is_kept) = (flags & SETTLED != 0, flags & KEPT != 0);
            entries.push((name, Some(Known { version, stamp, is_settled, is_kept })));
        }
        Some(Self { entries, ..Self::default() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_listing_comes_back_whole_and_any_bytes_can_be_tried(
            name in prop::collection::vec(1..=255u8, 1..9),
            numbers in any::<(u128, u32, u64, i64, bool, bool)>(),
            cut in 0..90usize,
        ) {
            let (hash, mode, size, time, is_settled, is_kept) = numbers;
            let stamp = Stamp { size, inode: !size, modified: time, changed: !time };
            let known = Known { version: Version { hash, mode, link: size / 2 }, stamp, is_settled, is_kept };
            let entries = vec![("ignored".into(), None), (OsStr::from_bytes(&name).to_owned(), Some(known))];
            let listing = Listing { entries, ..Listing::default() };
            let bytes = listing.encode();
            prop_assert_eq!(Listing::decode(&bytes).map(|decoded| decoded.encode()), Some(bytes.clone()));
            prop_assert_eq!(Listing::decode(&bytes), Some(listing));
            prop_assert!(Listing::decode(&bytes[..cut.min(bytes.len() - 1)]).is_none_or(|part| part.entries.len() < 2));
        }
    }
}
