//! Cargo.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::toolchains::Formatter;
use crate::toolchains::programs::Site;
use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target, read_manifest};
use crate::toolchains::{Filter, Format, Invocation, PlanError, TestDemand};

const JSON_FLAG: &str = "--message-format=json";

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    match action {
        Action::FormatCheck if let Some(files) = target.changed_files(&["rs"])? => format_check_of(&files, target),
        _ => Ok(vec![step(action, target)?]),
    }
}

/// One run for each edition.
fn format_check_of(files: &[String], target: &Target) -> Result<Vec<Invocation>, PlanError> {
    let (rustfmt, mut by_edition) = (rustfmt()?, BTreeMap::<_, Vec<_>>::new());
    files.iter().for_each(|file| by_edition.entry(edition_flag(&target.path(file))).or_default().push(file.as_str()));
    let step = |(edition, files): (String, Vec<&str>)| {
        let mut step =
            target.step(Action::FormatCheck, &rustfmt, &["--check", &edition, "--config=skip_children=true"]);
        step.push(files);
        step
    };
    Ok(by_edition.into_iter().map(step).collect())
}

fn rustfmt() -> Result<String, PlanError> {
    on_path("rustfmt", "run `rustup component add rustfmt`")
}

fn edition_flag(path: &Path) -> String {
    format!("--edition={}", edition(path).as_deref().unwrap_or("2021"))
}

pub(super) fn formatter(site: Site, path: &Path) -> Result<Option<Formatter>, PlanError> {
    if path.extension().is_none_or(|it| it != "rs") {
        return Ok(None);
    }
    let arguments = vec![edition_flag(&site.root.join(site.folder))];
    Ok(Some(Formatter { program: rustfmt()?, arguments, folder: site.folder.into() }))
}

fn step(action: Action, target: &Target) -> Result<Invocation, PlanError> {
    let (cargo, selection) =
        (on_path("cargo", "install Rust with rustup, and put its bin folder on PATH")?, target.selection);
    let packages = selection.packages().flat_map(|package| ["-p", package]);
    if action == Action::FormatCheck {
        on_path("cargo-fmt", "run `rustup component add rustfmt`")?;
        let mut step = target.step(action, cargo, &["fmt", "--check"]);
        step.push(packages);
        return Ok(step);
    }
    let mut step = target.step(action, cargo, &[action.name(), JSON_FLAG]);
    step.format = Format::of(&super::TOOLCHAIN);
    step.unshown.push(JSON_FLAG.into());
    step.base = diagnostics_base(target);
    step.push(packages);
    // By itself, Cargo takes only a root package or the default members.
    let is_root = manifest(&target.path("")).is_some_and(|it| it.contains_key("workspace"));
    step.push((is_root && selection.packages.is_empty()).then_some("--workspace"));
    step.push(selection.features.iter().flat_map(|feature| ["--features", feature.as_str()]));
    step.push(selection.all_features.then_some("--all-features"));
    step.push(selection.no_default_features.then_some("--no-default-features"));
    if action == Action::Check {
        step.push((!selection.default_targets_only).then_some("--all-targets"));
        return Ok(step);
    }
    step.push(selection.lib.then_some("--lib"));
    step.push([if selection.no_run { "--no-run" } else { "--no-fail-fast" }]);
    step.push(selection.filter.as_ref().map(Filter::as_str));
    step.tests = selection.demand(if selection.no_run { TestDemand::Any } else { TestDemand::AtLeast(1) });
    Ok(step)
}

fn manifest(folder: &Path) -> Option<Table> {
    read_manifest(&folder.join("Cargo.toml"))?.parse().ok()
}

/// The Cargo workspace that the package in `package` belongs to: how far above it, and its table.
fn enclosing_workspace(package: &Path) -> Option<(usize, Value)> {
    package.ancestors().enumerate().find_map(|(height, folder)| {
        let workspace = manifest(folder)?.remove("workspace")?;
        let excluded = workspace.get("exclude").and_then(Value::as_array).into_iter().flatten();
        let is_excluded = excluded.filter_map(Value::as_str).any(|path| package.starts_with(folder.join(path)));
        (!is_excluded).then_some((height, workspace))
    })
}

/// Cargo gives paths from the root of its own workspace, wherever it was started.
fn diagnostics_base(target: &Target) -> PathBuf {
    let height = enclosing_workspace(&target.source.join(target.site.folder)).map_or(0, |(height, _)| height);
    target.site.folder.join("../".repeat(height))
}

/// The edition of the package that `folder` lies in, as `cargo fmt` would pass it to rustfmt.
pub fn edition(folder: &Path) -> Option<String> {
    let (folder, package) =
        folder.ancestors().find_map(|folder| Some((folder, manifest(folder)?.remove("package")?)))?;
    let edition = match package.get("edition") {
        None => return Some("2015".into()),
        Some(Value::String(edition)) => edition.clone(),
        Some(_) => enclosing_workspace(folder)?.1.get("package")?.get("edition")?.as_str()?.to_owned(),
    };
    edition.bytes().all(|byte| byte.is_ascii_digit()).then_some(edition)
}
