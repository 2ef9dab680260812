use serde_json::{Value, json};

use super::{Batch, edit, link, revision, set_mode, tree};
use crate::harness::{EDIT, FILE, Workspace, expect, has};

fn cell_id(done: &Value) -> &str {
    done["output"]["cell_id"].as_str().unwrap()
}

#[test]
fn undo_restores_everything_and_can_itself_be_undone() {
    let batch = Batch::new();
    batch.run("");
    let after = tree(&batch.workspace);
    for expected in [&batch.before, &after, &batch.before] {
        expect(&batch.workspace.cli(&["undo", "last"]), json!({"exit": 0, "output": {"state_changed": true}}));
        assert_eq!(&tree(&batch.workspace), expected);
    }
}

#[test]
fn undo_refuses_after_any_later_change_and_names_the_file() {
    type Change = fn(&Workspace);
    let later_changes: [(&str, Change); 4] = [
        ("run.sh", |workspace| workspace.write("run.sh", "by hand")),
        ("run.sh", |workspace| set_mode(workspace, "run.sh", 0o700)),
        ("old/gone.txt", |workspace| workspace.write("old/gone.txt", "back again")),
        ("made/moved.txt", |workspace| std::fs::remove_file(workspace.path("made/moved.txt")).unwrap()),
    ];
    for (path, change) in later_changes {
        let batch = Batch::new();
        let done = batch.run("");
        change(&batch.workspace);
        let changed = tree(&batch.workspace);
        let refused = batch.workspace.call("undo_cell", json!({"cell_id": cell_id(&done)[..8]}));
        expect(&refused, json!({"exit": 1, "error": has(path), "output": {"error_kind": "stale_file_revision"}}));
        assert_eq!(tree(&batch.workspace), changed);
    }
}

#[test]
fn undo_spares_a_made_folder_that_holds_later_work_and_remakes_a_removed_one() {
    let batch = Batch::new();
    let done = batch.run("");
    batch.workspace.write("made/mine.txt", "mine");
    assert!(!batch.workspace.path("old").exists());
    expect(&batch.workspace.cli(&["undo", cell_id(&done)]), json!({"exit": 0}));
    let mut left = tree(&batch.workspace);
    left.retain(|path, _| path != "made" && path != "made/mine.txt");
    assert_eq!((left, &*batch.workspace.read("made/mine.txt")), (batch.before, "mine"));
    expect(&batch.workspace.cli(&["undo", cell_id(&done)]), json!({"exit": 1, "error": has("undone already")}));
}

#[test]
fn undo_brings_back_a_deleted_link() {
    let workspace = Workspace::new();
    link(&workspace, "alias", FILE);
    let before = tree(&workspace);
    edit(
        &workspace,
        json!([{"kind": "delete", "path": "alias", "expected_read_revision": revision(&workspace, FILE)}]),
    );
    expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
    assert_eq!(tree(&workspace), before);
}

#[test]
fn undo_says_when_there_is_nothing_to_undo() {
    let workspace = Workspace::new();
    let read_only = workspace.run("return 1", &[]);
    for (id, error_kind) in [(cell_id(&read_only), "nothing_to_undo"), ("nonsense", "not_found")] {
        expect(
            &workspace.call("undo_cell", json!({"cell_id": id})),
            json!({"exit": 1, "output": {"error_kind": error_kind}}),
        );
    }
}

#[test]
fn an_edit_that_was_taken_back_is_not_taken_back_again_from_a_later_cell() {
    let workspace = Workspace::new();
    let reverted = workspace.run(&format!("{EDIT} throw 1"), &["--revert-on-failure"]);
    let undone = workspace.run(EDIT, &[]);
    for _undo_redo_undo in 0..3 {
        workspace.cli(&["undo", "last"]);
    }
    let redone = workspace.run(EDIT, &[]);
    for earlier in [&reverted, &undone] {
        expect(&workspace.cli(&["undo", cell_id(earlier)]), json!({"exit": 1, "error": has("undone already")}));
    }
    assert_eq!(workspace.read(FILE), "after\n");
    for cell in [cell_id(&redone), "last", cell_id(&redone)] {
        expect(&workspace.cli(&["undo", cell]), json!({"exit": 0}));
    }
    assert_eq!(workspace.read(FILE), "before\n");
}

#[test]
fn a_new_file_whose_mode_has_changed_since_stops_an_undo() {
    let batch = Batch::new();
    batch.run("");
    super::set_mode(&batch.workspace, "made/deep/new.txt", 0o751);
    expect(&batch.workspace.cli(&["undo", "last"]), json!({"exit": 1, "error": has("made/deep/new.txt")}));
}

#[test]
fn a_deleted_file_comes_back_with_its_owner_and_its_attributes() {
    use std::os::unix::fs::MetadataExt;
    let batch = Batch::new();
    let file = batch.workspace.path("old/gone.txt");
    // Only root can give a file away, and not every disk has attributes.
    let _ = std::os::unix::fs::chown(&file, Some(1234), Some(4321));
    let _ = rustix::fs::setxattr(&file, "user.note", b"kept", rustix::fs::XattrFlags::empty());
    let belongings = || {
        let (facts, mut note) = (file.metadata().unwrap(), [0; 4]);
        (facts.uid(), facts.gid(), rustix::fs::getxattr(&file, "user.note", &mut note).map(|_| note))
    };
    let before = belongings();
    batch.run("");
    for _ in 0..3 {
        expect(&batch.workspace.cli(&["undo", "last"]), json!({"exit": 0}));
    }
    assert_eq!(belongings(), before);
}
