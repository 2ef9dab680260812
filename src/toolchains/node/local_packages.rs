//! Packages of the project's own that pnpm or Yarn has copied into `node_modules`, as they do with a `file:` folder.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::toolchains::InstalledCopy;
use crate::toolchains::packages::{Texts, normalized};

const SECTIONS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
const PACKAGES: &str = "node_modules";

/// The copies that the package of `manifest` has of folders in `root`. A link to the folder itself is none.
pub fn installed_copies(root: &Path, manifest: &Path, read: Texts) -> Vec<InstalledCopy> {
    let names_a_folder = |text: &String| text.contains("\"file:");
    let text = read(manifest).filter(names_a_folder).unwrap_or_default();
    let wanted: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let copies_of = |(name, source): (&String, &Value)| {
        let project = normalized(&manifest.with_file_name(source.as_str()?.strip_prefix("file:")?));
        let mut folders = manifest.ancestors().skip(1).take_while(|it| it.starts_with(root));
        let installed = folders.find_map(|it| it.join(PACKAGES).join(name).canonicalize().ok())?;
        let is_copy = project.starts_with(root) && project.is_dir() && installed.iter().any(|it| it == PACKAGES);
        let copy = |module: PathBuf| InstalledCopy { project: project.clone(), copy: installed.join(&module), module };
        is_copy.then(|| files_in(&installed).into_iter().map(copy).collect::<Vec<_>>())
    };
    SECTIONS.iter().filter_map(|it| wanted[it].as_object()).flatten().filter_map(copies_of).flatten().collect()
}

/// Relative to `package`, and less its own dependencies.
fn files_in(package: &Path) -> Vec<PathBuf> {
    let (mut files, mut unread) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = unread.pop() {
        for entry in package.join(&folder).read_dir().into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(it) if it.is_dir() && entry.file_name() != PACKAGES => unread.push(folder.join(entry.file_name())),
                Ok(it) if it.is_file() => files.push(folder.join(entry.file_name())),
                _ => {}
            }
        }
    }
    files
}
