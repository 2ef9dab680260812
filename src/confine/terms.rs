//! What the host decides about a command, for whichever process comes to run it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{SandboxError, hint};
use crate::base::wire_path;
use crate::base::{Area, SnapshotId, StateFolder, WorkspaceId};
use crate::config::{SandboxConfig, SandboxLevel};
use crate::project::Context;
use crate::project::Project;
use crate::snapshot;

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
    pub(super) config_path: Option<PathBuf>,
    pub(super) protect: Vec<String>,
    pub(super) basis: Basis,
    /// What a dry run's edit changed.
    pub(super) changed_paths: Vec<String>,
    snapshot_id: Option<SnapshotId>,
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
    /// A frozen copy of a dry run's files. Unless it is `mounted`, it has a path of its own.
    DryRun {
        snapshot: SnapshotId,
        mounted: bool,
    },
}

impl Terms {
    /// The terms of a validator. For an isolated one or a dry run, this takes the snapshot.
    pub fn for_call(call: &Context) -> Result<Self, SandboxError> {
        let project = &*call.project;
        let mut terms = Self::new(project, Basis::Live);
        let required = project.config.sandbox.require;
        if !call.tree.is_private() && !call.isolate && required == SandboxLevel::None {
            return Ok(terms);
        }
        let take = || {
            if call.tree.is_private() {
                snapshot::take_scratch(project, call.workspace()).map(Some)
            } else {
                call.isolate.then(|| snapshot::take(project, &|| call.is_closed())).transpose()
            }
        };
        let (report, taken) = std::thread::scope(|scope| {
            let probe = scope.spawn(|| crate::sandbox::protection(&project.executable));
            let taken = take();
            (probe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), taken)
        });
        if report.level < required {
            return Err(SandboxError::BelowRequired { required, report });
        }
        let Some(snapshot) = taken? else { return Ok(terms) };
        let mounted = report.level == SandboxLevel::Full;
        let no_mount = format!("the sandbox level \"{}\" cannot mount a copy at the workspace's path", report.level);
        if call.tree.is_private() {
            terms.changed_paths = call.changed_paths.get().cloned().unwrap_or_default();
            terms.basis = Basis::DryRun { snapshot, mounted };
            terms.warnings.extend((!mounted).then(|| {
                format!(
                    "{no_mount}, so this dry run was checked under another path; an editable install or an \
                     absolute path may have led it to the unedited files"
                )
            }));
        } else {
            terms.snapshot_id = Some(snapshot.clone());
            if mounted {
                terms.basis = Basis::Isolated { snapshot };
            } else {
                terms.warnings.push(format!(
                    "isolate had no effect: {no_mount}, so the validator ran on the live files and its result \
                     is not proven; `cellgate doctor` says how to raise the level"
                ));
            }
        }
        Ok(terms)
    }

    pub fn for_formatter(project: &Project) -> Self {
        Self::new(project, Basis::ReadOnly)
    }

    fn new(project: &Project, basis: Basis) -> Self {
        Self {
            root: project.workspace.root().to_owned(),
            repository_root: project.identity.repository_root.clone(),
            state: project.state.clone(),
            executable: project.executable.clone(),
            workspace_id: project.identity.workspace.clone(),
            config: project.config.sandbox.clone(),
            config_path: project.config_path.as_ref().and_then(|path| path.canonicalize().ok()),
            protect: project.config.protect.clone(),
            basis,
            changed_paths: Vec::new(),
            snapshot_id: None,
            warnings: Vec::new(),
        }
    }

    /// The digest of the source that the command will see. It fails to start rather than see another.
    pub fn source_digest(&self) -> Option<&str> {
        match &self.basis {
            Basis::Isolated { snapshot } => Some(snapshot),
            _ => None,
        }
    }

    pub fn snapshot_id(&self) -> Option<&SnapshotId> {
        self.snapshot_id.as_ref()
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Names the `[sandbox]` key, if the `output` of a failed run looks like the sandbox's doing.
    pub fn hint(&self, level: SandboxLevel, output: &str) -> Option<String> {
        hint::for_output(self, level, output)
    }

    pub(super) fn is_dry_run(&self) -> bool {
        matches!(self.basis, Basis::DryRun { .. })
    }

    pub(super) fn mounts_snapshot(&self) -> bool {
        matches!(self.basis, Basis::Isolated { .. } | Basis::DryRun { mounted: true, .. })
    }

    /// Where this workspace's sandboxes keep their notes and caches.
    pub(super) fn folder(&self) -> PathBuf {
        self.state.entry(Area::Sandbox, &self.workspace_id)
    }
}
