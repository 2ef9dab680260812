//! The terms on which a folder is changed for a command that cannot write there, and the record of those changes.
//!
//! The command may make new paths, and change what it made and what is expendable. If it opens any other file for
//! writing, it gets a private copy. The ledger has all that it takes to put the folder back.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::{random_id, wire_path};

const ENTRIES: &str = "entries";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loan {
    #[serde(with = "wire_path")]
    pub folder: PathBuf,
    pub ledger: Ledger,
    /// Files that may be changed once a copy is set aside, and folders of such files. They are in order.
    pub expendable: Vec<LoanPath>,
    /// Expendable files that others may be using, such as logs and databases. A command that opens one for writing, and
    /// does not empty it, gets a private copy.
    pub shared: Vec<LoanPath>,
    /// Globs for the names that may be made only in a folder that the command made.
    pub reserved_names: Vec<String>,
    /// Globs for the paths in the folder that may never be made.
    pub reserved_paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LoanPath(#[serde(with = "wire_path")] pub PathBuf);

/// Tells a file from any later one at its path. An inode's number alone is soon used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileId {
    inode: u64,
    born: Option<SystemTime>,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), born: metadata.created().ok() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "wire_path")]
    pub path: PathBuf,
    pub deed: Deed,
    pub at: SystemTime,
}

/// A copy is named by its file in the ledger's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Deed {
    Made(FileId),
    /// The copy has the file as it was before the command first changed it.
    SetAside(FileId, String),
    /// The command reads and writes the copy in place of the file.
    Shadowed(String),
    /// The command changed a file that it was granted, and nothing is to be taken back.
    Changed,
}

/// A folder that the commands of one job share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ledger(#[serde(with = "wire_path")] pub PathBuf);

impl Ledger {
    /// A crash can cut the last line short, and that one is passed over.
    pub fn entries(&self) -> Vec<Entry> {
        let text = fs::read(self.0.join(ENTRIES)).unwrap_or_default();
        text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    pub fn note(&self, entry: &Entry) -> io::Result<()> {
        self.file()?.write_all(format!("{}\n", serde_json::to_string(entry)?).as_bytes())
    }

    /// Marks that the command has ended, so that any later change is known to be someone else's.
    pub fn close(&self) -> io::Result<()> {
        self.file()?.set_modified(SystemTime::now())
    }

    /// The last moment at which the command is known to have run.
    pub fn closed_at(&self) -> io::Result<SystemTime> {
        fs::metadata(self.0.join(ENTRIES))?.modified()
    }

    /// Copies `file` into the ledger, and gives the copy's name.
    pub fn keep_copy(&self, file: &Path) -> io::Result<String> {
        let name = random_id();
        crate::base::held::copy(file, &self.copy(&name)).map(|()| name)
    }

    pub fn copy(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn file(&self) -> io::Result<File> {
        File::options().append(true).create(true).open(self.0.join(ENTRIES))
    }
}
