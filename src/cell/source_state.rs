//! Whether a validator's result still speaks for the source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A reading of the repository's write counter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Fence {
    /// Names the counter. Readings from different epochs cannot be compared.
    pub epoch: String,
    /// Moves when a write starts, and again when it ends.
    pub generation: u64,
    /// No write was under way or unresolved.
    pub quiescent: bool,
}

/// How far a validator's result can be relied on now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Freshness {
    /// It checked a snapshot whose digest the workspace still has.
    Proven,
    /// No change is known, but another program could have made one.
    Unproven,
    /// The source has changed since it started.
    Stale,
}

/// What the write counter has done since a validator started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FenceObservation {
    /// It moved.
    Crossed,
    /// It stood still, with no write under way.
    Uncrossed,
    /// It cannot be told.
    Unknown,
}

/// Whether a validator's result still speaks for the source. It never changes the result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SourceState {
    /// The conclusion.
    pub freshness: Freshness,
    /// What the write counter says.
    pub observed_mutation_fence: FenceObservation,
    /// The counter when the validator started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_fence: Option<Fence>,
    /// The digest of the frozen snapshot that an isolated validator checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_digest: Option<String>,
    /// The digest of the tracked keys and certificates that it could read, since no snapshot holds those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixtures_digest: Option<String>,
    /// It checked a dry run's private copy, and so is no evidence about the workspace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// It changed source in its own view, so its result speaks of other bytes and proves nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub altered: bool,
    /// It read an ignored build that is older than the source, so its pass is never `proven`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_build: Option<OldBuild>,
}

/// How sure it is that a validator checked an old build in place of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
#[non_exhaustive]
pub enum OldBuild {
    /// It read the source too, or only the files' times say that the build is old.
    Suspected,
    /// It never read a file that the cell or the draft had changed. Such a pass meets no requirement.
    Used,
}

impl SourceState {
    /// The state of a validator that starts at `fence`, or where the counter could not be read.
    pub(crate) fn starting_at(fence: Option<Fence>) -> Self {
        let unjudged = Self {
            freshness: Freshness::Unproven,
            observed_mutation_fence: FenceObservation::Unknown,
            start_fence: fence.clone(),
            source_digest: None,
            fixtures_digest: None,
            dry_run: false,
            altered: false,
            old_build: None,
        };
        unjudged.judged(fence.as_ref(), None)
    }

    /// Whether a pass says anything of the source that it was asked about.
    pub(crate) fn is_of_its_source(&self) -> bool {
        !self.altered && self.old_build != Some(OldBuild::Used)
    }

    /// This state as it stands against the workspace's present counter and digest.
    pub(crate) fn judged(&self, fence: Option<&Fence>, digest: Option<&str>) -> Self {
        let observed = match (&self.start_fence, fence) {
            (Some(start), Some(now)) if start.epoch == now.epoch => {
                if start.generation != now.generation {
                    FenceObservation::Crossed
                } else if start.quiescent && now.quiescent {
                    FenceObservation::Uncrossed
                } else {
                    FenceObservation::Unknown
                }
            }
            _ => FenceObservation::Unknown,
        };
        let freshness = match (self.source_digest.as_deref(), digest) {
            _ if self.dry_run => Freshness::Unproven,
            (Some(checked), Some(now)) if checked != now => Freshness::Stale,
            (Some(_), Some(_)) if self.altered || self.old_build.is_some() => Freshness::Unproven,
            (Some(_), Some(_)) => Freshness::Proven,
            _ if observed == FenceObservation::Crossed => Freshness::Stale,
            _ => Freshness::Unproven,
        };
        Self { freshness, observed_mutation_fence: observed, ..self.clone() }
    }
}

crate::base::display_as_wire_name!(Freshness, FenceObservation);

#[cfg(test)]
mod tests {
    use super::FenceObservation::{Crossed, Uncrossed, Unknown};
    use super::Freshness::{Proven, Stale, Unproven};
    use super::*;

    fn fence(epoch: &str, generation: u64, quiescent: bool) -> Option<Fence> {
        Some(Fence { epoch: epoch.into(), generation, quiescent })
    }

    #[test]
    fn the_counter_decides_without_a_digest() {
        for (start, now, expected) in [
            (fence("a", 2, true), fence("a", 2, true), (Uncrossed, Unproven)),
            (fence("a", 2, true), fence("a", 3, false), (Crossed, Stale)),
            (fence("a", 2, true), fence("a", 6, true), (Crossed, Stale)),
            (fence("a", 3, false), fence("a", 3, false), (Unknown, Unproven)),
            (fence("a", 2, true), fence("b", 2, true), (Unknown, Unproven)),
            (fence("a", 2, true), None, (Unknown, Unproven)),
            (None, fence("a", 2, true), (Unknown, Unproven)),
        ] {
            let state = SourceState::starting_at(start).judged(now.as_ref(), None);
            assert_eq!((state.observed_mutation_fence, state.freshness), expected);
        }
    }

    #[test]
    fn a_digest_decides_alone_and_a_dry_run_is_never_stale() {
        let mut state = SourceState::starting_at(fence("a", 2, true));
        state.source_digest = Some("tree".into());
        let (still, moved) = (fence("a", 2, true), fence("a", 6, true));
        assert_eq!(state.judged(moved.as_ref(), Some("tree")).freshness, Proven);
        assert_eq!(state.judged(still.as_ref(), Some("other")).freshness, Stale);
        state.dry_run = true;
        assert_eq!(state.judged(moved.as_ref(), Some("other")).freshness, Unproven);
    }
}
