//! Waiting for a long validator with no polling by the model: `wait_secs`, and MCP tasks.

use serde_json::{Value, json};

use super::MUTATE;
use super::client::{Client, STATELESS};
use crate::harness::{CHECK, EDIT, GATED, Workspace, expect, until};

fn impatient() -> Workspace {
    let workspace = Workspace::new();
    workspace.validator(GATED, "[limits]\nhandoff_secs = 0");
    workspace
}

fn with_tasks(workspace: &Workspace) -> (Client, Value) {
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let mut client = Client::spawn(workspace, &[]).greet(STATELESS, capabilities);
    let id = client.begin_call(MUTATE, json!({"source": format!("{EDIT}{CHECK}")}));
    let task = json!({"taskId": client.response(id)["result"]["taskId"]});
    until("the validator", || workspace.starts() == 1);
    expect(&client.ask("tasks/get", task.clone()), json!({"result": {"status": "working"}}));
    (client, task)
}

fn outcome(client: &mut Client, task: &Value) -> Value {
    until("the task", || client.ask("tasks/get", task.clone())["result"]["status"] == "completed");
    client.ask("tasks/get", task.clone())["result"]["result"]["structuredContent"]["output"].take()
}

#[test]
fn wait_secs_keeps_the_cell_waiting_for_its_validator() {
    let workspace = impatient();
    let mut client = Client::start(&workspace, &[]);
    let id = client.begin_call(MUTATE, json!({"source": format!("{EDIT}{CHECK}"), "wait_secs": 100}));
    until("the validator", || workspace.starts() == 1);
    workspace.release(0);
    let children = json!([{}, {"outcome": "known_result"}]);
    expect(&client.result(MUTATE, id)["output"], json!({"verdict": "ok", "effect_receipt": {"children": children}}));
}

#[test]
fn a_long_cell_is_a_task_that_ends_with_the_validators_verdict() {
    let workspace = impatient();
    let (mut client, task) = with_tasks(&workspace);
    workspace.release(1);
    expect(&outcome(&mut client, &task), json!({"verdict": "failed"}));
}

#[test]
fn a_cancelled_task_still_gives_its_receipt() {
    let workspace = impatient();
    let (mut client, task) = with_tasks(&workspace);
    client.ask("tasks/cancel", task.clone());
    let receipt = json!({"children": [{"state_changed": true}, {"success": false}]});
    expect(&outcome(&mut client, &task), json!({"failure_kind": "cancelled", "effect_receipt": receipt}));
}
