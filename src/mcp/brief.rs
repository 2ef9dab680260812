//! A result that says each thing once. What a script made of its own is left as it is, and the record stays whole.

use serde_json::{Map, Value, json};

use super::fit::{self, cut_text};
use crate::runtime::entry::{Served, mode_of};

const OBSERVE: &str = "observe_jobs";
const MESSAGE_BYTES: usize = 450;
/// Of each stream, where no failure could be read out of them.
const LOG_BYTES: usize = 1500;
const MOST_FINDINGS: usize = 20;

/// The fields that a brief result may lack, though a whole one always has them.
pub const OPTIONAL: &str = "stats content consequential_calls known_results job_handoffs outcome_unknown \
    observed_mutation_fence retry_same_call_unchanged stdout_tail stderr_tail effective_timeout_secs sync_wait_secs";

#[derive(Clone, Copy)]
pub struct Brevity {
    is_brief: bool,
    /// The tool is one whose results have a brief form.
    has_form: bool,
    /// The caller has asked for a job's log.
    wants_log: bool,
}

impl Brevity {
    pub fn of(tool: &str, arguments: &Value, by_default: bool) -> Self {
        let has_form = tool == OBSERVE || mode_of(tool).is_some();
        let asked = arguments["brief"].as_bool().filter(|_| has_form);
        Self { is_brief: asked.unwrap_or(by_default), has_form, wants_log: arguments["tail_lines"].as_u64() > Some(0) }
    }

    pub fn of_cell(is_brief: bool) -> Self {
        Self { is_brief, has_form: true, wants_log: false }
    }

    pub fn apply(self, served: &Served, mut result: Value) -> Value {
        match (served, result["output"].as_object_mut()) {
            _ if !self.is_brief => return result,
            (Served::Cell(_), Some(output)) => cell(output),
            (Served::Call(_), Some(output)) if self.has_form => {
                let items = output.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten();
                items.filter_map(|it| it["output"].as_object_mut()).for_each(|job| self.job(job));
            }
            _ => {}
        }
        fit::within(served, result, fit::RESULT_BYTES)
    }

    fn job(self, job: &mut Map<String, Value>) {
        let Some(Value::Object(result)) = job.get_mut("validation") else { return };
        validation(result);
        let is_running = result.get("execution_state").is_some_and(|it| it == "pending");
        drop_fields(
            result,
            "effective_timeout_secs sync_wait_secs toolchain job_id continuation execution_state exit_code",
        );
        if self.wants_log {
            return drop_fields(result, "stdout_tail stderr_tail");
        }
        // A job that has ended has what is worth reading of its log in its result.
        let logs = ["stdout_tail", "stderr_tail"].map(|it| job.shift_remove(it));
        let latest = logs.iter().flatten().find_map(|it| it.as_str()?.lines().rfind(|line| !line.trim().is_empty()));
        job.extend(latest.filter(|_| is_running).map(|it| ("latest_line".into(), cut_text(it, 200).into())));
    }
}

fn cell(output: &mut Map<String, Value>) {
    // The message is the result's `error`, and the freshness on the receipt has said what the snapshot is for.
    drop_fields(output, "stats message snapshot_id");
    output.retain(|name, value| name != "content" || *value != json!([]));
    if let Some(Value::Object(recovery)) = output.get_mut("recovery") {
        drop_fields(recovery, "retry_same_call_unchanged");
    }
    if let Some(Value::Object(receipt)) = output.get_mut("effect_receipt") {
        receipt.retain(|name, _| name == "children");
        let effects = receipt.values_mut().filter_map(Value::as_array_mut).flatten();
        effects.filter_map(Value::as_object_mut).for_each(source_state);
    }
    output.get_mut("approval").and_then(Value::as_object_mut).into_iter().for_each(count_diff);
    output.get_mut("result").into_iter().for_each(replies_in);
    count_diff(output);
}

/// Finds the replies of edits and validators, wherever the script has put them, by fields that only they have.
fn replies_in(value: &mut Value) {
    let has = |value: &Value, names: &str| names.split(' ').all(|it| value.get(it).is_some());
    let is_validation = has(&value["source_state"], "observed_mutation_fence") && has(value, "job_id command_summary");
    let is_edit = has(value, "changed state_changed execution_state changed_paths files");
    match value {
        Value::Object(fields) if is_validation => {
            validation(fields);
            // The receipt has these.
            drop_fields(fields, "source_state continuation");
        }
        Value::Object(fields) if is_edit => {
            drop_fields(fields, "changed state_changed execution_state files");
            count_diff(fields);
        }
        Value::Object(fields) => fields.values_mut().for_each(replies_in),
        Value::Array(items) => items.iter_mut().for_each(replies_in),
        _ => {}
    }
}

fn validation(result: &mut Map<String, Value>) {
    let has_failed = result.get("passed").is_some_and(|it| it == false);
    let is_explained = result.get_mut("diagnostics").is_some_and(|it| findings(it, has_failed));
    drop_fields(result, "program command_summary duration_ms sandbox_note hint");
    result.retain(|name, value| match &**name {
        "stdout_tail" | "stderr_tail" => has_failed && !is_explained && value != "",
        "diagnostics" => has_failed,
        "tests_run_count" => !has_failed,
        "execution_state" => value != "completed",
        "failure_kind" => value != "validation_failed",
        "sandbox" => value == "none",
        "workspace_audit" => value["status"] != "clean",
        "killed_by_host" | "warnings_count" => value != false && value != 0,
        _ => true,
    });
    for (_, log) in result.iter_mut().filter(|(name, _)| name.ends_with("_tail")) {
        *log = log.as_str().map(|it| &it[it.ceil_char_boundary(it.len().saturating_sub(LOG_BYTES))..]).into();
    }
    source_state(result);
}

/// Keeps what made the validator fail, and says whether there is any.
fn findings(findings: &mut Value, has_failed: bool) -> bool {
    let is_error = |it: &Value| it["severity"] != "warning";
    let has_tests = findings["failed_test_details"].as_array().is_some_and(|it| !it.is_empty());
    if let Some(Value::Array(diagnostics)) = findings.get_mut("diagnostics")
        && (has_tests || diagnostics.iter().any(is_error))
    {
        diagnostics.retain(is_error);
    }
    let (mut kept, mut omitted) = (0, 0);
    for list in findings.as_object_mut().into_iter().flat_map(Map::values_mut).filter_map(Value::as_array_mut) {
        omitted += list.drain(MOST_FINDINGS.min(list.len())..).count();
        kept += list.len();
        for message in list.iter_mut().filter_map(|it| it.get_mut("message")) {
            *message = message.as_str().map(|it| cut_text(it, MESSAGE_BYTES)).into();
        }
    }
    if omitted > 0 {
        findings["omitted"] = omitted.into();
    }
    has_failed && kept > 0
}

fn source_state(holder: &mut Map<String, Value>) {
    if let Some(Value::Object(state)) = holder.get_mut("source_state") {
        state.retain(|name, _| matches!(&**name, "freshness" | "altered" | "old_build"));
    }
}

/// Puts `diff_counts` in the place of `diff`.
fn count_diff(holder: &mut Map<String, Value>) {
    let Some(Value::String(diff)) = holder.shift_remove("diff") else { return };
    let (mut added, mut removed, mut left) = (0, 0, 0_usize);
    for line in diff.split('\n') {
        match (left, line.bytes().next()) {
            (0, _) if line.starts_with("@@ ") => {
                let length = |range: &str| range.split_once(',').and_then(|it| it.1.parse().ok()).unwrap_or(1);
                left = line.split(' ').skip(1).take(2).map(length).fold(0, usize::saturating_add);
            }
            (1.., Some(b'+')) => (added, left) = (added + 1, left - 1),
            (1.., Some(b'-')) => (removed, left) = (removed + 1, left - 1),
            (2.., Some(b' ')) => left -= 2,
            _ => {}
        }
    }
    holder.insert("diff_counts".into(), json!({"added": added, "removed": removed}));
}

fn drop_fields(holder: &mut Map<String, Value>, names: &str) {
    names.split(' ').for_each(|name| drop(holder.shift_remove(name)));
}
