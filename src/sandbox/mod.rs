//! The mechanism of confinement: given a [`protocol::Blueprint`], run one command inside it.
//!
//! A fresh process, the keeper, enforces the blueprint and outlives everything that the command starts. What a
//! command may reach is decided elsewhere, so nothing here knows of workspaces, languages or cells.

mod keeper;
pub mod loan;
pub mod placeholders;
mod process;
mod protection;
pub mod protocol;
pub mod reach;

use std::io;
use std::path::Path;

pub use keeper::main;
pub use process::{Confined, Ended, Keeper, NotStarted, Streams};
pub use protection::{Protection, apparmor_profile, protection, while_probing};
pub use protocol::Use;

/// Says which path an error is about.
pub fn at<E: Into<io::Error>>(path: &Path) -> impl FnOnce(E) -> io::Error {
    move |error| {
        let error = error.into();
        io::Error::new(error.kind(), format!("{}: {error}", path.display()))
    }
}
