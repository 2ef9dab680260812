//! `serve --http` and `cellgate token`.

use serde_json::json;

use super::client::{handshake, terminate};
use super::web::{ALL_SCOPES, Response, WebServer, bearer, request};
use super::{MUTATE, READ};
use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, has, until};

fn initialize() -> String {
    request("initialize", handshake("2025-11-25", json!({})))
}

fn gated() -> Workspace {
    let workspace = Workspace::new();
    workspace.validator(GATED, "[limits]\nhandoff_secs = 60");
    workspace
}

#[test]
fn a_token_works_from_its_making_to_its_revoking_with_no_restart() {
    let workspace = Workspace::new();
    let server = WebServer::start(&workspace, &[]);
    let missing = server.send("POST /mcp", &[], &initialize());
    assert_eq!((missing.status, missing.header("www-authenticate")), (401, Some(r#"Bearer realm="cellgate""#)));
    assert_eq!(server.send("GET /health", &[], "").status, 200);

    let token = bearer(&workspace, "agent", ALL_SCOPES);
    let status = |token: &str| server.call(token, READ, json!({"source": "1"})).status;
    assert_eq!(
        [status(&token), status(&format!("{token}0")), status("Bearer "), status("Basic a")],
        [200, 401, 401, 401]
    );
    expect(&workspace.cli(&["token", "list"]), json!({"tokens": [{"name": "agent", "token": ABSENT}]}));
    let stored = workspace.program("grep").args(["-r", &token["Bearer ".len()..]]).arg(workspace.state()).output();
    assert_eq!(stored.unwrap().status.code(), Some(1), "the token itself is stored nowhere");

    expect(&workspace.cli(&["token", "revoke", "agent"]), json!({"exit": 0}));
    assert_eq!(status(&token), 401);
}

#[test]
fn a_token_command_that_cannot_be_done_says_why() {
    let workspace = Workspace::new();
    bearer(&workspace, "agent", "project:read");
    for (arguments, problem) in [
        (&["token", "create", "agent", "--scopes", "job:run"][..], "already a token"),
        (&["token", "create", "../agent", "--scopes", "job:run"], "cannot name a token"),
        (&["token", "revoke", "other"], "no token `other`"),
        (&["serve", "--http", "no port"], "cannot listen"),
    ] {
        expect(&workspace.cli(arguments), json!({"exit": 2, "error": has(problem)}));
    }
    expect(&workspace.cli(&["token", "list"]), json!({"tokens": [{"scopes": ["project:read"]}]}));
}

#[test]
fn a_call_gets_the_scopes_that_both_the_token_and_the_server_have() {
    let workspace = Workspace::new();
    let (reader, writer) = (bearer(&workspace, "reader", "project:read"), bearer(&workspace, "writer", ALL_SCOPES));
    let (open, capped) =
        (WebServer::start(&workspace, &[]), WebServer::start(&workspace, &["--scopes", "project:read"]));
    for (server, token) in [(&open, &reader), (&capped, &writer)] {
        expect(&server.call(token, MUTATE, json!({"source": EDIT})).result(), json!({"error": has("project:write")}));
    }
    assert_eq!(workspace.read(FILE), "before\n");
    expect(&open.call(&writer, MUTATE, json!({"source": EDIT})).result(), json!({"output": {"verdict": "ok"}}));
}

#[test]
fn foreign_hosts_and_origins_and_bad_bodies_are_refused() {
    let workspace = Workspace::new();
    let token = bearer(&workspace, "agent", ALL_SCOPES);
    let server = WebServer::start(&workspace, &["--allow-host", "gate.test", "--allow-origin", "https://app.test"]);
    for (header, body, status) in [
        (("Host", "other.test"), initialize(), 403),
        (("Origin", "https://other.test"), initialize(), 403),
        (("Origin", "https://app.test:444"), initialize(), 403),
        (("Origin", "null"), initialize(), 403),
        (("Content-Length", "99999999"), String::new(), 413),
        (("Content-Type", "text/plain"), initialize(), 415),
        (("Host", "gate.test"), initialize(), 200),
        (("Origin", "https://app.test"), initialize(), 200),
    ] {
        assert_eq!(server.send("POST /mcp", &[("Authorization", &token), header], &body).status, status, "{header:?}");
    }
    let garbled = server.send("POST /mcp", &[("Authorization", &token)], "{");
    assert_eq!((garbled.status, &garbled.message()["error"]["code"]), (400, &json!(-32700)));
}

#[test]
fn requests_past_the_bound_are_refused_until_one_ends() {
    let workspace = Workspace::new();
    let (token, server) = (bearer(&workspace, "agent", ALL_SCOPES), WebServer::start(&workspace, &[]));
    let status = || server.send("POST /mcp", &[("Authorization", &token)], "{").status;
    let unfinished = [("Authorization", token.as_str()), ("Content-Length", "1")];
    let begin = || server.begin("POST /mcp", &unfinished, "");
    let mut waiting: Vec<_> = (0..128).map(|_| begin()).collect();
    // A probe can hold a place just as one of those arrives, which is then refused and must be replaced.
    until("the bound", || {
        waiting.push(begin());
        status() == 503
    });
    assert_eq!(server.send("GET /health", &[], "").status, 200);
    drop(waiting);
    until("a free place", || status() == 400);
}

#[test]
fn a_session_belongs_to_its_token_and_ending_it_leaves_its_validator_running() {
    let workspace = gated();
    let (own, other) = (bearer(&workspace, "own", ALL_SCOPES), bearer(&workspace, "other", ALL_SCOPES));
    let server = WebServer::start(&workspace, &[]);
    let opened = server.send("POST /mcp", &[("Authorization", &own)], &initialize());
    let session = ("Mcp-Session-Id", opened.header("mcp-session-id").unwrap());
    let arguments = json!({"source": format!("{EDIT}{CHECK}"), "idempotency_key": "k"});
    let call = request("tools/call", json!({"name": MUTATE, "arguments": arguments}));
    assert_eq!(server.send("POST /mcp", &[("Authorization", &other), session], &call).status, 404);

    let _waiting = server.begin("POST /mcp", &[("Authorization", &own), session], &call);
    until("the validator", || workspace.starts() == 1);
    assert_eq!(server.send("DELETE /mcp", &[("Authorization", &own), session], "").status, 202);
    let again = server.call(&own, MUTATE, arguments).result();
    expect(&again["output"], json!({"failure_kind": "cancelled", "effect_receipt": {"job_handoffs": 1}}));
    workspace.release(0);
}

#[test]
fn cancelling_within_a_session_stops_the_validator_and_ends_the_stream() {
    let workspace = gated();
    let (token, server) = (bearer(&workspace, "agent", ALL_SCOPES), WebServer::start(&workspace, &[]));
    let opened = server.send("POST /mcp", &[("Authorization", &token)], &initialize());
    let headers = [("Authorization", token.as_str()), ("Mcp-Session-Id", opened.header("mcp-session-id").unwrap())];
    let call = json!({"name": "project_validate", "arguments": {"action": "check"}});
    let stream = server.begin("POST /mcp", &headers, &request("tools/call", call));
    until("the validator", || workspace.starts() == 1);
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(server.send("POST /mcp", &headers, &cancel.to_string()).status, 202);
    assert!(!Response::read(stream).text.contains("structuredContent"));
    until("the stop", || workspace.call("list_jobs", json!({}))["output"]["jobs"][0]["status"] == "stopped");
}

#[test]
fn a_request_that_is_sent_again_after_a_broken_stream_edits_once() {
    let workspace = gated();
    let (token, server) = (bearer(&workspace, "agent", ALL_SCOPES), WebServer::start(&workspace, &[]));
    let arguments = json!({"source": format!("{EDIT}{CHECK}")});
    let stream = server.begin_call(&token, MUTATE, arguments.clone());
    until("the validator", || workspace.starts() == 1);
    drop(stream);
    let again = server.call(&token, MUTATE, arguments).result();
    expect(&again["output"], json!({"failure_kind": "cancelled", "replayed": true}));
    assert_eq!((workspace.read(FILE).as_str(), workspace.starts()), ("after\n", 1));
}

#[test]
fn sigterm_stops_listening_and_still_answers_what_had_started() {
    let workspace = gated();
    let (token, mut server) = (bearer(&workspace, "agent", ALL_SCOPES), WebServer::start(&workspace, &[]));
    let stream = server.begin_call(&token, MUTATE, json!({"source": format!("{EDIT}{CHECK}")}));
    until("the validator", || workspace.starts() == 1);
    terminate(&server.child);
    let children = json!([{"state_changed": true}, {"outcome": "job_handoff"}]);
    expect(&Response::read(stream).result()["output"], json!({"effect_receipt": {"children": children}}));
    assert!(server.child.wait().unwrap().success());
    expect(&workspace.call("list_jobs", json!({}))["output"], json!({"jobs": [{"status": "running"}]}));
    workspace.release(0);
}

#[test]
fn open_streams_leave_room_for_requests() {
    let workspace = Workspace::new();
    let (server, token) = (WebServer::start(&workspace, &[]), bearer(&workspace, "agent", ALL_SCOPES));
    let open_stream = |_| {
        let opened = server.send("POST /mcp", &[("Authorization", &token)], &initialize());
        let headers = [("Authorization", &*token), ("Mcp-Session-Id", opened.header("mcp-session-id").unwrap())];
        let (mut stream, mut status_line) = (server.begin("GET /mcp", &headers, ""), [0; 12]);
        std::io::Read::read_exact(&mut stream, &mut status_line).unwrap();
        (status_line.ends_with(b"200"), stream)
    };
    let streams: Vec<_> = (0..400).map(open_stream).collect();
    assert_eq!(streams.iter().filter(|(is_open, _)| *is_open).count(), 128);
    expect(&server.call(&token, READ, json!({"source": "1"})).result(), json!({"success": true}));
}

#[test]
fn clients_that_stop_reading_lose_their_places() {
    let workspace = Workspace::new();
    workspace.write("large", "x".repeat(8 << 20));
    let (server, token) = (WebServer::start(&workspace, &[]), bearer(&workspace, "agent", ALL_SCOPES));
    let stalled = server.begin_call(&token, "read_files", json!({"items": [{"path": "large"}]}));
    // A write to a connection that the server has closed draws a reset.
    until("the server to hang up", || std::io::Write::write_all(&mut &stalled, b" ").is_err());
    expect(&server.call(&token, READ, json!({"source": "1"})).result(), json!({"success": true}));
}
