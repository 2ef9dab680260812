//! What passes over the socket to a keeper.
//!
//! The keeper sends an [`Offer`], gets a [`Blueprint`], and sends a [`Start`] and later an [`End`].
//! While the command runs, any byte asks for SIGTERM, and the end of the stream for SIGKILL.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::loan::Loan;
use super::reach::Rule;
use crate::base::wire_path;
use crate::config::SandboxLevel;

/// Caps the level, for tests and diagnosis.
pub const MAX_LEVEL_VARIABLE: &str = "CELLGATE_SANDBOX_MAX";

/// An error says why the keeper can do nothing at all.
pub type Offered = Result<Offer, String>;

/// What this machine can enforce.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Offer {
    pub level: SandboxLevel,
    /// The kernel's Landlock ABI, or 0 where it is not used.
    pub landlock: u32,
    pub seccomp: bool,
    /// Why the level is not `full`.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Obstacle {
    Capped,
    Namespaces(String),
    Platform,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Blueprint {
    pub command: Vec<String>,
    #[serde(with = "wire_path")]
    pub cwd: PathBuf,
    pub environment: Vec<(OsString, OsString)>,
    /// A folder comes just before all that lies in it.
    pub rules: Vec<Rule>,
    /// How the folder that is [`Grant::Lent`](super::reach::Grant::Lent) may be changed.
    pub loan: Option<Loan>,
    pub network: bool,
    /// Root is building in another user's workspace, and must still get past its permission bits.
    pub acts_for_owner: bool,
    pub limits: Ceilings,
    /// Files whose use the [`End`] reports.
    pub watched: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ceilings {
    /// By default, three quarters of the machine's.
    pub memory_mib: Option<u64>,
    pub cpu_secs: u64,
    pub processes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Start {
    Running,
    NotFound,
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct End {
    /// As `waitpid` gave it.
    pub status: i32,
    pub limit: Option<String>,
    /// One for each watched file.
    pub uses: Vec<Use>,
}

/// What a command did with a watched file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Use {
    Untouched,
    /// It is as it was.
    Opened,
    /// It was written anew, or removed.
    Replaced,
    /// It was opened, and is no longer as it was.
    Amended,
    /// It is as it was, and may have been opened.
    Unwatched,
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    socket.write_all(&[&(body.len() as u64).to_le_bytes()[..], &body].concat())
}

/// Reads no further than the message, so that polling the socket still tells of the next one.
pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<T> {
    let (mut length, mut body) = ([0; 8], Vec::new());
    socket.read_exact(&mut length)?;
    socket.take(u64::from_le_bytes(length)).read_to_end(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}
