//! A package's own scripts under its own package manager, or else tsc and prettier.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::manager::Manager;
use super::tsconfig;
use crate::toolchains::Formatter;
use crate::toolchains::programs::Site;
use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target, read_manifest};
use crate::toolchains::{Invocation, PlanError, TestDemand};

pub const BINS: &[&str] = &["node_modules/.bin"];
const TYPE_SCRIPTS: &[&str] = &["typecheck", "type-check", "check-types", "check:types"];
const FORMAT_SCRIPTS: &[&str] =
    &["format:check", "format-check", "format_check", "fmt:check", "check:format", "prettier:check"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    scripts: BTreeMap<String, Value>,
    prettier: Option<Value>,
    dev_dependencies: BTreeMap<String, Value>,
}

impl Manifest {
    fn read(folder: &Path) -> Result<Self, serde_json::Error> {
        read_manifest(&folder.join("package.json"))
            .map_or_else(|| Ok(Self::default()), |text| serde_json::from_str(&text))
    }

    fn script(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.scripts.contains_key(*name))
    }
}

const PRETTIER_EXTENSIONS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "json", "jsonc", "json5", "css", "scss", "less", "html",
    "vue", "md", "mdx", "yaml", "yml", "graphql",
];

pub(super) fn formatter(site: Site, path: &Path) -> Result<Option<Formatter>, PlanError> {
    let is_known = path.extension().is_some_and(|it| PRETTIER_EXTENSIONS.iter().any(|known| it == *known));
    if !is_known || !uses_prettier(site) {
        return Ok(None);
    }
    // Prettier reads its ignore file only where it starts.
    let folder = site.folder.ancestors().find(|folder| site.root.join(folder).join(".prettierignore").is_file());
    let arguments = vec![format!("--stdin-filepath={}", site.root.join(path).display())];
    Ok(Some(Formatter { program: prettier(site)?, arguments, folder: folder.unwrap_or(site.folder).into() }))
}

fn prettier(site: Site) -> Result<String, PlanError> {
    site.program(BINS, "prettier", "run `npm install --save-dev prettier`, or put it on PATH")
}

/// Whether the project at or above `site` has chosen prettier as its formatter.
fn uses_prettier(site: Site) -> bool {
    let is_config = |name: &str| name.starts_with(".prettierrc") || name.starts_with("prettier.config.");
    let chose_it = |folder: &Path| {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| is_config(&entry.file_name().to_string_lossy()))
            || Manifest::read(folder)
                .is_ok_and(|it| it.prettier.is_some() || it.dev_dependencies.contains_key("prettier"))
    };
    site.local(BINS, "prettier").is_some() || site.folder.ancestors().any(|folder| chose_it(&site.root.join(folder)))
}

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    let manifest = Manifest::read(&target.path("")).map_err(|cause| PlanError::Manifest {
        path: target.site.folder.join("package.json"),
        cause: cause.to_string(),
    })?;
    let mut steps = match action {
        Action::FormatCheck if let Some(files) = target.changed_files(PRETTIER_EXTENSIONS)? => {
            if !uses_prettier(target.site) {
                target.refuse_changed_only(action, manifest.script(FORMAT_SCRIPTS).unwrap_or("format:check"))?;
            }
            let mut step = target.step(action, prettier(target.site)?, &["--check"]);
            step.arguments.extend(files);
            vec![step]
        }
        Action::FormatCheck => vec![match manifest.script(FORMAT_SCRIPTS) {
            Some(script) => run_script(action, target, script)?,
            None => run_program(target.step(action, prettier(target.site)?, &["--check", "."]), target)?,
        }],
        Action::Check => check(target, &manifest)?,
        Action::Test => vec![test(target, &manifest)?],
    };
    for step in &mut steps {
        // Keeps runners out of watch mode, and npm from looking for a newer npm.
        step.environment = vec![("CI".into(), "1".into()), ("npm_config_update_notifier".into(), "false".into())];
    }
    Ok(steps)
}

fn check(target: &Target, manifest: &Manifest) -> Result<Vec<Invocation>, PlanError> {
    let run = |script| run_script(Action::Check, target, script);
    let build = |script| run(script).map(|step| vec![Invocation { is_likely_build: true, ..step }]);
    if let Some(script) = manifest.script(&["check"]) {
        return build(script);
    }
    let mut steps = match manifest.script(TYPE_SCRIPTS) {
        Some(script) => build(script)?,
        None => tsc(target)?,
    };
    steps.extend(manifest.script(&["lint"]).map(run).transpose()?);
    if steps.is_empty() {
        let problem = "there is nothing to check with; add a `check`, `typecheck` or `lint` script, or a tsconfig.json";
        return Err(PlanError::Unsupported(problem.into()));
    }
    Ok(steps)
}

/// One run for tsconfig.json, if there is one, and one for each project that it refers to.
fn tsc(target: &Target) -> Result<Vec<Invocation>, PlanError> {
    // Even under --noEmit, an incremental project writes a file beside its source.
    const WRITING_NOTHING: [&str; 7] =
        ["--noEmit", "--incremental", "false", "--composite", "false", "--tsBuildInfoFile", "null"];
    if !target.path("tsconfig.json").is_file() {
        return Ok(Vec::new());
    }
    let program = target.site.program(BINS, "tsc", "run `npm install --save-dev typescript`, or put it on PATH")?;
    let check = |project: String| {
        let mut step = target.step(Action::Check, &program, &["--project", &project, "--pretty", "false"]);
        step.push(WRITING_NOTHING);
        run_program(step, target)
    };
    tsconfig::projects(&target.path("")).into_iter().map(check).collect()
}

fn test(target: &Target, manifest: &Manifest) -> Result<Invocation, PlanError> {
    let script = manifest.scripts.get("test").and_then(Value::as_str);
    let mut step = match (script, package_manager(target)) {
        (Some(_), _) => run_script(Action::Test, target, "test")?,
        (None, "bun") => run_program(target.step(Action::Test, on_path("bun", "install it")?, &["test"]), target)?,
        (None, "pnpm") if target.path("pnpm-workspace.yaml").is_file() => {
            let mut step = run_script(Action::Test, target, "test")?;
            step.arguments.splice(..0, ["--recursive", "--no-bail"].map(String::from));
            Invocation { needs_subject: true, ..step }
        }
        (None, _) => return Err(PlanError::Unsupported("package.json has no `test` script; add one".into())),
    };
    if let Some(filter) = &target.selection.filter {
        let flag = filter_flag(script.unwrap_or(&step.command_line())).ok_or_else(|| {
            PlanError::Unsupported(
                "`test.filter` needs a `test` script that ends in jest, vitest, mocha, `bun test`, or `node --test` with no paths; \
                 leave it out, or set `cwd` to a package that has one"
                    .into(),
            )
        })?;
        step.push((step.program == "npm").then_some("--"));
        step.arguments.push(format!("{flag}={}", name_pattern(filter.as_str())));
    }
    Ok(Invocation { tests: target.selection.demand(TestDemand::SomeIfCountable), ..step })
}

/// A runner reports a test as `FILE > SUITE > TEST`, and matches it as `SUITE TEST`.
fn name_pattern(filter: &str) -> String {
    let mut parts: Vec<_> = filter.split(" > ").flat_map(|it| it.split(" › ")).collect();
    if parts.len() == 1 {
        return filter.into();
    }
    if Path::new(parts[0]).extension().is_some_and(|it| PRETTIER_EXTENSIONS.iter().any(|known| it == *known)) {
        parts.remove(0);
    }
    let escaped = |it: char| if r"\^$.*+?()[]{}|".contains(it) { format!("\\{it}") } else { it.into() };
    parts.iter().map(|part| part.chars().map(escaped).collect::<String>()).collect::<Vec<_>>().join("( >)? ")
}

/// The flag that picks tests by name, for the runner that extra arguments to `script` would reach.
fn filter_flag(script: &str) -> Option<&'static str> {
    let words: Vec<_> = script.rsplit(['&', ';', '|']).next()?.split_whitespace().collect();
    words.iter().enumerate().find_map(|(index, word)| match *word {
        "jest" | "vitest" => Some("--testNamePattern"),
        "mocha" => Some("--grep"),
        "bun" if words.get(index + 1) == Some(&"test") => Some("--test-name-pattern"),
        // Node takes anything after a path as another path.
        "--test" if words[index..].iter().all(|word| word.starts_with('-')) => Some("--test-name-pattern"),
        _ => None,
    })
}

fn run_script(action: Action, target: &Target, script: &str) -> Result<Invocation, PlanError> {
    let manager = package_manager(target);
    let program = on_path(manager, "install it: it is this project's package manager")?;
    let mut step = target.step(action, program, &[]);
    match manager {
        "npm" => step.arguments.extend(target.selection.packages().map(|name| format!("--workspace={name}"))),
        "yarn" => return run_program(target.step(action, manager, &["run", script]), target),
        _ => step.arguments.extend(target.selection.packages().map(|name| format!("--filter={name}"))),
    }
    step.push(["run", script]);
    Ok(step)
}

/// For a program that has no way to pick packages.
fn run_program(step: Invocation, target: &Target) -> Result<Invocation, PlanError> {
    if target.selection.packages.is_empty() {
        return Ok(step);
    }
    let problem = format!("`{}` cannot pick packages; set `cwd` to the package's folder instead", step.command_line());
    Err(PlanError::Unsupported(problem))
}

fn package_manager(target: &Target) -> &'static str {
    let chosen_in = |folder: &Path| Manager::chosen_in(&target.source.join(folder), &read_manifest);
    target.site.folder.ancestors().find_map(chosen_in).unwrap_or(Manager::Npm).program()
}
