//! `list_project_tracked_files`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::blocking;
use crate::cell::{ChildFailureKind, Class};
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::{Entry, Globs, Workspace};

const DEFAULT_LIMIT: usize = 1000;

pub struct ListProjectTrackedFiles;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListArguments {
    /// A folder. Default: the root.
    #[serde(default)]
    path: String,
    /// Keeps paths that hold this text, in any case.
    query: Option<String>,
    /// Keeps paths that match one of these, such as `*.rs` or `src/**`.
    #[serde(default)]
    globs: Vec<String>,
    /// Levels to show below `path`. What lies deeper shows as its folder.
    depth: Option<NonZeroUsize>,
    /// Default 1,000.
    limit: Option<NonZeroUsize>,
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct ListOutput {
    entries: Vec<ListEntry>,
    /// All files that match, on any page and at any depth.
    total_files: usize,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// What could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListEntry {
    path: String,
    kind: EntryKind,
    /// In a folder, at any depth.
    #[serde(skip_serializing_if = "Option::is_none")]
    file_count: Option<usize>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EntryKind {
    File,
    Directory,
    Symlink,
}

impl Tool for ListProjectTrackedFiles {
    type Arguments = ListArguments;
    type Output = ListOutput;

    const NAME: &'static str = "list_project_tracked_files";
    const DESCRIPTION: &'static str =
        "Lists the files that git tracks or does not ignore, in path order. Needs no git.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ListArguments, Call { context: call }: Call) -> Answer<ListOutput> {
        blocking(move || list(call.workspace(), &arguments)).await
    }
}

fn list(workspace: &Workspace, arguments: &ListArguments) -> Answer<ListOutput> {
    let globs = match Globs::new(&arguments.globs) {
        Ok(globs) => globs,
        Err(error) => return Answer::rejected(ChildFailureKind::InvalidArguments, format!("globs: {error}")),
    };
    let folder = match workspace.folder(&arguments.path) {
        Ok(folder) => folder,
        Err(error) => return Answer::not_started(error.code(), error.to_string()),
    };
    let query = arguments.query.as_deref().map(comparable);
    let mut listing = workspace.files_in(&folder);
    listing.entries.retain(|Entry { path, .. }| {
        (globs.is_empty() || globs.matches_from(&folder, path))
            && query.as_ref().is_none_or(|query| comparable(&path.to_string_lossy()).contains(query))
    });
    let all = rolled_up(&listing.entries, &folder, arguments.depth.map_or(usize::MAX, NonZeroUsize::get));
    let limit = arguments.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get);
    let next_offset = Some(arguments.offset.saturating_add(limit)).filter(|next| *next < all.len());
    let truncated = next_offset.is_some() || !listing.gaps.is_empty();
    let entries = all.into_iter().skip(arguments.offset).take(limit).collect();
    let output =
        ListOutput { entries, total_files: listing.entries.len(), truncated, next_offset, skipped: listing.gaps };
    Answer::new(output, Fact::Done { truncated })
}

/// `files`, which are in order, with those more than `depth` levels below `folder` shown as their folder.
pub fn rolled_up(files: &[Entry], folder: &str, depth: usize) -> Vec<ListEntry> {
    let levels = Path::new(folder).iter().count().saturating_add(depth);
    let mut entries: Vec<ListEntry> = Vec::new();
    for file in files {
        if file.path.iter().nth(levels).is_none() {
            let kind = if file.metadata.is_symlink() { EntryKind::Symlink } else { EntryKind::File };
            entries.push(ListEntry { path: file.path.to_string_lossy().into(), kind, file_count: None });
            continue;
        }
        let path = file.path.iter().take(levels).collect::<PathBuf>().to_string_lossy().into_owned();
        match entries.last_mut() {
            Some(ListEntry { path: last, file_count: Some(count), .. }) if *last == path => *count += 1,
            _ => entries.push(ListEntry { path, kind: EntryKind::Directory, file_count: Some(1) }),
        }
    }
    entries
}

fn comparable(text: &str) -> String {
    crate::base::unicode::composed(text).to_lowercase()
}
