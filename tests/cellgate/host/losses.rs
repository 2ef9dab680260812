//! A journal that has been cut, emptied or removed.

use std::fs::{self, File};

use serde_json::json;

use crate::harness::{FILE, Workspace, expect, has};

const APPEND: &str = r#"await tools.edit_project_files(
    {changes: [{path: "src/example.txt", edits: [{old_text: "before", new_text: "before+"}]}]})"#;

fn log_bytes(workspace: &Workspace) -> u64 {
    workspace.state().join("journal.db-wal").metadata().unwrap().len()
}

fn cut(workspace: &Workspace, name: &str, bytes: u64) {
    File::options().write(true).open(workspace.state().join(name)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn a_key_whose_cell_is_lost_does_not_run_again_and_other_keys_do() {
    let damages: [fn(&Workspace); 3] = [
        |workspace| cut(workspace, "journal.db", 0),
        |workspace| fs::remove_file(workspace.state().join("journal.db")).unwrap(),
        |workspace| fs::remove_file(workspace.state().join("journal.db-wal")).unwrap(),
    ];
    for damage in damages {
        let workspace = Workspace::new();
        workspace.run(APPEND, &["--key=k"]);
        damage(&workspace);
        expect(
            &workspace.run(APPEND, &["--key=k"]),
            json!({"exit": 2, "error": has("the journal has lost that cell")}),
        );
        assert_eq!(workspace.read(FILE), "before+\n");
        assert!(workspace.plain(&["doctor"]).1.contains("lost its latest records"));
        expect(&workspace.run(APPEND, &["--key=other"]), json!({"exit": 0}));
    }
}

#[test]
fn wherever_the_log_is_cut_the_edit_is_neither_repeated_nor_denied_nor_taken_back() {
    const FRAME_BYTES: u64 = 4096 + 24;
    let mut verdicts = std::collections::BTreeSet::new();
    for frames in (0..).step_by(4) {
        let workspace = Workspace::new();
        workspace.cli(&["log"]);
        let kept = log_bytes(&workspace) + frames * FRAME_BYTES;
        workspace.run(APPEND, &["--key=k"]);
        if kept >= log_bytes(&workspace) {
            break;
        }
        cut(&workspace, "journal.db-wal", kept);
        workspace.cli(&["reconcile"]);
        let again = workspace.run(APPEND, &["--key=k"])["output"].take();
        assert_eq!(workspace.read(FILE), "before+\n", "{frames}");
        let is_told = again["effect_receipt"]["children"][0]["state_changed"] == true;
        assert!(is_told || again["verdict"] == "unknown" || again["failure_kind"] == "invalid_request", "{again:#}");
        verdicts.insert(again["verdict"].to_string());
    }
    assert!(verdicts.contains(r#""unknown""#) && verdicts.len() > 1, "{verdicts:?}");
}

#[test]
fn a_file_that_is_no_journal_is_called_damaged() {
    let workspace = Workspace::new();
    fs::create_dir(workspace.state()).unwrap();
    fs::write(workspace.state().join("journal.db"), "garbage".repeat(2000)).unwrap();
    expect(&workspace.cli(&["log"]), json!({"exit": 2, "error": has("damaged (file is not a database); move")}));
}
