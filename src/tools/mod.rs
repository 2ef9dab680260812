//! The `Tool` trait and the tools that come with cellgate. No tool decides policy.

mod answer;
mod arguments;
mod call;
mod catalogue;
mod cells;
pub mod declarations;
mod describe_tools;
pub mod drafts;
mod dynamic;
pub mod files;
pub mod integers;
mod run_command;
pub mod validators;
mod waiting;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use answer::{Answer, Fact, Reply, Settled};
pub use arguments::parse_arguments;
pub use call::Call;
pub use catalogue::{Callable, Catalogue, Listed, Namespace, Place, Spec, Started, suits};
pub use dynamic::DynamicTool;

use crate::cell::Class;

/// Something that a script can call as `tools.NAME(arguments)`, under the policy of its class.
pub trait Tool: Send + Sync + 'static {
    /// What the script passes. Use `#[serde(deny_unknown_fields)]`, so that a slip is an error.
    type Arguments: DeserializeOwned + JsonSchema + Send;
    /// What the script finds under `output`.
    type Output: Serialize + JsonSchema;

    /// The name on `tools`: letters, digits and underscores.
    const NAME: &'static str;
    /// What it does, for the model or person who writes the cell.
    const DESCRIPTION: &'static str;
    /// What the policy takes it for.
    const CLASS: Class;

    /// Runs once the policy has let the call start and its intent is on disk. Must not block.
    fn call(&self, arguments: Self::Arguments, call: Call) -> impl Future<Output = Answer<Self::Output>> + Send;
}
