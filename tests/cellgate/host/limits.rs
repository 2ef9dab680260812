use serde_json::{Value, json};

use crate::harness::{ABSENT, EDIT, FILE, Workspace, expect, has};

/// Runs `runaway` after an edit and some output, both of which must survive it.
#[track_caller]
fn after_an_edit(limits: &str, runaway: &str, wanted: Value) {
    let w = Workspace::new();
    w.write("cellgate.toml", format!("[limits]\n{limits}"));
    let done = w.run(&format!("{EDIT}text('kept');\n{runaway}"), &[]);
    expect(
        &done,
        json!({"exit": 1, "success": false, "output": {
            "effect_receipt": {"known_results": 1, "children": [{"state_changed": true}]},
            "content": has("kept"),
            "message": has("would repeat its effects"),
        }}),
    );
    expect(&done["output"], wanted);
    assert_eq!(w.read(FILE), "after\n");
}

#[test]
fn endless_computing_is_a_timeout() {
    let timeout = json!({"failure_kind": "timeout", "recovery": {"actions": ["reduce_or_bound_code_mode_work"]}});
    after_an_edit("script_seconds = 1", "/(a+)+$/.test('a'.repeat(60) + 'b')", timeout);
}

#[test]
fn the_wall_clock_ends_a_cell_and_cannot_be_caught() {
    for source in ["try { for (;;) {} } catch {} finally { text('late') }", "await sleep(1e9)", "for (;;) Date.now()"] {
        let done = Workspace::new().run(source, &["--timeout-ms", "200"]);
        expect(&done, json!({"exit": 1, "output": {"failure_kind": "timeout", "content": []}}));
    }
}

#[test]
fn an_allocation_bomb_is_a_result() {
    let bomb = "const all = []; for (;;) all.push(new Uint8Array(8 << 20))";
    after_an_edit("memory_mib = 64", bomb, json!({"failure_kind": "memory_limit_exceeded"}));
}

#[test]
fn a_flood_of_calls_ends_just_past_the_budget() {
    after_an_edit(
        "tool_calls = 20",
        "for (;;) try { tools.read_files({items: [{path: 'a'}]}) } catch {}",
        json!({
            "failure_kind": "tool_call_budget_exceeded",
            "limit": {"kind": "nested_tool_calls", "allowed": 20, "current": 20, "attempted": 21},
            "stats": {"tool_calls": 20},
        }),
    );
}

#[test]
fn a_flood_of_output_is_cut_and_then_fails() {
    after_an_edit(
        "output_bytes = 100",
        "const line = 'x'.repeat(1 << 16); for (;;) text(line)",
        json!({
            "failure_kind": "output_limit_exceeded",
            "content": ["kept", format!("{}…[output cut]", "x".repeat(96))],
            "limit": {"kind": "output_bytes", "allowed": 16 << 20},
        }),
    );
}

#[test]
fn long_output_is_cut_at_a_character_and_counted() {
    let w = Workspace::new();
    w.write("cellgate.toml", "[limits]\noutput_bytes = 5");
    expect(&w.run("text('12345'); return 12345", &[])["output"], json!({"result": 12345, "output_truncated": ABSENT}));
    expect(
        &w.run("text('ééé'); text('more'); return [1, 2, 3]", &[]),
        json!({"exit": 0, "output": {
            "content": ["éé…[output cut]"],
            "result": "[1,2,…[output cut]",
            "output_truncated": {"omitted_bytes": 2 + 4 + 2},
        }}),
    );
}

#[test]
fn any_returned_value_can_be_stored_and_read_back() {
    let w = Workspace::new();
    let nest = |depth| format!("let value = 1; for (let i = 0; i < {depth}; i++) value = [value]; return value");
    for (source, wanted) in [
        ("return null".to_owned(), json!({"success": true, "output": {"result": null}})),
        ("return".to_owned(), json!({"success": true, "output": {"result": ABSENT}})),
        ("return '😀'.slice(0, 1)".to_owned(), json!({"output": {"result": "\u{fffd}"}})),
        (nest(100), json!({"success": true})),
        (nest(101), json!({"success": false, "error": has("nested more than 100 deep")})),
    ] {
        expect(&w.run(&source, &[]), wanted);
        expect(&w.cli(&["replay", "last"]), json!({"matched": true}));
    }
}

#[test]
fn a_source_past_its_limit_never_becomes_a_cell() {
    let w = Workspace::new();
    w.write("cellgate.toml", "[limits]\nsource_bytes = 8");
    expect(&w.run("return 1", &[]), json!({"exit": 0}));
    expect(
        &w.run("return 12", &[]),
        json!({"exit": 2, "output": {
            "cell_id": ABSENT,
            "failure_kind": "invalid_request",
            "limit": {"kind": "source_bytes", "allowed": 8, "attempted": 9},
        }}),
    );
}

#[test]
fn a_script_that_falls_behind_its_replies_still_gets_them_all() {
    let w = Workspace::new();
    w.write("large.txt", "x".repeat(3 << 20));
    let source = "const all = Array.from({length: 24}, () => tools.read_files({items: [{path: 'large.txt'}]}));
                  return (await Promise.all(all.map(it => it.then(read => read.output.items[0].output.text.length)))).length";
    assert_eq!(w.value(source), 24);
}
