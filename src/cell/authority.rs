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
    /// Any edits, commands and validators in a private draft, and then its landing.
    Draft,
}

impl Mode {
    pub(crate) fn admits(self, class: Class) -> bool {
        match class {
            Class::Read => true,
            Class::Validator => self != Self::Read,
            Class::Mutation => matches!(self, Self::Edit | Self::Draft),
            Class::OutsideMutation => self == Self::Edit,
            Class::Landing => self == Self::Draft,
            Class::Control => false,
        }
    }

    /// Whether an effect of this class stays in a draft.
    pub(crate) fn keeps_in_draft(self, class: Class) -> bool {
        self == Self::Draft && matches!(class, Class::Mutation | Class::Validator)
    }

    pub(crate) fn scopes(self) -> &'static [Scope] {
        match self {
            Self::Read => &[Scope::ProjectRead],
            Self::Check | Self::Draft => &[Scope::ProjectRead, Scope::JobRun],
            Self::Edit => &[Scope::ProjectRead, Scope::ProjectWrite, Scope::JobRun],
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
    /// Makes a draft's changes in the project. It is the one mutation of a cell in a draft, and its last effect.
    Landing,
}

impl Class {
    pub(crate) fn is_effect(self) -> bool {
        !matches!(self, Self::Read | Self::Control)
    }

    pub(crate) fn is_mutation(self) -> bool {
        matches!(self, Self::Mutation | Self::OutsideMutation | Self::Landing)
    }

    pub(crate) fn scope(self) -> Scope {
        match self {
            Self::Read => Scope::ProjectRead,
            Self::Mutation | Self::OutsideMutation | Self::Control | Self::Landing => Scope::ProjectWrite,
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
    /// Run any program, confined.
    #[serde(rename = "command:run")]
    CommandRun,
}

impl Scope {
    /// Every scope.
    pub const ALL: &[Self] = &[Self::ProjectRead, Self::ProjectWrite, Self::JobRun, Self::CommandRun];
}

crate::base::display_as_wire_name!(Mode, Class, Scope);
