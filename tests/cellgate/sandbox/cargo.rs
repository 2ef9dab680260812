//! Real Cargo projects, confined.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};

use super::{Level, each_level_from, set};
use crate::harness::{CHECK, GATED, Workspace, expect, finish, replacement, until};

const CARGO_CHECK: &str = "return await tools.cargo_check({all_targets: false})";
const SOUND: &str = "pub const N: u8 = 100;\n";
const BROKEN: &str = "pub const N: u8 = 1.0;\n";

fn package(workspace: &Workspace, folder: &str, name: &str, more: &str) {
    let manifest = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}");
    workspace.write(&format!("{folder}/Cargo.toml"), manifest);
    workspace.write(&format!("{folder}/src/lib.rs"), SOUND);
}

fn check(workspace: &Workspace, flags: &[&str]) -> Value {
    workspace.run(CARGO_CHECK, &[&["--mode", "check"], flags].concat())["output"]["result"].clone()
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_first_test_run_needs_no_git_no_lock_file_and_no_build_folder_when_confined() {
    for (level, _) in each_level_from(Level::Landlock) {
        let workspace = level.cap(Workspace::bare());
        package(&workspace, "../helper", "helper", "");
        package(&workspace, ".", "demo", "[dependencies]\nhelper.path = '../helper'");
        workspace.write("src/lib.rs", "#[test]\nfn works() { assert_eq!(helper::N, 100); }\n");
        expect(&workspace.call("cargo_test", json!({"lib": true})), json!({"success": true}));
        assert_eq!(names_in(&workspace.root), ["Cargo.lock", "Cargo.toml", "src", "target"]);
        assert!(workspace.read("Cargo.lock").contains("version = 4"));
        expect(&check(&workspace, &["--dry-run"]), json!({"success": true}));
    }
}

#[test]
fn a_member_builds_in_its_workspaces_folder_or_where_the_user_says_when_confined() {
    for (level, mut workspace) in each_level_from(Level::Landlock) {
        workspace.write("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\nresolver = '2'");
        package(&workspace, "a", "a", "[dependencies]\nb.path = '../b'");
        package(&workspace, "b", "b", "");
        workspace.root.push("a");
        expect(&check(&workspace, &[]), json!({"success": true}));
        assert!(workspace.path("../target/debug").exists());
        expect(&check(&workspace, &["--dry-run"]), json!({"success": true}));

        let elsewhere = workspace.outside.join("builds/demo");
        set(&mut workspace, "CARGO_TARGET_DIR", &elsewhere);
        expect(&check(&workspace, &["--isolate"]), json!({"success": true}));
        assert_eq!(elsewhere.join("debug").exists(), level != Level::Full);
        assert_eq!(names_in(&workspace.root), ["Cargo.toml", "src"]);
    }
}

#[test]
fn no_order_of_runs_reuses_the_build_of_other_bytes_when_confined() {
    for (level, workspace) in each_level_from(Level::Landlock) {
        package(&workspace, ".", "demo", "");
        let old = fs::metadata(workspace.path("src/lib.rs")).unwrap().modified().unwrap();
        let dry = |from: &str, to: &str| {
            let edit = format!("await tools.edit_project_files({});", replacement("src/lib.rs", from, to));
            workspace.run(&format!("{edit}{CARGO_CHECK}"), &["--dry-run"])["output"]["result"].clone()
        };
        let passes = |result: Value, passed: bool| {
            expect(&result, json!({"success": passed, "output": {"sandbox": level.name()}}))
        };
        workspace.write("src/lib.rs", BROKEN);
        passes(dry(BROKEN, SOUND), true);
        assert!(!workspace.path("Cargo.lock").exists() && !workspace.path("target").exists());
        passes(check(&workspace, &[]), false);
        workspace.write("src/lib.rs", SOUND);
        passes(check(&workspace, &[]), true);
        passes(dry(SOUND, BROKEN), false);
        if level == Level::Full {
            passes(check(&workspace, &["--isolate"]), true);
            workspace.write("src/lib.rs", BROKEN);
            File::open(workspace.path("src/lib.rs")).unwrap().set_modified(old).unwrap();
            passes(check(&workspace, &["--isolate"]), false);
            // A new cache starts from the live one, which still holds the sound build.
            fs::remove_dir_all(workspace.state().join("frozen")).unwrap();
            passes(check(&workspace, &["--isolate"]), false);
        }
    }
}

#[test]
fn an_isolated_build_stays_warm_at_level_full() {
    for (_, workspace) in each_level_from(Level::Full) {
        package(&workspace, ".", "demo", "");
        workspace.write(
            "build.rs",
            r#"fn main() {
            use std::io::Write;
            let mut notes = std::fs::File::options().append(true).create(true).open("gate/started").unwrap();
            writeln!(notes, "x").unwrap();
            println!("cargo::rerun-if-changed=src");
        }"#,
        );
        for _ in 0..2 {
            expect(&check(&workspace, &["--isolate"]), json!({"success": true}));
            assert_eq!(workspace.starts(), 1);
        }
    }
}

/// The dependency is a git repository that the test made, so that no network is involved.
#[test]
fn a_missing_dependency_is_fetched_without_running_the_projects_code_when_confined() {
    for (_, mut workspace) in each_level_from(Level::Landlock) {
        package(&workspace, "gate/dependency", "dependency", "");
        for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
            workspace.git(&[&["-C", "gate/dependency"], step].concat());
        }
        let address = format!("file://{}", workspace.path("gate/dependency").display()).replace(' ', "%20");
        package(&workspace, ".", "demo", &format!("[dependencies]\ndependency.git = '{address}'"));
        let cargo_home = workspace.outside.join("cargo");
        set(&mut workspace, "CARGO_HOME", &cargo_home);
        // The wrapper leaves a mark if it ever runs while the package cache is writable.
        workspace.write("wrapper", "#!/bin/sh\ntouch \"$CARGO_HOME/git/mark\" 2>/dev/null\nexec \"$@\"\n");
        fs::set_permissions(workspace.path("wrapper"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        workspace.write(".cargo/config.toml", "[build]\nrustc-wrapper = './wrapper'\n");

        workspace.write("cellgate.toml", "[sandbox]\nfetch = false\n");
        let refused = json!({"output": {"execution_state": "not_started", "failure_kind": "dependencies_missing"}});
        expect(&check(&workspace, &[]), refused);
        workspace.write("cellgate.toml", "");
        expect(&check(&workspace, &[]), json!({"success": true}));
        assert!(cargo_home.join("git/checkouts").exists() && !cargo_home.join("git/mark").exists());
    }
}

#[test]
fn a_change_that_rewrites_no_source_file_is_still_built() {
    let workspace = Workspace::new();
    package(&workspace, ".", "demo", "");
    for (path, content) in [("src/lib.rs", "mod part;"), ("src/sound.rs", SOUND), ("src/broken.rs", BROKEN)] {
        workspace.write(path, content);
    }
    let point_at = |target| {
        let _ = fs::remove_file(workspace.path("src/part.rs"));
        std::os::unix::fs::symlink(target, workspace.path("src/part.rs")).unwrap();
    };
    for (target, success) in [("sound.rs", true), ("broken.rs", false), ("sound.rs", true)] {
        point_at(target);
        expect(&check(&workspace, &["--dry-run"]), json!({"success": success}));
    }
    workspace.write("src/part/mod.rs", SOUND);
    expect(&check(&workspace, &["--dry-run"]), json!({"success": false}));
}

#[test]
fn a_build_folder_that_the_user_chose_is_no_source_even_if_nothing_ignores_it() {
    let mut workspace = Workspace::new();
    package(&workspace, ".", "demo", "");
    let chosen = workspace.path("built");
    set(&mut workspace, "CARGO_TARGET_DIR", &chosen);
    for flags in [&[][..], &["--isolate"], &["--dry-run"]] {
        expect(&check(&workspace, flags), json!({"success": true}));
    }
}

#[test]
fn what_a_job_built_after_its_source_was_replaced_is_not_trusted_at_level_full() {
    for (overlaps, command) in [(false, "cargo check"), (true, "cargo check"), (true, "sh build.sh")] {
        let (_, workspace) = each_level_from(Level::Full).remove(0);
        package(&workspace, ".", "demo", "");
        workspace.write("build.sh", "cargo check");
        workspace.validator(&format!("cat src/lib.rs; ({GATED}); {command}"), "");
        let first = workspace.start(CHECK, &["--mode=check"]);
        until("the gate", || workspace.starts() == 1);
        workspace.write("gate/saved", BROKEN);
        fs::rename(workspace.path("gate/saved"), workspace.path("src/lib.rs")).unwrap();
        let second = overlaps.then(|| workspace.run(CHECK, &["--mode=check", "--handoff-after=0"]));
        workspace.release(0);
        finish(first);
        if let Some(second) = second {
            let job = second["output"]["effect_receipt"]["children"][0]["job_id"].as_str().unwrap().to_owned();
            assert_eq!(workspace.plain(&["jobs", "follow", &job]).0, 1);
        }
        assert!(!workspace.program("cargo").arg("check").output().unwrap().status.success());
    }
}

#[test]
fn a_vendored_crate_is_built_again_when_it_changes_and_only_then() {
    for flags in [&[][..], &["--isolate"], &["--dry-run"]] {
        for is_built_by_hand in [false, true] {
            let workspace = Workspace::new();
            package(&workspace, ".", "demo", "[dependencies]\nmd-5 = '0.1'");
            package(&workspace, "vendor/md-5-0.1.0", "md-5", "");
            workspace.write("vendor/md-5-0.1.0/.cargo-checksum.json", r#"{"files": {}}"#);
            let sources = "[source.crates-io]\nreplace-with = 'own'\n[source.own]\ndirectory = 'vendor'";
            workspace.write(".cargo/config.toml", sources);
            let by_hand = |action| assert!(workspace.program("cargo").arg(action).output().unwrap().status.success());
            by_hand(if is_built_by_hand { "check" } else { "generate-lockfile" });
            if !is_built_by_hand {
                expect(&check(&workspace, flags), json!({"success": true}));
                workspace.validator("cargo check -v 2>&1 | grep 'Fresh md-5'", "");
                let warm = workspace.run(CHECK, &[&["--mode=check"], flags].concat());
                expect(&warm, json!({"output": {"verdict": "ok"}}));
            }
            workspace.write("vendor/md-5-0.1.0/src/lib.rs", BROKEN);
            expect(&check(&workspace, flags), json!({"success": false}));
        }
    }
}
