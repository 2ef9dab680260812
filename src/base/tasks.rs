//! Sharing work between threads and async tasks.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even if a holder panicked: one failed tool must not take a server down.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs blocking `work` off the async threads, inside the current tracing span.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    joined(tokio::task::spawn_blocking(move || span.in_scope(work))).await
}

/// The value of a task that nobody aborts. Its panic becomes ours.
pub async fn joined<T>(task: tokio::task::JoinHandle<T>) -> T {
    match task.await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
