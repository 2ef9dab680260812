//! What a caller asks to have run.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Failure, FailureKind, Limit, LimitKind, Mode};
use crate::base::json_text::{self, MAX_DEPTH};
use crate::base::{sha256_hex, shorten};

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const MAX_LABEL_BYTES: usize = 256;
const MAX_DRAFT_NAME_BYTES: usize = 64;

/// A cell to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Request {
    pub(crate) program: Program,
    pub(crate) mode: Mode,
    pub(crate) session: String,
    pub(crate) key: Option<String>,
    /// `None` is no wall clock.
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) handoff: Handoff,
    pub(crate) options: Options,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) draft: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Script {
        source: Arc<str>,
        input: Option<Value>,
    },
    /// A direct call of an effect. It is a cell too, so that it is judged and recorded as one.
    Call {
        tool: String,
        arguments: Value,
    },
}

/// When a validator that is still running becomes a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handoff {
    AsConfigured,
    AfterMs(u64),
    /// No sooner than configured, and soon enough for the script to end within its wall clock.
    RaisedToMs(u64),
    Never,
}

/// The choices that change what a cell does, as against how long its caller waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub revert_on_failure: bool,
    pub isolate: bool,
    pub dry_run: bool,
    pub require_change: bool,
    pub require_validation: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_validated_change: bool,
    /// A validator's failure counts only if the tree from before the edit does not have it too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
}

impl Request {
    pub(crate) const DEFAULT_SESSION: &str = "default";
    pub(crate) const MAX_TIMEOUT_MS: u64 = 300_000;

    /// A cell with 30 seconds of wall clock, in the session `default`.
    pub fn new(mode: Mode, source: impl Into<Arc<str>>) -> Self {
        Self::of(mode, Program::Script { source: source.into(), input: None })
    }

    pub(crate) fn of(mode: Mode, program: Program) -> Self {
        Self {
            program,
            mode,
            session: Self::DEFAULT_SESSION.into(),
            key: None,
            timeout_ms: Some(DEFAULT_TIMEOUT_MS),
            handoff: Handoff::AsConfigured,
            options: Options::default(),
            draft: None,
        }
    }

    /// Data that the script sees as `input`.
    pub fn input(mut self, value: Value) -> Self {
        if let Program::Script { input, .. } = &mut self.program {
            *input = Some(value);
        }
        self
    }

    /// A short label that groups cells and their evidence.
    pub fn session(mut self, session: impl Into<String>) -> Self {
        self.session = session.into();
        self
    }

    /// The same request with the same key never runs twice: a repeat gets the first run's result.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// The wall clock, at most 300 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout_ms = Some(timeout.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// How long to wait for a validator before it is handed off as a job.
    pub fn handoff_after(mut self, wait: Duration) -> Self {
        self.handoff = Handoff::AfterMs(wait.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Takes the edit back when the verdict is `failed`.
    pub fn revert_on_failure(mut self, revert: bool) -> Self {
        self.options.revert_on_failure = revert;
        self
    }

    /// Runs validators on a frozen snapshot, so that a pass can be `proven`.
    pub fn isolate(mut self, isolate: bool) -> Self {
        self.options.isolate = isolate;
        self
    }

    /// Edits and validates a private copy, and leaves the workspace as it is.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.options.dry_run = dry_run;
        self
    }

    /// Works in the draft of this name, and makes it if need be. It sets the mode to [`Mode::Draft`].
    pub fn draft(mut self, name: impl Into<String>) -> Self {
        (self.mode, self.draft) = (Mode::Draft, Some(name.into()));
        self
    }

    pub(crate) fn source(&self) -> Option<&str> {
        match &self.program {
            Program::Script { source, .. } => Some(source),
            Program::Call { .. } => None,
        }
    }

    /// Equal for requests that would do the same. Stored, so its recipe cannot change.
    pub(crate) fn fingerprint(&self) -> String {
        let Options { revert_on_failure, isolate, dry_run, require_change, require_validation, .. } = self.options;
        let mut options = vec![revert_on_failure, isolate, dry_run, require_change, require_validation];
        // An option that came later counts only when it is set.
        options.extend(self.options.require_validated_change.then_some(true));
        options.extend(self.options.baseline.then_some(false));
        let text = json_text::of(&(&self.program, self.mode, options));
        sha256_hex([text.get(), self.draft.as_deref().unwrap_or_default()].concat().as_bytes())
    }

    pub(crate) fn check(&self, source_bytes: u64) -> Result<(), Box<Failure>> {
        let invalid = |message: String| Err(Box::new(Failure::new(FailureKind::InvalidRequest, message)));
        for (name, label) in [("session_id", Some(&self.session)), ("idempotency_key", self.key.as_ref())] {
            if label.is_some_and(|it| it.is_empty() || it.len() > MAX_LABEL_BYTES || it.contains(char::is_control)) {
                return invalid(format!("{name} takes 1 to {MAX_LABEL_BYTES} bytes of text on one line"));
            }
        }
        if let Some(Err(problem)) = self.draft.as_deref().map(check_draft_name) {
            return invalid(problem);
        }
        if self.timeout_ms == Some(0) {
            return invalid("timeout_ms takes a number of milliseconds, 1 or more".into());
        }
        let (name, data) = match &self.program {
            Program::Script { source, .. } if source.trim().is_empty() => {
                return invalid("the source is empty; give the script to run".into());
            }
            Program::Script { source, .. } if source.len() as u64 > source_bytes => {
                let (kind, attempted) = (LimitKind::SourceBytes, source.len() as u64);
                return Err(Box::new(Failure::over(Limit { kind, allowed: source_bytes, current: 0, attempted })));
            }
            Program::Script { input, .. } => ("input", input.as_ref()),
            Program::Call { arguments, .. } => ("arguments", Some(arguments)),
        };
        if data.is_some_and(json_text::is_too_deep) {
            return invalid(format!("{name} is nested more than {MAX_DEPTH} deep; flatten it"));
        }
        Ok(())
    }
}

fn check_draft_name(name: &str) -> Result<(), String> {
    let is_label =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
    if is_label && name.len() <= MAX_DRAFT_NAME_BYTES {
        return Ok(());
    }
    Err(format!(
        "{:?} cannot name a draft; give up to {MAX_DRAFT_NAME_BYTES} letters, digits, `-`, `_` and `.`, \
         and begin with a letter or a digit",
        shorten(name, 80)
    ))
}
