//! Runaway scripts end as results, and keep what they had printed.

use serde_json::json;

use super::Cells;
use crate::harness::{Workspace, expect, has};

const LIMITS: &str = "[limits]\nscript_seconds = 1\nmemory_mib = 32\n";

fn limited() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", LIMITS);
    workspace
}

/// On a spawned worker and on a forked one, which is then followed by a sound one.
#[track_caller]
fn check(runaways: &[&str], failure_kind: &str, said: &str) {
    let (workspace, cells) = (limited(), Cells::in_workspace(limited()));
    for runaway in runaways {
        let source = format!("text('before'); {runaway}");
        let wanted = json!({"failure_kind": failure_kind, "message": has(said), "content": ["before"]});
        expect(&workspace.run(&source, &[])["output"], wanted.clone());
        expect(&cells.run(&source), wanted);
    }
    expect(&cells.run("1"), json!({"result": 1}));
}

#[test]
fn computing_time_is_limited() {
    check(&["await 1; /(a+)+$/.test('a'.repeat(60) + 'b')"], "timeout", "script_seconds");
}

#[test]
fn waiting_is_not_computing() {
    expect(&Cells::in_workspace(limited()).run("await sleep(1100); 1"), json!({"result": 1}));
}

#[cfg(target_os = "linux")]
#[test]
fn memory_is_limited() {
    let bombs = [
        "try { 'x'.repeat(2 ** 29) } catch {}",
        "for (const kept = []; ; ) kept.push('x'.repeat(1e5))",
        "for (let s = 'x'; ; ) s += s",
        "for (const kept = []; ; ) kept.push(new Uint8Array(8 << 20))",
        "try { new ArrayBuffer(2 ** 30) } catch {}",
    ];
    check(&bombs, "memory_limit_exceeded", "memory_mib");
    expect(&Cells::in_workspace(limited()).run("'x'.repeat(10e6).length"), json!({"result": 10_000_000}));
}

#[test]
fn garbage_does_not_count_against_the_memory_limit() {
    let source =
        "const s = 'line\\n'.repeat(10_000); let n = 0; for (let i = 0; i < 60; i++) n += s.split('\\n').length; n";
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "[limits]\nmemory_mib = 32\n");
    assert_eq!(workspace.value(source), 600_060);
}

#[test]
fn deep_nesting_overflows_the_stack_and_says_so() {
    let workspace = Workspace::new();
    let output = workspace.run(&"(".repeat(500_000), &[]);
    expect(&output["output"], json!({"failure_kind": "runtime_error", "message": has("nests too deeply")}));
    let nested = format!("{}7{}", "[".repeat(100), "][0]".repeat(100));
    assert_eq!(workspace.value(&nested), 7);
}

#[test]
fn a_message_past_the_frame_limit_is_not_read() {
    let output = Cells::new().run("text('before'); text('x'.repeat(65 << 20))");
    expect(&output, json!({"failure_kind": "output_limit_exceeded", "content": ["before"]}));
}

#[test]
fn both_sides_can_write_more_than_a_pipe_holds_at_once() {
    let workspace = Workspace::new();
    workspace.write("large.txt", "line\n".repeat(40_000));
    let source = "const calls = [1, 2, 3].map(() => tools.read_files({items: [{path: 'large.txt'}]}));
        for (let i = 0; i < 8; i++) { text('x'.repeat(100_000)); Date.now() }
        (await Promise.all(calls)).map(r => r.output.items[0].output.text.length)";
    expect(&Cells::in_workspace(workspace).run(source), json!({"result": [200_000, 200_000, 200_000]}));
}
