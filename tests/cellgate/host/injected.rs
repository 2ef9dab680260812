//! Through the library, with tools that misbehave on request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use cellgate::{Answer, Builder, Call, CellResult, Class, Mode, Request, Runtime, Scope, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use tokio::sync::{Barrier, Notify};

use crate::harness::{ABSENT, BINARY, EDIT, FILE, Workspace, expect, has};

#[derive(Deserialize, JsonSchema)]
struct Order {
    then: Behaviour,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Behaviour {
    Succeed,
    Refuse,
    Garble,
    OmitTheOutcome,
    Panic,
    Hang,
    WaitForRelease,
}

#[derive(JsonSchema)]
struct Output {
    is_garbled: bool,
}

impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_garbled { Err(serde::ser::Error::custom("line noise")) } else { serializer.serialize_str("sent") }
    }
}

#[derive(Default)]
struct Probe {
    mutations: AtomicU32,
    validations: AtomicU32,
    started: Notify,
    release: Notify,
}

struct Mutate(Arc<Probe>);

impl Tool for Mutate {
    type Arguments = Order;
    type Output = Output;
    const NAME: &str = "mutate";
    const DESCRIPTION: &str = "Does as it is told.";
    const CLASS: Class = Class::Mutation;

    async fn call(&self, order: Order, _: Call) -> Answer<Output> {
        self.0.mutations.fetch_add(1, SeqCst);
        self.0.started.notify_one();
        match order.then {
            Behaviour::Succeed => {}
            Behaviour::Refuse => return Answer::not_started("closed_today", "come back tomorrow"),
            Behaviour::Garble => return Answer::mutated(Output { is_garbled: true }, true),
            Behaviour::OmitTheOutcome => return Answer::done(Output { is_garbled: false }),
            Behaviour::Panic => panic!("on request"),
            Behaviour::Hang => std::future::pending().await,
            Behaviour::WaitForRelease => self.0.release.notified().await,
        }
        Answer::mutated(Output { is_garbled: false }, true)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

struct Validate(Arc<Probe>);

impl Tool for Validate {
    type Arguments = Nothing;
    type Output = ();
    const NAME: &str = "validate";
    const DESCRIPTION: &str = "Passes.";
    const CLASS: Class = Class::Validator;

    async fn call(&self, _: Nothing, _: Call) -> Answer<()> {
        self.0.validations.fetch_add(1, SeqCst);
        Answer::done(())
    }
}

/// A read that ends only when eight of its kind are running.
struct Meet(Barrier);

impl Tool for Meet {
    type Arguments = Nothing;
    type Output = ();
    const NAME: &str = "meet";
    const DESCRIPTION: &str = "Waits for seven more.";
    const CLASS: Class = Class::Read;

    async fn call(&self, _: Nothing, _: Call) -> Answer<()> {
        self.0.wait().await;
        Answer::done(())
    }
}

fn builder(w: &Workspace) -> Builder {
    Runtime::builder(&w.root).state_folder(w.state()).worker_executable(BINARY).ready_workers(1)
}

fn setup() -> (Workspace, Runtime, Arc<Probe>) {
    let (w, probe) = (Workspace::new(), Arc::<Probe>::default());
    let tools = builder(&w).tool(Mutate(probe.clone())).tool(Validate(probe.clone())).tool(Meet(Barrier::new(8)));
    (w, tools.build().unwrap(), probe)
}

fn editing(source: &str) -> Request {
    Request::new(Mode::Edit, source)
}

fn wire(result: CellResult) -> Value {
    json!(result)
}

fn unknown_mutation() -> Value {
    json!({
        "verdict": "unknown",
        "effect_receipt": {"consequential_calls": 1, "outcome_unknown": 1, "children": [
            {"outcome": "outcome_unknown", "success": ABSENT, "state_changed": ABSENT}]},
        "recovery": {"actions": has("reconcile_effect_state_before_retry")},
    })
}

#[tokio::test]
async fn an_added_mutation_unlocks_validators_and_a_refused_one_does_not() {
    let (_w, runtime, probe) = setup();
    let done = wire(runtime.run(editing("await tools.mutate({then: 'succeed'}); await tools.validate({})")).await);
    expect(
        &done["output"],
        json!({"verdict": "ok", "effect_receipt": {"children": [
        {"tool": "mutate", "success": true, "state_changed": true},
        {"tool": "validate", "success": true, "source_state": {"observed_mutation_fence": "uncrossed"}}]}}),
    );
    let done = wire(runtime.run(editing("await tools.mutate({then: 'refuse'}); await tools.validate({})")).await);
    let refused = json!([{"reason": "closed_today"}, {"reason": "composition_policy_denied"}]);
    expect(&done["output"], json!({"effect_receipt": ABSENT, "refused": refused}));
    assert_eq!(probe.validations.load(SeqCst), 1);
}

#[tokio::test]
async fn a_garbled_reply_is_unknown_and_blocks_validation_even_when_caught() {
    let (_w, runtime, probe) = setup();
    for behaviour in ["garble", "omit_the_outcome", "panic"] {
        let source = "const sent = await tools.mutate(input);
                      try { await tools.validate({}) } catch (error) { return [sent, error.child_failure] }";
        let done = wire(runtime.run(editing(source).input(json!({"then": behaviour}))).await);
        expect(&done["output"], unknown_mutation());
        expect(
            &done,
            json!({"success": true, "output": {"result": [
            {"success": false, "output": {"execution_state": "outcome_unknown"}},
            {"failure_kind": "composition_policy_denied"}]}}),
        );
    }
    assert_eq!(probe.validations.load(SeqCst), 0);
}

#[tokio::test]
async fn a_mutation_that_outlasts_the_drain_stays_unknown_until_a_person_settles_it() {
    let (w, runtime, probe) = setup();
    let source = "try { await Promise.all([tools.mutate({then: 'hang'}), tools.validate({})]) } catch {}";
    let request = editing(source).idempotency_key("k");
    let done = wire(runtime.run_until(request.clone(), probe.started.notified()).await);
    expect(&done["output"], unknown_mutation());
    expect(&wire(runtime.run(request.clone()).await)["output"], unknown_mutation());
    assert_eq!((probe.mutations.load(SeqCst), probe.validations.load(SeqCst)), (1, 0));

    let cell = done["output"]["cell_id"].as_str().unwrap();
    expect(
        &w.cli(&["reconcile"]),
        json!({"exit": 3, "unresolved": [{"cell_id": cell, "settle_with": has("--outcome")}]}),
    );
    expect(&w.cli(&["reconcile", "--settle", cell, "--outcome", "happened"]), json!({"exit": 0, "unresolved": []}));
    expect(
        &wire(runtime.run(request).await)["output"],
        json!({
            "effect_receipt": {"children": [{"outcome": "known_result", "state_changed": true}]},
            "warnings": [has("who settled it")],
        }),
    );
}

#[tokio::test]
async fn a_mutation_that_ends_within_the_drain_is_known_and_what_was_queued_is_dropped() {
    let (_w, runtime, probe) = setup();
    let source = "tools.mutate({then: 'wait_for_release'}); await tools.validate({})";
    let cancel = async {
        probe.started.notified().await;
        let release = probe.clone();
        tokio::spawn(async move { release.release.notify_one() });
    };
    let done = wire(runtime.run_until(editing(source), cancel).await);
    expect(
        &done,
        json!({"success": false, "output": {
            "failure_kind": "cancelled",
            "effect_receipt": {"children": [{"outcome": "known_result", "state_changed": true}]},
        }}),
    );
    assert_eq!(probe.validations.load(SeqCst), 0);
}

#[tokio::test]
async fn reads_overlap_eight_at_a_time() {
    let (_w, runtime, _) = setup();
    let done =
        runtime.run(Request::new(Mode::Read, "await Promise.all(Array.from({length: 24}, () => tools.meet({})))"));
    expect(&wire(done.await), json!({"success": true, "output": {"stats": {"tool_calls": 24, "max_in_flight": 8}}}));
}

#[tokio::test]
async fn a_spinning_cell_delays_no_other_and_a_dropped_one_is_recorded() {
    let (w, runtime, probe) = setup();
    let spinning = editing("await tools.mutate({then: 'succeed'}); for (;;) {}").idempotency_key("spin");
    tokio::select! {
        _ = runtime.run(spinning.timeout(Duration::from_secs(300))) => panic!("the loop ended"),
        other = async {
            probe.started.notified().await;
            runtime.run(editing("return 7")).await
        } => assert_eq!(other.output.result, Some(json!(7))),
    }
    runtime.drain().await;
    expect(
        &w.call("read_cell", json!({"idempotency_key": "spin"}))["output"],
        json!({
            "failure_kind": "cancelled", "effect_receipt": {"known_results": 1},
        }),
    );
}

#[tokio::test]
async fn a_missing_scope_is_named_before_any_script_runs() {
    let w = Workspace::new();
    let runtime = builder(&w).scopes(&[Scope::ProjectRead, Scope::ProjectWrite]).build().unwrap();
    expect(
        &wire(runtime.run(editing(EDIT)).await),
        json!({
            "error": has("job:run"), "output": {"cell_id": ABSENT, "effect_receipt": ABSENT},
        }),
    );
    let stopped = runtime.call("stop_job", json!({"job_id": "a", "confirm": true})).await;
    assert_eq!(stopped.output["failure_kind"], "insufficient_scope");
    assert_eq!(w.read(FILE), "before\n");
}

#[tokio::test]
async fn a_dry_run_does_not_send_an_added_mutation() {
    let (_w, runtime, probe) = setup();
    let done = wire(runtime.run(editing("await tools.mutate({then: 'succeed'})").dry_run(true)).await);
    expect(&done["output"], json!({"refused": [{"reason": "dry_run", "message": has("cannot cover")}]}));
    assert_eq!(probe.mutations.load(SeqCst), 0);
}

#[tokio::test]
async fn a_held_added_mutation_is_sent_once_by_the_program_that_has_it() {
    let (w, probe) = (Workspace::new(), Arc::<Probe>::default());
    w.write("cellgate.toml", "[approval]\ntools = ['mutate']");
    let runtime = builder(&w).tool(Mutate(probe.clone())).build().unwrap();
    let held = wire(runtime.run(editing("await tools.mutate({then: 'succeed'})")).await);
    expect(&held["output"], json!({"verdict": "pending", "approval": {"arguments": {"then": "succeed"}}}));
    expect(&w.cli(&["approve", "last"]), json!({"exit": 1, "error": has("only the program that added")}));
    expect(
        &wire(runtime.approve("last", "a reviewer").await)["output"],
        json!({"verdict": "ok", "approved_by": "a reviewer"}),
    );
    expect(&wire(runtime.approve("last", "a reviewer").await), json!({"error": has("already approved")}));
    assert_eq!(probe.mutations.load(SeqCst), 1);
}

#[tokio::test]
async fn bad_set_up_is_an_error_that_says_what_to_do() {
    let w = Workspace::new();
    let twice = builder(&w).tool(Meet(Barrier::new(1))).tool(Meet(Barrier::new(1))).build();
    assert!(twice.err().unwrap().to_string().contains("must not be in use"));
    let inside = builder(&w).state_folder(w.path("state")).build();
    assert!(inside.err().unwrap().to_string().contains("inside the workspace"));
    let no_helper = builder(&w).worker_executable("true").build().unwrap().run(editing("return 1")).await;
    assert!(no_helper.error.unwrap().contains("run_helper_if_asked"));
}

#[tokio::test]
async fn a_tool_described_at_run_time_gets_only_what_fits_and_needs_no_project() {
    let (w, seen) = (Workspace::bare(), Arc::new(std::sync::Mutex::new(Vec::new())));
    let noted = seen.clone();
    let send = cellgate::DynamicTool::new("send", Class::OutsideMutation, move |arguments, _| {
        noted.lock().unwrap().push(arguments.clone());
        async move { Answer::mutated(arguments, true) }
    })
    .arguments_schema(json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}));
    let builder = Runtime::builder_without_project().state_folder(w.state()).worker_executable(BINARY);
    let runtime = builder.dynamic_tool(send).build().unwrap();
    for (source, problem) in [
        ("await tools.send({id: 'one'})", "id: \"one\" is not of type \"integer\""),
        ("await tools.send({id: 9007199254740993})", "rounded"),
        ("await tools.read_files({items: []})", "not a function"),
    ] {
        expect(&wire(runtime.run(editing(source)).await), json!({"error": has(problem)}));
    }
    let done = wire(runtime.run(editing("return (await tools.send({id: '9007199254740993'})).output")).await);
    expect(&done["output"], json!({"verdict": "ok", "result": {"id": "9007199254740993"}}));
    assert_eq!(*seen.lock().unwrap(), [json!({"id": 9_007_199_254_740_993_u64})]);
}
