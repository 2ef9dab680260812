//! What a script can be, what it can use, and what it is told when it goes wrong.

mod faults;
mod forms;
mod helpers;
mod limits;
mod meaning;
mod mistakes;
mod modules;
#[cfg(target_os = "linux")]
mod processes;

use cellgate::{Mode, Request, Runtime};
use serde_json::{Value, json};

use crate::harness::{BINARY, Workspace};

/// Runs cells through the library, and so on forked workers.
struct Cells {
    runtime: Runtime,
    threads: tokio::runtime::Runtime,
    _workspace: Workspace,
}

impl Cells {
    fn new() -> Self {
        Self::in_workspace(Workspace::new())
    }

    fn in_workspace(workspace: Workspace) -> Self {
        let threads = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let builder = Runtime::builder(&workspace.root).state_folder(workspace.state()).worker_executable(BINARY);
        let runtime = threads.block_on(async { builder.ready_workers(2).build().unwrap() });
        Self { runtime, threads, _workspace: workspace }
    }

    /// The result's `output`.
    fn run(&self, source: &str) -> Value {
        let request = Request::new(Mode::Read, source).input(json!({"n": 7}));
        json!(self.threads.block_on(self.runtime.run(request)).output)
    }
}

/// Each source must return its value, with no warning.
#[track_caller]
fn check_results<'a>(cases: impl IntoIterator<Item = (&'a str, Value)>) {
    let cells = Cells::new();
    for (source, wanted) in cases {
        let output = cells.run(source);
        let is_right = output["verdict"] == "ok" && output["result"] == wanted && output["warnings"].is_null();
        assert!(is_right, "{source}\nshould give {wanted}, but gave {output:#}");
    }
}
