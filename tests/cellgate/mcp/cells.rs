//! Served cells: their results, scopes, progress, cancellation, and a client that leaves.

use serde_json::{Value, json};

use super::client::Client;
use super::{MUTATE, READ, VALIDATE};
use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, has, replacement, until};

fn gated(handoff_secs: u32) -> Workspace {
    let workspace = Workspace::new();
    workspace.validator(&format!("echo compiling; {GATED}"), &format!("[limits]\nhandoff_secs = {handoff_secs}"));
    workspace
}

fn edit_then_check() -> Value {
    json!({"source": format!("{EDIT}{CHECK}"), "idempotency_key": "k"})
}

#[test]
fn every_way_to_fail_fits_the_schema() {
    let workspace = Workspace::new();
    workspace.validator("echo broken >&2; exit 1", "[limits]\ntool_calls = 4\noutput_bytes = 100\nhandoff_secs = 60");
    let mut client = Client::start(&workspace, &[]);
    let flood = "for (;;) await tools.list_project_tracked_files({})";
    for (tool, arguments, output) in [
        (READ, json!({"source": "return null"}), json!({"verdict": "ok", "result": null})),
        (READ, json!({"source": "text('x'.repeat(999))"}), json!({"output_truncated": {}})),
        (READ, json!({"source": "let ("}), json!({"failure_kind": "runtime_error", "location": {}})),
        (READ, json!({"source": "for (;;);", "timeout_ms": 20}), json!({"failure_kind": "timeout"})),
        (READ, json!({"source": flood}), json!({"limit": {"kind": "nested_tool_calls"}})),
        (READ, json!({"source": EDIT}), json!({"child_failure": {"failure_kind": "tool_not_admitted"}})),
        (VALIDATE, json!({"source": CHECK}), json!({"verdict": "failed", "effect_receipt": {"known_results": 1}})),
        (MUTATE, json!({"source": CHECK}), json!({"refused": [{"reason": "composition_policy_denied"}]})),
        (MUTATE, json!({"source": format!("{EDIT}{CHECK}"), "revert_on_failure": true}), json!({"reverted": true})),
        (MUTATE, json!({"source": format!("{EDIT}throw 1")}), json!({"effect_receipt": {"known_results": 1}})),
        ("read_cell", json!({"cell_id": "last"}), json!({"success": false, "mode": "edit"})),
        ("read_cell", json!({"cell_id": "none"}), json!({"execution_state": "not_started"})),
        ("read_session_handoff", json!({"diagnostic": true, "session_id": "default"}), json!({"validation": {}})),
        ("list_jobs", json!({}), json!({"jobs": [{"status": "failed"}, {"status": "failed"}]})),
        ("observe_jobs", json!({"items": [{"job_id": "none"}]}), json!({"items": [{"success": false}]})),
        ("stop_job", json!({"job_id": "none", "confirm": true}), json!({"failure_kind": "not_found"})),
        ("undo_cell", json!({"cell_id": "none"}), json!({"execution_state": "not_started"})),
        ("reconcile_effects", json!({}), json!({"quiescent": true})),
        ("describe_tools", json!({"names": ["none"]}), json!({"tools": []})),
    ] {
        expect(&client.call(tool, arguments), json!({"output": output}));
    }
}

#[test]
fn a_dry_run_a_proof_and_an_undo_fit_the_schema() {
    let workspace = Workspace::new();
    workspace.validator("true", "[limits]\nhandoff_secs = 60");
    let (mut client, source) = (Client::start(&workspace, &[]), format!("{EDIT}{CHECK}"));
    expect(
        &client.call(MUTATE, json!({"source": source, "dry_run": true})),
        json!({"output": {"diff": has("+after")}}),
    );
    let proven = client.call(MUTATE, json!({"source": source, "isolate": true}));
    expect(&proven["output"]["effect_receipt"]["children"][1], json!({"source_state": {"freshness": "proven"}}));
    expect(&client.call("undo_cell", json!({"cell_id": proven["output"]["cell_id"]})), json!({"success": true}));
    assert_eq!(workspace.read(FILE), "before\n");
}

#[test]
fn a_long_error_is_shortened_around_its_receipt() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    let noise = r#"for (let i = 0; i < 3000; i++) text("é\n" + i); throw new Error("start" + "\"😀".repeat(9000))"#;
    let failed = client.call(MUTATE, json!({"source": format!("{EDIT}{noise}")}));
    expect(&failed["output"], json!({"output_truncated": {}, "message": has("start"), "warnings": has("read_cell")}));
    let whole = client.call("read_cell", json!({"cell_id": failed["output"]["cell_id"]}));
    assert_eq!(failed["output"]["effect_receipt"], whole["output"]["effect_receipt"]);
    assert_eq!(failed["output"]["content"][0], "é\n0");
    assert_eq!(whole["output"]["content"].as_array().unwrap().len(), 3000);
    let last_line = |message: &Value| message.as_str().unwrap().lines().last().map(str::to_owned);
    assert_eq!(last_line(&failed["error"]), last_line(&whole["output"]["message"]));

    let refusals = "for (let i = 0; i < 500; i++) await tools.cargo_check({}).catch(() => {}); throw 1";
    expect(&client.call(MUTATE, json!({"source": refusals})), json!({"success": false}));
}

#[test]
fn a_caller_can_propose_what_only_another_may_land() {
    let workspace = Workspace::new();
    let mut proposer = Client::start(&workspace, &["--scopes", "project:read,job:run"]);
    let source = format!(
        "{EDIT} const later = [tools.run_command({{shell: 'true'}}), tools.land_draft({{}})];
         return (await Promise.allSettled(later)).map(it => it.reason.message)"
    );
    let done = proposer.call(super::DRAFT, json!({"source": source, "draft": "idea"}));
    expect(&done["output"], json!({"result": [has("command:run"), has("project:write")]}));
    expect(&proposer.call("land_draft", json!({"draft": "idea"})), json!({"error": has("project:write")}));
    assert_eq!(workspace.read(FILE), "before\n");

    let mut reviewer = Client::start(&workspace, &[]);
    expect(&reviewer.call("read_draft", json!({"draft": "idea"})), json!({"output": {"diff": has("+after")}}));
    expect(&reviewer.call("land_draft", json!({"draft": "idea"})), json!({"output": {"changed_paths": [FILE]}}));
    assert_eq!(workspace.read(FILE), "after\n");
}

#[test]
fn nothing_can_change_with_the_read_scope_alone() {
    let workspace = gated(60);
    let mut client = Client::start(&workspace, &["--scopes", "project:read"]);
    for (tool, arguments, scope) in [
        (MUTATE, json!({"source": EDIT}), "project:write"),
        (VALIDATE, json!({"source": CHECK}), "job:run"),
        ("edit_project_files", replacement(FILE, "before", "after"), "project:write"),
        ("project_validate", json!({"action": "check"}), "job:run"),
        ("undo_cell", json!({"cell_id": "last"}), "project:write"),
        ("reconcile_effects", json!({}), "project:write"),
        ("stop_job", json!({"job_id": "any", "confirm": true}), "job:run"),
    ] {
        let wanted = json!({"error": has(scope), "output": {"cell_id": ABSENT, "effect_receipt": ABSENT}});
        expect(&client.call(tool, arguments), wanted);
    }
    expect(&client.call("read_files", json!({"items": [{"path": FILE}]})), json!({"success": true}));
    assert_eq!((workspace.read(FILE).as_str(), workspace.starts()), ("before\n", 0));
}

#[test]
fn a_spinning_cell_delays_no_other() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    let spinning = client.begin_call(READ, json!({"source": "for (;;);"}));
    expect(&client.call(READ, json!({"source": "return 1"})), json!({"output": {"result": 1}}));
    assert!(client.unread.is_empty(), "{:?}", client.unread);
    client.notify("notifications/cancelled", json!({"requestId": spinning}));
}

#[test]
fn past_the_queue_a_cell_is_refused_and_the_server_recovers() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    let mut begin =
        |number| client.begin_call(READ, json!({"source": "await sleep(1e6)", "input": {"number": number}}));
    let ids: Vec<_> = (0..=64 + 256).map(&mut begin).collect();
    let refused = client.receive(|_| true)["result"]["structuredContent"].take();
    expect(&refused, json!({"error": has("overloaded"), "output": {"cell_id": ABSENT}}));
    ids.iter().for_each(|id| client.notify("notifications/cancelled", json!({"requestId": id})));
    until("a free place", || client.call(READ, json!({"source": "return 1"}))["success"] == true);
}

#[test]
fn a_validator_reports_progress_while_it_runs() {
    let workspace = gated(60);
    let mut client = Client::start(&workspace, &[]);
    let params = json!({"name": VALIDATE, "arguments": {"source": CHECK}, "_meta": {"progressToken": "p"}});
    let id = client.begin("tools/call", params);
    let progress = client.receive(|it| it["params"]["message"].as_str().is_some_and(|it| it.ends_with(": compiling")));
    expect(&progress, json!({"method": "notifications/progress", "params": {"progressToken": "p"}}));
    workspace.release(0);
    expect(&client.result(VALIDATE, id), json!({"output": {"verdict": "ok"}}));
}

#[test]
fn a_handed_off_job_is_observed_from_the_next_server() {
    let workspace = gated(0);
    let pending = Client::start(&workspace, &[]).call(MUTATE, edit_then_check());
    let continuation = &pending["output"]["effect_receipt"]["children"][1]["continuation"];
    let mut client = Client::start(&workspace, &[]);
    workspace.release(0);
    let observed = client.call(continuation["tool"].as_str().unwrap(), continuation["arguments"].clone());
    expect(&observed["output"], json!({"items": [{"output": {"status": "completed"}}]}));
    expect(&client.call(MUTATE, edit_then_check()), json!({"output": {"replayed": true}}));
    assert_eq!(workspace.starts(), 1);
}

#[test]
fn cancelling_stops_the_validator_and_keeps_the_receipt() {
    let workspace = gated(60);
    let mut client = Client::start(&workspace, &[]);
    let id = client.begin_call(MUTATE, edit_then_check());
    until("the validator", || workspace.starts() == 1);
    client.notify("notifications/cancelled", json!({"requestId": id}));
    let children = json!([{"state_changed": true}, {"outcome": "known_result", "success": false}]);
    let wanted = json!({"failure_kind": "cancelled", "replayed": true, "effect_receipt": {"children": children}});
    expect(&client.call(MUTATE, edit_then_check())["output"], wanted);
    expect(&client.call("list_jobs", json!({}))["output"], json!({"jobs": [{"status": "stopped"}]}));
    assert!(client.unread.is_empty(), "a cancelled request gets no response: {:?}", client.unread);
}

#[test]
fn a_client_that_leaves_has_its_cell_recorded_and_its_validator_goes_on() {
    for leave in [Client::close_input, Client::terminate] {
        let workspace = gated(60);
        let mut client = Client::start(&workspace, &[]);
        client.begin_call(MUTATE, edit_then_check());
        until("the validator", || workspace.starts() == 1);
        leave(&mut client);
        assert!(client.exit_status().success());

        let mut client = Client::start(&workspace, &[]);
        let cell = client.call("read_cell", json!({"idempotency_key": "k"}))["output"].take();
        let children = json!([{"state_changed": true}, {"outcome": "job_handoff"}]);
        expect(&cell, json!({"failure_kind": "cancelled", "effect_receipt": {"children": children}}));
        workspace.release(0);
        let observed =
            client.call("observe_jobs", cell["effect_receipt"]["children"][1]["continuation"]["arguments"].clone());
        expect(&observed["output"], json!({"items": [{"output": {"status": "completed"}}]}));
    }
}

#[test]
fn a_server_says_when_its_configuration_is_out_of_date() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    expect(&client.call(READ, json!({"source": "1"})), json!({"output": {"warnings": ABSENT}}));
    workspace.write("cellgate.toml", "approval.paths = ['**']");
    expect(&client.call(READ, json!({"source": "2"})), json!({"output": {"warnings": has("restart the server")}}));
}
