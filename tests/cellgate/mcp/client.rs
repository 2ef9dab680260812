//! A bare client for `serve` on stdio. It checks every tool result against the published schema.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Workspace;

pub const REVISIONS: [&str; 3] = ["2025-06-18", "2025-11-25", STATELESS];
/// The revision that has no handshake: each request says who sends it.
pub const STATELESS: &str = "2026-07-28";

pub struct Client {
    child: Child,
    lines: Receiver<String>,
    /// Messages that came while another was awaited.
    pub unread: VecDeque<Value>,
    last_id: u64,
    meta: Value,
    pub tools: Vec<Value>,
}

impl Client {
    pub fn start(workspace: &Workspace, flags: &[&str]) -> Self {
        Self::spawn(workspace, flags).greet("2025-11-25", json!({}))
    }

    pub fn spawn(workspace: &Workspace, flags: &[&str]) -> Self {
        let mut command = workspace.command(&["serve"]);
        let mut child = command.args(flags).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines, unread: VecDeque::new(), last_id: 0, meta: json!({}), tools: Vec::new() }
    }

    pub fn greet(mut self, revision: &str, capabilities: Value) -> Self {
        if revision == STATELESS {
            self.meta = stateless_meta(capabilities);
            let versions = &self.ask("server/discover", json!({}))["result"]["supportedVersions"];
            assert!(versions.as_array().unwrap().contains(&json!(revision)), "{versions}");
        } else {
            let agreed = self.ask("initialize", handshake(revision, capabilities));
            assert_eq!(agreed["result"]["protocolVersion"], revision);
            self.notify("notifications/initialized", json!({}));
        }
        self.tools = self.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone();
        self
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in self.meta.as_object().unwrap() {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        self.write(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string());
        self.last_id
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The first message, old or new, that is `wanted`.
    #[track_caller]
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(position) = self.unread.iter().position(&wanted) {
                return self.unread.remove(position).unwrap();
            }
            let line = self.lines.recv_timeout(Duration::from_secs(60)).expect("a message from the server");
            self.unread.push_back(serde_json::from_str(&line).expect("only protocol on standard output"));
        }
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin_call(tool, arguments);
        self.result(tool, id)
    }

    /// The structured result of the call `id`, once all that is promised of every result has been checked.
    #[track_caller]
    pub fn result(&mut self, tool: &str, id: u64) -> Value {
        let response = self.response(id);
        let (result, text) = (&response["result"]["structuredContent"], &response["result"]["content"][0]["text"]);
        let text = text.as_str().unwrap_or_else(|| panic!("no result in {response}"));
        assert_eq!(&serde_json::from_str::<Value>(text).unwrap(), result);
        assert_eq!(response["result"]["isError"], result["success"] == false);
        assert!(result["success"] == true || text.chars().count() < 10_000, "an error of {} bytes", text.len());
        if let Some(listed) = self.tools.iter().find(|listed| listed["name"] == tool)
            && let Err(error) = jsonschema::validate(&listed["outputSchema"], result)
        {
            panic!("{tool} broke its output schema at {}: {error}", error.instance_path());
        }
        result.clone()
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn terminate(&mut self) {
        terminate(&self.child);
    }

    /// `Child::wait` would close the input first.
    pub fn exit_status(&mut self) -> ExitStatus {
        let _input = self.child.stdin.take();
        self.child.wait().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn terminate(child: &Child) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), rustix::process::Signal::TERM).unwrap();
}

pub fn handshake(revision: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}})
}

pub fn stateless_meta(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    })
}
