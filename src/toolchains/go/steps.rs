//! The go command and gofmt.

use std::path::Path;

use crate::toolchains::Formatter;
use crate::toolchains::programs::Site;
use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target, read_manifest};
use crate::toolchains::{Format, Invocation, PlanError, TestDemand};

const REMEDY: &str = "install Go, and put its bin folder on PATH";

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    Ok(vec![step(action, target)?])
}

pub(super) fn formatter(site: Site, path: &Path) -> Result<Option<Formatter>, PlanError> {
    if path.extension().is_none_or(|it| it != "go") {
        return Ok(None);
    }
    Ok(Some(Formatter { program: on_path("gofmt", REMEDY)?, arguments: Vec::new(), folder: site.folder.into() }))
}

fn step(action: Action, target: &Target) -> Result<Invocation, PlanError> {
    let module = module(target);
    let packages = packages(target, module.as_deref())?;
    let mut step = match action {
        Action::FormatCheck => {
            let mut step = target.step(action, on_path("gofmt", REMEDY)?, &["-l"]);
            let paths = target.changed_files(&["go"])?.unwrap_or(packages);
            step.push(paths.iter().map(|package| package.trim_end_matches("/...")));
            return Ok(Invocation { format: Format::FileList, ..step });
        }
        Action::Check => target.step(action, on_path("go", REMEDY)?, &["vet"]),
        Action::Test => {
            let mut step = target.step(action, on_path("go", REMEDY)?, &["test", "-v"]);
            step.push(target.selection.filter.iter().flat_map(|filter| ["-run", filter.as_str()]));
            Invocation { tests: target.selection.demand(TestDemand::AtLeast(1)), ..step }
        }
    };
    step.arguments.extend(packages);
    Ok(Invocation { format: Format::Own { toolchain: &super::TOOLCHAIN, module }, ..step })
}

fn module(target: &Target) -> Option<String> {
    let text = read_manifest(&target.path("go.mod"))?;
    let name = text.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
    Some(name.trim_matches('"').to_owned())
}

/// Patterns that name folders of this project, whether they were given so or as import paths.
fn packages(target: &Target, module: Option<&str>) -> Result<Vec<String>, PlanError> {
    let given = target.package_folders()?;
    if !given.is_empty() {
        let local = |package: String| match module.and_then(|module| package[2..].strip_prefix(module)) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => package,
        };
        return Ok(given.into_iter().map(local).collect());
    }
    // `./...` matches nothing in a go.work folder that is no module itself.
    let work = read_manifest(&target.path("go.work")).unwrap_or_default();
    let lines = work.lines().map(|line| line.trim().trim_start_matches("use").trim_start_matches([' ', '\t', '(']));
    let used =
        lines.filter_map(|line| line.split([' ', '\t', ')']).next()).filter(|it| *it == "." || it.starts_with("./"));
    let used: Vec<_> = used.map(|folder| format!("{}/...", folder.trim_end_matches('/'))).collect();
    Ok(if used.is_empty() { vec!["./...".into()] } else { used })
}
