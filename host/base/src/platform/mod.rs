//! All that differs between Linux and other Unix systems. Both modules have the same functions.

mod mark;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
mod system;

pub use self::mark::{has_inherited_mark, set_inherited_mark};
pub use self::system::{confine, members, name_file, nameless_file, written_by_readers};
