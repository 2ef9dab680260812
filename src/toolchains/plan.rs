//! From a request to the commands that answer it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::programs::{self, Site};
use super::target::{self, Action, Target};
use super::{Command, Feature, Filter, Invocation, Package, TestDemand, Timeout, Toolchain};
use crate::base::{is_executable, nearest, shorten};
use crate::config::{FILE_NAME, ValidatorConfig};

/// The commands of one job. They run in order, and the first failure ends it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub steps: Vec<Invocation>,
    pub timeout_secs: u64,
    /// Set if its one step is a script's own command.
    pub command: Option<Command>,
}

impl Plan {
    /// A command that belongs to no toolchain may run anything, and so may a package's script.
    pub fn may_run_make(&self) -> bool {
        let may = |step: &Invocation| {
            step.toolchain.is_none_or(|it| !it.marks.last_resorts.is_empty() || it.name == super::node::TOOLCHAIN.name)
        };
        self.steps.iter().any(may)
    }

    pub fn summary(&self) -> String {
        let commands = self.steps.iter().map(Invocation::command_line).collect::<Vec<_>>().join(" && ");
        let folder = self.steps.iter().map(|step| &step.folder).find(|folder| !folder.as_os_str().is_empty());
        let summary = folder.map_or_else(|| commands.clone(), |folder| format!("{commands} (in {})", folder.display()));
        shorten(&summary, 197)
    }
}

/// Which part of a project to check, and how.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub packages: Vec<Package>,
    /// A format check looks at these alone. They are relative to the workspace.
    pub changed_files: Option<Vec<String>>,
    pub filter: Option<Filter>,
    pub require_tests: Option<bool>,
    pub min_tests: Option<u64>,
    pub features: Vec<Feature>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub default_targets_only: bool,
    pub lib: bool,
    pub no_run: bool,
}

impl Selection {
    pub(super) fn packages(&self) -> impl Iterator<Item = &str> {
        self.packages.iter().map(Package::as_str)
    }

    pub(super) fn demand(&self, by_default: TestDemand) -> TestDemand {
        match (self.min_tests, self.require_tests) {
            (Some(least @ 1..), _) => TestDemand::AtLeast(least),
            (_, Some(true)) => TestDemand::AtLeast(1),
            (Some(0), _) | (_, Some(false)) => TestDemand::Any,
            (None, None) => by_default,
        }
    }

    pub(super) fn describe(&self, action: Action) -> String {
        let switches = [
            (action == Action::FormatCheck && self.changed_files.is_some(), "changed"),
            (self.all_features, "all_features"),
            (self.no_default_features, "no_default_features"),
            (self.default_targets_only, "default_targets"),
            (self.lib, "lib"),
            (self.no_run, "no_run"),
        ];
        let packages = self.packages().map(|package| format!("package={package}"));
        let features = self.features.iter().map(|feature| format!("feature={}", feature.as_str()));
        let filter =
            self.filter.iter().filter(|_| action == Action::Test).map(|filter| format!("filter={}", filter.as_str()));
        let switches = switches.into_iter().filter(|(on, _)| *on).map(|(_, name)| name.to_owned());
        packages.chain(features).chain(filter).chain(switches).collect::<Vec<_>>().join(" ")
    }

    /// Whether it may reach code that a run with no selection leaves out.
    pub(super) fn may_widen(&self) -> bool {
        !self.packages.is_empty() || !self.features.is_empty() || self.all_features || self.no_default_features
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The call itself is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error(
        "found no {wanted} in {folder} or above it; set `cwd` to the project's folder, \
         or name a command under [validators] in {FILE_NAME}"
    )]
    NoProject { wanted: String, folder: String },
    #[error("{folder} holds more than one kind of project; set `adapter` to {choices}")]
    Ambiguous { folder: String, choices: String },
    #[error("cannot find the program `{program}`; {remedy}")]
    ProgramMissing { program: String, remedy: String },
    #[error("{0}")]
    Unsupported(String),
    #[error("there is no *.{extension} file in `{path}`, so nothing would be checked; mend `scope` or `cwd`")]
    EmptyScope { path: String, extension: String },
    #[error("cannot read {path}: {cause}")]
    Manifest { path: PathBuf, cause: String },
}

impl PlanError {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "invalid_arguments",
            Self::NoProject { .. } => "project_not_found",
            Self::Ambiguous { .. } => "ambiguous_project",
            Self::ProgramMissing { .. } => "program_not_found",
            Self::Unsupported(_) => "unsupported_action",
            Self::EmptyScope { .. } => "empty_scope",
            Self::Manifest { .. } => "invalid_manifest",
        }
    }
}

/// The built-in actions, and those that are `configured`.
pub fn actions(configured: &BTreeMap<String, ValidatorConfig>) -> impl Iterator<Item = &str> {
    let built_in = Action::VARIANTS.iter().copied().filter(|name| !configured.contains_key(*name));
    built_in.map(|name| -> &str { name }).chain(configured.keys().map(String::as_str))
}

pub fn expect_action(configured: &BTreeMap<String, ValidatorConfig>, action: &str) -> Result<(), PlanError> {
    if actions(configured).any(|name| name == action) {
        return Ok(());
    }
    Err(PlanError::Invalid(format!(
        "there is no action {:?}; did you mean {:?}? The actions are {}; add others under [validators] in {FILE_NAME}",
        shorten(action, 60),
        nearest(action, actions(configured)).unwrap_or_default(),
        actions(configured).collect::<Vec<_>>().join(", "),
    )))
}

pub struct Planner<'a> {
    /// Where the source is: the workspace, or a dry run's copy.
    pub source: &'a Path,
    /// The workspace, where the project's own programs are installed.
    pub root: &'a Path,
    /// Relative to both.
    pub cwd: &'a Path,
    /// Commands that replace or add actions.
    pub configured: &'a BTreeMap<String, ValidatorConfig>,
    /// `None` goes by the nearest manifest.
    pub adapter: Option<&'static Toolchain>,
    pub selection: &'a Selection,
    pub timeout: Option<Timeout>,
}

impl Planner<'_> {
    /// The plan for `actions`, and warnings about the parts of the request that it cannot honour.
    pub fn plan(&self, actions: &[String]) -> Result<(Plan, Vec<String>), PlanError> {
        actions.iter().try_for_each(|action| expect_action(self.configured, action))?;
        let (mut steps, mut warnings) = (Vec::new(), Vec::new());
        for name in actions {
            if let Some(validator) = self.configured.get(name) {
                steps.push(self.configured_step(name, validator)?);
                warnings.extend(self.unheeded(name));
            } else if let Ok(action) = name.parse::<Action>() {
                let (toolchain, folder) = target::nearest(self.source, self.cwd, self.adapter)?;
                let site = Site { root: self.root, folder: &folder };
                steps.extend(target::steps(
                    toolchain,
                    action,
                    &Target { source: self.source, site, selection: self.selection },
                )?);
            }
        }
        warnings.extend(steps.iter_mut().flat_map(|step| std::mem::take(&mut step.notices)));
        let timeout_secs = match self.timeout {
            Some(timeout) => {
                steps.iter_mut().for_each(|step| step.timeout_secs = timeout.secs());
                timeout.secs()
            }
            None => {
                let actions = steps.chunk_by(|one, next| one.action == next.action);
                actions.map(|steps| steps[0].timeout_secs).fold(0, u64::saturating_add)
            }
        };
        Ok((Plan { steps, timeout_secs, command: None }, warnings))
    }

    fn configured_step(&self, name: &str, validator: &ValidatorConfig) -> Result<Invocation, PlanError> {
        let remedy = format!("install it, or change the command of [validators.{name}] in {FILE_NAME}");
        let (program, arguments) = validator.command.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
        if !program.contains('/') {
            programs::on_path(program, &remedy)?;
        } else if ![self.source, self.root].iter().any(|root| is_executable(&root.join(program))) {
            return Err(PlanError::ProgramMissing { program: program.to_owned(), remedy });
        }
        let mut step = Invocation::new(name, Path::new(""), program, &[]);
        step.arguments = arguments.to_vec();
        (step.junit, step.is_whole) = (validator.junit.clone(), true);
        step.settings_digest = Some(validator.digest());
        step.is_likely_build = matches!(name, "check" | "build");
        step.toolchain = Toolchain::of_program(program);
        step.timeout_secs = validator.timeout_secs.unwrap_or(step.timeout_secs);
        if name == "test" || self.selection.min_tests.is_some() && !matches!(name, "check" | "format_check") {
            step.tests = self.selection.demand(TestDemand::AsConfigured);
        }
        Ok(step)
    }

    fn unheeded(&self, name: &str) -> Option<String> {
        let given = [
            (!self.cwd.as_os_str().is_empty(), "`cwd`"),
            (!self.selection.packages.is_empty() || self.selection.changed_files.is_some(), "`scope`"),
            (self.selection.filter.is_some(), "`test.filter`"),
        ];
        let given: Vec<_> = given.into_iter().filter_map(|(given, field)| given.then_some(field)).collect();
        (!given.is_empty()).then(|| {
            let fields = given.join(" and ");
            format!("the `{name}` action runs its configured command in the workspace's root, without {fields}")
        })
    }
}
