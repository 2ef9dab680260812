//! Git's ignore rules for one folder: as they are, and as a person left them.

use std::fs;
use std::io;
use std::path::Path;
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::authorship::{Authorship, is_plain_file};

pub const FILE_NAME: &str = ".gitignore";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    No,
    ByPerson,
    /// Only since a cell changed the rules.
    ByCell,
}

struct Layer {
    current: Gitignore,
    /// Where cells have changed the file.
    original: Option<Gitignore>,
}

/// Weakest first.
#[derive(Clone, Default)]
pub struct IgnoreRules(Vec<Rc<Layer>>);

impl IgnoreRules {
    /// The rules that reach `root` from the user's settings, from git's folder and from above.
    pub fn above(
        root: &Path,
        repository: &Path,
        git_folder: Option<&Path>,
        authorship: &Authorship,
    ) -> io::Result<Self> {
        let mut rules = Self::default();
        let shared = [ignore::gitignore::gitconfig_excludes_path(), git_folder.map(|it| it.join("info/exclude"))];
        for text in shared.iter().flatten().filter_map(|path| fs::read(path).ok()) {
            rules.0.push(Rc::new(Layer { current: compile(repository, &text), original: None }));
        }
        let between: Vec<_> = root.ancestors().skip(1).take_while(|it| it.starts_with(repository)).collect();
        between.iter().rev().try_fold(rules, |rules, folder| Ok(rules.entering(folder, authorship)?.0))
    }

    /// The rules inside `folder`, and the text of its own ignore file.
    pub fn entering(&self, folder: &Path, authorship: &Authorship) -> io::Result<(Self, Vec<u8>)> {
        let (mut rules, path) = (self.clone(), folder.join(FILE_NAME));
        let Some(text) = is_plain_file(&path).then(|| fs::read(&path).ok()).flatten() else {
            return Ok((rules, Vec::new()));
        };
        let original = authorship.before_cells(&path, &text)?.unwrap_or_default();
        let original = (original != text).then(|| compile(folder, &original));
        rules.0.push(Rc::new(Layer { current: compile(folder, &text), original }));
        Ok((rules, text))
    }

    pub fn judge(&self, path: &Path, is_folder: bool) -> Ignored {
        let ignores = |version: fn(&Layer) -> &Gitignore| {
            let mut verdicts = self.0.iter().rev().map(|layer| version(layer).matched(path, is_folder));
            verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
        };
        if !ignores(|layer| &layer.current) {
            Ignored::No
        } else if ignores(|layer| layer.original.as_ref().unwrap_or(&layer.current)) {
            Ignored::ByPerson
        } else {
            Ignored::ByCell
        }
    }
}

fn compile(folder: &Path, text: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
        // Git passes over a pattern that it cannot read, too.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
