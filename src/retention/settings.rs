//! Each workspace's limits, kept in the state folder so that a pass started elsewhere obeys them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::leftovers;
use crate::base::{Area, StateFolder, WorkspaceId};
use crate::base::{Identity, create_private_folder};
use crate::config::Retention;
use crate::project::Project;

/// There is none for a workspace that has the defaults.
#[derive(PartialEq, Serialize, Deserialize)]
struct Note {
    /// Absent where the path is not UTF-8.
    root: Option<String>,
    limits: Retention,
}

impl Note {
    fn of(project: &Project) -> Option<Self> {
        let (root, limits) = (project.workspace.root().to_str().map(str::to_owned), project.config.retention);
        (limits != Retention::default()).then_some(Self { root, limits })
    }
}

pub fn are_noted(project: &Project) -> bool {
    read(&folder(&project.state).join(&*project.identity.workspace)) == Note::of(project)
}

/// Records this workspace's limits.
pub fn note(project: &Project) -> io::Result<()> {
    if are_noted(project) {
        return Ok(());
    }
    let folder = folder(&project.state);
    let path = folder.join(&*project.identity.workspace);
    let Some(note) = Note::of(project) else { return fs::remove_file(path) };
    create_private_folder(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(&serde_json::to_vec(&note)?)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// The limits that `workspace` last ran under. A folder that is gone gets no more than the defaults.
pub fn of(state: &StateFolder, workspace: &WorkspaceId) -> Retention {
    let defaults = Retention::default();
    let Some(Note { root, limits }) = read(&folder(state).join(&**workspace)) else { return defaults };
    let is_gone = root.is_some_and(|root| match Identity::of(Path::new(&root)) {
        Ok(found) => found.workspace != *workspace,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    });
    if !is_gone {
        return limits;
    }
    Retention {
        max_age_days: limits.max_age_days.min(defaults.max_age_days),
        max_size_mib: limits.max_size_mib.min(defaults.max_size_mib),
    }
}

/// Removes the notes of workspaces with no history. Their next cell makes them again.
pub fn forget_all_but(project: &Project, workspaces: &[WorkspaceId]) {
    for (name, entry) in leftovers::entries::<WorkspaceId>(&folder(&project.state)) {
        if name != project.identity.workspace && !workspaces.contains(&name) && leftovers::is_old(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn folder(state: &StateFolder) -> PathBuf {
    state.entry(Area::Retention, "limits")
}

fn read(path: &Path) -> Option<Note> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
