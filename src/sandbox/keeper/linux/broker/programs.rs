//! Letting the command run a program that it made beside a secret.
//!
//! Landlock cannot grant such a folder as a whole, and takes no new rule once the command has started. But a rule holds
//! for a file wherever that is moved. So blank files get their rules ahead, and one takes the program's place.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use super::call::Place;
use crate::base::held::make_like;
use crate::base::random_id;
use crate::sandbox::protocol::Blueprint;
use crate::sandbox::reach::{Grant, beneath};

const BLANKS: usize = 256;

#[derive(Default)]
pub struct Programs {
    blanks: Vec<PathBuf>,
    /// The inodes of those that have been used.
    runnable: Vec<u64>,
}

impl Programs {
    pub fn new(Blueprint { rules, loan, .. }: &Blueprint) -> io::Result<Self> {
        let is_unreadable = |grant: &Grant| matches!(grant, Grant::Hidden | Grant::Secret | Grant::ReadFrom(_));
        let Some(loan) =
            loan.as_ref().filter(|it| beneath(rules, &it.folder).iter().any(|it| is_unreadable(&it.grant)))
        else {
            return Ok(Self::default());
        };
        let blanks: Vec<_> = (0..BLANKS).map(|_| loan.ledger.copy(&random_id())).collect();
        blanks.iter().try_for_each(|it| File::create_new(it).map(drop))?;
        Ok(Self { blanks, runnable: Vec::new() })
    }

    /// Each needs a rule that lets it be read and run.
    pub fn blanks(&self) -> &[PathBuf] {
        &self.blanks
    }

    /// Says whether another file, with the same content, is now at `place`.
    pub fn make_runnable(&mut self, place: &Place) -> io::Result<bool> {
        let mut program =
            File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(place.entry())?;
        let metadata = program.metadata()?;
        let Some(path) = self.blanks.pop_if(|_| metadata.is_file() && !self.runnable.contains(&metadata.ino())) else {
            return Ok(false);
        };
        let mut blank = File::options().write(true).open(&path)?;
        io::copy(&mut program, &mut blank)?;
        make_like(&blank, &metadata)?;
        self.runnable.push(blank.metadata()?.ino());
        fs::rename(path, place.entry()).map(|()| true)
    }
}
