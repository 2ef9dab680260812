//! What a command did to its copy, found by looking at the copy. Paths are relative to the workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::terms::Basis;
use super::view::{CACHE_TAG, ignores_itself, is_bytecode, is_opaque};
use super::{Leavings, Sandbox};
use crate::base::changed_at;
use crate::cell::Limits;
use crate::snapshot::Files;
use crate::toolchains::{build_folder_at, is_lock_file, is_package_folder};
use crate::workspace::{
    Batch, COPIED_BITS, FileChange, Form, Ignored, PathError, Reason, Source, Stamp, WriteRefusal, expect_room,
};

/// Each path that may have changed, with where its content is now unless it is gone.
type Touched = BTreeMap<PathBuf, Option<PathBuf>>;

pub struct Changes<'a> {
    before: Files<'a>,
    source: Touched,
    /// Ignored files, and ignored folders that it wrote in. Caches and build folders are not worth naming.
    pub left_out: BTreeSet<PathBuf>,
    /// Every ignored file that it wrote, with where that is now.
    ignored: Vec<(PathBuf, PathBuf)>,
    root: &'a Path,
    /// The copy's path, where that is not the workspace's.
    own_root: Option<&'a Path>,
}

/// The files of a copy at one moment, each with what any write to it or any swap of it would move.
pub struct Census(BTreeMap<PathBuf, [i64; 6]>);

impl Census {
    pub fn of(tree: &Path) -> Self {
        let mut files = BTreeMap::new();
        walk(tree, &mut |path, it| {
            let facts = [
                it.ino().cast_signed(),
                it.size().cast_signed(),
                it.mtime(),
                it.mtime_nsec(),
                it.ctime(),
                it.ctime_nsec(),
            ];
            files.extend((it.is_file() || it.is_symlink()).then(|| (path.to_owned(), facts)));
        });
        Self(files)
    }

    fn touched_since(&self, tree: &Path) -> Touched {
        let now = Self::of(tree).0;
        let gone = self.0.keys().filter(|it| !now.contains_key(*it)).map(|it| (it.clone(), None));
        let written = now.iter().filter(|(path, facts)| self.0.get(*path) != Some(facts));
        gone.chain(written.map(|(path, _)| (path.clone(), Some(tree.join(path))))).collect()
    }
}

impl Sandbox {
    /// Ask once the command has ended, and before the sandbox is closed.
    pub fn changes(&self) -> io::Result<Changes<'_>> {
        let (layout, source) = (&self.layout, self.source()?);
        let Basis::DryRun { snapshot, .. } = &layout.terms.basis else { return Err(io::ErrorKind::Unsupported.into()) };
        let before = Files::of(&layout.journal, snapshot).map_err(io::Error::other)?;
        let (touched, written) = match (self.census.get(), layout.view.get()) {
            (Some(census), _) => (census.touched_since(self.root()), self.root().to_owned()),
            (None, Some(view)) => {
                let upper = view.upper(&layout.terms.root);
                let mut touched = touched_in_overlay(&upper, &before);
                for folder in &layout.survey()?.open_folders {
                    let upper = view.upper(folder);
                    let mut note = |path: &Path, it: &Metadata| {
                        touched
                            .extend((!it.is_dir()).then(|| (layout.inside(folder).join(path), Some(upper.join(path)))));
                    };
                    walk(&upper, &mut note);
                }
                let is_removed = |path: &&Path| path.ancestors().any(|it| is_mark_of_removal(&upper.join(it)));
                let ignored = layout.survey()?.ignored_files.iter().map(|it| layout.inside(it));
                let removed = ignored.filter(is_removed).filter(|it| !self.workspace().is_protected(it));
                touched.extend(removed.map(|it| (it.to_owned(), None)));
                (touched, upper)
            }
            (None, None) => Default::default(),
        };
        let (root, own_root) = (&*layout.terms.root, Some(self.root()).filter(|it| *it != layout.terms.root));
        let mut changes =
            Changes { before, source: Touched::new(), left_out: BTreeSet::new(), ignored: Vec::new(), root, own_root };
        for (path, place) in touched {
            let Some(part) = self.ignored_part(source, &written, &path).filter(|_| !changes.before.has(&path)) else {
                changes.source.insert(path, place);
                continue;
            };
            // Naming a folder that holds source would say that the changes to that were lost too.
            let named = if source.has_files_in(part) { &path } else { part };
            changes.left_out.extend((!self.is_in_cache(&written, &path)).then(|| named.into()));
            changes.ignored.extend(place.map(|place| (path, place)));
        }
        Ok(changes)
    }

    /// Notes what an unconfined validator built and changed in its copy. Nothing but a look at the copy can tell.
    pub(super) fn note_unconfined_changes(&self, leavings: &mut Leavings) {
        let Ok(changes) = self.changes() else { return leavings.altered_source = true };
        let outputs = changes.ignored.iter().filter(|(path, _)| changes.left_out.iter().any(|it| path.starts_with(it)));
        let times = outputs.filter_map(|(_, place)| place.symlink_metadata().ok()).map(|it| changed_at(&it));
        leavings.note_dropped_output(times.max());
        for path in changes.paths(usize::MAX) {
            if changes.before.has(path) && !is_lock_file(path) && !path.ancestors().any(is_bytecode) {
                leavings.discarded.insert(path.clone());
                leavings.altered_source = true;
            }
        }
    }

    /// The start of `path` that makes it no source. A protected file counts as source, so that its change is refused.
    fn ignored_part<'a>(&self, source: &Source, written: &Path, path: &'a Path) -> Option<&'a Path> {
        let root = &self.layout.terms.root;
        let is_ignored = |folder: &&Path| {
            !source.around.is_source_folder(folder)
                && (source.around.judge(root, folder, true) == Ignored::ByPerson
                    || is_bytecode(folder)
                    || build_folder_at(root, &root.join(folder)).is_some()
                    || ignores_itself(&written.join(folder)))
        };
        let is_ignored_file =
            source.around.judge(root, path, false) == Ignored::ByPerson && !self.workspace().is_protected(path);
        path.ancestors().skip(1).filter(is_ignored).last().or(is_ignored_file.then_some(path))
    }

    fn is_in_cache(&self, written: &Path, path: &Path) -> bool {
        let root = &self.layout.terms.root;
        // Tools keep their caches among the packages, under names that begin with a dot.
        let is_among_packages = |entry: &Path| {
            let is_hidden = entry.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
            entry.parent().is_some_and(is_package_folder) && (is_hidden || self.has_installed.load(Ordering::Relaxed))
        };
        let is_cache = |folder: &Path| {
            is_bytecode(folder)
                || build_folder_at(root, &root.join(folder)).is_some()
                || [written, root].iter().any(|top| top.join(folder).join(CACHE_TAG).is_file())
        };
        // With no mounts, a build folder is a link.
        path.ancestors().any(is_cache) || path.ancestors().any(is_among_packages)
    }
}

impl Changes<'_> {
    /// The first `most` paths of the source that really differ.
    pub fn paths(&self, most: usize) -> Vec<&PathBuf> {
        let differs = |(path, place): &(&PathBuf, &Option<PathBuf>)| match (self.before.read(path), place) {
            (Ok(Some(old)), Some(place)) => read(place, old.1.len() as u64).ok() != Some(old),
            _ => true,
        };
        self.source.iter().filter(differs).map(|(path, _)| path).take(most).collect()
    }

    /// All that it did to the source, or why no batch can hold that.
    pub fn batch(&self, limits: &Limits) -> Result<Batch, WriteRefusal> {
        let paths = self.paths(usize::MAX);
        expect_room(limits, paths.len(), 0)?;
        let (mut batch, mut total) = (Batch::default(), 0);
        for path in paths {
            let unfit = |cause: &dyn std::fmt::Display| {
                WriteRefusal::new(
                    Reason::InvalidPath,
                    format!("the command's change to {path:?} cannot be applied: {cause}"),
                )
            };
            let name = path.to_str().ok_or_else(|| unfit(&"its name is not UTF-8"))?;
            let old = self.before.read(path).map_err(|error| unfit(&error))?;
            let new = self.source[path]
                .as_ref()
                .map(|it| read(it, limits.file_bytes))
                .transpose()
                .map_err(|error| unfit(&error))?;
            for (_, bytes) in [&old, &new].into_iter().flatten() {
                if bytes.len() as u64 > limits.file_bytes {
                    return Err(PathError::TooLarge(name.into(), limits.file_bytes).into());
                }
                total += bytes.len() as u64;
            }
            expect_room(limits, 0, total)?;
            if let Some(cause) = self.would_mislead(path, old.as_ref(), new.as_ref()) {
                return Err(unfit(&cause));
            }
            let [old, new] = [old, new].map(|side| {
                let (form, bytes) = side?;
                let stamp = Stamp::of(&bytes, form);
                batch.contents.insert(stamp.hash.clone(), bytes);
                Some(stamp)
            });
            batch.files.extend((old != new).then(|| FileChange { path: name.into(), old, new, counterpart: None }));
        }
        Ok(batch)
    }

    /// Why a change that suits the copy would do something else in the workspace.
    fn would_mislead(
        &self,
        path: &Path,
        old: Option<&(Form, Vec<u8>)>,
        new: Option<&(Form, Vec<u8>)>,
    ) -> Option<String> {
        let names = |side: Option<&(Form, Vec<u8>)>, root: &Path| {
            side.is_some_and(|it| memchr::memmem::find(&it.1, root.as_os_str().as_encoded_bytes()).is_some())
        };
        match (old, new, self.own_root) {
            (Some((Form::File(_), bytes)), None, _) if !bytes.is_empty() => {
                let has_its_size =
                    |place: &Path| place.symlink_metadata().is_ok_and(|it| it.len() == bytes.len() as u64);
                let is_it = |place: &Path| has_its_size(place) && read(place, u64::MAX).is_ok_and(|it| it.1 == *bytes);
                let (to, _) = self.ignored.iter().find(|(to, place)| is_it(place) || self.is_named_after(to, path))?;
                Some(format!(
                    "it was moved to {to:?}, which is ignored and is never applied; move it with a `rename` change"
                ))
            }
            (_, Some(_), Some(copy)) if names(new, copy) => {
                Some("it holds the path of the private copy, which at this sandbox level is not the workspace's".into())
            }
            (_, Some((Form::Link, _)), Some(_)) if names(new, self.root) => Some(
                "at this sandbox level a large ignored file is shown as a link, and that was copied; use `cp -L`"
                    .into(),
            ),
            _ => None,
        }
    }

    /// Whether the `ignored` file is new, and the only one to have taken the name of `removed`, as `old/a.py.gz` may.
    fn is_named_after(&self, ignored: &Path, removed: &Path) -> bool {
        let name = removed.file_name();
        [ignored.file_name(), ignored.file_stem()].contains(&name)
            && self.root.join(ignored).symlink_metadata().is_err()
            && !self.source.iter().any(|(path, place)| place.is_some() && path.file_stem() == removed.file_stem())
    }
}

/// An overlay's upper folder has each file that was written, and a mark for each name that was removed.
fn touched_in_overlay(upper: &Path, before: &Files) -> Touched {
    let mut touched = Touched::new();
    walk(upper, &mut |path, found| {
        let is_merged = found.is_dir() && !before.has(path) && !is_opaque(&upper.join(path));
        if !is_merged {
            touched.extend(before.at_or_in(path).map(|it| (it.clone(), None)));
        }
        if found.is_file() || found.is_symlink() {
            touched.insert(path.into(), Some(upper.join(path)));
        }
    });
    touched
}

fn is_mark_of_removal(entry: &Path) -> bool {
    entry.symlink_metadata().is_ok_and(|it| it.file_type().is_char_device())
}

/// Shows `visit` all that is in `top`, each folder before what it holds. It follows no link.
fn walk(top: &Path, visit: &mut dyn FnMut(&Path, &Metadata)) {
    let mut unread = vec![PathBuf::new()];
    while let Some(folder) = unread.pop() {
        for entry in top.join(&folder).read_dir().into_iter().flatten().flatten() {
            let (path, Ok(found)) = (folder.join(entry.file_name()), entry.metadata()) else { continue };
            // What a command has locked away must not pass for removed.
            if found.is_dir() && found.mode() & 0o500 != 0o500 {
                let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
            }
            visit(&path, &found);
            unread.extend(found.is_dir().then_some(path));
        }
    }
}

/// A file's mode and its first bytes, one more than `limit`. Of a link, its target.
fn read(place: &Path, limit: u64) -> io::Result<(Form, Vec<u8>)> {
    if let Ok(target) = place.read_link() {
        return Ok((Form::Link, target.into_os_string().into_vec()));
    }
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(place)?;
    let mut bytes = Vec::new();
    (&file).take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    Ok((Form::File(file.metadata()?.mode() & COPIED_BITS), bytes))
}
