//! The lock by which other processes can tell that a cell's host is alive.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::base::lock_file;
use crate::base::{Area, OwnerId, StateFolder};
use crate::base::{lock, random_id};

pub struct Owner {
    id: OwnerId,
    folder: PathBuf,
    held: Mutex<Option<File>>,
}

impl Owner {
    pub fn new(state: &StateFolder) -> Self {
        Self { id: random_id().into(), folder: state.area(Area::Owners), held: Mutex::default() }
    }

    pub fn id(&self) -> &OwnerId {
        &self.id
    }

    /// Takes the lock, for as long as this value lives. Call it before storing a running cell.
    pub fn announce(&self) -> io::Result<()> {
        let mut held = lock(&self.held);
        if held.is_none() {
            let file = lock_file::open(&self.folder.join(&*self.id))?;
            file.lock()?;
            *held = Some(file);
        }
        Ok(())
    }

    /// Whether the owner called `id` has certainly gone.
    pub fn has_died(&self, id: &OwnerId) -> bool {
        *id != self.id && lock_file::is_held(&self.folder.join(&**id)).is_ok_and(|held| !held)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if lock(&self.held).is_some() {
            let _ = fs::remove_file(self.folder.join(&*self.id));
        }
    }
}
