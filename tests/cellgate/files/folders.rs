//! Moving and deleting folders, and files that trade places with them.

use std::path::Path;

use serde_json::json;

use super::{Batch, edit, link, revision, set_mode, tree};
use crate::harness::{FILE, Workspace, expect, has};

/// A folder moves, a file gives way to a folder, and a folder to a file.
fn reshaping() -> Batch {
    let workspace = Workspace::bare();
    for name in ["moving/a", "moving/deep/b", "module", "flat/only"] {
        workspace.write(name, format!("{name}\n"));
    }
    std::fs::create_dir(workspace.path("moving/empty")).unwrap();
    set_mode(&workspace, "moving/deep", 0o750);
    link(&workspace, "moving/alias", "a");
    let changes = json!([
        {"kind": "rename", "path": "moving", "to_path": "moved/here"},
        {"path": "moving/a", "edits": [{"kind": "append", "new_text": "more\n"}], "executable": true},
        {"kind": "rename", "path": "module", "to_path": "module/index", "expected_read_revision": revision(&workspace, "module")},
        {"kind": "delete", "path": "flat", "recursive": true},
        {"kind": "create", "path": "flat", "content": "now a file\n"},
    ]);
    let cell = format!("return await tools.edit_project_files({{changes: {changes}}})");
    Batch { before: tree(&workspace), workspace, cell }
}

#[test]
fn folders_are_reshaped_as_the_shell_does_it_and_undo_restores_them() {
    let (batch, by_shell) = (reshaping(), reshaping());
    let script = "mkdir moved && mv moving moved/here && echo more >> moved/here/a && chmod +x moved/here/a
        mv module m && mkdir module && mv m module/index && rm -r flat && echo now a file > flat";
    assert!(by_shell.workspace.program("sh").args(["-ec", script]).status().unwrap().success());
    expect(&batch.run(""), json!({"exit": 0}));
    assert_eq!(tree(&batch.workspace), tree(&by_shell.workspace));
    expect(&batch.workspace.cli(&["undo", "last"]), json!({"exit": 0}));
    assert_eq!(tree(&batch.workspace), batch.before);
    expect(&batch.workspace.cli(&["undo", "last"]), json!({"exit": 0}));
    assert_eq!(tree(&batch.workspace), tree(&by_shell.workspace));
}

#[test]
fn a_crash_at_any_step_of_reshaping_recovers_to_one_side() {
    let finished = reshaping();
    finished.run("");
    for point in ["write.folder", "write.swap", "write.commit", "write.tidy"] {
        for visit in 1.. {
            let batch = reshaping();
            if !batch.crash_at(&format!("{point}#{visit}")) {
                assert!(visit > 1, "{point} was never reached");
                break;
            }
            expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
            let side = if point == "write.tidy" { tree(&finished.workspace) } else { batch.before };
            assert_eq!(tree(&batch.workspace), side, "{point}#{visit}");
        }
    }
}

#[test]
fn a_folder_that_holds_more_than_source_is_not_deleted() {
    for name in ["src/target/built", "src/.env", "src/deep/cellgate.toml", "src/.git/HEAD"] {
        let workspace = Workspace::new();
        workspace.write(name, "precious");
        let before = tree(&workspace);
        let refused = edit(&workspace, json!([{"kind": "delete", "path": "src", "recursive": true}]));
        expect(&refused, json!({"output": {"error_kind": "path_policy_rejected"}}));
        assert_eq!(tree(&workspace), before);
    }
    let workspace = Workspace::new();
    expect(&edit(&workspace, json!([{"kind": "delete", "path": "src"}])), json!({"error": has("recursive")}));
    expect(&edit(&workspace, json!([{"kind": "rename", "path": "src", "to_path": "src/in"}])), json!({"exit": 1}));
    assert_eq!(workspace.read(FILE), "before\n");
}

#[test]
fn a_rename_can_edit_and_an_edit_can_change_the_mode_alone() {
    let workspace = Workspace::new();
    let rename = json!({"kind": "rename", "path": FILE, "to_path": "run", "edits": [{"old_text": "before", "new_text": "after"}],
                        "expected_read_revision": revision(&workspace, FILE)});
    expect(&edit(&workspace, json!([rename])), json!({"exit": 0}));
    set_mode(&workspace, "run", 0o640);
    for (executable, expected) in [(true, "100750 after\\n"), (false, "100640 after\\n")] {
        expect(&edit(&workspace, json!([{"path": "run", "executable": executable}])), json!({"exit": 0}));
        assert_eq!(tree(&workspace)[Path::new("run")], expected);
    }
    assert!(!workspace.path("src").exists());
}

#[test]
fn a_dry_run_ends_as_a_real_one_would_or_warns_where_a_folder_holds_an_ignored_file() {
    let workspace = Workspace::new();
    workspace.write(".gitignore", "*.log\n");
    workspace.write("src/run.log", "");
    let dry = |change| {
        workspace.run(&format!("await tools.edit_project_files({{changes: [{change}]}})"), &["--dry-run"])["output"]
            .take()
    };
    let deleted = dry(json!({"kind": "delete", "path": "src", "recursive": true}));
    expect(&deleted, json!({"refused": [{"reason": "path_policy_rejected"}]}));
    workspace.write("logs/only.log", "");
    let created = dry(json!({"kind": "create", "path": "logs", "content": ""}));
    expect(&created, json!({"warnings": has("a real run would now be refused")}));
    let moved = dry(json!({"kind": "rename", "path": "src", "to_path": "lib"}));
    expect(&moved, json!({"verdict": "ok", "warnings": has("would also move \"src/run.log\"")}));
}

#[test]
fn a_dry_runs_validator_sees_its_reshaping_and_the_next_dry_run_does_not() {
    let Batch { workspace, cell, .. } = reshaping();
    let check = |script: &str, first: &str| {
        workspace.validator(script, "");
        let source = format!("{first}; await tools.project_validate({{action: 'check'}})");
        workspace.run(&source, &["--dry-run", if first.is_empty() { "--mode=check" } else { "--mode=edit" }])
    };
    let reshaped = "test -x moved/here/alias -a -f module/index -a -f flat -a ! -e moving";
    expect(&check(reshaped, cell.trim_start_matches("return")), json!({"exit": 0}));
    expect(
        &check("test -f moving/alias -a ! -x moving/a -a -f module -a -f flat/only -a ! -e moved", ""),
        json!({"exit": 0}),
    );
    let listed =
        workspace.run("return (await tools.read_files({items: [{path: 'flat/only'}]})).output.items", &["--dry-run"]);
    expect(&listed["output"], json!({"result": [{"success": true}]}));
}
