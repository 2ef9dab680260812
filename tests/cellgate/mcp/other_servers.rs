//! Another server, on stdio, under the policy.

use serde_json::{Value, json};

use super::MUTATE;
use super::client::Client;
use crate::harness::{ABSENT, CHECK, EDIT, Workspace, expect, has};

const SECRET: &str = "hunter2-hunter2";

fn notes(more: &str) -> Workspace {
    let mut workspace = Workspace::new();
    workspace.env.extend([("NOTES_TOKEN".into(), SECRET.into()), ("UNLISTED".into(), "set".into())]);
    let script = workspace.file_outside("notes.sh", include_str!("notes_server.sh"));
    let command = json!(["sh", script, workspace.outside.join("calls")]);
    configure(
        &workspace,
        &format!("command = {command}\nenv = ['NOTES_TOKEN']\nread_only = ['list', 'get-stock']\n{more}"),
    );
    workspace
}

pub fn configure(workspace: &Workspace, server: &str) {
    workspace.write("cellgate.toml", format!("[mcp_servers.notes]\n{server}"));
    expect(&workspace.cli(&["trust"]), json!({"exit": 0}));
}

fn calls(workspace: &Workspace) -> usize {
    std::fs::read_to_string(workspace.outside.join("calls")).map_or(0, |calls| calls.lines().count())
}

pub fn send(text: &str) -> String {
    format!("const sent = await tools.notes.send({{text: '{text}'}});")
}

pub fn receipt_of(effect: Value) -> Value {
    json!({"output": {"effect_receipt": {"children": [effect]}}})
}

#[test]
fn names_are_exact_on_every_page_and_only_the_configuration_makes_a_read() {
    let workspace = notes("");
    let both = "const said = async name => (await tools.notes[name]()).output.content[0].text;
                return [await said('get-stock'), await said('get_stock')]";
    let done = workspace.run(both, &[]);
    expect(&done, json!({"output": {"result": ["dash", "underscore"]}}));
    expect(&done, receipt_of(json!({"tool": "notes.get_stock", "success": true, "state_changed": true})));
    let refused = json!({"child_failure": {"failure_kind": "tool_not_admitted"}, "effect_receipt": ABSENT});
    expect(&workspace.run(both, &["--mode", "read"])["output"], refused.clone());

    let slip = workspace.run("await tools.notes.sned({})", &[]);
    expect(&slip, json!({"output": refused, "error": has(r#"tools.notes["send"]"#)}));
    assert_eq!(calls(&workspace), 3);
}

#[test]
fn its_mutation_spends_the_attempt_and_unlocks_no_validator() {
    let workspace = notes("[validators.check]\ncommand = ['true']");
    for (next, kind) in [(EDIT, "mutation_budget_exceeded"), (CHECK, "composition_policy_denied")] {
        let done = workspace.run(&format!("{}{next}", send("a")), &[]);
        expect(
            &done["output"],
            json!({"child_failure": {"failure_kind": kind}, "effect_receipt": {"known_results": 1}}),
        );
    }
}

#[test]
fn a_reported_failure_is_known_and_claims_nothing_about_the_state() {
    let workspace = notes("");
    for (text, error) in [("fail", "no access for [redacted]"), ("refuse", "too short")] {
        let done = workspace.run(&format!("{}return sent.error", send(text)), &[]);
        expect(&done, json!({"exit": 1, "output": {"result": has(error)}}));
        expect(&done, receipt_of(json!({"outcome": "known_result", "success": false, "state_changed": ABSENT})));
    }
}

#[test]
fn with_no_certain_reply_it_is_unknown_until_a_person_settles_it() {
    for text in ["drop", "hang", "garble", "crash"] {
        let workspace = notes("timeout_secs = 1");
        let arguments = json!({"source": send(text), "idempotency_key": "k"});
        let unknown = receipt_of(json!({"outcome": "outcome_unknown", "success": ABSENT}));
        let first = Client::start(&workspace, &[]).call(MUTATE, arguments.clone());
        expect(&first, unknown.clone());
        expect(&Client::start(&workspace, &[]).call(MUTATE, arguments), unknown);
        expect(&workspace.cli(&["reconcile"]), json!({"exit": 3}));
        let cell_id = first["output"]["cell_id"].as_str().unwrap();
        expect(&workspace.cli(&["reconcile", "--settle", cell_id, "--outcome", "happened"]), json!({"exit": 0}));
        assert_eq!(calls(&workspace), 1, "{text}");
    }
}

#[test]
fn a_server_with_no_handshake_is_called_too() {
    let workspace = notes("");
    let command = json!(["sh", workspace.outside.join("notes.sh"), workspace.outside.join("calls"), "stateless"]);
    configure(&workspace, &format!("command = {command}"));
    expect(&workspace.run(&send("a"), &[]), receipt_of(json!({"success": true})));
    assert_eq!(calls(&workspace), 1);
}

#[test]
fn a_server_that_died_is_started_again_for_the_next_cell() {
    let workspace = notes("");
    let mut client = Client::start(&workspace, &[]);
    assert_eq!(client.tools.len(), Client::start(&Workspace::bare(), &[]).tools.len());
    for (text, verdict) in [("drop", "unknown"), ("a", "ok")] {
        expect(&client.call(MUTATE, json!({"source": send(text)})), json!({"output": {"verdict": verdict}}));
    }
    assert_eq!(calls(&workspace), 2);
}

#[test]
fn a_server_that_never_started_is_a_refusal_that_says_why() {
    let workspace = notes("");
    for (server, reason) in [
        ("command = ['./no-such-server']", "cannot run"),
        ("command = ['sh', '-c', 'echo bad key $NOTES_TOKEN >&2']\nenv = ['NOTES_TOKEN']", "bad key [redacted]"),
        ("command = ['true']\nenv = ['CELLGATE_NEVER_SET']", "CELLGATE_NEVER_SET is not set"),
    ] {
        configure(&workspace, server);
        let refused = json!([{"reason": "server_unavailable", "message": has(reason)}]);
        expect(&workspace.run(&send("a"), &[])["output"], json!({"refused": refused, "effect_receipt": ABSENT}));
        expect(
            &workspace.cli(&["types"]),
            json!({"exit": 1, "problems": has(reason), "declarations": has("read_files")}),
        );
    }
}

#[test]
fn credentials_reach_no_cell_log_or_record_and_replay_needs_no_server() {
    let workspace = notes("");
    let record = workspace.outside.join("record.json");
    let source = format!("text((await tools.notes.list()).output.content[0].text); {}", send("fail"));
    let mut command = workspace.cell(&source, &["--record", record.to_str().unwrap()]);
    let output = command.env("RUST_LOG", "trace").output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(said.contains("token [redacted], unlisted unset") && !said.contains(SECRET), "{said}");
    let found = workspace.program("grep").args(["-r", SECRET]).arg(&workspace.outside).output().unwrap();
    assert_eq!(found.status.code(), Some(1), "{found:?}");

    std::fs::remove_file(workspace.path("cellgate.toml")).unwrap();
    expect(&workspace.cli(&["replay", record.to_str().unwrap()]), json!({"matched": true}));
    assert_eq!(calls(&workspace), 2);
}

#[test]
fn undo_cannot_cover_it_and_a_held_call_is_sent_once_approved() {
    let workspace = notes("[approval]\ntools = ['notes.send']");
    let held = workspace.run(&send("a"), &[]);
    expect(&held, json!({"exit": 4, "output": {"approval": {"arguments": {"text": "a"}}}}));
    assert_eq!(calls(&workspace), 0);
    let cell_id = held["output"]["cell_id"].as_str().unwrap();
    expect(&workspace.cli(&["approve", cell_id]), json!({"exit": 0}));
    expect(&workspace.cli(&["undo", cell_id]), json!({"exit": 1, "error": has("cannot cover notes.send")}));
    assert_eq!(calls(&workspace), 1);
}

#[test]
fn a_dry_run_does_not_send_it() {
    let workspace = notes("");
    expect(&workspace.run(&send("a"), &["--dry-run"])["output"], json!({"refused": [{"reason": "dry_run"}]}));
    assert_eq!(calls(&workspace), 0);
}

#[test]
fn its_tools_are_declared() {
    let described = notes("").call("describe_tools", json!({"names": ["notes"]}));
    let classes = ["read", "outside_mutation", "read", "outside_mutation"].map(|class| json!({"class": class}));
    expect(
        &described["output"],
        json!({"tools": classes, "declarations": has("send(args: { text: string; about?: number })")}),
    );
    expect(&described["output"]["declarations"], has(r#""get-stock"(args?:"#));
}

#[test]
fn a_64_bit_id_goes_back_exact_or_not_at_all() {
    let workspace = notes("");
    let cell = |id: &str| {
        let source = format!(
            "const {{output}} = await tools.notes.list({{which: 'newest'}}); await tools.notes.send({{text: 'a', about: {id}}})"
        );
        workspace.run(&source, &[])
    };
    let rounded = cell("JSON.parse(output.content[0].text).id");
    expect(&rounded["output"], json!({"refused": [{"reason": "invalid_arguments", "message": has("rounded")}]}));
    assert_eq!(calls(&workspace), 1);
    expect(&cell("output.data.id"), json!({"exit": 0}));
    expect(
        &workspace.call("notes.send", json!({"text": "a", "about": 1_234_567_890_123_456_789_u64})),
        json!({"exit": 0}),
    );
    let sent = std::fs::read_to_string(workspace.outside.join("calls")).unwrap();
    assert_eq!(sent.matches(r#""about":1234567890123456789"#).count(), 2, "{sent}");
}

#[test]
fn a_rule_for_a_tool_that_the_server_lacks_holds_its_mutations() {
    let workspace = notes("[approval]\ntools = ['notes.sned']");
    let warnings = has(r#""notes.sned", which names no mutation"#);
    expect(&workspace.run(&send("a"), &[])["output"], json!({"verdict": "pending", "warnings": warnings}));
    assert_eq!(calls(&workspace), 0);
    expect(&workspace.cli(&["approve", "last"]), json!({"exit": 0}));
    assert_eq!(calls(&workspace), 1);
}
