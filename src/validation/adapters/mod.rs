//! What the built-in actions mean for each kind of project.

pub(super) mod go;
pub(super) mod node;
pub(super) mod python;
pub(super) mod rust;
#[cfg(test)]
mod tests;
mod tsconfig;

use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::programs::Site;
use super::{PlanError, Selection, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Adapter {
    Rust,
    Go,
    Python,
    Node,
}

crate::cell::display_as_wire_name!(Adapter);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    FormatCheck,
    Check,
    Test,
}

impl Action {
    pub const ALL: [Self; 3] = [Self::FormatCheck, Self::Check, Self::Test];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| action.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::FormatCheck => "format_check",
            Self::Check => "check",
            Self::Test => "test",
        }
    }
}

/// The project that an action is aimed at.
pub(super) struct Target<'a> {
    pub source: &'a Path,
    /// The folder of its manifest.
    pub site: Site<'a>,
    pub selection: &'a Selection,
}

impl Target<'_> {
    fn step(&self, action: Action, program: impl Into<String>, arguments: &[&str]) -> Step {
        Step::new(action.name(), self.site.folder, program, arguments)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.source.join(self.site.folder).join(name)
    }

    /// The selected packages, for an adapter whose packages are folders of the project.
    fn package_folders(&self) -> Result<Vec<String>, PlanError> {
        let folder = |package: &str| {
            let inside = !package.starts_with('/') && package.split('/').all(|part| part != "..");
            inside.then(|| format!("./{}", package.trim_start_matches("./"))).ok_or_else(|| {
                PlanError::Invalid(format!("scope.packages: {package:?} leaves the project; give a folder inside it"))
            })
        };
        self.selection.packages().map(folder).collect()
    }
}

impl Adapter {
    const ALL: [Self; 4] = [Self::Rust, Self::Go, Self::Python, Self::Node];

    fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["Cargo.toml"],
            Self::Go => &["go.mod", "go.work"],
            Self::Python => &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"],
            Self::Node => &["package.json"],
        }
    }

    /// Files that also turn up in other kinds of project, and so count only where no manifest does.
    fn hints(self) -> &'static [&'static str] {
        match self {
            Self::Rust | Self::Go => &[],
            Self::Python => &["requirements.txt", "tox.ini", "ruff.toml", ".ruff.toml", "Pipfile"],
            Self::Node => &["tsconfig.json"],
        }
    }

    /// The project nearest to `cwd`, of the `wanted` kind if there is one, and its folder.
    pub(super) fn nearest(root: &Path, cwd: &Path, wanted: Option<Self>) -> Result<(Self, PathBuf), PlanError> {
        let kinds = wanted.as_ref().map_or(&Self::ALL[..], std::slice::from_ref);
        for marks in [Self::manifests, Self::hints] {
            for folder in cwd.ancestors() {
                let is_here = |kind: &&Self| marks(**kind).iter().any(|name| root.join(folder).join(name).is_file());
                match kinds.iter().filter(is_here).collect::<Vec<_>>()[..] {
                    [] => {}
                    [only] => return Ok((*only, folder.to_owned())),
                    ref several => {
                        let choices = several.iter().map(|kind| format!("\"{kind}\"")).collect::<Vec<_>>().join(" or ");
                        return Err(PlanError::Ambiguous { folder: describe(folder), choices });
                    }
                }
            }
        }
        if wanted == Some(Self::Python) {
            // Its tools need no manifest.
            return Ok((Self::Python, cwd.to_owned()));
        }
        let wanted = kinds.iter().map(|kind| kind.manifests()[0]).collect::<Vec<_>>().join(" or ");
        Err(PlanError::NoProject { wanted, folder: describe(cwd) })
    }

    pub(super) fn steps(self, action: Action, target: &Target) -> Result<Vec<Step>, PlanError> {
        let steps = match self {
            Self::Rust => vec![rust::step(action, target)?],
            Self::Go => vec![go::step(action, target)?],
            Self::Python => vec![python::step(action, target)?],
            Self::Node => node::steps(action, target)?,
        };
        let mut validator = format!("{self} {}", action.name());
        if !target.site.folder.as_os_str().is_empty() {
            validator += &format!(" in {}", target.site.folder.display());
        }
        let selection = target.selection.describe(action == Action::Test);
        let label =
            |step| Step { adapter: Some(self), validator: validator.clone(), selection: selection.clone(), ..step };
        Ok(steps.into_iter().map(label).collect())
    }

    /// The toolchain that a configured command plainly uses.
    pub(super) fn of_program(program: &str) -> Option<Self> {
        match program.rsplit('/').next()? {
            "cargo" => Some(Self::Rust),
            "go" => Some(Self::Go),
            "pytest" | "python" | "python3" | "ruff" => Some(Self::Python),
            "node" | "npm" | "npx" | "pnpm" | "yarn" => Some(Self::Node),
            _ => None,
        }
    }

    /// The command that prints the version of the toolchain that `step` uses.
    pub fn version_command(self, step: &Step) -> (&str, &'static str) {
        match self {
            Self::Rust => ("rustc", "-V"),
            Self::Go => ("go", "version"),
            Self::Python => (&step.program, "--version"),
            Self::Node => ("node", "--version"),
        }
    }
}

fn describe(folder: &Path) -> String {
    if folder.as_os_str().is_empty() { "the workspace's root".into() } else { format!("`{}`", folder.display()) }
}

/// A manifest's text. One that is missing, or is no plain file, reads as `None`.
fn read_manifest(path: &Path) -> Option<String> {
    const MANIFEST_BYTES: u64 = 4 << 20;
    let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let mut bytes = Vec::new();
    file.take(MANIFEST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
