//! Seeing which of some files a command opens.

use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};

/// Each watch gives two events at most, and the kernel's queue holds 16,384.
const MOST_WATCHES: usize = 8000;

pub struct Openings {
    queue: Option<OwnedFd>,
    watches: Vec<Option<i32>>,
}

impl Openings {
    pub fn watch(files: &[&Path]) -> Self {
        let queue = (!files.is_empty()).then(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
        let queue = queue.flatten();
        let watch = |(index, file): (usize, &&Path)| {
            let queue = queue.as_ref().filter(|_| index < MOST_WATCHES)?;
            inotify::add_watch(queue, *file, WatchFlags::OPEN | WatchFlags::ONESHOT).ok()
        };
        Self { watches: files.iter().enumerate().map(watch).collect(), queue }
    }

    /// For each file, whether it has been opened, unless it could not be watched.
    pub fn so_far(&self) -> Vec<Option<bool>> {
        let (mut buffer, mut opened) = ([MaybeUninit::uninit(); 4096], HashSet::new());
        if let Some(queue) = &self.queue {
            let mut events = Reader::new(queue, &mut buffer);
            while let Ok(event) = events.next() {
                opened.extend(event.events().contains(ReadFlags::OPEN).then_some(event.wd()));
            }
        }
        self.watches.iter().map(|watch| watch.map(|it| opened.contains(&it))).collect()
    }
}
