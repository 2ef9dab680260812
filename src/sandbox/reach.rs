//! Which paths a command may reach. Whatever no rule covers does not exist for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::wire_path;

/// It covers a path and all beneath, until a rule for a longer path says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// No folder above it is a link.
    #[serde(with = "wire_path")]
    pub path: PathBuf,
    pub grant: Grant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grant {
    Hidden,
    /// A hidden file that gives an error, and never reads as empty.
    Secret,
    Read,
    Write,
    /// A file that may be written or replaced. An overlay around it takes the change.
    Replace,
    /// A link on the way to something that is granted.
    Link(#[serde(with = "wire_path")] PathBuf),
    /// Another path, shown here read-only. Without mounts it must be a file.
    ReadFrom(#[serde(with = "wire_path")] PathBuf),
    /// Readable, and changed on the command's behalf as the blueprint's loan allows. For the level `landlock`.
    Lent,
    /// An empty, writable folder that goes when the command does. This and the next two need mounts.
    Temporary,
    /// Another path, shown here and writable.
    WriteTo(#[serde(with = "wire_path")] PathBuf),
    Overlay(Overlay),
}

/// A writable picture of the folder `lower`, whose changes all go to `upper`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overlay {
    #[serde(with = "wire_path")]
    pub lower: PathBuf,
    #[serde(with = "wire_path")]
    pub upper: PathBuf,
    /// An empty folder on the same file system as `upper`, for one command alone.
    #[serde(with = "wire_path")]
    pub work: PathBuf,
}

impl Grant {
    /// Whether the host's files show beneath it.
    pub fn shows_files(&self) -> bool {
        !matches!(self, Self::Hidden | Self::Secret | Self::Temporary | Self::Link(_))
    }

    /// Whether the command can write there by itself.
    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Write | Self::Replace | Self::WriteTo(_) | Self::Temporary | Self::Overlay(_))
    }
}

/// The rule that holds for `path`, among rules that are in order.
pub fn governing<'a>(rules: &'a [Rule], path: &Path) -> Option<&'a Rule> {
    path.ancestors().find_map(|it| Some(&rules[rules.binary_search_by(|rule| rule.path.as_path().cmp(it)).ok()?]))
}

/// The rules for what lies in `folder`, among rules that are in order.
pub fn beneath<'a>(rules: &'a [Rule], folder: &Path) -> &'a [Rule] {
    let after = &rules[rules.partition_point(|it| it.path.as_path() <= folder)..];
    &after[..after.partition_point(|it| it.path.starts_with(folder))]
}

#[derive(Clone, Debug, Default)]
pub struct Reach(BTreeMap<PathBuf, Grant>);

impl Reach {
    /// Sets the rule for `path`, which holds no link, in place of any earlier one.
    pub fn set(&mut self, path: impl Into<PathBuf>, grant: Grant) {
        self.0.insert(path.into(), grant);
    }

    /// Sets the rule for whatever `path` leads to, if anything, and keeps the links on the way.
    /// Only for paths that no cell or validator can redirect.
    pub fn follow(&mut self, path: &Path, grant: Grant) {
        let Ok(real) = path.canonicalize() else { return };
        if real != path && grant.shows_files() {
            self.keep_links(path);
        }
        if real.parent().is_some() {
            return self.set(real, grant);
        }
        // The root is the sandbox's own, so its entries stand for it.
        for entry in real.read_dir().into_iter().flatten().flatten().map(|it| it.path()) {
            let is_special = ["/dev", "/proc", "/tmp"].iter().any(|it| entry == Path::new(it));
            if !is_special && entry.canonicalize().is_ok_and(|it| it != real) {
                self.follow(&entry, grant.clone());
            }
        }
    }

    /// Keeps each link on the way to `path`, and those on the way to wherever it points.
    fn keep_links(&mut self, path: &Path) {
        for link in path.ancestors() {
            let Ok(pointed) = link.read_link() else { continue };
            let folder = link.parent().and_then(|it| it.canonicalize().ok());
            if let (Some(folder), Some(name), Ok(target)) = (folder, link.file_name(), link.canonicalize()) {
                self.set(folder.join(name), Grant::Link(target));
                self.keep_links(&folder.join(pointed));
            }
        }
    }

    /// Takes away writing, and only that, from `path`.
    pub fn freeze(&mut self, path: &Path) {
        let grant = match path.ancestors().find_map(|it| Some((it, self.0.get(it)?))) {
            Some((top, Grant::Overlay(overlay))) => match path.strip_prefix(top).map(|it| overlay.lower.join(it)) {
                Ok(shown) if shown != path => Grant::ReadFrom(shown),
                _ => Grant::Read,
            },
            Some((_, Grant::Write | Grant::Replace | Grant::Lent)) => Grant::Read,
            _ => return,
        };
        let shown = if let Grant::ReadFrom(shown) = &grant { shown } else { path };
        if shown.canonicalize().is_ok_and(|real| real == shown) {
            self.set(path, grant);
        }
    }

    /// Drops the rules for `folder` and everything in it.
    pub fn clear(&mut self, folder: &Path) {
        self.0.retain(|path, _| !path.starts_with(folder));
    }

    /// Drops the rules that let a command write to a folder, where `is_gone` says so.
    pub fn withdraw_folders(&mut self, is_gone: impl Fn(&Path) -> bool) {
        self.0.retain(|path, grant| !grant.is_writable() || *grant == Grant::Replace || !is_gone(path));
    }

    pub fn governing(&self, path: &Path) -> Option<&Grant> {
        path.ancestors().find_map(|it| self.0.get(it))
    }

    /// The rules that make a difference, each folder just before what lies in it.
    pub fn into_rules(self) -> Vec<Rule> {
        let needed = |path: &Path, grant: &Grant| match (path.parent().and_then(|it| self.governing(it)), grant) {
            (None | Some(Grant::Hidden), Grant::Hidden | Grant::Secret) => false,
            (Some(Grant::Read), Grant::Read) | (Some(Grant::Write), Grant::Write | Grant::Replace) => false,
            (Some(Grant::Temporary), Grant::Secret) => false,
            (Some(above), Grant::Link(_)) => !above.shows_files(),
            (Some(Grant::Temporary), Grant::Hidden) => self.0.keys().any(|it| it != path && it.starts_with(path)),
            _ => true,
        };
        let rules = self.0.iter().filter(|(path, grant)| needed(path, grant));
        rules.map(|(path, grant)| Rule { path: path.clone(), grant: grant.clone() }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Grant::{Hidden, Read, Temporary, Write};
    use super::*;

    #[test]
    fn only_rules_that_make_a_difference_are_kept() {
        let rules = [
            ("/home/me", Hidden, false),
            ("/home/me/.cargo", Read, true),
            ("/home/me/.cargo/bin", Read, false),
            ("/home/me/.cargo/credentials", Hidden, true),
            ("/tmp", Temporary, true),
            ("/tmp/state", Hidden, false),
            ("/tmp/work", Read, true),
            ("/tmp/work/target", Write, true),
            ("/tmp/work/target/kept", Read, true),
            ("/tmp/work.old", Read, true),
        ];
        let mut reach = Reach::default();
        rules.iter().rev().for_each(|(path, grant, _)| reach.set(path, grant.clone()));
        let kept: Vec<_> = rules.iter().filter(|it| it.2).map(|it| PathBuf::from(it.0)).collect();
        assert_eq!(reach.into_rules().into_iter().map(|it| it.path).collect::<Vec<_>>(), kept);
    }
}
