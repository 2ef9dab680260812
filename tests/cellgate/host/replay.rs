use std::time::Duration;

use cellgate::{Answer, Call, Class, Mode, Request, Runtime, Tool};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::harness::{ABSENT, BINARY, CHECK, EDIT, FILE, Workspace, expect, has};

fn record(w: &Workspace, source: &str, flags: &[&str]) -> String {
    let path = w.outside.join("cell.json").to_str().unwrap().to_owned();
    w.run(source, &[flags, &["--record", &path]].concat());
    path
}

#[test]
fn a_replay_repeats_time_and_chance_and_touches_nothing() {
    let w = Workspace::new();
    w.validator("echo x >> gate/started", "");
    let source = format!(
        "{EDIT}{CHECK} const end = Date.now() + 5; let turns = 0; while (Date.now() < end) turns++;
                          text([Math.random(), new Date(), turns]); return check.success"
    );
    let first = &w.run(&source, &[])["output"];
    w.write(FILE, "moved on\n");
    expect(
        &w.cli(&["replay", &first["cell_id"].as_str().unwrap()[..6]]),
        json!({
            "exit": 0, "matched": true, "content": first["content"], "divergence": ABSENT,
        }),
    );
    assert_eq!((w.read(FILE), w.starts()), ("moved on\n".into(), 1));
}

#[test]
fn failed_cells_replay_too() {
    for (source, timeout_ms) in [
        ("text('a'); await tools.read_files({items: [{path: 'a'}]}); null.x", "60000"),
        ("await tools.nope()", "60000"),
        ("const = 1", "60000"),
        ("for (;;) tools.read_files({items: [{path: 'a'}]})", "60000"),
        ("for (let i = 0; ; i++) { text(i); await tools.read_files({items: [{path: 'a'}]}); await sleep(1) }", "300"),
        ("text('a'); for (;;) {}", "300"),
    ] {
        let w = Workspace::new();
        let first = w.run(source, &["--timeout-ms", timeout_ms]);
        assert_eq!(first["success"], false);
        expect(&w.cli(&["replay", "last"]), json!({"matched": true, "content": first["output"]["content"]}));
    }
}

#[test]
fn a_changed_script_is_shown_where_it_first_diverges() {
    let w = Workspace::new();
    let recording = record(&w, &format!("{EDIT} text('done'); return 1"), &[]);
    for (source, divergence) in [
        (EDIT.replace("after", "other"), json!({"ordinal": 1, "actual": {"tool": "edit_project_files"}})),
        ("return 1".into(), json!({"ordinal": 1, "actual": null})),
        (format!("{EDIT}{CHECK}"), json!({"ordinal": 2, "expected": null})),
        (format!("{EDIT} text('other'); return 1"), json!({"ordinal": ABSENT, "expected": "done", "actual": "other"})),
        (format!("{EDIT} text('done'); return 2"), json!({"expected": {"result": 1}, "actual": {"result": 2}})),
        (format!("{EDIT} edit.no.such"), json!({"actual": {"failure_kind": "runtime_error"}})),
        (format!("// A note.\n{EDIT} await sleep(1e6); text('done'); return 1"), json!(ABSENT)),
    ] {
        let exit = i32::from(divergence != ABSENT);
        let changed = w.file_outside("changed.js", source);
        expect(&w.cli(&["replay", &recording, "--source", &changed]), json!({"exit": exit, "divergence": divergence}));
    }
    let changed = w.file_outside("changed.js", EDIT.replace("after", "other"));
    let (_, said) = w.plain(&["replay", &recording, "--source", &changed]);
    assert!(said.lines().any(|line| line.starts_with('+') && line.contains("\"other\"")), "{said}");
}

#[test]
fn a_fix_for_a_timeout_diverges_at_the_ending() {
    let w = Workspace::new();
    let recording = record(&w, "for (;;) {}", &["--timeout-ms", "100"]);
    expect(
        &w.cli(&["replay", &recording, "--source", &w.file_outside("fix.js", "return 1")])["divergence"],
        json!({
            "expected": {"failure_kind": "timeout"}, "actual": {"result": 1},
        }),
    );
}

#[test]
fn a_recording_needs_no_state_and_survives_an_editor() {
    let w = Workspace::new();
    let text = std::fs::read_to_string(record(&w, &format!("{EDIT} return 'é'"), &[])).unwrap();
    let utf16: Vec<_> =
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let elsewhere = Workspace::bare();
    expect(&elsewhere.cli(&["replay", &elsewhere.file_outside("saved.json", utf16)]), json!({"matched": true}));
    assert!(!elsewhere.state().exists());
}

#[test]
fn a_bad_recording_is_named_for_what_it_is() {
    let w = Workspace::new();
    let text = std::fs::read_to_string(record(&w, "return 'kept'", &[])).unwrap();
    for (content, problem) in [
        (text[..text.len() / 2].to_owned(), "cut off"),
        (text.replace("kept", "lost"), "checksum"),
        (text.replace("\"version\": 1", "\"version\": 2"), "format version 2"),
        ("[]".to_owned(), "not a cellgate recording"),
        (String::new(), "empty"),
    ] {
        expect(&w.cli(&["replay", &w.file_outside("bad.json", content)]), json!({"exit": 2, "error": has(problem)}));
    }
    expect(
        &w.cli(&["replay", w.outside.to_str().unwrap()]),
        json!({"exit": 1, "matched": false, "replays": [
        {"name": has("bad.json"), "matched": false}, {"name": has("cell.json"), "matched": true}]}),
    );
}

#[test]
fn a_live_replay_starts_from_the_snapshot_and_lets_a_fix_be_tried() {
    let w = Workspace::new();
    w.validator("grep -q fixed src/example.txt", "");
    expect(&w.run(&format!("{EDIT}{CHECK}"), &["--isolate"]), json!({"exit": 1}));
    let cell = &w.call("read_cell", json!({"cell_id": "last"}))["output"]["cell_id"];
    w.write(FILE, "moved on\n");
    let live = ["replay", cell.as_str().unwrap(), "--live"];
    expect(&w.cli(&live), json!({"exit": 0, "matched": true, "result": {"output": {"verdict": "failed"}}}));
    let fix = w.file_outside("fix.js", EDIT.replace("after", "fixed") + CHECK);
    expect(
        &w.cli(&[&live[..], &["--source", &fix]].concat()),
        json!({
            "matched": false, "divergence": {"ordinal": 2}, "result": {"output": {"verdict": "ok", "diff": has("+fixed")}},
        }),
    );
    assert_eq!(w.read(FILE), "moved on\n");
}

#[test]
fn a_live_replay_with_no_snapshot_names_the_files_that_differ() {
    let w = Workspace::new();
    let recording =
        record(&w, "await tools.read_files({items: [{path: 'src/example.txt'}, {path: '.gitignore'}]})", &[]);
    w.write(FILE, "moved on\n");
    expect(&w.cli(&["replay", &recording, "--live"]), json!({"started_from": ABSENT, "differing_files": [FILE]}));
}

/// Answers after a delay that the script does not know, so that replies overtake one another.
struct Jitter;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

impl Tool for Jitter {
    type Arguments = Nothing;
    type Output = u64;
    const NAME: &str = "jitter";
    const DESCRIPTION: &str = "Takes its time.";
    const CLASS: Class = Class::Read;

    async fn call(&self, _: Nothing, call: Call) -> Answer<u64> {
        let delay_ms = u64::from(call.cell_id().as_bytes()[call.ordinal() as usize % 16]) % 5;
        tokio::time::sleep(Duration::from_millis(delay_ms)).await;
        Answer::done(delay_ms)
    }
}

fn tangled_promise() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        3 => Just("tools.jitter({})".to_owned()),
        1 => Just("tools.nope().catch(error => error.child_failure.ordinal)".to_owned()),
        1 => Just("sleep(Math.random() * 4)".to_owned()),
        1 => Just("Promise.resolve(Date.now())".to_owned()),
        1 => (0..4).prop_map(|ms| format!("new Promise(go => setTimeout(() => go(Math.random()), {ms}))")),
        1 => Just("Promise.resolve(clearTimeout(setTimeout(() => text('never'), 1)))".to_owned()),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let group = (prop::sample::select(vec!["all", "race", "any"]), prop::collection::vec(inner.clone(), 2..5));
        prop_oneof![
            group.prop_map(|(join, parts)| format!("Promise.{join}([{}]).then(note)", parts.join(", "))),
            (inner.clone(), inner).prop_map(|(first, next)| format!("{first}.then(note).then(() => {next})")),
        ]
    })
}

#[tokio::test]
async fn any_tangle_of_calls_timers_clock_and_chance_replays_identically() {
    let w = Workspace::new();
    let runtime =
        Runtime::builder(&w.root).state_folder(w.state()).worker_executable(BINARY).tool(Jitter).build().unwrap();
    let (mut runner, mut cells) = (TestRunner::deterministic(), Vec::new());
    for _ in 0..60 {
        let promise = tangled_promise().new_tree(&mut runner).unwrap().current();
        let source =
            format!("const note = value => (text([value, Date.now(), Math.random()]), value);\nreturn await {promise}");
        let done = runtime.run(Request::new(Mode::Read, source.as_str())).await;
        assert!(done.success, "{source}: {done:?}");
        cells.push((done.output.cell_id.unwrap(), json!({"matched": true, "content": done.output.content})));
    }
    let (ids, wanted): (Vec<_>, Vec<_>) = cells.iter().map(|(id, wanted)| (id.as_str(), wanted)).unzip();
    expect(&w.cli(&[&["replay"], &ids[..]].concat()), json!({"exit": 0, "replays": wanted}));
}
