//! `edit_project_files`.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edit_arguments::{ChangeKind, FileRequest};
use super::formatting::Formatting;
use super::is_false;
use super::written::{WriteState, Written};
use crate::base::blocking;
use crate::cell::Class;
use crate::project::Context;
use crate::tools::{Answer, Call, Tool};
use crate::workspace::plan::{Change, Outcome, StepKind};
use crate::workspace::{Batch, Reason, WriteRefusal, hard_link_warning};
use crate::writes::{Gate, WriteError, Writer};

pub struct EditProjectFiles;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditArguments {
    /// One for each file, folder or patch. All paths are as they are before the edit.
    changes: Vec<FileRequest>,
    /// Gives the diff and writes nothing. It still spends the cell's one mutation.
    #[serde(default)]
    dry_run: bool,
    /// Runs the project's formatter over the new content of these files, in the same mutation.
    #[serde(default)]
    format: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct EditOutput {
    changed: bool,
    state_changed: bool,
    execution_state: WriteState,
    changed_paths: Vec<String>,
    files: Vec<EditedFile>,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    would_change: Option<bool>,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct EditedFile {
    /// Of its change. A patch or a folder gives several files.
    index: usize,
    kind: ChangeKind,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    to_path: Option<String>,
    changed: bool,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    would_change: Option<bool>,
    /// Of the file as it is now; null if there is none.
    read_revision: Option<u64>,
    /// Its other names still lead to the old file.
    #[serde(skip_serializing_if = "is_false")]
    hard_link_broken: bool,
}

impl Tool for EditProjectFiles {
    type Arguments = EditArguments;
    type Output = Written<EditOutput>;

    const NAME: &'static str = "edit_project_files";
    const DESCRIPTION: &'static str = "Edits, patches, creates, writes, deletes, moves and renames files and folders: all of the changes or none. \
        Outside a draft a cell has one attempt, so put every change in one call.";
    const CLASS: Class = Class::Mutation;

    async fn call(&self, arguments: EditArguments, Call { context: call }: Call) -> Answer<Self::Output> {
        blocking(move || edit(arguments, &call).unwrap_or_else(Written::failure)).await
    }
}

fn edit(arguments: EditArguments, call: &Context) -> Result<Answer<Written<EditOutput>>, WriteError> {
    let kinds: Vec<_> = arguments.changes.iter().map(FileRequest::kind).collect();
    let read = |(index, request): (_, FileRequest)| request.into_change().map_err(|refusal| refusal.at_change(index));
    let changes: Vec<Change> =
        arguments.changes.into_iter().enumerate().map(read).collect::<Result<_, WriteRefusal>>()?;
    let workspace = call.workspace();
    let begin = || (!arguments.dry_run).then(|| Writer::begin(call)).transpose();
    let formatting = if arguments.format {
        let mut first_plan = begin().and_then(|_lock| workspace.plan(&changes))?;
        Formatting::of(&mut first_plan, call)?
    } else {
        Formatting::default()
    };
    let writer = begin()?;
    let (batch, outcomes) = workspace.batch(formatting.apply(workspace.plan(&changes)?)?);
    let Some(writer) = writer else { return Ok(report(&kinds, outcomes, Some(&batch), Vec::new())) };
    let gate = Gate { tool: EditProjectFiles::NAME, stands_for: &[], aliases: changed_paths(&outcomes) };
    let left_behind = call.tree.dry_copy().map(|_| compare_with_real_run(call, &changes, &batch)).transpose()?;
    let mut warnings = writer.commit(&batch, Some(gate))?;
    warnings.extend(left_behind.flatten());
    if call.tree.is_private() {
        warnings.extend(doubt_about_ignored_files(call, &batch));
    }
    Ok(report(&kinds, outcomes, None, warnings))
}

/// The workspace's folders may hold ignored files and secrets, which a dry run's lack. Gives a warning, or the refusal
/// that a real run would get for them.
fn compare_with_real_run(call: &Context, changes: &[Change], batch: &Batch) -> Result<Option<String>, WriteRefusal> {
    let live = &call.project.workspace;
    let meets_folder = batch.files.iter().any(|it| it.old.is_none() && live.root().join(&it.path).is_dir());
    if batch.removed_folders.is_empty() && !meets_folder {
        return Ok(None);
    }
    let real = match live.plan(changes) {
        Ok(plan) => live.batch(plan).0,
        Err(refusal) if refusal.reason == Reason::PathPolicyRejected => return Err(refusal),
        Err(refusal) => return Ok(Some(format!("a real run would now be refused: {refusal}"))),
    };
    let paths: HashSet<_> = batch.files.iter().map(|it| &it.path).collect();
    let unseen = real.files.iter().find(|it| it.new.is_none() && !paths.contains(&it.path));
    Ok(unseen
        .map(|it| format!("a real run would also move {:?}, which is ignored, and so may end differently", it.path)))
}

/// A private copy starts without ignored files.
fn doubt_about_ignored_files(call: &Context, batch: &Batch) -> Option<String> {
    let copy = call.workspace();
    let source =
        LazyCell::new(|| copy.files_in("").entries.into_iter().map(|entry| entry.path).collect::<HashSet<_>>());
    let mut created = batch.files.iter().filter(|file| file.old.is_none()).map(|file| &file.path);
    let ignored = created.find(|path| !source.contains(Path::new(path)))?;
    if call.tree.draft().is_some() {
        return Some(format!(
            "{ignored:?} is ignored, and a draft does not see such files: if it exists, the draft cannot land"
        ));
    }
    Some(format!(
        "{ignored:?} is ignored, so a real run may end differently: \
         a dry run does not know whether it exists already, and its validators do not see the new file"
    ))
}

fn changed_paths(outcomes: &[Outcome]) -> Vec<String> {
    let changed = outcomes.iter().filter(|outcome| outcome.changed);
    changed.flat_map(|outcome| std::iter::once(&outcome.path).chain(&outcome.to_path)).cloned().collect()
}

/// `unwritten` is the batch of a dry run.
fn report(
    kinds: &[ChangeKind],
    outcomes: Vec<Outcome>,
    unwritten: Option<&Batch>,
    mut warnings: Vec<String>,
) -> Answer<Written<EditOutput>> {
    let dry = unwritten.is_some();
    warnings.extend(hard_link_warning(outcomes.iter().filter(|it| it.breaks_hard_link).map(|it| &*it.path)));
    let changed_paths = if dry { Vec::new() } else { changed_paths(&outcomes) };
    let file = |outcome: Outcome| EditedFile {
        index: outcome.change,
        kind: match outcome.kind {
            StepKind::Create => ChangeKind::Create,
            StepKind::Move => ChangeKind::Rename,
            StepKind::Delete => ChangeKind::Delete,
            StepKind::Change if kinds[outcome.change] == ChangeKind::Write => ChangeKind::Write,
            StepKind::Change => ChangeKind::Edit,
        },
        path: outcome.path,
        to_path: outcome.to_path,
        changed: outcome.changed && !dry,
        would_change: dry.then_some(outcome.changed),
        read_revision: if dry { outcome.old_revision } else { outcome.new_revision },
        hard_link_broken: outcome.breaks_hard_link && !dry,
    };
    let changed = !changed_paths.is_empty();
    let output = EditOutput {
        changed,
        state_changed: changed,
        execution_state: WriteState::Completed,
        changed_paths,
        files: outcomes.into_iter().map(file).collect(),
        would_change: unwritten.map(|batch| !batch.files.is_empty()),
        diff: unwritten.map(Batch::diff),
    };
    Written::answer(output, changed, warnings)
}
