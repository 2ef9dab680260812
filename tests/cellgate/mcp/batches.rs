//! JSON-RPC batches, and the habits of real clients.

use serde_json::{Value, json};

use super::client::{Client, handshake};
use super::web::{ALL_SCOPES, WebServer, bearer, request};
use super::{MUTATE, READ};
use crate::harness::{ABSENT, EDIT, FILE, Workspace, expect};

const REVISION: &str = "2025-03-26";

fn batch() -> String {
    let call = json!({"name": MUTATE, "arguments": {"source": EDIT}});
    json!([
        {"jsonrpc": "2.0", "id": "edit", "method": "tools/call", "params": call},
        {"jsonrpc": "2.0", "method": "notifications/unheard_of"},
        {"jsonrpc": "2.0", "id": "odd"},
        {"jsonrpc": "2.0", "id": "ping", "method": "ping"},
    ])
    .to_string()
}

#[track_caller]
fn expect_answered(mut responses: Value, workspace: &Workspace) {
    responses.as_array_mut().unwrap().sort_by_key(|it| it["id"].to_string());
    expect(&responses, json!([{"result": {"isError": false}}, {"error": {"code": -32600}}, {"id": "ping"}]));
    assert_eq!(workspace.read(FILE), "after\n");
}

#[test]
fn a_batch_gets_one_array_in_the_revision_that_has_batches_and_runs_in_no_other() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    client.write(batch());
    expect(&client.receive(|_| true), json!({"error": {"code": -32600}}));
    assert_eq!(workspace.read(FILE), "before\n");

    let mut client = Client::spawn(&workspace, &[]).greet(REVISION, json!({}));
    client.write(batch());
    expect_answered(client.receive(|_| true), &workspace);
}

#[test]
fn a_batch_is_answered_over_http() {
    let workspace = Workspace::new();
    let (token, server) = (bearer(&workspace, "agent", ALL_SCOPES), WebServer::start(&workspace, &[]));
    let greeting = request("initialize", handshake(REVISION, json!({})));
    let greeted = server.send("POST /mcp", &[("Authorization", &token)], &greeting);
    let headers = [("Authorization", &*token), ("Mcp-Session-Id", greeted.header("mcp-session-id").unwrap())];
    let ready = json!([{"jsonrpc": "2.0", "method": "notifications/initialized"}]);
    assert_eq!(server.send("POST /mcp", &headers, &ready.to_string()).status, 202);
    let answered = server.send("POST /mcp", &headers, &batch());
    expect_answered(serde_json::from_str(answered.text.lines().last().unwrap()).unwrap(), &workspace);
}

#[test]
fn what_a_client_fills_in_for_an_option_is_passed_over() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    for source in ["return 1", "return 2"] {
        let filled = json!({"source": source, "wait_for_previous": true, "idempotency_key": "", "session_id": "",
                            "project": "", "timeout_ms": 0, "wait_secs": 0});
        expect(&client.call(READ, filled), json!({"success": true, "output": {"replayed": ABSENT}}));
    }
    expect(&client.call(READ, json!({"source": "return input", "input": 0})), json!({"output": {"result": 0}}));
    expect(&client.call("list_jobs", json!({"wait_for_previous": false})), json!({"success": true}));
}
