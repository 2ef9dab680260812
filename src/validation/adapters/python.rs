//! pytest and ruff, from the project's virtual environment if it has one.

use super::{Action, Target};
use crate::validation::programs::{Site, on_path};
use crate::validation::{Format, PlanError, Step, TestDemand};

const BINS: &[&str] = &[".venv/bin", "venv/bin"];

pub fn ruff(site: Site) -> Result<String, PlanError> {
    site.program(BINS, "ruff", "run `pip install ruff` in the project's .venv, or put it on PATH")
}

pub(super) fn step(action: Action, target: &Target) -> Result<Step, PlanError> {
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

fn pytest(target: &Target) -> Result<Step, PlanError> {
    // Either way the project's folder is importable, as it is under `python -m pytest`.
    let mut step = match target.site.local(BINS, "pytest").and(target.site.local(BINS, "python")) {
        Some(python) => target.step(Action::Test, python, &["-m", "pytest"]),
        None => {
            let pytest = on_path("pytest", "run `pip install pytest` in the project's .venv, or put it on PATH")?;
            let inherited = std::env::var("PYTHONPATH").map(|path| format!(":{path}")).unwrap_or_default();
            let environment = vec![("PYTHONPATH".into(), format!(".{inherited}"))];
            Step { environment, ..target.step(Action::Test, pytest, &[]) }
        }
    };
    // A project's own -qq would take away the count of tests.
    step.push(["--verbosity=0", "-rfE", "--tb=short", "-o", "cache_dir=$TMPDIR/pytest"]);
    // Joined to its flag, since pytest reads any word that starts with @ as a file of flags.
    step.arguments.extend(target.selection.filter.iter().map(|filter| format!("-k={}", filter.as_str())));
    step.environment.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
    Ok(Step { format: Format::Pytest, tests: target.selection.demand(TestDemand::AtLeast(1)), ..step })
}
