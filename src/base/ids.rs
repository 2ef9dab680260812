//! A type for each kind of id, so that one cannot be passed for another. Public fields stay strings.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$documentation:meta])* $name:ident;)+) => {$(
        $(#[$documentation])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl<Text: Into<String>> From<Text> for $name {
            fn from(text: Text) -> Self {
                Self(text.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )+};
}

ids! {
    CellId;
    JobId;
    WriteId;
    /// A process that hosts cells. It names the lock which that process holds while it lives.
    OwnerId;
    /// A folder, told from any other that has had its path.
    WorkspaceId;
    /// The workspaces that share one write lock and one fence.
    RepositoryId;
    /// The hash of a snapshot's root listing, which is also the digest of its source.
    SnapshotId;
}

pub fn random_u64() -> u64 {
    getrandom::u64().expect("every supported kernel has a random source")
}

/// Sixteen hex digits, for the id of a cell, a job or a write.
pub fn random_id() -> String {
    format!("{:016x}", random_u64())
}
