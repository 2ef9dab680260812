//! A hint names an entry, and adding that entry cures the failure.

use std::fs;
use std::net::TcpListener;

use serde_json::json;

use super::{Level, each_level_from, set, shell};
use crate::harness::{ABSENT, Workspace, expect, has};

/// The line of TOML that `hint` asks for.
fn remedy(hint: &str) -> String {
    let advice = hint.split_once("). ").unwrap().1;
    let key = advice.split('`').nth(1).unwrap();
    advice.split('"').nth(1).map_or(key.to_owned(), |entry| format!("{key} = [{entry:?}]"))
}

#[test]
fn each_remedy_cures_when_confined() {
    for (level, mut workspace) in each_level_from(Level::Landlock) {
        set(&mut workspace, "DEMO_URL", "x");
        for name in ["../data", "../results/old", "tests/server.key", ".env", "src/stale", "stale"] {
            workspace.write(name, "");
        }
        fs::copy("/bin/false", workspace.path("tool")).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let dial = format!("bash -c ': > /dev/tcp/127.0.0.1/{}'", port.local_addr().unwrap().port());
        let mut scripts = vec![
            "cat ../data",
            "touch ../results/new",
            "cat tests/server.key",
            "cat .env",
            "(set -u; echo $DEMO_URL)",
            &dial,
        ];
        if level == Level::Landlock {
            scripts.extend([
                "rm src/stale",
                "rm stale",
                "chmod +x src/example.txt",
                "(cat /bin/true > ./tool && ./tool && rm tool && cp /bin/true tool && ./tool)",
            ]);
        }
        for script in scripts {
            let script = format!("{script} && echo cured");
            let refused = shell(&workspace, &script, "");
            let hint = refused["hint"].as_str().unwrap_or_else(|| panic!("{script}: {refused:#}"));
            let cured = shell(&workspace, &script, &remedy(hint));
            assert!(cured["stdout_tail"].as_str().unwrap().contains("cured"), "{hint}\n{cured:#}");
        }
    }
}

#[test]
fn a_copy_that_cannot_write_in_a_large_ignored_folder_is_told_to_remove_it_when_confined() {
    let mut workspace = Workspace::new();
    set(&mut workspace, "CELLGATE_SANDBOX_MAX", "landlock");
    workspace.write(".gitignore", "dist/\n");
    workspace.write("dist/bundle.js", " ".repeat(17 << 20));
    let build = |script: &str| {
        workspace.validator(script, "");
        workspace.run("return tools.project_validate({action: 'check'})", &["--mode=draft"])["output"]["result"].take()
    };
    expect(&build("echo new > dist/bundle.js"), json!({"output": {"hint": has("remove such a folder")}}));
    expect(&build("rm -r dist && mkdir dist && echo new > dist/bundle.js"), json!({"success": true}));
}

#[test]
fn a_failure_of_the_projects_own_gets_no_hint_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        for script in [
            "cat never-there",
            "cat /usr/never-there",
            "echo ModuleNotFoundError: nope >&2",
            "echo 'permission denied for user' >&2",
        ] {
            expect(&shell(&workspace, script, ""), json!({"hint": ABSENT}));
        }
    }
}

#[test]
fn entries_may_be_files_folders_and_globs_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        for name in ["certs/a.pem", "deep/er/b.key", "other.key", "../data-1/in", "src/old.gen", "../out.log"] {
            workspace.write(name, "marker\n");
        }
        let settings = "readable = ['certs', 'deep/**/*.key', '../data-*']\nwritable = ['**/*.gen', 'made', 'one.txt', '../*.log']";
        let script = "cat certs/a.pem deep/er/b.key ../data-1/in other.key; echo new > src/old.gen; echo new > new.gen; \
            mkdir made; echo new > made/a; echo new > one.txt; echo new > two.txt; echo new > ../out.log";
        expect(
            &shell(&workspace, script, settings),
            json!({"stdout_tail": "marker\n".repeat(3), "discarded_writes": ["two.txt"]}),
        );
        assert_eq!(
            ["src/old.gen", "new.gen", "made/a", "one.txt", "../out.log"].map(|name| workspace.read(name)),
            ["new\n"; 5]
        );
        assert!(fs::metadata(workspace.path("two.txt")).is_err());
    }
}
