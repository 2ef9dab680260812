//! pytest and ruff, from the project's virtual environment if it has one.

use std::path::Path;

use crate::toolchains::Formatter;
use crate::toolchains::programs::Site;
use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target};
use crate::toolchains::{Format, Invocation, PlanError, TestDemand};

const BINS: &[&str] = &[".venv/bin", "venv/bin"];

/// How pytest says that it selected no test.
const FOUND_NO_TEST: i32 = 5;

fn ruff(site: Site) -> Result<String, PlanError> {
    site.program(BINS, "ruff", "run `pip install ruff` in the project's .venv, or put it on PATH")
}

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    Ok(vec![step(action, target)?])
}

pub(super) fn formatter(site: Site, path: &Path) -> Result<Option<Formatter>, PlanError> {
    if path.extension().is_none_or(|it| it != "py" && it != "pyi") {
        return Ok(None);
    }
    let name = format!("--stdin-filename={}", site.root.join(path).display());
    let arguments = ["format", "--no-cache", "--force-exclude", &name].map(String::from).into();
    Ok(Some(Formatter { program: ruff(site)?, arguments, folder: site.folder.into() }))
}

fn step(action: Action, target: &Target) -> Result<Invocation, PlanError> {
    let mut step = match action {
        Action::FormatCheck => target.step(action, ruff(target.site)?, &["format", "--check", "--no-cache"]),
        Action::Check => {
            target.step(action, ruff(target.site)?, &["check", "--no-fix", "--no-cache", "--output-format=concise"])
        }
        Action::Test => pytest(target)?,
    };
    step.arguments.extend(target.package_folders()?);
    Ok(step)
}

fn pytest(target: &Target) -> Result<Invocation, PlanError> {
    // Either way the project's folder is importable, as it is under `python -m pytest`.
    let mut step = match target.site.local(BINS, "pytest").and(target.site.local(BINS, "python")) {
        Some(python) => target.step(Action::Test, python, &["-m", "pytest"]),
        None => {
            let pytest = on_path("pytest", "run `pip install pytest` in the project's .venv, or put it on PATH")?;
            let inherited = std::env::var("PYTHONPATH").map(|path| format!(":{path}")).unwrap_or_default();
            let environment = vec![("PYTHONPATH".into(), format!(".{inherited}"))];
            Invocation { environment, ..target.step(Action::Test, pytest, &[]) }
        }
    };
    // A project's own -qq would take away the count of tests.
    step.push(["--verbosity=0", "-rfE", "--tb=short", "-o", "cache_dir=$TMPDIR/pytest"]);
    // Joined to its flag, since pytest reads any word that starts with @ as a file of flags.
    step.arguments.extend(target.selection.filter.iter().map(|filter| format!("-k={}", filter.as_str())));
    step.environment.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
    Ok(Invocation {
        format: Format::of(&super::TOOLCHAIN),
        exit_code_for_no_tests: Some(FOUND_NO_TEST),
        tests: target.selection.demand(TestDemand::AtLeast(1)),
        ..step
    })
}
