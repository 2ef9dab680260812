//! Ctrl-C, and the SIGTERM with which a CI runner cancels a step.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// From now on either signal cancels `token`, and no longer kills the process.
pub fn cancel_on_signal(token: &CancellationToken) -> io::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let token = token.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => token.cancel(),
            _ = terminate.recv() => token.cancel(),
        }
    });
    Ok(())
}
