use serde_json::{Value, json};

use crate::harness::{ABSENT, EDIT, FILE, Workspace, expect, finish, has, replacement};

const GUARD: &str = "[approval]\npaths = ['src/**']\n";

fn guarded() -> Workspace {
    let w = Workspace::new();
    w.write("cellgate.toml", GUARD);
    w
}

#[track_caller]
fn hold(w: &Workspace, source: &str, flags: &[&str]) -> (String, Value) {
    let held = w.run(source, flags);
    expect(
        &held,
        json!({"exit": 4, "output": {
            "verdict": "pending", "effect_receipt": ABSENT, "refused": ABSENT,
            "approval": {"paths": [FILE], "diff": has("+after")},
        }}),
    );
    assert_eq!(w.read(FILE), "before\n");
    (held["output"]["cell_id"].as_str().unwrap().to_owned(), held)
}

#[test]
fn an_approved_cell_goes_on_with_the_reads_and_the_chance_that_it_had() {
    let w = guarded();
    w.write("notes.txt", "then");
    let source = format!(
        "const notes = await tools.read_files({{items: [{{path: 'notes.txt'}}]}});
         await sleep(1); text([Math.random(), Date.now()]);
         {EDIT} await sleep(1); return [notes.output.items[0].output.text, edit.success]"
    );
    let (cell, held) = hold(&w, &source, &["--key", "k"]);
    w.write("notes.txt", "now");
    let approved = json!({"cell_id": cell, "content": held["output"]["content"], "result": ["then", true],
                          "approval": ABSENT, "approved_by": has("uid")});
    expect(&w.cli(&["approve", &cell]), json!({"exit": 0, "output": approved}));
    assert_eq!(w.read(FILE), "after\n");
    expect(&w.run(&source, &["--key", "k"])["output"], approved);
    expect(&w.cli(&["replay", &cell]), json!({"matched": true}));
}

#[test]
fn of_many_approvers_one_succeeds() {
    let w = guarded();
    let (cell, _) = hold(&w, &EDIT.replace("\"after\"", "\"after before\""), &[]);
    let approvers: Vec<_> = (0..5).map(|_| w.command(&["approve", &cell, "--json"]).spawn().unwrap()).collect();
    let mut exits: Vec<_> = approvers.into_iter().map(|child| finish(child)["exit"].as_i64().unwrap()).collect();
    exits.sort();
    assert_eq!((exits, w.read(FILE)), (vec![0, 1, 1, 1, 1], "after before\n".into()));
}

#[test]
fn a_rejected_cell_cannot_be_approved() {
    let w = guarded();
    let (cell, _) = hold(&w, EDIT, &[]);
    expect(
        &w.cli(&["reject", &cell]),
        json!({"exit": 0, "output": {"verdict": "failed", "refused": [{"reason": "approval_rejected"}]}}),
    );
    expect(&w.cli(&["approve", &cell]), json!({"exit": 1, "error": has("rejected it")}));
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn any_change_since_fails_closed() {
    fn in_journal(w: &Workspace, sql: &str) {
        let changed = rusqlite::Connection::open(w.state().join("journal.db")).unwrap().execute(sql, []);
        assert_eq!(changed, Ok(1));
    }
    type Change = fn(&Workspace);
    let changes: [(Change, &str); 4] = [
        (|w| w.write(FILE, "before\nand more\n"), "approval_mismatch"),
        (|w| w.write("cellgate.toml", ""), "configuration has changed"),
        (|w| in_journal(w, "UPDATE cells SET header = replace(header, 'after', 'other')"), "record has changed"),
        (
            |w| in_journal(w, "UPDATE cells SET result = json_set(result, '$.output.approval.expires_at_ms', 1)"),
            "in time",
        ),
    ];
    for (change, reason) in changes {
        let w = guarded();
        let (cell, _) = hold(&w, EDIT, &[]);
        change(&w);
        let (exit, said) = w.plain(&["approve", &cell]);
        assert!(exit == 1 && said.contains(reason), "{exit}: {said}");
        assert!(w.read(FILE).starts_with("before\n"));
    }
}

#[test]
fn the_gate_is_on_the_write_so_direct_calls_and_undo_are_held_too() {
    let w = guarded();
    let held = w.call("edit_project_files", replacement(FILE, "before", "after"));
    expect(&held, json!({"exit": 1, "output": {"execution_state": "pending"}, "error": has("cellgate approve")}));
    expect(&w.cli(&["approve", "last"]), json!({"exit": 0, "output": {"result": {"success": true}}}));
    expect(&w.cli(&["undo", "last"]), json!({"exit": 4}));
    assert_eq!(w.read(FILE), "after\n");
    expect(&w.cli(&["approve", "last"]), json!({"exit": 0}));
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn a_link_or_a_rename_does_not_get_around_the_gate() {
    let w = guarded();
    std::os::unix::fs::symlink("src", w.path("alias")).unwrap();
    w.write("free.txt", "x");
    let revision = &w.call("read_files", json!({"items": [{"path": "free.txt"}]}))["output"]["items"][0]["output"]["read_revision"];
    let rename = json!({"changes": [{"kind": "rename", "path": "free.txt", "to_path": "src/new.txt", "expected_read_revision": revision}]});
    for arguments in [replacement("alias/example.txt", "before", "after"), rename] {
        expect(&w.call("edit_project_files", arguments)["output"], json!({"execution_state": "pending"}));
    }
    expect(&w.call("edit_project_files", replacement("free.txt", "x", "y")), json!({"success": true}));
}

#[test]
fn no_spelling_of_a_path_gets_round_a_rule_and_an_exception_lets_only_itself_through() {
    let workspace = Workspace::new();
    workspace.write(
        "cellgate.toml",
        "protect = ['deploy/**']\n[approval]\npaths = ['migrations/**', '!*.md', 'next/*.sql']",
    );
    ["db/real/a", "ops/a"].iter().for_each(|it| workspace.write(it, ""));
    for (link, target) in [("migrations", "db/real"), ("deploy", "ops"), ("spare", "src")] {
        std::os::unix::fs::symlink(target, workspace.path(link)).unwrap();
    }
    let create = |path: &str| {
        let change = json!({"kind": "create", "path": path, "content": "DROP TABLE users; -- \0\n"});
        workspace.call("edit_project_files", json!({"changes": [change]}))
    };
    for path in ["migrations/1.sql", "Migrations/1.sql", "db/real/1.sql"] {
        expect(&create(path)["output"]["approval"], json!({"diff": has("+DROP TABLE users;")}));
    }
    for path in ["migrations/README.md", "db/other.sql"] {
        expect(&create(path), json!({"success": true}));
    }
    expect(&create("ops/b")["output"], json!({"error_kind": "path_policy_rejected"}));
}

#[test]
fn a_rule_that_names_no_mutation_holds_them_all_and_says_so() {
    for rule in ["edit_project_file", "execute_mutating_code_mode", "cargo_test", "write*"] {
        let workspace = Workspace::new();
        workspace.write("cellgate.toml", format!("[approval]\ntools = ['{rule}']"));
        expect(&workspace.run(EDIT, &[])["output"], json!({"verdict": "pending", "warnings": has(rule)}));
        expect(&workspace.cli(&["approve", "last"]), json!({"exit": 0}));
    }
}
