//! All that cellgate knows of languages: which commands check a project, what they need of the machine, and what
//! their output means. Nothing here starts a process.
//!
//! To add a language, give it a folder that exports a [`Toolchain`], and add that to [`ALL`].

pub mod cmake;
mod command;
mod comparison;
mod findings;
pub mod go;
mod installer;
mod lineage;
mod make;
pub mod node;
mod output;
mod packages;
mod plan;
mod programs;
mod projects;
pub mod python;
pub mod rust;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod toolchain;
mod values;

pub use command::Command;
pub use comparison::Ran;
pub use findings::{Diagnostic, FailedTest, Findings, Severity, Tally, TestSummary};
pub use installer::{Check, Install, Installer, Outdated, installers, is_only_tidied, is_unheeded_by_installs};
pub use lineage::{
    InstalledCopy, OutputKind, is_declaration, is_made_from, is_named_as_output, is_part_of_product, keeps_old_members,
    may_hold_builds, shared_stem,
};
pub use output::{Format, Reader, Stream, printable, read_junit};
pub use packages::{
    BuildFolder, Download, PackageManager, Shortage, build_folder_at, files_that_grant, manifest_needing, normalized,
    outside_packages, package_managers,
};
pub use plan::{Plan, PlanError, Planner, Selection, actions, expect_action};
pub use projects::Part;
pub use step::{Invocation, Judgement, TestDemand};
pub use target::Action;
pub use toolchain::{
    Formatter, Toolchain, editable_installs, formatter_for, goes_by_times, installations, is_build_note, is_lock_file,
    is_manifest, is_package_folder, needs, pairs,
};
pub use values::{Feature, Filter, Package, Timeout};

pub static ALL: &[&Toolchain] =
    &[&rust::TOOLCHAIN, &go::TOOLCHAIN, &python::TOOLCHAIN, &node::TOOLCHAIN, &cmake::TOOLCHAIN, &make::TOOLCHAIN];
