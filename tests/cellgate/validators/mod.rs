//! Validators, jobs, source state and evidence.

mod cargo;
mod configured;
mod evidence;
mod formatting;
mod gaps;
mod jobs;
mod nothing_checked;
mod other_bytes;
mod toolchains;

use serde_json::{Value, json};

use crate::harness::{CHECK, Workspace};

impl Workspace {
    /// A validator's reply. Unlike a direct call, a cell waits however slow the machine is.
    #[track_caller]
    fn awaited(&self, tool: &str, arguments: Value) -> Value {
        let mut done = self.run(&format!("return await tools.{tool}({arguments})"), &["--mode", "check"]);
        assert_eq!(done["success"], true, "{done:#}");
        done["output"]["result"].take()
    }

    #[track_caller]
    fn validate(&self, arguments: Value) -> Value {
        self.awaited("project_validate", arguments)
    }

    /// Starts the `check` action and gives its job's id at once.
    #[track_caller]
    fn hand_off(&self, flags: &[&str]) -> String {
        let done = self.run(CHECK, &[&["--mode", "check", "--handoff-after", "0"], flags].concat());
        let id = done["output"]["effect_receipt"]["children"][0]["job_id"].as_str();
        id.unwrap_or_else(|| panic!("no hand-off: {done:#}")).to_owned()
    }

    #[track_caller]
    fn job_now(&self, id: &str) -> Value {
        self.call("observe_jobs", json!({"items": [{"job_id": id}]}))["output"]["items"][0]["output"].take()
    }

    #[track_caller]
    pub fn job_at_its_end(&self, id: &str) -> Value {
        let arguments = json!({"items": [{"job_id": id}], "wait_secs": 55, "wake_on": "terminal"});
        self.call("observe_jobs", arguments)["output"]["items"][0]["output"].take()
    }

    #[track_caller]
    fn listed_jobs(&self, arguments: Value) -> Value {
        self.call("list_jobs", arguments)["output"]["jobs"].take()
    }

    #[track_caller]
    fn evidence_status(&self) -> Value {
        self.call("read_session_handoff", json!({}))["output"]["validation"]["current_evidence"]["status"].take()
    }
}
