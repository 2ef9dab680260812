//! Waiting for descriptors without an async runtime.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

/// Waits at most `patience` for one of `descriptors` to have input or to close, and says which have.
/// It may give up early, so a caller with a deadline looks at the clock again.
pub fn readable(descriptors: &[BorrowedFd], patience: Duration) -> Vec<bool> {
    // macOS refuses a wait whose milliseconds do not fit an int.
    let patience = Timespec::try_from(patience.min(Duration::from_secs(3600))).unwrap_or_default();
    let mut polled: Vec<_> = descriptors.iter().map(|descriptor| PollFd::new(descriptor, PollFlags::IN)).collect();
    let _ = rustix::event::poll(&mut polled, Some(&patience));
    polled.iter().map(|descriptor| !descriptor.revents().is_empty()).collect()
}

pub fn is_readable(descriptor: impl AsFd, patience: Duration) -> bool {
    readable(&[descriptor.as_fd()], patience)[0]
}
