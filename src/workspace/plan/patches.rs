//! Planning a patch. Its parts are applied in memory one after another, and each path's net change becomes a step.

use std::collections::HashMap;

use super::files::with_execution;
use super::places::exists;
use super::{New, Old, Place, Planner};
use crate::workspace::patch::{FileMode, FilePatch};
use crate::workspace::{Form, PathError, PathKind, Reason, Resolved, WriteRefusal, expect_room};

type Version = (Form, Vec<u8>);

/// One path that the patch speaks of.
struct Patched {
    place: Place,
    old: Option<Old>,
    now: Option<Version>,
    /// The patch has put a file here that was elsewhere or nowhere.
    has_arrival: bool,
    /// The patch has taken away the file that was here.
    is_vacated: bool,
    moved_from: Option<usize>,
}

#[derive(Default)]
struct Overlay {
    paths: Vec<Patched>,
    numbers: HashMap<String, usize>,
    bytes: u64,
}

impl Planner<'_> {
    pub(super) fn add_patch(&mut self, files: &[FilePatch]) -> Result<(), WriteRefusal> {
        let mut overlay = Overlay::default();
        for file in files {
            self.patch(file, &mut overlay).map_err(|it| it.at_path(file.path()))?;
            // A rename has two paths.
            expect_room(&self.workspace.limits, overlay.paths.len().div_ceil(2), overlay.bytes)?;
        }
        let mut paths = overlay.paths;
        if let Some(taken) = paths.iter().find(|it| it.has_arrival && it.old.is_some() && !it.is_vacated) {
            return Err(exists(&taken.place.given).at_path(&taken.place.given));
        }
        for index in 0..paths.len() {
            let source = paths[index].moved_from.filter(|it| paths[*it].now.is_none());
            if let Some(source) = source.filter(|_| paths[index].old.is_none() && paths[index].now.is_some()) {
                paths[index].old = paths[source].old.take();
            }
        }
        for Patched { place, old, now, .. } in paths.into_iter().filter(|it| it.old.is_some() || it.now.is_some()) {
            let is_new = |bytes: &Vec<u8>| old.as_ref().is_none_or(|it| it.content.bytes != *bytes);
            let new = now.map(|(form, bytes)| New { place, form, bytes: Some(bytes).filter(is_new) });
            self.add_step(old, new)?;
        }
        Ok(())
    }

    fn patch(&mut self, file: &FilePatch, overlay: &mut Overlay) -> Result<(), WriteRefusal> {
        let source = file.from.as_deref().map(|from| self.source(file, from, overlay)).transpose()?;
        let (source, (form, old)) = source.unwrap_or((None, (Form::NewFile, Vec::new())));
        let bytes = file.apply(&old, self.workspace.limits.file_bytes)?;
        overlay.bytes += (old.len() + bytes.len()) as u64;
        let form = match (form, file.new_mode) {
            (_, Some(FileMode::Link)) => Form::Link,
            (Form::Link, Some(mode)) => with_execution(Form::NewFile, Some(mode == FileMode::Executable)),
            (form, mode) => with_execution(form, mode.map(|it| it == FileMode::Executable)),
        };
        if form == Form::Link && file.to.is_some() && (bytes.is_empty() || bytes.contains(&0)) {
            return Err(WriteRefusal::new(Reason::InvalidChange, "the patch gives the link no usable target"));
        }
        if let Some(source) = source.map(|it| &mut overlay.paths[it]) {
            if file.vacates().is_none() {
                source.now = Some((form, bytes));
                return Ok(());
            }
            // Git's renames speak of the files as they were, so another may have arrived here already.
            if source.is_vacated || !source.has_arrival || source.old.is_none() {
                source.now = None;
            }
            source.is_vacated = true;
        }
        let Some(to) = &file.to else { return Ok(()) };
        let number = self.arrival(to, overlay).map_err(|it| it.at_path(to))?;
        let arrival = &mut overlay.paths[number];
        if arrival.has_arrival && arrival.now.is_some() {
            return Err(exists(to).at_path(to));
        }
        (arrival.now, arrival.has_arrival, arrival.moved_from) = (Some((form, bytes)), true, source);
        Ok(())
    }

    /// What a part of the patch starts from, and unless it is only copied, its number in `overlay`.
    fn source(
        &mut self,
        file: &FilePatch,
        from: &str,
        overlay: &mut Overlay,
    ) -> Result<(Option<usize>, Version), WriteRefusal> {
        if file.is_copy {
            let content = self.workspace.read_entry(&self.workspace.resolve_entry(from)?)?;
            return Ok((None, (content.stamp.form, content.bytes)));
        }
        let is_of_link = file.vacates().is_some() || file.old_mode == Some(FileMode::Link);
        let path = if is_of_link { self.entry(from)? } else { self.target(from)? };
        let number = match overlay.numbers.get(&path.real) {
            Some(number) => *number,
            None if path.kind == PathKind::Missing && file.starts_from_nothing() => {
                let place = self.vacancy(from)?;
                return Ok((Some(self.note(place, None, overlay)?), (Form::NewFile, Vec::new())));
            }
            None => self.note_existing(&path, overlay)?,
        };
        let version = match &overlay.paths[number] {
            Patched { old: Some(old), has_arrival: true, is_vacated: false, .. } => Some(version_of(old)),
            patched => patched.now.clone(),
        };
        let version = version.ok_or_else(|| PathError::NotFound(from.into()))?;
        if file.old_mode == Some(FileMode::Link) && version.0 != Form::Link {
            return Err(WriteRefusal::new(Reason::MatchNotFound, "the patch is for a link, and this is a file"));
        }
        Ok((Some(number), version))
    }

    fn arrival(&mut self, to: &str, overlay: &mut Overlay) -> Result<usize, WriteRefusal> {
        let place = match self.vacancy(to) {
            Ok(place) => place,
            // A later part may take this file away.
            Err(refusal) => match self.entry(to).ok().filter(|it| it.kind == PathKind::File) {
                Some(entry) if !overlay.numbers.contains_key(&entry.real) => {
                    return self.note_existing(&entry, overlay);
                }
                Some(entry) => Place { given: entry.given, path: entry.real },
                None => return Err(refusal),
            },
        };
        overlay.numbers.get(&place.path).copied().map_or_else(|| self.note(place, None, overlay), Ok)
    }

    fn note_existing(&mut self, path: &Resolved, overlay: &mut Overlay) -> Result<usize, WriteRefusal> {
        let content = if path.is_link() { self.workspace.read(path) } else { self.workspace.read_entry(path) };
        let old = Old::at(path, content?);
        self.note(old.place.clone(), Some(old), overlay)
    }

    fn note(&mut self, place: Place, old: Option<Old>, overlay: &mut Overlay) -> Result<usize, WriteRefusal> {
        self.claim(&place.path)?;
        overlay.numbers.insert(place.path.clone(), overlay.paths.len());
        let now = old.as_ref().map(version_of);
        overlay.paths.push(Patched { place, old, now, has_arrival: false, is_vacated: false, moved_from: None });
        Ok(overlay.paths.len() - 1)
    }
}

fn version_of(old: &Old) -> Version {
    (old.content.stamp.form, old.content.bytes.clone())
}
