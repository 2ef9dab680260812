//! `serve --http` on a loopback port of its own, and a bare client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use super::client::{STATELESS, stateless_meta};
use crate::harness::Workspace;

pub const ALL_SCOPES: &str = "project:read,project:write,job:run";

pub struct WebServer {
    pub child: Child,
    pub address: String,
}

pub struct Response {
    pub status: u16,
    pub text: String,
}

impl WebServer {
    pub fn start(workspace: &Workspace, flags: &[&str]) -> Self {
        let mut child = workspace.command(&["serve", "--http", "0", "--json"]).args(flags).spawn().unwrap();
        let mut documents = serde_json::Deserializer::from_reader(child.stdout.take().unwrap()).into_iter::<Value>();
        let url = documents.next().unwrap().unwrap()["url"].take();
        let address = url.as_str().unwrap().trim_start_matches("http://").trim_end_matches("/mcp").to_owned();
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self { child, address }
    }

    /// HTTP/1.0, so that the body ends with the connection. `headers` replace the usual ones.
    pub fn begin(&self, route: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
        let length = body.len().to_string();
        let usual = [
            ("Host", self.address.as_str()),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let head: String = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(format!("{route} HTTP/1.0\r\n{head}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    pub fn send(&self, route: &str, headers: &[(&str, &str)], body: &str) -> Response {
        Response::read(self.begin(route, headers, body))
    }

    pub fn begin_call(&self, bearer: &str, tool: &str, arguments: Value) -> TcpStream {
        let params = json!({"name": tool, "arguments": arguments, "_meta": stateless_meta(json!({}))});
        let headers = [
            ("Authorization", bearer),
            ("MCP-Protocol-Version", STATELESS),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", tool),
        ];
        self.begin("POST /mcp", &headers, &request("tools/call", params))
    }

    pub fn call(&self, bearer: &str, tool: &str, arguments: Value) -> Response {
        Response::read(self.begin_call(bearer, tool, arguments))
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Response {
    pub fn read(stream: TcpStream) -> Self {
        let (mut reader, mut text) = (BufReader::new(stream), String::new());
        reader.read_line(&mut text).unwrap();
        let status = text.split(' ').nth(1).unwrap().parse().unwrap();
        reader.read_to_string(&mut text).unwrap();
        Self { status, text }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The last JSON-RPC message, whether it came as a body or as an event.
    #[track_caller]
    pub fn message(&self) -> Value {
        let mut lines = self.text.lines().rev().map(|line| line.trim_start_matches("data:").trim());
        let line = lines.find(|line| line.starts_with('{')).unwrap_or_else(|| panic!("no message in {}", self.text));
        serde_json::from_str(line).unwrap()
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        self.message()["result"]["structuredContent"].take()
    }
}

pub fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

/// Makes a token, and gives the value of the `Authorization` header.
pub fn bearer(workspace: &Workspace, name: &str, scopes: &str) -> String {
    format!("Bearer {}", workspace.cli(&["token", "create", name, "--scopes", scopes])["token"].as_str().unwrap())
}
