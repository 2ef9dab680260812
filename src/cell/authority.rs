//! The authority that a cell asks for, and the kinds of tool that it admits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which tools a cell may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Reads only.
    Read,
    /// Reads and validators.
    Check,
    /// Reads, one mutation, and validators after it.
    Edit,
}

impl Mode {
    pub(crate) fn admits(self, class: Class) -> bool {
        match class {
            Class::Read => true,
            Class::Validator => self != Self::Read,
            Class::Mutation | Class::OutsideMutation => self == Self::Edit,
            Class::Control => false,
        }
    }

    pub(crate) fn scopes(self) -> &'static [Scope] {
        match self {
            Self::Read => &[Scope::ProjectRead],
            Self::Check => &[Scope::ProjectRead, Scope::JobRun],
            Self::Edit => Scope::ALL,
        }
    }
}

/// All that the policy knows about a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// Changes nothing. Reads overlap and leave no entry on the receipt.
    Read,
    /// Changes the project. Spends the cell's one attempt, and on success unlocks validators.
    Mutation,
    /// Changes something beyond the project. Spends the attempt and unlocks nothing.
    OutsideMutation,
    /// Checks the project.
    Validator,
    /// Steers effects that other cells started, as stopping a job does. It is called directly, never in a cell,
    /// and leaves no receipt, so repeating it must be harmless.
    Control,
}

impl Class {
    pub(crate) fn is_effect(self) -> bool {
        !matches!(self, Self::Read | Self::Control)
    }

    pub(crate) fn is_mutation(self) -> bool {
        matches!(self, Self::Mutation | Self::OutsideMutation)
    }

    pub(crate) fn scope(self) -> Scope {
        match self {
            Self::Read => Scope::ProjectRead,
            Self::Mutation | Self::OutsideMutation | Self::Control => Scope::ProjectWrite,
            Self::Validator => Scope::JobRun,
        }
    }
}

/// A permission that a caller holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Scope {
    /// Read files, cells and jobs.
    #[serde(rename = "project:read")]
    ProjectRead,
    /// Edit, undo and reconcile.
    #[serde(rename = "project:write")]
    ProjectWrite,
    /// Start and stop validators.
    #[serde(rename = "job:run")]
    JobRun,
}

impl Scope {
    /// Every scope.
    pub const ALL: &[Self] = &[Self::ProjectRead, Self::ProjectWrite, Self::JobRun];
}

crate::base::display_as_wire_name!(Mode, Class, Scope);
