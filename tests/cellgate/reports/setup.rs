//! `init` and `doctor`.

use std::fs;

use serde_json::{Value, json};

use super::{assert_holds, logged};
use crate::harness::{CHECK, GATED, Workspace, expect, has};

#[track_caller]
fn check(diagnosis: &Value, name: &str) -> Value {
    let found = diagnosis["checks"].as_array().and_then(|checks| checks.iter().find(|check| check["name"] == name));
    found.unwrap_or_else(|| panic!("no {name} in {diagnosis:#}")).clone()
}

#[test]
fn init_fits_the_project_and_is_valid_with_or_without_its_examples() {
    for (manifest, example) in [
        ("Cargo.toml", "# command = [\"cargo\", \"clippy\""),
        ("go.mod", "For Go,"),
        ("pyproject.toml", "ruff"),
        ("package.json", "npm"),
        ("Makefile", "\n[validators.test]\ncommand = [\"make\", \"test\"]"),
        ("notes.txt", "# [validators.test]"),
    ] {
        let workspace = Workspace::bare();
        workspace.write(manifest, "test:\n");
        expect(&workspace.cli(&["init"]), json!({"exit": 0}));
        let written = workspace.read("cellgate.toml");
        assert_holds(&written, &[example]);
        expect(&workspace.cli(&["trust"]), json!({"exit": 0, "sections": []}));
        workspace.write("cellgate.toml", written.replace("\n# ", "\n"));
        expect(&workspace.cli(&["trust"]), json!({"exit": 0, "sections": ["[mcp_servers]"]}));
    }
}

#[test]
fn init_overwrites_nothing_and_follows_no_link() {
    let workspace = Workspace::bare();
    workspace.write("cellgate.toml", "mine");
    expect(&workspace.cli(&["init"]), json!({"exit": 1, "error": has("exists already")}));
    assert_eq!(workspace.read("cellgate.toml"), "mine");
    fs::remove_file(workspace.path("cellgate.toml")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", workspace.path("cellgate.toml")).unwrap();
    assert_eq!((workspace.plain(&["init"]).0, workspace.path("../elsewhere").exists()), (1, false));
}

#[test]
fn doctor_runs_a_script_without_recording_it_and_counts_active_jobs() {
    let workspace = Workspace::new();
    let diagnosis = workspace.cli(&["doctor"]);
    let expected = json!({"exit": 0, "ok": true, "worker_protections": has("a process for each cell"), "active_jobs": 0,
        "unresolved_effects": [], "state_folder": workspace.state()});
    expect(&diagnosis, expected);
    assert!(diagnosis["toolchains"]["git"].is_string() && logged(&workspace, &[]).is_empty(), "{diagnosis:#}");

    workspace.validator(GATED, "");
    workspace.run(CHECK, &["--mode", "check", "--handoff-after", "0"]);
    let diagnosis = workspace.cli(&["doctor"]);
    workspace.release(0);
    expect(&diagnosis, json!({"exit": 0, "active_jobs": 1, "restart_would_lose_jobs": false}));
}

#[test]
fn doctor_names_the_sandbox_level_what_it_lacks_and_how_to_raise_it() {
    let mut workspace = Workspace::new();
    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), "none".into()));
    let (code, printed) = workspace.plain(&["doctor"]);
    assert_eq!(code, 0);
    assert_holds(&printed, &["at the level `none`", "lacks: ", "to raise it: "]);
    workspace.write("cellgate.toml", "[sandbox]\nrequire = 'full'");
    let diagnosis = workspace.cli(&["doctor"]);
    expect(&diagnosis, json!({"exit": 1, "ok": false, "sandbox": {"level": "none"}}));
    expect(&check(&diagnosis, "sandbox"), json!({"status": "problem", "detail": has("sandbox.require is `full`")}));
}

#[test]
fn doctor_reports_what_is_untrusted_or_missing_in_the_configuration() {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "[sandbox]\nnetwork = true\n[validators.lint]\ncommand = ['no-such-linter']");
    assert_holds(&workspace.plain(&["doctor"]).1, &["is not trusted", "`no-such-linter`, which was not found"]);
    workspace.cli(&["trust"]);
    assert_holds(&workspace.plain(&["doctor"]).1, &["trusted for [sandbox]"]);
}

#[test]
fn doctor_goes_on_past_a_bad_configuration_and_a_bad_journal() {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "\ncolour = 'red'");
    workspace.write("../state/journal.db", "this is no database, though it is long enough to pass for one");
    let diagnosis = workspace.cli(&["doctor"]);
    expect(&diagnosis, json!({"exit": 2, "ok": false, "active_jobs": null, "sandbox": {}}));
    expect(&check(&diagnosis, "configuration"), json!({"status": "problem", "detail": has("line 2")}));
    expect(&check(&diagnosis, "state"), json!({"status": "problem", "detail": has("not a database")}));
    fs::remove_file(workspace.path("cellgate.toml")).unwrap();
    assert_eq!(workspace.plain(&["doctor"]).0, 1);
}
