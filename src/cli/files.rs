//! The files that commands read and write, with errors that name them.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use crate::base::user_file;
use crate::history::Recording;

/// Far above any limit on a source or an input, so that those get to give their own errors.
const MAX_TEXT_BYTES: u64 = 64 << 20;
const MAX_RECORDING_BYTES: u64 = 2 << 30;

/// The text of the file at `path`, or of standard input for `-`.
pub fn read_text(what: &str, path: &Path) -> Result<String> {
    if path == Path::new("-") {
        let text = user_file::read_text_from(std::io::stdin().lock(), MAX_TEXT_BYTES);
        return text.with_context(|| format!("cannot read the {what} from standard input"));
    }
    user_file::read_text(path, MAX_TEXT_BYTES).with_context(|| format!("cannot read the {what} {}", path.display()))
}

pub fn read_json(what: &str, path: &Path) -> Result<Value> {
    let text = read_text(what, path)?;
    user_file::parse_json(&text).map_err(|problem| anyhow!("the {what} {} is not JSON: {problem}", path.display()))
}

pub fn read_recording(path: &Path) -> Result<Recording> {
    let read = || anyhow::Ok(Recording::from_json(&user_file::read_text(path, MAX_RECORDING_BYTES)?)?);
    read().with_context(|| format!("cannot use the recording {}", path.display()))
}

/// A file that is opened before a cell runs, so that a bad path is found while nothing has
/// happened. What it held is kept until there is something to put in its place.
pub struct Destination {
    path: PathBuf,
    existing: Option<File>,
}

impl Destination {
    pub fn open(flag: &str, path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let existing = if path.exists() {
            File::options().write(true).open(path).map(Some)
        } else {
            // The file itself would show up in the workspace while the cell runs.
            std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map(|_| None)
        };
        let existing = existing.with_context(|| format!("{flag} cannot write to {}", path.display()))?;
        Ok(Self { path: path.to_owned(), existing })
    }

    pub fn write(self, content: &str) -> Result<()> {
        let write = || {
            let Some(mut file) = self.existing else { return std::fs::write(&self.path, content) };
            file.write_all(content.as_bytes())?;
            if file.metadata()?.is_file() {
                let end = file.stream_position()?;
                file.set_len(end)?;
            }
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
