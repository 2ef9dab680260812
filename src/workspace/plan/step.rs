//! What a plan does to one file.

use crate::workspace::{Batch, Content, FileChange, Form, Stamp, revision};

/// With no `old` it makes a file, with no `new` it removes one, and with two places it moves one.
pub struct Step {
    /// The number of the change that it comes from.
    pub change: usize,
    pub old: Option<Old>,
    pub new: Option<New>,
}

#[derive(Clone)]
pub struct Place {
    /// As the caller spelt it.
    pub given: String,
    /// With no link among its folders.
    pub path: String,
}

pub struct Old {
    pub place: Place,
    pub content: Content,
}

pub struct New {
    pub place: Place,
    pub form: Form,
    /// `None` keeps the old content.
    pub bytes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    Create,
    Change,
    Move,
    Delete,
}

/// What became, or would become, of one [`Step`].
pub struct Outcome {
    pub change: usize,
    pub kind: StepKind,
    pub path: String,
    pub to_path: Option<String>,
    pub changed: bool,
    pub old_revision: Option<u64>,
    pub new_revision: Option<u64>,
    /// The file had other names, and they still lead to the old content.
    pub breaks_hard_link: bool,
}

impl Step {
    /// The content that it gives to a regular file, unless that stays as it is.
    pub fn written(&mut self) -> Option<(&Place, &mut Vec<u8>)> {
        let new = self.new.as_mut().filter(|it| it.form != Form::Link)?;
        Some((&new.place, new.bytes.as_mut()?))
    }

    pub(super) fn kind(&self) -> StepKind {
        match (&self.old, &self.new) {
            (None, _) => StepKind::Create,
            (_, None) => StepKind::Delete,
            (Some(old), Some(new)) if old.place.path == new.place.path => StepKind::Change,
            _ => StepKind::Move,
        }
    }

    pub(super) fn only_moves(&self) -> bool {
        self.kind() == StepKind::Move && self.new.as_ref().is_some_and(|it| it.bytes.is_none())
    }

    pub(super) fn bytes(&self) -> usize {
        let new = self.new.as_ref().and_then(|it| it.bytes.as_ref());
        self.old.as_ref().map_or(0, |old| old.content.bytes.len()) + new.map_or(0, Vec::len)
    }

    pub(super) fn add_to(self, batch: &mut Batch) -> Outcome {
        let (kind, Self { change, old, new }) = (self.kind(), self);
        let (is_shared, mut contents) = (old.as_ref().is_some_and(|it| it.content.shared), Vec::new());
        let old = old.map(|Old { place, content }| {
            contents.push((content.stamp.hash.clone(), content.bytes));
            (place, content.stamp)
        });
        let new = new.and_then(|New { place, form, bytes }| {
            let Some(bytes) = bytes else { return Some((place, Stamp { form, ..old.as_ref()?.1.clone() })) };
            let stamp = Stamp::of(&bytes, form);
            contents.push((stamp.hash.clone(), bytes));
            Some((place, stamp))
        });
        let revision_of = |side: &Option<(Place, Stamp)>| {
            side.as_ref().filter(|it| it.1.form != Form::Link).map(|(place, stamp)| revision(&place.path, &stamp.hash))
        };
        let (old_revision, new_revision) = (revision_of(&old), revision_of(&new));
        let ((from, old), (to, new)) = (old.unzip(), new.unzip());
        let given = |place: &Option<Place>| place.as_ref().map(|it| it.given.clone());
        let (path, to_path) = (given(&from).or(given(&to)).unwrap_or_default(), given(&to));
        let changed = kind == StepKind::Move || old != new;
        match (from.map(|it| it.path), to.map(|it| it.path)) {
            // The new name comes first, so that the content has a name at every moment.
            (Some(from), Some(to)) if from != to => batch.files.extend([
                FileChange { path: to.clone(), old: None, new, counterpart: Some(from.clone()) },
                FileChange { path: from, old, new: None, counterpart: Some(to) },
            ]),
            (Some(path), _) | (_, Some(path)) if changed => {
                batch.files.push(FileChange { path, old, new, counterpart: None });
            }
            _ => contents.clear(),
        }
        batch.contents.extend(contents);
        let (to_path, breaks_hard_link) =
            (to_path.filter(|_| kind == StepKind::Move), is_shared && changed && kind != StepKind::Delete);
        Outcome { change, kind, path, to_path, changed, old_revision, new_revision, breaks_hard_link }
    }
}
