//! Sharing work between threads and async tasks.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{Scope, ScopedJoinHandle};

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

/// Work that another thread has begun, or that waits to be done here because no thread could be had.
#[must_use]
pub enum Beside<'scope, T> {
    Begun(ScopedJoinHandle<'scope, T>),
    Waiting(Box<dyn FnOnce() -> T + Send + 'scope>),
}

pub fn beside<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Clone + Send + 'scope,
) -> Beside<'scope, T> {
    let begun = std::thread::Builder::new().spawn_scoped(scope, work.clone());
    begun.map_or_else(|_| Beside::Waiting(Box::new(work)), Beside::Begun)
}

impl<T> Beside<'_, T> {
    /// Its panic becomes ours.
    pub fn finish(self) -> T {
        match self {
            Self::Begun(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Self::Waiting(work) => work(),
        }
    }
}

pub const PROCESS_LIMIT: &str = "the limit on processes and threads has been reached; end some, or raise `ulimit -u`";

/// For an error in starting a process or a thread. The system's own words for its limit do not name it.
pub fn naming_process_limit(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::WouldBlock { io::Error::other(PROCESS_LIMIT) } else { error }
}

/// Starts a thread that nobody waits for.
pub fn detach(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().spawn(work).map(drop).map_err(naming_process_limit)
}

/// What `work` makes of each item, in no particular order. With enough items, other processors share the work.
pub fn spread<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const ITEMS_WORTH_A_THREAD: usize = 8;
    static PROCESSORS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    if items.len() < 2 * ITEMS_WORTH_A_THREAD {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let share = || Vec::from_iter(std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).map(&work));
    std::thread::scope(|scope| {
        let threads = (items.len() / ITEMS_WORTH_A_THREAD).min(*PROCESSORS).min(8);
        let others: Vec<_> = (1..threads).map(|_| beside(scope, share)).collect();
        share().into_iter().chain(others.into_iter().flat_map(Beside::finish)).collect()
    })
}
