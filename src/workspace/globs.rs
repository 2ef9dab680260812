//! Sets of path patterns, read the way that ignore files read them.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::base::{shorten, unicode};

#[derive(Debug, thiserror::Error)]
#[error("`{pattern}` is not a valid glob: {cause}")]
pub struct GlobError {
    pattern: String,
    cause: String,
}

/// A pattern with no slash inside matches at any depth, and a folder covers all that it holds.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    set: GlobSet,
    patterns: Vec<String>,
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self, GlobError> {
        Self::build(patterns, false)
    }

    /// For patterns that guard something: a disk that ignores case must not offer a way round.
    pub fn ignoring_case(patterns: &[String]) -> Result<Self, GlobError> {
        Self::build(patterns, true)
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    /// Each is spelt out from the root.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn matches(&self, relative: &Path) -> bool {
        !self.is_empty() && relative.ancestors().any(|path| !path.as_os_str().is_empty() && self.set.is_match(path))
    }

    /// A caller who names a folder may write patterns from there or from the root.
    pub fn matches_from(&self, folder: &str, relative: &Path) -> bool {
        let within = || relative.strip_prefix(folder).is_ok_and(|within| self.matches(within));
        self.matches(relative) || (!folder.is_empty() && within())
    }

    fn build(patterns: &[String], ignore_case: bool) -> Result<Self, GlobError> {
        let invalid = |pattern: &str, cause: String| GlobError { pattern: shorten(pattern, 200), cause };
        let (mut set, mut spelt_out) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            if pattern.starts_with('!') {
                return Err(invalid(pattern, "`!` does not negate here; write `\\!` for a name that has one".into()));
            }
            let bare = pattern.trim_end_matches('/');
            let full = match bare.strip_prefix("./").or_else(|| bare.strip_prefix('/')) {
                Some(anchored) => anchored.to_owned(),
                None if bare.contains('/') => bare.to_owned(),
                None => format!("**/{bare}"),
            };
            // In brackets, a letter and its accent would each be a choice of its own.
            for spelling in unicode::spellings(&full).iter().take(if full.contains('[') { 1 } else { usize::MAX }) {
                let glob = GlobBuilder::new(spelling).literal_separator(true).case_insensitive(ignore_case).build();
                set.add(glob.map_err(|error| invalid(pattern, error.kind().to_string()))?);
            }
            spelt_out.push(full);
        }
        let set = set.build().map_err(|error| invalid(&patterns.join(", "), error.kind().to_string()))?;
        Ok(Self { set, patterns: spelt_out })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_an_ignore_file() {
        for (pattern, path, expected) in [
            ("*.rs", "src/deep/a.rs", true),
            ("src/*.rs", "src/a.rs", true),
            ("src/*.rs", "src/deep/a.rs", false),
            ("src/**", "src/deep/a.rs", true),
            ("src/**", "other/src/a.rs", false),
            ("deploy/", "ops/deploy/a.yml", true),
            ("/deploy", "ops/deploy/a.yml", false),
            ("./deploy", "deploy/a.yml", true),
            ("*.{rs,md}", "a.md", true),
            ("*.RS", "a.rs", false),
        ] {
            assert_eq!(Globs::new(&[pattern.into()]).unwrap().matches(Path::new(path)), expected, "{pattern} {path}");
        }
        assert!(Globs::new(&["a[".into()]).unwrap_err().to_string().contains("`a[` is not a valid glob"));
    }
}
