//! What a validator can read and write.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{Level, attempts, each_level, each_level_from, set, shell};
use crate::harness::{FILE, expect, replacement};

#[test]
fn ignored_folders_are_open_and_git_the_configuration_and_the_outside_are_closed_when_confined() {
    for (level, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\n/out\nnode_modules/\nlogs/*\n!logs/.gitkeep\nvendored/\n.vscode/\n");
        for name in [
            "web/node_modules/a/index.js",
            "web/package-lock.json",
            "logs/.gitkeep",
            "vendored/kept/a",
            "vendored/cache/b",
        ] {
            workspace.write(name, "x\n");
        }
        workspace.write("own/.gitignore", "*\n");
        workspace.git(&["add", "--force", "vendored/kept/a"]);
        symlink(workspace.path("src"), workspace.path("gate/link")).unwrap();
        let cases = [
            ("mkdir -p gate/a/b && touch gate/a/b/c && mv gate/a/b/c gate/a", true),
            ("touch web/node_modules/a/new own/new vendored/cache/new", true),
            ("mkdir -p out && touch out/made", true),
            ("echo more >> web/package-lock.json", true),
            ("touch \"$TMPDIR/a\" \"$HOME/a\"", true),
            ("touch logs/today vendored/new", true),
            ("echo more >> gate/link/example.txt", true),
            ("ln src/example.txt gate/hard && echo more >> gate/hard", true),
            ("echo more >> logs/.gitkeep && echo more >> vendored/kept/a", true),
            ("mv vendored/kept vendored/moved", level == Level::Full),
            ("chmod 600 src/example.txt", level == Level::Full),
            ("touch ../new", false),
            ("chmod 700 ..", false),
            ("touch .git/new", false),
            ("echo >> .git/config", false),
            ("echo >> cellgate.toml", false),
            ("rm cellgate.toml", false),
            ("mv .git moved", false),
        ];
        attempts(&workspace, "", &cases);
        assert_eq!(
            [FILE, "logs/.gitkeep", "vendored/kept/a"].map(|name| workspace.read(name)),
            ["before\n", "x\n", "x\n"]
        );
        assert!(["out/made", "logs/today", "vendored/new", "own/new"].iter().all(|name| workspace.path(name).exists()));
    }
}

#[test]
fn a_build_folder_that_was_made_ahead_goes_again_unless_it_was_used_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write("Cargo.toml", "[workspace]\n");
        attempts(&workspace, "", &[("test -d target", true)]);
        assert!(!workspace.path("target").exists() && !workspace.path("Cargo.lock").exists());
        assert!(workspace.path("gate").exists());
    }
}

#[test]
fn secrets_the_home_folder_and_the_state_are_hidden() {
    for (level, mut workspace) in each_level() {
        let home = workspace.outside.clone();
        for name in
            [".env", "deep/site.pem", "gate/id.key", ".env.example", "../.ssh/id", "../notes", "../.pyenv/version"]
        {
            workspace.write(name, "marker\n");
        }
        workspace.write("../.cargo/credentials.toml", "marker\n");
        workspace.write("../.cargo/registry/crate", "marker\n");
        workspace.git(&["config", "http.extraheader", "marker"]);
        set(&mut workspace, "HOME", &home);
        set(&mut workspace, "CARGO_HOME", home.join(".cargo"));
        set(&mut workspace, "DEMO_TOKEN", "marker");
        set(&mut workspace, "RUSTFLAGS", "kept");
        let exposed = !level.confines();
        let cases = [
            ("grep marker .env.example", true),
            ("grep marker \"$HOME/.pyenv/version\"", true),
            ("grep marker \"$CARGO_HOME/registry/crate\"", true),
            ("test \"$RUSTFLAGS\" = kept", true),
            ("env | grep marker", false),
            ("grep marker .env", exposed),
            ("grep marker deep/site.pem", exposed),
            ("grep marker gate/id.key", exposed),
            ("grep marker .git/config", exposed),
            ("grep marker ../.ssh/id", exposed),
            ("grep marker ../notes", exposed),
            ("grep marker ../.cargo/credentials.toml", exposed),
            ("touch ../.cargo/registry/new", exposed),
            ("grep SQLite ../state/journal.db", exposed),
        ];
        attempts(&workspace, "", &cases);
    }
}

#[test]
fn a_toolchain_is_found_through_a_link_to_a_link_on_the_path() {
    for (_, mut workspace) in each_level() {
        workspace.write("../installed/bin/node", "#!/bin/sh\ncat ../installed/data\n");
        workspace.write("../installed/data", "");
        let (program, links) = (workspace.outside.join("installed/bin/node"), workspace.outside.join("links"));
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(&links).unwrap();
        symlink("installed", workspace.outside.join("current")).unwrap();
        symlink("current/bin/node", workspace.outside.join("chosen")).unwrap();
        symlink("../chosen", links.join("node")).unwrap();
        symlink("../chosen", links.join("tool")).unwrap();
        set(&mut workspace, "PATH", format!("{}:{}", links.display(), std::env::var("PATH").unwrap()));
        attempts(&workspace, "", &[("node", true), ("tool", true)]);
    }
}

#[test]
fn trusted_keys_open_what_they_name_and_no_more_when_confined() {
    for (_, mut workspace) in each_level_from(Level::Landlock) {
        for name in ["../data/in", "../results/old", "../other", "test.pem", ".env"] {
            workspace.write(name, "marker\n");
        }
        set(&mut workspace, "DEMO_URL", "marker");
        let settings = "readable = ['../data', 'test.pem']\nwritable = ['../results', 'src']\nenv = ['DEMO_*']";
        let opened = [
            "grep marker ../data/in",
            "grep marker test.pem",
            "echo >> ../results/new",
            "echo >> src/new",
            "env | grep DEMO_URL",
        ];
        let closed = ["touch ../data/new", "grep marker ../other", "grep marker .env", "touch .git/new"];
        attempts(&workspace, settings, &[&opened.map(|it| (it, true))[..], &closed.map(|it| (it, false))].concat());

        // The same file, now merely found in the workspace, is not trusted.
        let untrusted = workspace.call("project_validate", json!({"action": "check"}));
        let outcomes = "no no no yes no no no no no ".replace(' ', "\n");
        expect(&untrusted["output"], json!({"stdout_tail": outcomes, "discarded_writes": ["src/new"]}));

        attempts(
            &workspace,
            "writable = ['.']",
            &[("touch src/more", true), ("touch .git/new", false), ("echo >> cellgate.toml", false)],
        );
        symlink(workspace.outside.join("data"), workspace.path("gate/link")).unwrap();
        expect(&shell(&workspace, "true", "writable = ['gate/link']"), json!({"execution_state": "not_started"}));
    }
}

#[test]
fn a_cell_cannot_widen_the_reach_of_its_validator_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        for name in ["ours", "private"] {
            workspace.write(&format!("../{name}/Cargo.toml"), "[package]\n");
        }
        workspace.write("Cargo.toml", "[dependencies]\nours.path = '../ours'\n");
        workspace.write("tools/target/source.rs", "");
        workspace.write(".gitignore", "gate/\n");
        let changes = json!({"changes": [
            replacement(".gitignore", "gate/\n", "gate/\nsrc/\nfresh/\n.cargo/\n")["changes"][0],
            replacement("Cargo.toml", "ours.path", "private.path = '../private'\nours.path")["changes"][0],
            {"kind": "create", "path": "tools/Cargo.toml", "content": "[workspace]\n"},
            {"kind": "create", "path": "tools/target/CACHEDIR.TAG", "content": ""},
        ]});
        expect(&workspace.call("edit_project_files", changes), json!({"success": true}));
        let cases = [
            ("echo more >> src/example.txt && echo more >> tools/target/source.rs && echo > tools/target/new.rs", true),
            ("cat ../private/Cargo.toml", false),
            ("cat ../ours/Cargo.toml", true),
        ];
        attempts(&workspace, "", &cases);
        assert_eq!([workspace.read(FILE), workspace.read("tools/target/source.rs")], ["before\n", ""]);
        assert!(!workspace.path("tools/target/new.rs").exists());
    }
}

#[test]
fn a_workspace_in_a_repository_sees_the_rest_of_it_but_for_secrets_when_confined() {
    for (_, mut workspace) in each_level_from(Level::Landlock) {
        workspace.write(".env", "marker\n");
        workspace.write("app/target/old", "");
        workspace.root.push("app");
        let cases = [
            ("cat ../src/example.txt", true),
            ("git status", true),
            ("touch target/new", true),
            ("touch ../gate/new", false),
            ("grep marker ../.env", false),
        ];
        attempts(&workspace, "", &cases);
    }
}

#[test]
fn a_level_below_the_required_one_starts_nothing() {
    for (level, workspace) in each_level() {
        let result = shell(&workspace, "echo x >> gate/started", "require = 'landlock'");
        assert_eq!(workspace.starts(), usize::from(level.confines()));
        if !level.confines() {
            expect(&result, json!({"execution_state": "not_started", "failure_kind": "sandbox_unavailable"}));
        }
    }
}

/// The usual container in CI. For anyone but root, the workspace stays their own.
#[test]
fn root_builds_in_a_workspace_that_another_user_owns_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write("gate/old", "");
        workspace.write("../private", "marker");
        if rustix::process::geteuid().is_root() {
            assert!(workspace.program("chown").args(["-R", "54321:54321", "."]).status().unwrap().success());
        }
        let cases = [
            ("echo >> gate/new && echo >> gate/old && touch -t 202001010000 gate/old", true),
            ("git status", true),
            ("echo more >> src/example.txt", true),
            ("grep marker ../private", false),
        ];
        attempts(&workspace, "", &cases);
        assert_eq!(workspace.read(FILE), "before\n");
    }
}

#[test]
fn root_builds_in_a_folder_that_it_unpacked_for_another_owner_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        if rustix::process::geteuid().is_root() {
            assert!(workspace.program("chown").args(["-R", "54321:54321", "src"]).status().unwrap().success());
        }
        attempts(&workspace, "", &[("mkdir src/scratch && rmdir src/scratch", true)]);
    }
}
