//! A held cell is put to the person at the client, and to nobody else.

use serde_json::{Value, json};

use super::MUTATE;
use super::client::{Client, REVISIONS, STATELESS};
use crate::harness::{ABSENT, EDIT, FILE, Workspace, expect, has, replacement};

fn guarded() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "[approval]\npaths = ['src/**']\n");
    workspace
}

/// Calls `tool`, checks that the exact change is shown, and answers with what `answer` gives.
fn call_and_answer(workspace: &Workspace, revision: &str, tool: &str, answer: impl FnOnce() -> Value) -> Value {
    let mut client = Client::spawn(workspace, &[]).greet(revision, json!({"elicitation": {}}));
    let arguments = match tool {
        MUTATE => json!({"source": format!("{EDIT}return edit.success")}),
        _ => replacement(FILE, "before", "after"),
    };
    let question = json!({"method": "elicitation/create", "params": {"message": has("-before\n+after")}});
    let mut id = client.begin_call(tool, arguments.clone());
    if revision == STATELESS {
        let asked = client.response(id)["result"].take();
        expect(&asked, json!({"resultType": "input_required", "inputRequests": {"approval": question}}));
        let (state, answers) = (&asked["requestState"], json!({"approval": answer()}));
        let again = json!({"name": tool, "arguments": arguments, "requestState": state, "inputResponses": answers});
        id = client.begin("tools/call", again);
    } else {
        let asked = client.receive(|message| message.get("method").is_some());
        expect(&asked, question);
        client.write(json!({"jsonrpc": "2.0", "id": asked["id"], "result": answer()}).to_string());
    }
    client.result(tool, id)
}

fn form(approve: bool) -> Value {
    json!({"action": "accept", "content": {"approve": approve}})
}

#[test]
fn the_answer_decides() {
    let rejected = json!({"verdict": "failed", "approval": ABSENT, "refused": [{"reason": "approval_rejected"}]});
    let held = json!({"verdict": "pending", "approval": {}});
    for revision in REVISIONS {
        for (answer, output, content) in [
            (form(true), &json!({"verdict": "ok", "result": true, "approved_by": has("MCP client")}), "after\n"),
            (form(false), &rejected, "before\n"),
            (json!({"action": "decline"}), &held, "before\n"),
            (json!({"action": "cancel"}), &held, "before\n"),
            (json!({"action": "accept", "content": {}}), &held, "before\n"),
        ] {
            let workspace = guarded();
            expect(&call_and_answer(&workspace, revision, MUTATE, || answer), json!({"output": output}));
            assert_eq!(workspace.read(FILE), content);
        }
    }
}

#[test]
fn a_direct_call_is_put_to_the_person_too() {
    let workspace = guarded();
    let rejected = call_and_answer(&workspace, STATELESS, "edit_project_files", || form(false));
    expect(&rejected, json!({"success": false, "error": has("rejected"), "output": {"approval": ABSENT}}));
    let approved = call_and_answer(&workspace, "2025-11-25", "edit_project_files", || form(true));
    expect(&approved, json!({"success": true, "output": {"changed_paths": [FILE]}}));
}

#[test]
fn a_yes_does_not_cover_a_file_that_changed_meanwhile() {
    let workspace = guarded();
    let done = call_and_answer(&workspace, "2025-11-25", MUTATE, || {
        workspace.write(FILE, "before, but newer\n");
        form(true)
    });
    expect(&done, json!({"output": {"verdict": "failed"}}));
    assert_eq!(workspace.read(FILE), "before, but newer\n");
}

#[test]
fn a_call_that_is_given_up_takes_its_form_down_and_stays_held() {
    let workspace = guarded();
    let mut client = Client::spawn(&workspace, &[]).greet("2025-11-25", json!({"elicitation": {}}));
    let id = client.begin_call(MUTATE, json!({"source": EDIT}));
    let asked = client.receive(|_| true);
    client.notify("notifications/cancelled", json!({"requestId": id}));
    let withdrawn = json!({"method": "notifications/cancelled", "params": {"requestId": asked["id"]}});
    expect(&client.receive(|_| true), withdrawn);
    expect(&client.call("read_cell", json!({"cell_id": "last"})), json!({"output": {"verdict": "pending"}}));
}

#[test]
fn a_client_that_cannot_ask_leaves_the_cell_for_the_command_line() {
    let workspace = guarded();
    let mut client = Client::spawn(&workspace, &[]).greet(STATELESS, json!({}));
    let held = client.call(MUTATE, json!({"source": EDIT}));
    let cell_id = held["output"]["cell_id"].as_str().unwrap();
    let unasked = json!({"name": MUTATE, "requestState": cell_id, "inputResponses": {"approval": form(true)}});
    expect(&client.ask("tools/call", unasked), json!({"error": {"code": -32602}}));
    assert_eq!(workspace.read(FILE), "before\n");
    expect(&workspace.cli(&["approve", cell_id]), json!({"exit": 0}));
}
