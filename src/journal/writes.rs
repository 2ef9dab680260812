//! The intents and outcomes of writes.
