//! Go's modules and their checksums.

use serde_json::{Value, json};

use super::{Level, at_home, each_level_at_home, edit_and_check, land_checked, set, sh};
use crate::harness::{ABSENT, Workspace, expect, has, replacement};

/// Gives the edit that adds the module's first dependency, which a proxy in a folder has.
fn go_project(workspace: &mut Workspace) -> Value {
    // A download may read the module cache.
    let cache = workspace.outside.join("modules").display().to_string();
    let (proxy, version) = (format!("file://{cache}/proxy"), format!("{cache}/proxy/example.com/two/@v/v1.0.0"));
    workspace.write(&format!("{version}.mod"), "module example.com/two\n");
    workspace.write(&format!("{version}.info"), r#"{"Version": "v1.0.0"}"#);
    let pack = format!(
        "with ZipFile('{version}.zip', 'w') as it: it.writestr('example.com/two@v1.0.0/two.go', 'package two')"
    );
    sh(workspace, &format!("python3 -c \"from zipfile import ZipFile\n{pack}\""));
    workspace.write("go.mod", "module demo\n\ngo 1.19\n");
    workspace.write("demo.go", "package demo\n\nimport _ \"example.com/two\"\n");
    for (name, value) in [("GOPROXY", &*proxy), ("GOMODCACHE", &cache), ("GOSUMDB", "off"), ("GOFLAGS", "-modcacherw")]
    {
        set(workspace, name, value);
    }
    replacement("go.mod", "go 1.19", "go 1.19\n\nrequire example.com/two v1.0.0")
}

#[test]
#[ignore = "needs Go and python3; see .ci/toolchains.sh"]
fn the_checksums_of_a_go_modules_first_dependency_land_with_its_draft_when_confined() {
    for mut workspace in each_level_at_home() {
        let edit = go_project(&mut workspace);
        expect(&edit_and_check(&workspace, &edit, &["--dry-run"]), json!({"verdict": "ok", "warnings": has("go.sum")}));
        let proven = json!([{}, {"source_state": {"freshness": "proven", "altered": ABSENT}}, {}]);
        expect(&land_checked(&workspace, &edit), json!({"verdict": "ok", "effect_receipt": {"children": proven}}));
        sh(&workspace, "go build ./...");
    }
}

#[test]
#[ignore = "needs Go and python3; see .ci/toolchains.sh"]
fn a_go_pass_on_checksums_that_were_thrown_away_is_not_proven_at_level_full() {
    for mut workspace in at_home(Level::Full) {
        let edit = go_project(&mut workspace);
        let unproven = json!([{}, {"success": true, "source_state": {"freshness": "unproven"}}]);
        let twice = "await tools.project_validate({actions: ['check', 'test'], test: {require_tests: false}})";
        let cell = format!("await tools.edit_project_files({edit}); {twice}");
        let isolated = workspace.run(&cell, &["--isolate"])["output"].take();
        expect(&isolated, json!({"warnings": has("go.sum"), "effect_receipt": {"children": unproven}}));
        expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
        sh(&workspace, "go build ./...");
    }
}

#[test]
#[ignore = "needs Go and python3; see .ci/toolchains.sh"]
fn go_fetches_on_a_machine_that_has_no_module_cache_yet_when_confined() {
    for mut workspace in each_level_at_home() {
        let (edit, proxy) = (go_project(&mut workspace), workspace.outside.join("modules/proxy"));
        let cache = workspace.outside.join("home/none/yet");
        set(&mut workspace, "GOMODCACHE", cache);
        workspace.write("cellgate.toml", format!("[sandbox]\nreadable = [{proxy:?}]"));
        expect(&edit_and_check(&workspace, &edit, &["--config=cellgate.toml"]), json!({"verdict": "ok"}));
        assert!(workspace.path("../home/none/yet/example.com/two@v1.0.0/two.go").exists());
    }
}
