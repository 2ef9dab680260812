//! What to tell a script's author to do instead.

pub const UNAWAITED_PROMISE: &str = "A promise was printed or returned instead of its value. Put `await` before the \
                                     call, or use `await Promise.all(list)` for a list of calls.";
