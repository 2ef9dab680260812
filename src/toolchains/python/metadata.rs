//! What an installer has noted of a project's own package. An editable install does not renew it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::entry_points::{entries, is_program_group};
use super::environments::own_distributions;
use crate::toolchains::packages::Texts;
use crate::toolchains::target::read_manifest;

/// The manifests in `root` that give another name, version or plug-in than is installed.
pub fn outdated(root: &Path, ignored_folders: &[PathBuf], read: Texts) -> Vec<PathBuf> {
    let outdated_in = |(notes, project): (PathBuf, PathBuf)| {
        let manifest = project.join("pyproject.toml");
        let [headers, entry_points] =
            ["METADATA", "entry_points.txt"].map(|it| read_manifest(&notes.join(it)).unwrap_or_default());
        differs(&headers, &entry_points, &read(&manifest)?)?.then_some(manifest)
    };
    own_distributions(root, ignored_folders).filter_map(outdated_in).collect()
}

fn differs(headers: &str, entry_points: &str, manifest: &str) -> Option<bool> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let project = manifest.get("project")?;
    // A build tidies the spelling of both.
    let plain = |text: &str| text.to_lowercase().replace(['-', '_'], ".").trim().to_owned();
    let has_other = |(key, header): (&str, &str)| {
        let installed = headers.lines().find_map(|it| it.strip_prefix(header));
        project.get(key).and_then(|it| it.as_str()).zip(installed).is_some_and(|(a, b)| plain(a) != plain(b))
    };
    let groups = project.get("entry-points").and_then(|it| it.as_table()).into_iter().flatten();
    let declared: BTreeSet<_> = groups
        .flat_map(|(group, table)| table.as_table().into_iter().flatten().map(move |it| (group, it)))
        .filter_map(|(group, (name, target))| Some([group, name, target.as_str()?].map(|it| it.replace(' ', ""))))
        .collect();
    let installed = entries(entry_points).filter(|[group, ..]| !is_program_group(group)).collect();
    let mut dynamic = project.get("dynamic").and_then(|it| it.as_array()).into_iter().flatten();
    let are_left_to_the_build = dynamic.any(|it| it.as_str() == Some("entry-points"));
    let has_other_plugins = !are_left_to_the_build && declared != installed;
    Some(has_other_plugins || [("name", "Name:"), ("version", "Version:")].into_iter().any(has_other))
}

#[cfg(test)]
mod tests {
    use super::differs;

    #[test]
    fn the_name_the_version_and_the_plugins_are_compared() {
        let (headers, entry_points) =
            ("Name: my-app\nVersion: 1.0\n", "[console_scripts]\na = a:b\n\n[x.y]\np = a:p\n");
        for (project, expected) in [
            ("name = 'My_App'\nversion = '1.0'\nentry-points.'x.y'.p = 'a : p'", false),
            ("name = 'my-app'\ndynamic = ['version', 'entry-points']", false),
            ("name = 'other'\nentry-points.'x.y'.p = 'a:p'", true),
            ("version = '10'\nentry-points.'x.y'.p = 'a:p'", true),
            ("entry-points.'x.y'.p = 'a:q'", true),
            ("entry-points.'x.y' = {p = 'a:p', q = 'a:q'}", true),
            ("", true),
        ] {
            assert_eq!(differs(headers, entry_points, &format!("[project]\n{project}")), Some(expected), "{project}");
        }
    }
}
