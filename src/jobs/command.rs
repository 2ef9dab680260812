//! What a command leaves in its job's folder for the host: its output whole, and its changes.

use std::fs;
use std::io;

use serde::{Deserialize, Serialize};

use super::Folder;
use crate::base::sha256_hex;
use crate::toolchains::Stream;
use crate::workspace::{Batch, FileChange, Reason, WriteRefusal};

/// Of each stream.
const KEPT_BYTES: usize = 1 << 20;
/// A command that prints more than this in all is ended.
pub const FLOOD_BYTES: usize = 256 << 20;
const OUTPUT: &str = "output.json";
const CHANGES: &str = "changes.json";

#[derive(Default)]
pub(super) struct Capture {
    streams: [Vec<u8>; 2],
    total: usize,
}

impl Capture {
    /// Gives the part of `bytes` that there was room for.
    pub fn take<'a>(&mut self, stream: Stream, bytes: &'a [u8]) -> &'a [u8] {
        let kept = &mut self.streams[stream as usize];
        let fitting = &bytes[..bytes.len().min(KEPT_BYTES - kept.len())];
        kept.extend_from_slice(fitting);
        self.total += bytes.len();
        fitting
    }

    pub fn is_flooded(&self) -> bool {
        self.total > FLOOD_BYTES
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
    /// Some bytes were not UTF-8.
    #[serde(default)]
    pub is_lossy: bool,
}

/// The files of a batch, or why there is none.
type StoredChanges = Result<Vec<FileChange>, Unfit>;

#[derive(Serialize, Deserialize)]
struct Unfit {
    is_too_large: bool,
    message: String,
}

impl Folder {
    pub(super) fn store_output(&self, Capture { streams, total }: &Capture) -> io::Result<()> {
        let [stdout, stderr] = streams.each_ref().map(|it| String::from_utf8_lossy(it).into_owned());
        let truncated = *total > streams.iter().map(Vec::len).sum::<usize>();
        let is_lossy = !truncated && streams.iter().any(|it| str::from_utf8(it).is_err());
        let printed = Printed { stdout, stderr, truncated, is_lossy };
        fs::write(self.join(OUTPUT), serde_json::to_vec(&printed)?)
    }

    pub fn output(&self) -> io::Result<Printed> {
        Ok(serde_json::from_slice(&fs::read(self.join(OUTPUT))?)?)
    }

    pub(super) fn store_changes(&self, changes: Result<Batch, WriteRefusal>) -> io::Result<()> {
        for (hash, bytes) in changes.iter().flat_map(|it| &it.contents) {
            fs::write(self.join(hash), bytes)?;
        }
        let unfit = |it: WriteRefusal| Unfit { is_too_large: it.reason == Reason::BatchTooLarge, message: it.message };
        let stored: StoredChanges = changes.map(|it| it.files).map_err(unfit);
        fs::write(self.join(CHANGES), serde_json::to_vec(&stored)?)
    }

    /// What the command did to its copy of the source, with every content verified.
    pub fn changes(&self) -> io::Result<Result<Batch, WriteRefusal>> {
        let mut batch = match serde_json::from_slice::<StoredChanges>(&fs::read(self.join(CHANGES))?)? {
            Ok(files) => Batch { files, ..Batch::default() },
            Err(Unfit { is_too_large: true, message }) => {
                return Ok(Err(WriteRefusal::new(Reason::BatchTooLarge, message)));
            }
            Err(Unfit { message, .. }) => return Ok(Err(WriteRefusal::new(Reason::InvalidPath, message))),
        };
        let read = |hash: &String| match fs::read(self.join(hash))? {
            bytes if sha256_hex(&bytes) == *hash => Ok((hash.clone(), bytes)),
            _ => Err(io::Error::other("what the command wrote has been damaged since")),
        };
        batch.contents = batch.stamps().map(|it| read(&it.hash)).collect::<io::Result<_>>()?;
        Ok(Ok(batch))
    }

    /// Once they are written, the journal has them.
    pub fn forget_contents(&self, batch: &Batch) {
        batch.contents.keys().for_each(|hash| drop(fs::remove_file(self.join(hash))));
    }
}
