//! What the host decides about a command, for whichever process comes to run it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Builder, SandboxError, hint};
use crate::base::wire_path;
use crate::base::{Area, SnapshotId, StateFolder, WorkspaceId, beside, sha256_hex};
use crate::config::{Commands, SandboxConfig, SandboxLevel};
use crate::project::Context;
use crate::project::Project;
use crate::snapshot;
use crate::workspace::IGNORE_FILE;

pub(super) const PREPARATIONS: &str = "preparations";

/// It holds the names of variables and never their values, so it is safe to store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    #[serde(with = "wire_path")]
    pub(super) root: PathBuf,
    #[serde(with = "wire_path")]
    pub(super) repository_root: PathBuf,
    pub(super) state: StateFolder,
    #[serde(with = "wire_path")]
    pub(super) executable: PathBuf,
    pub(super) workspace_id: WorkspaceId,
    pub(super) config: SandboxConfig,
    /// Unlike a path, it can be sent even if it is not UTF-8.
    config_path: Option<OsString>,
    pub(super) protect: Vec<String>,
    pub(super) prebuilt: Vec<PathBuf>,
    pub(super) basis: Basis,
    /// A script chose the program. It may try to change any source, and is judged by what it did.
    pub(super) is_command: bool,
    /// What the cell's edit changed, or all that its draft has.
    pub(super) changed_paths: Vec<String>,
    /// Set for the tree from before an edit: where the ignored folders of that time are kept.
    old_outputs: Option<OsString>,
    /// Set for a job on a private copy. Those that have one key would find each other's outputs, were they live.
    outputs_key: Option<String>,
    /// When the job's source was fixed. What changes later is not what the job was asked about.
    pub(super) as_of: SystemTime,
    snapshot_id: Option<SnapshotId>,
    source_digest: Option<SnapshotId>,
    fixtures_digest: Option<String>,
    warnings: Vec<String>,
}

/// The files that the command's view starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Live,
    /// The workspace, with nothing in it writable.
    ReadOnly,
    /// A frozen copy, mounted at the workspace's path.
    Isolated {
        snapshot: SnapshotId,
    },
    /// A frozen copy in which nothing lasts, for a dry run, a draft or a command. Unless it is `mounted`, it has a path of its own.
    DryRun {
        snapshot: SnapshotId,
        mounted: bool,
    },
}

impl Terms {
    /// The terms of a validator or a command. Unless it works on the live files, this takes the snapshot.
    pub fn for_call(call: &Context, is_command: bool) -> Result<Self, SandboxError> {
        let project = &*call.project;
        let mut terms = Self { is_command, ..Self::new(project, Basis::Live) };
        terms.changed_paths = match call.tree.draft() {
            Some(draft) => draft.changes().paths(),
            None => call.changed_paths.get().cloned().unwrap_or_default(),
        };
        let SandboxConfig { require: required, commands, .. } = project.config.sandbox;
        let is_private = call.tree.is_private() || is_command;
        if is_command && !commands.are_on() {
            return Err(SandboxError::CommandsOff);
        }
        if !is_private && !call.isolate && required == SandboxLevel::None {
            return Ok(terms);
        }
        let (report, taken) = std::thread::scope(|scope| {
            let probe = beside(scope, || crate::sandbox::protection(&project.executable));
            let taken = (is_private || call.isolate).then(|| take_snapshot(call)).transpose();
            (probe.finish(), taken)
        });
        let report = report?;
        if report.level < required {
            return Err(SandboxError::BelowRequired { required, report });
        }
        if report.level < terms.least_level() {
            return Err(SandboxError::CommandUnconfined(report));
        }
        let Some((snapshot, fixtures_digest)) = taken? else { return Ok(terms) };
        let (mounted, is_of_draft) = (report.level == SandboxLevel::Full, call.tree.draft().is_some() && !is_command);
        // Even without mounts, a confined command cannot read the live source in place of a private copy.
        let sees_no_other = if is_private { report.level > SandboxLevel::None } else { mounted };
        if is_of_draft || !is_private {
            terms.snapshot_id = Some(snapshot.clone());
            if sees_no_other {
                (terms.source_digest, terms.fixtures_digest) = (Some(snapshot.clone()), fixtures_digest);
            }
        }
        let no_mount = format!("the sandbox level \"{}\" cannot mount a copy at the workspace's path", report.level);
        if is_private {
            let owner = call.tree.draft().map_or(&*call.cell_id, |it| it.name());
            terms.outputs_key = Some(sha256_hex(format!("{owner} {}", project.config.digest()).as_bytes()));
            terms.basis = Basis::DryRun { snapshot, mounted };
            let is_plain_dry_run = !is_of_draft && !is_command;
            terms.warnings.extend((!sees_no_other || !mounted && is_plain_dry_run).then(|| {
                format!(
                    "{no_mount}, so this {} was checked under another path; an editable install or an \
                     absolute path may have led it to the unedited files",
                    if is_plain_dry_run { "dry run" } else { "copy" }
                )
            }));
        } else if mounted {
            terms.basis = Basis::Isolated { snapshot };
        } else {
            terms.warnings.push(format!(
                "isolate had no effect: {no_mount}, so the validator ran on the live files and its result \
                 is not proven; `cellgate doctor` says how to raise the level"
            ));
        }
        Ok(terms)
    }

    /// The terms on which a validator sees `snapshot`, the tree from before the cell's edit, or why it cannot.
    pub fn for_old_tree(call: &Context, snapshot: SnapshotId, outputs: PathBuf) -> Result<Self, String> {
        let project = &*call.project;
        let level =
            crate::sandbox::protection(&project.executable).map_err(|it| SandboxError::from(it).to_string())?.level;
        if level == SandboxLevel::None {
            return Err("with no sandbox, a run on the old tree could read the edited files".into());
        }
        if !call.tree.is_private() {
            let old = snapshot::Files::of(&project.journal, &snapshot).map_err(|it| it.to_string())?;
            let new = project.source().map_err(|it| it.to_string())?;
            let changed: HashSet<_> = call.changed_paths.get().into_iter().flatten().map(Path::new).collect();
            if let Some(path) = changed.iter().filter(|it| !old.has(it) && !new.has_file(it)).min() {
                return Err(format!(
                    "the cell edited {path:?}, which is ignored, so the old tree would have that edit too"
                ));
            }
            let has_new_rules = changed.iter().any(|it| it.ends_with(IGNORE_FILE));
            let mut paths = new.files.entries.iter().map(|it| it.path.as_path());
            if let Some(path) = paths.find(|it| has_new_rules && !old.has(it) && !changed.contains(it)) {
                return Err(format!("{path:?} is no longer ignored, so the old tree would lack it"));
            }
        }
        let basis = Basis::DryRun { snapshot: snapshot.clone(), mounted: level == SandboxLevel::Full };
        Ok(Self { source_digest: Some(snapshot), old_outputs: Some(outputs.into()), ..Self::new(project, basis) })
    }

    pub fn for_formatter(project: &Project) -> Self {
        Self::new(project, Basis::ReadOnly)
    }

    pub(super) fn read_only(&self) -> Self {
        Self { basis: Basis::ReadOnly, is_command: false, old_outputs: None, outputs_key: None, ..self.clone() }
    }

    pub(super) fn new(project: &Project, basis: Basis) -> Self {
        Self {
            root: project.workspace.root().to_owned(),
            repository_root: project.identity.repository_root.clone(),
            state: project.state.clone(),
            executable: project.executable.clone(),
            workspace_id: project.identity.workspace.clone(),
            config: project.config.sandbox.clone(),
            config_path: project.config_path.as_ref().and_then(|path| Some(path.canonicalize().ok()?.into())),
            protect: project.config.protect.clone(),
            prebuilt: project.config.prebuilt.clone(),
            basis,
            is_command: false,
            changed_paths: Vec::new(),
            old_outputs: None,
            outputs_key: None,
            as_of: SystemTime::now(),
            snapshot_id: None,
            source_digest: None,
            fixtures_digest: None,
            warnings: Vec::new(),
        }
    }

    /// The digest of the source that the command will see. It fails to start rather than see another.
    pub fn source_digest(&self) -> Option<&str> {
        self.source_digest.as_deref()
    }

    pub(super) fn old_outputs(&self) -> Option<&Path> {
        self.old_outputs.as_deref().map(Path::new)
    }

    pub fn fixtures_digest(&self) -> Option<&str> {
        self.fixtures_digest.as_deref()
    }

    pub fn snapshot_id(&self) -> Option<&SnapshotId> {
        self.snapshot_id.as_ref()
    }

    pub fn workspace_id(&self) -> &WorkspaceId {
        &self.workspace_id
    }

    pub fn changed_paths(&self) -> &[String] {
        &self.changed_paths
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Names the `[sandbox]` key, if the `output` of a failed run looks like the sandbox's doing.
    pub fn hint(&self, level: SandboxLevel, output: &str) -> Option<String> {
        hint::for_output(self, level, output)
    }

    /// Builds that go by times alone take turns by this lock, or one would trust what another made of older source.
    pub fn build_lock(&self) -> PathBuf {
        self.folder().join("build.lock")
    }

    /// For the jobs that leave what `builder` makes in the workspace. A copy has a Cargo build folder of its own.
    pub fn lock_of_builds_by(&self, builder: Builder) -> Option<PathBuf> {
        match builder {
            Builder::Cargo => (self.basis == Basis::Live).then(|| self.folder().join("live-build.lock")),
            Builder::Make => (!self.is_dry_run()).then(|| self.folder().join("live-make.lock")),
        }
    }

    /// When the workspace had the source that a job on these terms gets, if it begins now.
    pub fn source_time(&self) -> SystemTime {
        if self.basis == Basis::Live { SystemTime::now() } else { self.as_of }
    }

    /// Where the steps are noted that have built something in this draft or dry run.
    pub fn note_of_builds(&self) -> Option<PathBuf> {
        self.outputs_key.as_ref().map(|key| self.folder().join(PREPARATIONS).join(key))
    }

    /// That note, if its steps run again before this job.
    pub fn preparations_note(&self) -> Option<PathBuf> {
        self.note_of_builds().filter(|_| !self.is_command)
    }

    /// The lowest level at which what these terms promise holds.
    pub(super) fn least_level(&self) -> SandboxLevel {
        let must_be_confined = self.is_command && matches!(self.config.commands, Commands::IfConfined(_));
        match self.config.require {
            _ if self.mounts_snapshot() => SandboxLevel::Full,
            SandboxLevel::None if must_be_confined || self.source_digest.is_some() => SandboxLevel::Landlock,
            required => required,
        }
    }

    pub(super) fn config_path(&self) -> Option<&Path> {
        self.config_path.as_deref().map(Path::new)
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self.basis, Basis::DryRun { .. })
    }

    pub fn mounts_snapshot(&self) -> bool {
        matches!(self.basis, Basis::Isolated { .. } | Basis::DryRun { mounted: true, .. })
    }

    /// Where this workspace's sandboxes keep their notes and caches.
    pub(super) fn folder(&self) -> PathBuf {
        self.state.entry(Area::Sandbox, &self.workspace_id)
    }
}

/// The files that `call` works on, and the digest of the fixtures beside them.
fn take_snapshot(call: &Context) -> Result<(SnapshotId, Option<String>), snapshot::SnapshotError> {
    let project = &*call.project;
    match (call.tree.draft(), call.tree.dry_copy()) {
        (Some(draft), _) => Ok(draft.snapshot()),
        (None, Some(copy)) => Ok((snapshot::take_scratch(project, copy)?, None)),
        (None, None) => snapshot::take_listed(project, &|| call.is_closed())
            .map(|(id, source)| (id, snapshot::fixtures_digest(project, &source))),
    }
}
