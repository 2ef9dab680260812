//! pytest and the project's checkers, from its virtual environment if it has one.

use std::path::Path;

use super::checkers::{CHECKERS, Checker, Settings};
use crate::toolchains::programs::{Site, on_path};
use crate::toolchains::target::{Action, Target};
use crate::toolchains::{Filter, Format, Formatter, Invocation, PlanError, TestDemand};

pub const BINS: &[&str] = &[".venv/bin", "venv/bin"];
const EXTENSIONS: &[&str] = &["py", "pyi"];

/// How pytest says that it selected no test.
const FOUND_NO_TEST: i32 = 5;

fn program(site: Site, name: &str) -> Result<String, PlanError> {
    site.program(BINS, name, &format!("run `pip install {name}` in the project's .venv, or put it on PATH"))
}

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    let steps = match action {
        Action::FormatCheck => vec![format_check(target)?],
        Action::Check => check(target)?,
        Action::Test => return Ok(vec![pytest(target)?]),
    };
    target.expect_files(&target.package_folders()?, &[EXTENSIONS, &["ipynb"]].concat())?;
    Ok(steps.into_iter().map(|step| Invocation { needs_subject: true, ..step }).collect())
}

pub(super) fn formatter(site: Site, path: &Path) -> Result<Option<Formatter>, PlanError> {
    if !EXTENSIONS.iter().any(|it| path.extension().is_some_and(|extension| extension == *it)) {
        return Ok(None);
    }
    let name = format!("--stdin-filename={}", site.root.join(path).display());
    let (formatter, arguments) = match uses_black(site.root, site.folder) {
        true => ("black", vec!["--quiet", &name, "-"]),
        false => ("ruff", vec!["format", "--no-cache", "--force-exclude", &name]),
    };
    let arguments = arguments.into_iter().map(String::from).collect();
    Ok(Some(Formatter { program: program(site, formatter)?, arguments, folder: site.folder.into() }))
}

/// The nearest settings that have a say decide.
fn uses_black(root: &Path, folder: &Path) -> bool {
    folder.ancestors().find_map(|it| Settings::of(&root.join(it)).choose_black()).unwrap_or(false)
}

fn format_check(target: &Target) -> Result<Invocation, PlanError> {
    let changed = target.changed_files(EXTENSIONS)?;
    let mut paths = changed.clone().map_or_else(|| target.package_folders(), Ok)?;
    let mut step;
    if uses_black(target.source, target.site.folder) {
        step = target.step(Action::FormatCheck, program(target.site, "black")?, &["--check"]);
        paths.extend(paths.is_empty().then(|| ".".into()));
    } else {
        step = target.step(Action::FormatCheck, program(target.site, "ruff")?, &["format", "--check", "--no-cache"]);
        step.push(changed.map(|_| "--force-exclude"));
    }
    step.arguments.extend(paths);
    Ok(step)
}

/// Every checker that the project configures and has installed, or else ruff.
fn check(target: &Target) -> Result<Vec<Invocation>, PlanError> {
    let settings: Vec<_> = target.site.folder.ancestors().map(|it| Settings::of(&target.source.join(it))).collect();
    let mut chosen: Vec<_> =
        CHECKERS.iter().filter(|checker| settings.iter().any(|it| it.configure(checker))).collect();
    chosen.extend(CHECKERS.first().filter(|_| chosen.is_empty()));
    let (mut steps, mut missing) = (Vec::new(), Vec::new());
    for checker in chosen {
        match program(target.site, checker.program) {
            Ok(program) => steps.push(check_with(checker, program, target, &settings[0])?),
            Err(error) => missing.push(error),
        }
    }
    let Some(first) = steps.first_mut() else { return Err(missing.swap_remove(0)) };
    first.notices =
        missing.iter().map(|it| format!("a checker that the project configures was left out: {it}")).collect();
    Ok(steps)
}

fn check_with(
    checker: &Checker,
    program: String,
    target: &Target,
    settings: &Settings,
) -> Result<Invocation, PlanError> {
    let (mut step, packages) = (target.step(Action::Check, program, checker.arguments), target.package_folders()?);
    match checker.program {
        "mypy" if packages.is_empty() && !settings.name_mypys_files() => step.push(["."]),
        "pyright" => step.arguments.extend(target.site.local(BINS, "python").map(|it| format!("--pythonpath={it}"))),
        _ => {}
    }
    // Its parallel mode refuses to run without a cache.
    step.environment.extend((checker.program == "mypy").then(|| ("MYPY_NUM_WORKERS".into(), "0".into())));
    step.arguments.extend(packages);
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
            Invocation {
                environment,
                shown_variable: Some("PYTHONPATH=.".into()),
                ..target.step(Action::Test, pytest, &[])
            }
        }
    };
    // A project's own -qq would take away the count of tests.
    step.push(["--verbosity=0", "-rfE", "--tb=short", "-o", "cache_dir=$TMPDIR/pytest"]);
    // Pytest reads any word that starts with @ as a file of flags, so neither form can.
    match target.selection.filter.as_ref().map(Filter::as_str) {
        Some(name) if is_reported_name(name, target) => step.arguments.push(format!("./{name}")),
        filter => {
            step.arguments.extend(filter.map(|it| format!("-k={it}")));
            step.arguments.extend(target.package_folders()?);
        }
    }
    step.environment.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
    Ok(Invocation {
        format: Format::of(&super::TOOLCHAIN),
        exit_code_for_no_tests: Some(FOUND_NO_TEST),
        tests: target.selection.demand(TestDemand::AtLeast(1)),
        ..step
    })
}

/// Whether `filter` is `FILE` or `FILE::TEST`, as a failed test's name is.
fn is_reported_name(filter: &str, target: &Target) -> bool {
    let file = filter.split("::").next().unwrap_or(filter);
    !file.starts_with('/') && !file.split('/').any(|it| it == "..") && target.path(file).is_file()
}
