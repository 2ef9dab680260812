//! The entries of `readable` or `writable`. Each is a file, a folder or a glob.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::toolchains::normalized;

const WITHIN_ONE_NAME: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: false };

/// Every path that goes in or comes out is absolute.
pub struct Patterns {
    /// A real name may look like a glob, so each entry also stands for itself.
    paths: Vec<PathBuf>,
    globs: Vec<Pattern>,
}

impl Patterns {
    pub fn new(entries: &[PathBuf], root: &Path, home: Option<&Path>) -> Self {
        let mut patterns = Self { paths: Vec::new(), globs: Vec::new() };
        for entry in entries {
            let (start, rest) = match (entry.strip_prefix("~"), home) {
                (Ok(rest), Some(home)) => (home, rest),
                _ => (root, entry.as_path()),
            };
            patterns.paths.push(normalized(&start.join(rest)));
            if rest.to_string_lossy().contains(['*', '?', '[']) {
                let glob = normalized(&Path::new(&Pattern::escape(&start.to_string_lossy())).join(rest));
                patterns.globs.extend(Pattern::new(&glob.to_string_lossy()));
            }
        }
        patterns
    }

    pub fn names(&self, path: &Path) -> bool {
        self.paths.iter().any(|it| it == path)
            || self.globs.iter().any(|it| it.matches_path_with(path, WITHIN_ONE_NAME))
    }

    /// Whether an entry names `path`, or a folder above it.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.names(it))
    }

    /// The entries that are plain paths.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// What the globs match now.
    pub fn matches(&self) -> impl Iterator<Item = PathBuf> {
        self.globs.iter().flat_map(|it| glob::glob_with(it.as_str(), WITHIN_ONE_NAME)).flatten().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_starts_at_the_workspace_or_the_home_folder() {
        for (entry, path, is_covered) in [
            ("out", "/w[1]/out/a", true),
            ("out", "/w[1]/sub/out", false),
            ("*.log", "/w[1]/a.log", true),
            ("*.log", "/w[1]/sub/a.log", false),
            ("**/*.log", "/w[1]/sub/a.log", true),
            ("pages/[id]", "/w[1]/pages/[id]/a", true),
            ("../data-*", "/data-1/a", true),
            ("~/.cache/*/db", "/home/me/.cache/app/db", true),
            ("/srv/*", "/srv", false),
        ] {
            let patterns = Patterns::new(&[entry.into()], "/w[1]".as_ref(), Some("/home/me".as_ref()));
            assert_eq!(patterns.covers(path.as_ref()), is_covered, "{entry} {path}");
        }
    }
}
