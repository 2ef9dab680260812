//! History, CI reports, retention, set-up and the shared store.
