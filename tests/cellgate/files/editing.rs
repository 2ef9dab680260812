use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Batch, edit, link, read, revision, set_mode, tree};
use crate::harness::{ABSENT, FILE, Workspace, expect, has, replacement};

fn replace(path: &str, old: &str, new: &str) -> Value {
    replacement(path, old, new)["changes"][0].take()
}

fn create(path: &str) -> Value {
    json!({"kind": "create", "path": path, "content": ""})
}

#[test]
fn one_batch_makes_every_kind_of_change_and_keeps_modes() {
    let batch = Batch::new();
    let done = batch.run("");
    let paths = ["a.txt", "made/deep/new.txt", "old/gone.txt", "old/moved.txt", "made/moved.txt", "run.sh"];
    let files = json!([
        {"index": 0, "kind": "edit", "changed": true, "read_revision": revision(&batch.workspace, "a.txt")},
        {"kind": "create"},
        {"kind": "delete", "read_revision": null},
        {"kind": "rename", "read_revision": revision(&batch.workspace, "made/moved.txt")},
        {"path": "run.sh"},
    ]);
    let output = json!({"changed": true, "execution_state": "completed", "changed_paths": paths, "files": files});
    expect(&done, json!({"exit": 0, "output": {"result": {"output": output}, "warnings": ABSENT}}));
    let after = tree(&batch.workspace);
    let names: Vec<_> = after.keys().map(|path| path.to_str().unwrap()).collect();
    assert_eq!(names, ["a.txt", "made", "made/deep", "made/deep/new.txt", "made/moved.txt", "run.sh"]);
    assert_eq!(after[Path::new("run.sh")], "100750 new run.sh\\n");
}

#[test]
fn a_refusal_names_its_cause_and_leaves_every_byte_and_folder() {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "protect = ['deploy/**']\n[limits]\nfiles_per_call = 3\nfile_bytes = 1024\n");
    for (name, content) in [("twice", &b"a\nb\na\n"[..]), ("latin", b"caf\xe9"), ("binary", b"a\0"), ("locked", b"a")] {
        workspace.write(name, content);
    }
    set_mode(&workspace, "locked", 0o444);
    link(&workspace, "out", &workspace.outside);
    link(&workspace, "alias", FILE);
    link(&workspace, "settings", "cellgate.toml");
    link(&workspace, "broken", "nowhere");
    let (before, twice) = (tree(&workspace), revision(&workspace, "twice"));
    let guarded = |edits: Value| json!({"path": "twice", "expected_read_revision": twice, "edits": edits});
    let write = |path| json!({"kind": "write", "path": path, "content": "", "expected_read_revision": revision(&workspace, path)});
    let rename = |to| json!({"kind": "rename", "path": "twice", "to_path": to, "expected_read_revision": twice});
    for (change, error_kind) in [
        (json!({"kind": "delete", "path": "twice", "expected_read_revision": 1}), "stale_file_revision"),
        (json!({"kind": "delete", "path": "twice"}), "missing_read_revision"),
        (
            json!({"path": "twice", "edits": [{"old_text": "a", "new_text": "", "occurrence": 1}]}),
            "missing_read_revision",
        ),
        (replace("twice", "c", ""), "match_not_found"),
        (replace("twice", "a", ""), "multiple_matches"),
        (guarded(json!([{"old_text": "a", "new_text": "", "expected_match_count": 3}])), "match_count_mismatch"),
        (guarded(json!([{"old_text": "a", "new_text": "", "occurrence": 3}])), "occurrence_out_of_range"),
        (
            guarded(json!([{"old_text": "b", "new_text": ""}, {"kind": "delete_exact", "old_text": "a\nb"}])),
            "overlapping_edits",
        ),
        (replace("alias", "before", ""), "path_overlap"),
        (create("new"), "path_overlap"),
        (create("new/file/under"), "path_overlap"),
        (create("twice"), "path_exists"),
        (create("broken"), "path_exists"),
        (rename("latin"), "path_exists"),
        (rename("twice"), "path_exists"),
        (replace("missing", "a", ""), "not_found"),
        (create("../escaped"), "invalid_path"),
        (create("out/escaped"), "invalid_path"),
        (create("twice/under"), "invalid_path"),
        (create(""), "invalid_path"),
        (create(".Git/hooks/pre-commit"), "path_policy_rejected"),
        (create("sub/.cargo/config.toml"), "path_policy_rejected"),
        (create("deploy/a"), "path_policy_rejected"),
        (rename(".env"), "path_policy_rejected"),
        (replace("settings", "protect", "#"), "path_policy_rejected"),
        (replace("locked", "a", "b"), "path_policy_rejected"),
        (replace("twice", "b", &"x".repeat(1020)), "batch_too_large"),
        (guarded(json!([{"old_text": "b"}])), "invalid_edit"),
        (replace("binary", "a", ""), "invalid_edit"),
        (guarded(json!([])), "invalid_change"),
        (write("latin"), "invalid_change"),
    ] {
        let refused = edit(&workspace, json!([create("new/file"), replace(FILE, "before", "after"), change]));
        let output = json!({"error_kind": error_kind, "execution_state": "not_started", "state_changed": false, "change_index": 2});
        expect(&refused, json!({"exit": 1, "output": output}));
        assert_eq!(tree(&workspace), before, "{change}");
    }
    expect(&edit(&workspace, json!([]))["output"], json!({"error_kind": "empty_batch"}));
    expect(
        &edit(&workspace, json!(["a", "b", "c", "d"].map(create)))["output"],
        json!({"error_kind": "batch_too_large"}),
    );
}

#[test]
fn every_edit_kind_resolves_against_the_original() {
    let workspace = Workspace::bare();
    workspace.write("f", "a\nb\na\nc\nd d\ne\n");
    let edits = json!([
        {"kind": "insert_before", "anchor_text": "b", "new_text": "a"},
        {"kind": "insert_after", "anchor_text": "a", "new_text": "$&", "occurrence": 2},
        {"kind": "delete_exact", "old_text": "a\n", "line_scope": {"start_line": 1, "end_line": 2}},
        {"kind": "replace_range", "start_line": 4, "end_line": 4, "new_text": "C\n"},
        {"old_text": "d", "new_text": "e", "expected_match_count": 2},
    ]);
    let done =
        edit(&workspace, json!([{"path": "f", "expected_read_revision": revision(&workspace, "f"), "edits": edits}]));
    assert_eq!(workspace.read("f"), "ab\na$&\nC\ne e\ne\n", "{done}");
}

#[test]
fn a_write_saves_text_as_the_file_was_saved() {
    let workspace = Workspace::bare();
    for (before, after) in [
        (&b""[..], &b"x\n"[..]),
        (b"\xef\xbb\xbfa\r\n", b"\xef\xbb\xbfa\r\nx\r\n"),
        (b"a\r\nb\n", b"a\r\nb\nx\n"),
        (b"\xff\xfea\0", b"\xff\xfea\0x\0\n\0"),
    ] {
        workspace.write("f", before);
        let seen = read(&workspace, json!({"path": "f"}))["output"].take();
        let write = |more| {
            let content = format!("{}{more}", seen["text"].as_str().unwrap());
            edit(
                &workspace,
                json!([{"kind": "write", "path": "f", "content": content, "expected_read_revision": seen["read_revision"]}]),
            )
        };
        expect(&write(""), json!({"success": true, "output": {"changed": false, "state_changed": false}}));
        expect(&write("x\n"), json!({"output": {"changed": true}}));
        assert_eq!(fs::read(workspace.path("f")).unwrap(), after);
    }
}

#[test]
fn a_dry_run_gives_the_diff_and_writes_nothing() {
    let workspace = Workspace::new();
    workspace.write(FILE, "keep\r\nbefore");
    let before = tree(&workspace);
    let changes = json!([replace(FILE, "before", "after\n"), {"kind": "create", "path": "new/f", "content": "x\n"}]);
    let diff = "--- a/src/example.txt\n+++ b/src/example.txt\n@@ -1,2 +1,2 @@\n keep\n-before\n\
                \\ No newline at end of file\n+after\n--- /dev/null\n+++ b/new/f\n@@ -0,0 +1 @@\n+x\n";
    let output = json!({"changed": false, "state_changed": false, "would_change": true, "diff": diff});
    expect(&workspace.call("edit_project_files", json!({"changes": changes, "dry_run": true}))["output"], output);
    assert_eq!(tree(&workspace), before);
}

#[test]
fn an_edit_goes_through_a_link_and_a_delete_takes_only_the_link() {
    let workspace = Workspace::new();
    link(&workspace, "alias", FILE);
    expect(&edit(&workspace, json!([replace("alias", "before", "after")])), json!({"success": true}));
    assert!(workspace.path("alias").is_symlink());
    edit(
        &workspace,
        json!([{"kind": "delete", "path": "alias", "expected_read_revision": revision(&workspace, "alias")}]),
    );
    assert!(!workspace.path("alias").is_symlink());
    assert_eq!(workspace.read(FILE), "after\n");
}

#[test]
fn the_loss_of_a_hard_link_is_reported() {
    let workspace = Workspace::new();
    fs::hard_link(workspace.path(FILE), workspace.path("twin")).unwrap();
    let done =
        workspace.run(&format!("return await tools.edit_project_files({})", replacement(FILE, "before", "after")), &[]);
    let result = json!({"output": {"files": [{"hard_link_broken": true}]}});
    expect(&done["output"], json!({"result": result, "warnings": has("hard link")}));
    assert_eq!([workspace.read(FILE), workspace.read("twin")], ["after\n", "before\n"]);
}

#[test]
fn a_binary_file_can_be_renamed_by_the_revision_of_its_failed_read() {
    let workspace = Workspace::bare();
    workspace.write("a.png", "\0\x01");
    let longest = "n".repeat(255);
    let seen = revision(&workspace, "a.png");
    edit(&workspace, json!([{"kind": "rename", "path": "a.png", "to_path": longest, "expected_read_revision": seen}]));
    assert_eq!(workspace.read(&longest), "\0\x01");
}

#[test]
fn a_thousand_files_change_in_one_mutation_with_few_descriptors() {
    let workspace = Workspace::bare();
    let names: Vec<_> = (0..1000).map(|number| format!("{}/{number}", number % 200)).collect();
    names.iter().for_each(|name| workspace.write(name, "old"));
    let changes: Vec<_> = names.iter().map(|name| replace(name, "old", name)).collect();
    let arguments = workspace.file_outside("arguments", json!({"changes": changes}).to_string());
    let script = r#"ulimit -n 128; exec "$0" call edit_project_files - < "$1""#;
    let output = workspace.program("sh").args(["-c", script, crate::harness::BINARY, &arguments]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(names.iter().all(|name| workspace.read(name) == *name));
}

#[test]
fn an_edit_keeps_extended_attributes() {
    let workspace = Workspace::new();
    // Not every file system has them; there must be none afterwards on one that does not.
    let set = rustix::fs::setxattr(workspace.path(FILE), "user.note", b"kept", rustix::fs::XattrFlags::empty());
    expect(&edit(&workspace, json!([replace(FILE, "before", "after")])), json!({"success": true}));
    let mut value = [0; 4];
    let got = rustix::fs::getxattr(workspace.path(FILE), "user.note", &mut value[..]);
    assert_eq!(got.ok().map(|_| value), set.ok().map(|()| *b"kept"));
}
