//! A server lives on while its workspace changes, moves or is replaced.

use std::fs;

use serde_json::json;

use super::client::Client;
use super::{MUTATE, READ, VALIDATE};
use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, has, until};

#[test]
fn once_another_folder_has_its_path_nothing_is_read_edited_or_still_fresh() {
    let workspace = Workspace::new();
    workspace.validator("true", "[limits]\nhandoff_secs = 60");
    let mut client = Client::start(&workspace, &[]);
    expect(&client.call(VALIDATE, json!({"source": CHECK}))["output"], json!({"verdict": "ok"}));
    fs::rename(&workspace.root, workspace.outside.join("old")).unwrap();
    workspace.write(FILE, "before\n");

    let refused = json!({"success": false, "error": has("restart the server")});
    let search = json!({"queries": [{"pattern": "before"}]});
    expect(&client.call(MUTATE, json!({"source": EDIT})), refused.clone());
    expect(&client.call(VALIDATE, json!({"source": CHECK})), refused.clone());
    expect(
        &client.call(READ, json!({"source": format!("await tools.search_project_texts({search})")})),
        refused.clone(),
    );
    expect(&client.call("search_project_texts", search), refused);
    expect(
        &client.call("read_session_handoff", json!({}))["output"]["validation"],
        json!({"current_evidence": {"status": "stale"}}),
    );
    assert_eq!(fs::read_to_string(workspace.outside.join("old").join(FILE)).unwrap(), "before\n");
}

#[test]
fn a_running_check_answers_for_its_twin_only_while_the_source_is_the_same() {
    let changes: [fn(&Workspace); 3] = [
        |workspace| drop(workspace.run(EDIT, &[])),
        |workspace| workspace.write(FILE, "by an editor"),
        |workspace| fs::remove_file(workspace.path(FILE)).unwrap(),
    ];
    for change in changes {
        let workspace = Workspace::new();
        workspace.validator(GATED, "[limits]\nhandoff_secs = 60");
        let mut client = Client::start(&workspace, &[]);
        client.begin_call(VALIDATE, json!({"source": CHECK}));
        until("the first start", || workspace.starts() == 1);
        change(&workspace);
        let second = client.begin_call(VALIDATE, json!({"source": CHECK}));
        until("the second start", || workspace.starts() == 2);
        workspace.release(0);
        expect(&client.result(VALIDATE, second)["output"], json!({"verdict": "ok", "replayed": ABSENT}));
    }
}

#[test]
fn a_read_is_never_answered_by_its_twin() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    let source = format!(
        "const read = async () => (await tools.read_files({{items: [{{path: '{FILE}'}}]}})).output.items[0].output.text;
         const first = await read();
         if (first == 'before\\n') await sleep(25000);
         return first"
    );
    client.begin_call(READ, json!({"source": source}));
    until("the first cell", || workspace.cli(&["log"])["cells"][0]["stage"] == "running");
    workspace.write(FILE, "after\n");
    expect(&client.call(READ, json!({"source": source}))["output"], json!({"result": "after\n", "replayed": ABSENT}));
}
