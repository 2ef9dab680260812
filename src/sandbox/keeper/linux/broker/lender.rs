//! Who may change which path where there are no mounts, and the notes that let it be undone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustix::fs::OFlags;

use super::call::Place;
use crate::base::remove;
use crate::sandbox::loan::{Deed, Entry, FileId, Loan};
use crate::sandbox::protocol::Blueprint;
use crate::sandbox::reach::{Grant, Rule, beneath, governing};

/// Shared memory and semaphores are files here. The command has only the names that it makes.
const SHARED_MEMORY: &str = "/dev/shm";

/// What a path is to the command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Landlock lets the command change it.
    Direct,
    /// A rule makes it writable, but Landlock cannot express that, or has lost track of it.
    Granted,
    /// Nothing is there, and the command may make it.
    Vacant,
    Made,
    Expendable,
    /// A file of the lent folder that must stay as it is.
    Borrowed,
    Closed,
}

impl Standing {
    /// Whether the broker changes it when asked.
    pub fn is_brokered(self) -> bool {
        matches!(self, Self::Granted | Self::Vacant | Self::Made | Self::Expendable)
    }
}

pub struct Lender {
    rules: Vec<Rule>,
    loan: Option<Loan>,
    reserved_names: GlobSet,
    reserved_paths: GlobSet,
    /// Landlock's rules hold for inodes, so a folder that is made anew has none.
    replaced: BTreeSet<PathBuf>,
    made: BTreeMap<PathBuf, FileId>,
    set_aside: HashSet<PathBuf>,
    /// For each path, the file that the command gets in its place.
    stand_ins: HashMap<PathBuf, PathBuf>,
    /// A read of any other name is no matter for the broker, and most calls are such reads.
    names: HashSet<OsString>,
}

fn globs(patterns: &[String]) -> io::Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build();
        set.add(glob.map_err(io::Error::other)?);
    }
    set.build().map_err(io::Error::other)
}

impl Lender {
    pub fn new(Blueprint { rules, loan, .. }: &Blueprint) -> io::Result<Self> {
        let mut lender = Self {
            rules: rules.clone(),
            loan: loan.clone(),
            reserved_names: globs(loan.as_ref().map_or(&[], |it| &it.reserved_names))?,
            reserved_paths: globs(loan.as_ref().map_or(&[], |it| &it.reserved_paths))?,
            replaced: BTreeSet::new(),
            made: BTreeMap::new(),
            set_aside: HashSet::new(),
            stand_ins: HashMap::new(),
            names: HashSet::new(),
        };
        for Rule { path, grant } in rules {
            if let Grant::ReadFrom(file) = grant {
                lender.watch(path);
                lender.stand_ins.insert(path.clone(), file.clone());
            }
        }
        loan.iter().flat_map(|it| it.ledger.entries()).for_each(|entry| lender.learn(entry));
        Ok(lender)
    }

    pub fn watch(&mut self, path: &Path) {
        self.names.extend(path.file_name().map(OsStr::to_owned));
    }

    pub fn watches(&self, name: &OsStr) -> bool {
        self.names.contains(name)
    }

    pub fn has_stand_ins(&self) -> bool {
        !self.stand_ins.is_empty()
    }

    pub fn stand_in(&self, path: &Path) -> Option<&Path> {
        self.stand_ins.get(path).map(PathBuf::as_path)
    }

    /// Whether `path` is a file that the command has in place of another.
    pub fn is_private_copy(&self, path: &Path) -> bool {
        self.loan.as_ref().is_some_and(|loan| path.parent() == Some(&loan.ledger.0))
    }

    pub fn standing_of(&self, place: &Place) -> Standing {
        self.standing(&place.path, place.metadata().as_ref())
    }

    /// `found` is what is at `path` now.
    pub fn standing(&self, path: &Path, found: Option<&Metadata>) -> Standing {
        let rule = governing(&self.rules, path);
        if let Some(rule) = rule.filter(|it| it.grant.is_writable()) {
            let is_intact =
                self.is_unguarded(&rule.path) && !rule.path.ancestors().any(|it| self.replaced.contains(it));
            return if is_intact && rule.path != path { Standing::Direct } else { Standing::Granted };
        }
        let loan = self.loan.as_ref().filter(|_| rule.is_some_and(|it| it.grant == Grant::Lent && it.path != path));
        match (found, loan) {
            (Some(found), _) if self.made.get(path) == Some(&FileId::of(found)) => Standing::Made,
            (None, None) if path.parent() == Some(SHARED_MEMORY.as_ref()) || self.is_in_made_folder(path) => {
                Standing::Vacant
            }
            (_, None) => Standing::Closed,
            (None, Some(loan)) if self.is_reserved(loan, path, self.is_in_made_folder(path)) => Standing::Closed,
            (None, Some(_)) => Standing::Vacant,
            (Some(_), Some(loan)) => {
                let is_listed = |path: &Path| loan.expendable.binary_search_by(|it| it.0.as_path().cmp(path)).is_ok();
                if path.ancestors().any(is_listed) { Standing::Expendable } else { Standing::Borrowed }
            }
        }
    }

    fn is_in_made_folder(&self, path: &Path) -> bool {
        path.parent().is_some_and(|it| self.made.contains_key(it))
    }

    fn is_reserved(&self, loan: &Loan, path: &Path, is_in_made_folder: bool) -> bool {
        let inside = path.strip_prefix(&loan.folder).unwrap_or(path);
        let has_reserved_name = path.file_name().is_some_and(|name| self.reserved_names.is_match(name));
        (has_reserved_name && !is_in_made_folder) || inside.ancestors().any(|it| self.reserved_paths.is_match(it))
    }

    /// Whether nothing in `folder` is kept from the command.
    pub fn is_unguarded(&self, folder: &Path) -> bool {
        beneath(&self.rules, folder).iter().all(|it| it.grant.is_writable() || matches!(it.grant, Grant::Link(_)))
    }

    /// Whether Landlock has a rule for this very file or folder, which would go wherever that is moved.
    pub fn carries_a_rule(&self, path: &Path) -> bool {
        let is_split = |rule: &Rule| rule.path == path || !self.is_unguarded(&rule.path);
        governing(&self.rules, path).is_some_and(|rule| rule.grant.is_writable() && is_split(rule))
    }

    /// Whether opening the expendable file at `place` is to give a private copy. Taking back a change that was made
    /// in place would take back what another program has written meanwhile.
    pub fn spares(&self, place: &Place, flags: OFlags) -> bool {
        let is_shared = || self.loan.as_ref().is_some_and(|loan| loan.shared.iter().any(|it| it.0 == place.path));
        let amends = flags.intersects(OFlags::WRONLY | OFlags::RDWR) && !flags.contains(OFlags::TRUNC);
        (amends && !self.set_aside.contains(&place.path) && is_shared() && place.entry().is_file()
            || self.stand_ins.contains_key(&place.path))
            && !flags.contains(OFlags::EXCL)
    }

    /// Call it before the broker removes, replaces or writes what is at `place`.
    pub fn prepare_change(&mut self, place: &Place, standing: Standing) -> io::Result<()> {
        if standing == Standing::Granted
            && governing(&self.rules, &place.path).is_some_and(|it| it.grant == Grant::Replace)
        {
            return self.note(&place.path, Deed::Changed);
        }
        let file = place.metadata().filter(|it| standing == Standing::Expendable && !it.is_dir());
        if let Some((loan, file)) = self.loan.as_ref().zip(file).filter(|_| !self.set_aside.contains(&place.path)) {
            let copy = loan.ledger.keep_copy(&place.entry())?;
            let appended = self.stand_ins.get(&place.path).cloned();
            self.note(&place.path, Deed::SetAside(FileId::of(&file), copy))?;
            appended.map(|it| fs::copy(it, place.entry())).transpose()?;
        }
        Ok(())
    }

    /// Call it once what was at `path` has gone.
    pub fn forget(&mut self, path: &Path) {
        self.made.remove(path);
        if self.carries_a_rule(path) {
            self.replaced.insert(path.into());
        }
    }

    /// Call it once the broker has put something at `place`, with the standing that this had before.
    pub fn record(&mut self, place: &Place, standing: Standing) -> io::Result<()> {
        self.record_tree(&place.entry(), &place.path, standing)
    }

    fn record_tree(&mut self, entry: &Path, path: &Path, standing: Standing) -> io::Result<()> {
        if standing == Standing::Direct {
            return Ok(());
        }
        let metadata = fs::symlink_metadata(entry)?;
        self.watch(path);
        if standing != Standing::Granted {
            self.note(path, Deed::Made(FileId::of(&metadata)))?;
        }
        if metadata.is_dir() {
            for found in entry.read_dir()? {
                let name = found?.file_name();
                self.record_tree(&entry.join(&name), &path.join(&name), standing)?;
            }
        }
        Ok(())
    }

    /// Whether the folder at `entry`, moved to `path`, would bring along something that may not be made there.
    pub fn would_smuggle(&self, entry: &Path, path: &Path) -> bool {
        let Some(loan) = self.loan.as_ref().filter(|it| path.starts_with(&it.folder)) else { return false };
        let found = entry.read_dir().into_iter().flatten().flatten().filter(|_| !entry.is_symlink());
        found.map(|it| it.file_name()).any(|name| {
            self.is_reserved(loan, &path.join(&name), true) || self.would_smuggle(&entry.join(&name), &path.join(&name))
        })
    }

    /// The command's private copy of a borrowed file, which is made when first asked for.
    pub fn private_copy(&mut self, place: &Place) -> io::Result<PathBuf> {
        if let Some(loan) = self.loan.as_ref().filter(|_| !self.stand_ins.contains_key(&place.path)) {
            let copy = loan.ledger.keep_copy(&place.entry())?;
            self.note(&place.path, Deed::Shadowed(copy))?;
        }
        self.stand_ins.get(&place.path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn note(&mut self, path: &Path, deed: Deed) -> io::Result<()> {
        let entry = Entry { path: path.into(), deed, at: SystemTime::now() };
        if let Some(loan) = self.loan.as_ref().filter(|it| path.starts_with(&it.folder)) {
            loan.ledger.note(&entry)?;
        }
        self.learn(entry);
        Ok(())
    }

    fn learn(&mut self, Entry { path, deed, .. }: Entry) {
        self.watch(&path);
        match (deed, &self.loan) {
            (Deed::Made(id), _) => drop(self.made.insert(path, id)),
            (Deed::SetAside(..), _) => {
                self.stand_ins.remove(&path);
                self.set_aside.insert(path);
            }
            (Deed::Shadowed(copy), Some(loan)) => drop(self.stand_ins.insert(path, loan.ledger.copy(&copy))),
            (Deed::Shadowed(_), None) | (Deed::Changed, _) => {}
        }
    }

    /// Closes the ledger, and frees the shared memory that the command left.
    pub fn finish(self) {
        let is_lent = |path: &Path| self.loan.as_ref().is_some_and(|it| path.starts_with(&it.folder));
        let shared = self.made.range::<Path, _>((Bound::Excluded(Path::new(SHARED_MEMORY)), Bound::Unbounded));
        for (path, id) in shared.take_while(|(path, _)| path.starts_with(SHARED_MEMORY)) {
            if !is_lent(path) && path.symlink_metadata().is_ok_and(|it| FileId::of(&it) == *id) {
                let _ = remove(path);
            }
        }
        if let Some(loan) = &self.loan {
            let _ = loan.ledger.close();
        }
    }
}
