//! Putting a runtime together.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Runtime;
use crate::base::{Area, Identity, StateFolder};
use crate::cell::Scope;
use crate::config::{Config, ConfigError, ConfigFile, FILE_NAME, Watch};
use crate::host::Host;
use crate::journal::{Journal, JournalError};
use crate::project::{Owner, Project, stray_rule};
use crate::tools::{Catalogue, DynamicTool, Place, Tool};
use crate::upstream;
use crate::worker::Pool;
use crate::workspace::Workspace;

const READY_WORKERS: usize = 4;

/// Why a [`Runtime`] could not be built. The message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BuildError(#[from] Fault);

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("cannot use {} as the workspace: {cause}", path.display())]
    Workspace { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("there is no home folder to keep state in; set CELLGATE_STATE_DIR")]
    NoStateFolder,
    #[error("the state folder {} is inside the workspace; set CELLGATE_STATE_DIR to a folder outside it", .0.display())]
    StateInside(PathBuf),
    #[error("cannot find this program's own file, to start workers from: {0}")]
    Executable(io::Error),
    #[error("`{0}` cannot name a tool: a name takes letters, digits and underscores, and must not be in use")]
    ToolName(String),
    #[error("{0}")]
    ToolSchema(String),
    #[error(transparent)]
    Journal(JournalError),
    #[error(transparent)]
    Upstream(#[from] upstream::SetupError),
}

/// Describes a [`Runtime`].
#[must_use]
pub struct Builder {
    root: Option<PathBuf>,
    config_file: Option<PathBuf>,
    state_folder: Option<PathBuf>,
    executable: Option<PathBuf>,
    scopes: Vec<Scope>,
    ready_workers: usize,
    expects_a_script: bool,
    catalogue: Catalogue,
    dynamic_tools: Vec<DynamicTool>,
}

impl Builder {
    pub(super) fn new(root: Option<PathBuf>) -> Self {
        Self {
            catalogue: if root.is_some() { Catalogue::built_in() } else { Catalogue::without_project() },
            root,
            config_file: None,
            state_folder: None,
            executable: None,
            scopes: Scope::ALL.to_vec(),
            ready_workers: READY_WORKERS,
            expects_a_script: false,
            dynamic_tools: Vec::new(),
        }
    }

    /// Adds a tool of your own. The policy treats it by its class, like any other.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.catalogue.add(tool, Place::Added);
        self
    }

    /// Adds a tool of your own that is described at run time.
    pub fn dynamic_tool(mut self, tool: DynamicTool) -> Self {
        self.dynamic_tools.push(tool);
        self
    }

    /// Reads this file, which is trusted, in place of the workspace's `cellgate.toml`.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config_file = Some(path.into());
        self
    }

    /// Keeps state here, in place of `CELLGATE_STATE_DIR` or the user's state folder.
    pub fn state_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.state_folder = Some(path.into());
        self
    }

    /// Starts workers from this `cellgate` binary, which should have the library's version.
    ///
    /// The default is the running program, whose `main` must then begin with
    /// [`run_helper_if_asked`](crate::run_helper_if_asked).
    pub fn worker_executable(mut self, path: impl Into<PathBuf>) -> Self {
        self.executable = Some(path.into());
        self
    }

    /// Grants only these scopes. The default is all of them.
    pub fn scopes(mut self, scopes: &[Scope]) -> Self {
        self.scopes = scopes.to_vec();
        self
    }

    /// How many workers to keep ready, 4 by default. With 0, each is started when it is needed.
    pub fn ready_workers(mut self, count: usize) -> Self {
        self.ready_workers = count;
        self
    }

    /// Lets a worker start up while the journal is being opened.
    pub(crate) fn expecting_a_script(mut self) -> Self {
        self.expects_a_script = true;
        self
    }

    /// Reads the configuration and opens the workspace and the journal.
    pub fn build(self) -> Result<Runtime, BuildError> {
        Ok(self.assemble()?)
    }

    fn assemble(mut self) -> Result<Runtime, Fault> {
        let state = resolve(&self.state_folder.or_else(StateFolder::default_path).ok_or(Fault::NoStateFolder)?);
        let given = self.root.clone().unwrap_or_else(|| StateFolder::at(&state).area(Area::NoProject));
        let unusable = |cause| Fault::Workspace { path: given.clone(), cause };
        if self.root.is_none() {
            DirBuilder::new().recursive(true).mode(0o700).create(&given).map_err(unusable)?;
        }
        let root = given.canonicalize().map_err(unusable)?;
        let identity = Identity::of(&root).map_err(unusable)?;
        if state.starts_with(&root) {
            return Err(Fault::StateInside(state));
        }
        let state = StateFolder::at(state);
        let config_watch = Watch::start(self.config_file.clone().unwrap_or_else(|| root.join(FILE_NAME)));
        let (config, notice, config_path) = match &self.config_file {
            Some(path) => ConfigFile::read(path).map(|file| (file.config, None, Some(file.path)))?,
            None => ConfigFile::in_workspace(&root)?.map_or((Config::default(), None, None), |file| {
                let (config, notice) = file.as_trusted(&state, &identity);
                (config, notice, Some(file.path))
            }),
        };
        for tool in self.dynamic_tools {
            self.catalogue.add_callable(tool.into_callable().map_err(Fault::ToolSchema)?);
        }
        upstream::register(&mut self.catalogue, &config, &root)?;
        let catalogue = self.catalogue.finish();
        check_names(&catalogue)?;
        // Another server's tools are known only once it has started.
        let own_rules = config.approval.tools.iter().filter(|rule| {
            let start = rule.strip_suffix('*');
            !rule.contains('.') && !catalogue.namespaces().any(|server| start.is_some_and(|it| server.starts_with(it)))
        });
        let mutations =
            catalogue.iter().map(|tool| tool.spec()).filter(|it| it.class.is_mutation() || it.mutates_if.is_some());
        let stray_rule = stray_rule(own_rules, &mutations.map(|it| &*it.name).collect::<Vec<_>>());
        let workspace = Arc::new(Workspace::open(&root, &config, config_path.as_deref()).map_err(unusable)?);
        let executable = match self.executable {
            Some(path) => path,
            None => std::env::current_exe().map_err(Fault::Executable)?,
        };
        let pool = Pool::new(executable.clone(), self.ready_workers);
        if self.expects_a_script {
            pool.warm();
        }
        let journal = Journal::new(&state);
        // Any other fault may pass, and meanwhile reads still work and effects refuse to start.
        if let Err(newer @ JournalError::Newer { .. }) = journal.read(|_| Ok(())) {
            return Err(Fault::Journal(newer));
        }
        let owner = Owner::new(&state);
        let has_stray_rule = stray_rule.is_some();
        let project =
            Project { workspace, identity, config, config_path, has_stray_rule, state, journal, owner, executable };
        let notices = notice.into_iter().chain(stray_rule).collect();
        let host = Host { project: Arc::new(project), catalogue, pool, notices, config_watch };
        Ok(Runtime::new(host, self.scopes.into()))
    }
}

fn check_names(catalogue: &Catalogue) -> Result<(), Fault> {
    let mut seen = std::collections::HashSet::new();
    for name in catalogue.iter().map(|tool| &*tool.spec().name) {
        let is_word = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_word || !seen.insert(name) || super::entry::mode_of(name).is_some() {
            return Err(Fault::ToolName(name.to_owned()));
        }
    }
    Ok(())
}

/// `path` made absolute, with links resolved as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(known.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or(path)
}
