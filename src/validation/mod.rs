//! Which commands check a project, and what their output means. Only the formatter starts a process.

mod adapters;
mod findings;
mod formatter;
mod output;
mod plan;
mod programs;
mod step;
mod values;

pub use adapters::Adapter;
pub use findings::{Diagnostic, FailedTest, Findings, Report, Severity, TestSummary};
pub use formatter::format;
pub use output::{Format, Reader, Stream};
pub use plan::{Plan, PlanError, Planner, Selection};
pub use step::{Judgement, Step, TestDemand};
pub use values::{Feature, Filter, Package, Timeout};
