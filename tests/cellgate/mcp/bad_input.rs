//! Each bad message gets the error that the specification prescribes, and the server goes on.

use serde_json::{Value, json};

use super::READ;
use super::client::Client;
use crate::harness::{ABSENT, Workspace, expect, has};

#[test]
fn malformed_messages_are_answered_before_and_after_the_handshake() {
    let deep =
        format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{}1{},"id":"deep"}}"#, "[".repeat(500), "]".repeat(500));
    let cases: [(&[u8], i32, Value); 10] = [
        (b"{not json", -32700, Value::Null),
        (b"\xff\xfe", -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","id":"half","method":"ping","params":{"a":"\ud800"}}"#, -32700, json!("half")),
        (deep.as_bytes(), -32700, json!("deep")),
        (b"[]", -32600, Value::Null),
        (b"7", -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":"bare"}"#, -32600, json!("bare")),
        (br#"{"jsonrpc":"1.0","id":"old","method":"ping"}"#, -32600, json!("old")),
        (br#"{"jsonrpc":"2.0","id":"number","method":7}"#, -32600, json!("number")),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600, Value::Null),
    ];
    let try_all = |client: &mut Client, no_id: Value| {
        client.write(r#"{"jsonrpc":"2.0","id":99,"result":{}}"#);
        client.write("");
        client.notify("notifications/unheard_of", json!({}));
        for (line, code, id) in &cases {
            client.write(line);
            let id = if id.is_null() { &no_id } else { id };
            expect(&client.receive(|_| true), json!({"jsonrpc": "2.0", "id": id, "error": {"code": code}}));
        }
    };
    let workspace = Workspace::new();
    let mut client = Client::spawn(&workspace, &[]);
    try_all(&mut client, Value::Null);
    try_all(&mut Client::spawn(&workspace, &[]).greet("2025-06-18", json!({})), Value::Null);
    // From this revision on, the schema has no null id.
    let mut client = client.greet("2025-11-25", json!({}));
    try_all(&mut client, json!(ABSENT));
    expect(&client.call(READ, json!({"source": "return 1"})), json!({"success": true}));
}

#[test]
fn an_oversized_message_is_refused_by_its_id_wherever_that_stands() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    let padding = " ".repeat(32 << 20);
    client.write(format!(r#"{{"method":"ping","params":{{"padding":"{padding}"}},"jsonrpc":"2.0","id":77}}"#));
    expect(&client.response(77), json!({"error": {"code": -32600, "message": has("32 MiB")}}));
    expect(&client.call(READ, json!({"source": "return 1"})), json!({"success": true}));
}

#[test]
fn a_wrong_method_tool_or_shape_is_a_protocol_error() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    for (method, params, error) in [
        ("tools/summon", json!({}), json!({"code": -32601})),
        ("tools/call", json!({"name": "read_cel"}), json!({"code": -32602, "message": has("`read_cell`")})),
        ("tools/call", json!({"arguments": {}}), json!({"code": -32602})),
        ("tools/call", json!({"name": READ, "arguments": [1]}), json!({"code": -32602})),
        ("tools/call", json!([READ]), json!({"code": -32602})),
    ] {
        expect(&client.ask(method, params), json!({"error": error}));
    }
}

#[test]
fn bad_arguments_are_a_result_that_a_model_can_act_on() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &[]);
    for tool in client.tools.clone() {
        let refused = client.call(tool["name"].as_str().unwrap(), json!({"sauce": "1"}));
        expect(&refused, json!({"success": false, "error": has("unknown field `sauce`")}));
    }
    for arguments in [json!({}), json!({"source": 1}), json!({"source": "1", "project": "another"})] {
        expect(&client.call(READ, arguments), json!({"success": false, "output": {"failure_kind": "invalid_request"}}));
    }
}

#[test]
fn an_unknown_scope_is_bad_usage() {
    let (code, said) = Workspace::new().plain(&["serve", "--scopes", "project:read,root"]);
    assert!(code == 2 && said.contains("job:run and command:run"), "{code}: {said}");
}
