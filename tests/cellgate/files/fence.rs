//! The write counter, as a validator sees it.

use serde_json::{Value, json};

use super::Batch;
use crate::harness::{CHECK, expect};

fn source_state(batch: &Batch) -> Value {
    batch.workspace.validator("true", "");
    let checked = batch.workspace.run(&format!("{CHECK} return check.output.source_state"), &["--mode", "check"]);
    checked["output"]["result"].clone()
}

#[test]
fn a_write_and_its_undo_each_move_the_counter_twice_and_a_refusal_does_not() {
    let batch = Batch::new();
    let done = batch.run("");
    expect(&source_state(&batch), json!({"start_fence": {"generation": 2, "quiescent": true}}));
    expect(&batch.run(""), json!({"exit": 1}));
    batch.workspace.call("undo_cell", json!({"cell_id": done["output"]["cell_id"]}));
    expect(&source_state(&batch), json!({"start_fence": {"generation": 4, "quiescent": true}}));
}

#[test]
fn the_fence_is_not_quiescent_until_an_unknown_write_is_resolved() {
    let batch = Batch::new();
    assert!(batch.crash_at("write.swap#4"));
    expect(&source_state(&batch), json!({"observed_mutation_fence": "unknown", "start_fence": {"quiescent": false}}));
    batch.workspace.cli(&["reconcile"]);
    expect(&source_state(&batch), json!({"observed_mutation_fence": "uncrossed", "start_fence": {"quiescent": true}}));
}
