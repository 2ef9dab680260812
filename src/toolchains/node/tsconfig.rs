//! The projects that a tsconfig.json refers to, which `tsc` on that file alone does not check.

use std::path::Path;

use serde::Deserialize;

use crate::toolchains::normalized;
use crate::toolchains::target::read_manifest;

/// Links can make a chain of references that never ends.
const MOST_PROJECTS: usize = 10_000;

#[derive(Deserialize)]
struct Tsconfig {
    references: Vec<Reference>,
}

#[derive(Deserialize)]
struct Reference {
    path: String,
}

/// The project in `folder` and all that it refers to, directly or not, as paths from there.
pub fn projects(folder: &Path) -> Vec<String> {
    let (mut found, mut next) = (vec![folder.to_owned()], 0);
    let file_of = |project: &Path| if project.is_dir() { project.join("tsconfig.json") } else { project.into() };
    while let Some(file) = found.get(next).map(|it| file_of(it)).filter(|_| next < MOST_PROJECTS) {
        for path in references(read_manifest(&file).unwrap_or_default()) {
            let project = normalized(&file.with_file_name(path));
            if !found.iter().any(|it| file_of(it) == file_of(&project)) {
                found.push(project);
            }
        }
        next += 1;
    }
    let from_folder = |project: &Path| {
        let (height, rest) =
            folder.ancestors().enumerate().find_map(|(n, it)| Some((n, project.strip_prefix(it).ok()?)))?;
        // With ./ before it, no path can be taken for a flag or for a file of flags.
        Some(format!("./{}{}", "../".repeat(height), rest.display()).trim_end_matches('/').to_owned())
    };
    found.iter().filter_map(|it| from_folder(it)).collect()
}

/// If the file is malformed there are none, and tsc says what is wrong with it.
fn references(mut text: String) -> Vec<String> {
    let config = json_strip_comments::strip(&mut text).ok().and_then(|()| serde_json::from_str::<Tsconfig>(&text).ok());
    config.into_iter().flat_map(|config| config.references).map(|reference| reference.path).collect()
}
