//! Small helpers that belong to no one part.

use std::fmt::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(bytes.len() * 2), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

/// The SHA-256 of `bytes` in lower-case hex: the name of a blob.
pub fn sha256_hex(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn random_u64() -> u64 {
    getrandom::u64().expect("every supported kernel has a random source")
}

/// Sixteen hex digits, for the id of a cell, a job or a write.
pub fn random_id() -> String {
    format!("{:016x}", random_u64())
}

/// Milliseconds since 1970.
pub fn now_ms() -> i64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}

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

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let squash =
        |name: &str| name.chars().filter(|it| it.is_alphanumeric()).take(80).collect::<String>().to_lowercase();
    let typed = squash(typed);
    let likeness = |name: &&str| {
        let name = squash(name);
        strsim::jaro_winkler(&typed, &name) + strsim::sorensen_dice(&typed, &name)
    };
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// At most the first `bytes` bytes of `text`, with `…` where something was left out.
pub fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}
