//! What Cargo's and Go's manifests say about folders.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

pub const CARGO: &str = "Cargo.toml";
pub const GO: &str = "go.mod";

/// Gives a file's text, or nothing if it is missing.
pub type Reader<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// The folder that holds the lock file and the build folder when Cargo runs in `cwd`.
pub fn cargo_root(cwd: &Path, read: Reader) -> Option<PathBuf> {
    let mut manifests = cwd.ancestors().filter_map(|folder| Some((folder, read(&folder.join(CARGO))?))).peekable();
    let package = manifests.peek()?.0;
    let claims = |folder: &Path, text: &str| {
        let manifest = text.contains("workspace").then(|| text.parse::<Table>().ok())??;
        let workspace = manifest.get("workspace")?;
        let lists = |key| strings(workspace.get(key)).any(|it| package.starts_with(normalized(&folder.join(it))));
        Some(!lists("exclude") || lists("members"))
    };
    let root = manifests.find(|(folder, text)| claims(folder, text) == Some(true));
    Some(root.map_or(package, |(folder, _)| folder).to_owned())
}

/// The packages outside `root` that `manifests` depend on by path, directly or not.
pub fn outside_packages(root: &Path, manifests: &[PathBuf], read: Reader) -> BTreeSet<PathBuf> {
    let (mut found, mut unread) = (BTreeSet::new(), manifests.to_vec());
    while let Some(manifest) = unread.pop() {
        let (Some(folder), Some(name), Some(text)) = (manifest.parent(), manifest.file_name(), read(&manifest)) else {
            continue;
        };
        let paths = if name == CARGO { cargo_paths(&text) } else { go_paths(&text) };
        let packages = paths.iter().map(|path| normalized(&folder.join(path)));
        let mut packages: Vec<_> = packages.filter(|it| !it.starts_with(root) && it.join(name).is_file()).collect();
        if name == CARGO && !folder.starts_with(root) {
            packages.extend(cargo_root(folder, read));
        }
        unread.extend(packages.into_iter().filter(|it| found.insert(it.clone())).map(|it| it.join(name)));
    }
    found
}

fn cargo_paths(text: &str) -> Vec<String> {
    fn collect(table: &Table, paths: &mut Vec<String>) {
        paths.extend(table.get("path").and_then(Value::as_str).map(String::from));
        paths.extend(strings(table.get("members")).map(String::from));
        table.values().filter_map(Value::as_table).for_each(|it| collect(it, paths));
    }
    let mut paths = Vec::new();
    if ["..", "\"/", "'/"].iter().any(|leaves| text.contains(leaves)) {
        collect(&text.parse().unwrap_or_default(), &mut paths);
    }
    paths
}

fn go_paths(text: &str) -> Vec<String> {
    let replacements = text.lines().filter_map(|line| line.split_once("=>")?.1.split_whitespace().next());
    replacements.map(|it| it.trim_matches('"')).filter(|it| it.starts_with(['.', '/'])).map(String::from).collect()
}

/// Cargo's settings files that apply in `cwd`, nearest first, each with the folder that holds its `.cargo`.
pub fn cargo_settings<'a>(cwd: &'a Path, read: Reader<'a>) -> impl Iterator<Item = (&'a Path, Table)> {
    cwd.ancestors().filter_map(move |folder| {
        let text = read(&folder.join(".cargo/config")).or_else(|| read(&folder.join(".cargo/config.toml")))?;
        Some((folder, text.parse().ok()?))
    })
}

fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// `path` with `.` and `..` worked out on its text, as Cargo does.
pub fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut result, component| {
        if component == Component::ParentDir {
            result.pop();
        } else {
            result.push(component);
        }
        result
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_the_nearest_workspace_that_does_not_exclude_the_package() {
        let read = |path: &Path| match path.to_str().unwrap() {
            "/w/Cargo.toml" => Some("[workspace]\nexclude = ['apart']".to_owned()),
            "/w/member/Cargo.toml" | "/w/apart/Cargo.toml" => Some("[package]\nversion.workspace = true".into()),
            "/w/own/Cargo.toml" => Some("[workspace]".into()),
            "/w/broken/Cargo.toml" => Some("[workspace".into()),
            _ => None,
        };
        let cases = [("/w/member/src", "/w"), ("/w/apart", "/w/apart"), ("/w/own", "/w/own"), ("/w/broken", "/w")];
        for (cwd, root) in cases {
            assert_eq!(cargo_root(cwd.as_ref(), &read), Some(root.into()), "{cwd}");
        }
        assert_eq!(cargo_root("/elsewhere".as_ref(), &read), None);
    }

    #[test]
    fn paths_are_found_wherever_a_manifest_may_name_them() {
        let manifest = "[target.'cfg(unix)'.dev-dependencies]\na.path = '../a'\n[patch.crates-io]\nb = {path = '/b'}";
        assert_eq!(BTreeSet::from_iter(cargo_paths(manifest)), ["../a".into(), "/b".into()].into());
        assert_eq!(go_paths("replace a => ../a // ours\nreplace (\n b v1.0.0 => c v1.1.0\n)"), ["../a"]);
    }
}
