//! What a validator can read and write.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{Level, attempts, each_level, each_level_from, set, shell};
use crate::harness::{ABSENT, FILE, expect, has, replacement};

#[test]
fn only_ignored_folders_lock_files_and_the_temporary_folder_are_writable_when_confined() {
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
            ("touch logs/today vendored/new", level == Level::Full),
            ("echo more >> src/example.txt", false),
            ("echo more >> gate/link/example.txt", false),
            ("ln src/example.txt gate/hard", false),
            ("rm -f src/example.txt", false),
            ("touch new", false),
            ("touch ../new", false),
            ("touch .git/new", false),
            ("echo >> cellgate.toml", false),
            ("echo >> logs/.gitkeep", false),
            ("echo >> vendored/kept/a", false),
            ("mv vendored/kept vendored/moved", false),
            ("mkdir -p .vscode", false),
            ("chmod 600 src/example.txt", level == Level::Landlock),
        ];
        attempts(&workspace, "", &cases);
        assert_eq!(workspace.read(FILE), "before\n");
        assert!(workspace.path("out/made").exists());
    }
}

#[test]
fn folders_that_were_made_ahead_go_again_unless_they_were_used() {
    for (_, workspace) in each_level() {
        workspace.write("Cargo.toml", "[workspace]\n");
        attempts(&workspace, "", &[("test -d target && test -f Cargo.lock", true)]);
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
fn a_toolchain_is_found_through_a_link_on_the_path() {
    for (_, mut workspace) in each_level() {
        workspace.write("../installed/bin/node", "#!/bin/sh\ncat ../installed/data\n");
        workspace.write("../installed/data", "");
        let (program, links) = (workspace.outside.join("installed/bin/node"), workspace.outside.join("links"));
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(&links).unwrap();
        symlink(program, links.join("node")).unwrap();
        set(&mut workspace, "PATH", format!("{}:{}", links.display(), std::env::var("PATH").unwrap()));
        attempts(&workspace, "", &[("node", true)]);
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
        assert_eq!(untrusted["output"]["stdout_tail"].as_str().unwrap().trim(), ["no"; 9].join("\n"));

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
            ("echo more >> src/example.txt", false),
            ("echo more >> tools/target/source.rs", false),
            ("mkdir -p .cargo", false),
            ("cat ../private/Cargo.toml", false),
            ("cat ../ours/Cargo.toml", true),
            ("echo more >> fresh/output", true),
        ];
        // The second time, `fresh` is no longer new.
        attempts(&workspace, "", &cases);
        attempts(&workspace, "", &cases);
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
fn a_failure_that_looks_like_the_sandboxs_names_the_key_when_confined() {
    for (_, mut workspace) in each_level_from(Level::Landlock) {
        set(&mut workspace, "DEMO_URL", "x");
        fs::write(workspace.outside.join("data"), "").unwrap();
        for (script, hint) in [
            ("touch src/new", has("`writable`")),
            ("cat ../data", has("`readable`")),
            ("set -u; echo $DEMO_URL", has("\"DEMO_URL\" to `env`")),
            ("echo 'Could not resolve host: example.invalid' >&2", has("`network = true`")),
            ("cat never-there", json!(ABSENT)),
            ("echo ModuleNotFoundError: nope >&2; false", json!(ABSENT)),
        ] {
            expect(&shell(&workspace, script, ""), json!({"hint": hint}));
        }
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
            ("echo more >> src/example.txt", false),
            ("grep marker ../private", false),
        ];
        attempts(&workspace, "", &cases);
    }
}
