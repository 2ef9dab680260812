//! Which commands a request comes to. The programs are empty files in the project's own folders.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use super::{Toolchain, go, rust};
use crate::toolchains::{Planner, Selection};

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    root
}

/// The plan's summary, or the error's kind and message.
fn plan(
    files: &[(&str, &str)],
    cwd: &str,
    adapter: Option<&'static Toolchain>,
    action: &str,
    selection: &Selection,
) -> String {
    let (root, configured) = (project(files), &BTreeMap::new());
    let (root, cwd) = (root.path(), Path::new(cwd));
    let planned =
        Planner { source: root, root, cwd, configured, adapter, selection, timeout: None }.plan(&[action.into()]);
    planned.map_or_else(|error| format!("{}: {error}", error.kind()), |(plan, _)| plan.summary())
}

#[test]
fn the_nearest_manifest_chooses_the_commands() {
    let files = [
        ("Cargo.toml", ""),
        ("docs/requirements.txt", ""),
        ("py/pyproject.toml", ""),
        ("py/pkg/a.py", ""),
        ("py/.venv/bin/ruff", ""),
        ("py/.venv/bin/pytest", ""),
        ("py/.venv/bin/python", ""),
        ("node_modules/.bin/tsc", ""),
        ("node_modules/.bin/prettier", ""),
        ("web/package.json", "\u{feff}{}"),
        ("web/tsconfig.json", ""),
        ("bare/package.json", "{}"),
        ("broken/package.json", "{"),
        ("both/Cargo.toml", ""),
        ("both/package.json", ""),
    ];
    for (cwd, adapter, action, expected) in [
        ("", None, "check", "cargo check --all-targets"),
        ("docs", None, "test", "cargo test --no-fail-fast"),
        ("py/pkg", None, "check", ".venv/bin/ruff check --no-fix"),
        ("py", None, "format_check", ".venv/bin/ruff format --check --no-cache (in py)"),
        ("py", None, "test", ".venv/bin/python -m pytest"),
        ("py", Some(&rust::TOOLCHAIN), "check", "cargo check"),
        (
            "web",
            None,
            "check",
            "../node_modules/.bin/tsc --project . --pretty false --noEmit --incremental false --composite false \
             --tsBuildInfoFile null (in web)",
        ),
        ("web", None, "format_check", "../node_modules/.bin/prettier --check ."),
        ("web", None, "test", "unsupported_action: package.json has no `test` script"),
        ("bare", None, "check", "unsupported_action: there is nothing to check with"),
        ("broken", None, "check", "invalid_manifest: cannot read broken/package.json"),
        (
            "both",
            None,
            "check",
            r#"ambiguous_project: `both` holds more than one kind of project; set `adapter` to "rust" or "node""#,
        ),
        ("both", Some(&rust::TOOLCHAIN), "check", "cargo check --all-targets (in both)"),
        ("", Some(&go::TOOLCHAIN), "check", "project_not_found: found no go.mod in the workspace's root"),
        ("", None, "tests", r#"invalid_arguments: there is no action "tests"; did you mean "test"?"#),
    ] {
        let planned = plan(&files, cwd, adapter, action, &Selection::default());
        assert!(planned.starts_with(expected), "{cwd} {action}: {planned}");
    }
}

#[test]
fn a_selection_becomes_arguments_and_stays_inside_the_project() {
    let files = [("Cargo.toml", ""), ("py/setup.py", ""), ("py/core/a.py", ""), ("py/venv/bin/ruff", "")];
    let selecting = |package: &str| Selection {
        packages: vec![package.to_owned().try_into().unwrap()],
        features: vec!["a b".to_owned().try_into().unwrap()],
        filter: Some("adds".to_owned().try_into().unwrap()),
        lib: true,
        ..Selection::default()
    };
    let expected = r#"cargo test -p core --features "a b" --lib --no-fail-fast adds"#;
    assert_eq!(plan(&files, "", None, "test", &selecting("core")), expected);
    assert!(plan(&files, "py", None, "check", &selecting("core")).ends_with(" ./core (in py)"));
    assert!(plan(&files, "py", None, "check", &selecting("../core")).contains("leaves the project"));
}

#[test]
fn the_edition_is_the_package_s_own_or_its_workspace_s() {
    let root = project(&[
        ("Cargo.toml", "[workspace.package]\nedition = '2024'"),
        ("own/Cargo.toml", "[package]\nedition = '2018'"),
        ("shared/Cargo.toml", "[package]\nedition.workspace = true"),
        ("old/Cargo.toml", "[package]"),
    ]);
    let editions = ["own/src", "shared", "old"].map(|folder| rust::steps::edition(&root.path().join(folder)).unwrap());
    assert_eq!(editions, ["2018", "2024", "2015"]);
}
