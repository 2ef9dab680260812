//! The two kinds of tool that go by times.

use crate::toolchains::{goes_by_times, needs, package_managers};
use crate::workspace::Source;

#[derive(Clone, Copy)]
pub enum Builder {
    /// It has a build folder of its own, with notes of each build.
    Cargo,
    /// Make and its kin, which write anywhere and have only the times of their outputs.
    Make,
}

impl Builder {
    pub fn is_called(self, word: &str) -> bool {
        match self {
            Self::Cargo => package_managers().any(|it| it.program == word && it.build_folder.is_some()),
            Self::Make => needs(|it| it.builders_by_time).any(|it| it == word),
        }
    }

    pub fn has_project_in(self, source: &Source) -> bool {
        let mut files = source.files.entries.iter().map(|it| &it.path);
        match self {
            Self::Cargo => {
                let managers = package_managers().filter(|it| it.build_folder.is_some());
                let manifests: Vec<_> = managers.map(|it| it.manifest).collect();
                files.any(|path| path.file_name().is_some_and(|name| manifests.iter().any(|it| name == *it)))
            }
            Self::Make => files.any(|it| goes_by_times(it)),
        }
    }
}
