//! Another server over HTTP, where a library would like to try again.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::other_servers::{configure, receipt_of, send};
use super::web::{ALL_SCOPES, WebServer, bearer};
use crate::harness::{EDIT, FILE, Workspace, expect, has};

/// A server that answers every call with the raw HTTP `response`. Gives its URL and its count of calls.
pub fn answering_with(response: &'static str) -> (String, Arc<AtomicUsize>) {
    let (listener, calls) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, counted) = (format!("http://{}/mcp", listener.local_addr().unwrap()), calls.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request = read_body(&stream).unwrap_or_default();
            let reply = |result: Value| {
                let body = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
                format!("HTTP/1.0 200 OK\r\nContent-Type: application/json\r\nMcp-Session-Id: s\r\n\r\n{body}")
            };
            let server = json!({"name": "notes", "version": "1"});
            let response = match request["method"].as_str() {
                Some("initialize") => {
                    reply(json!({"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": server}))
                }
                Some("tools/list") => reply(json!({"tools": [{"name": "send", "inputSchema": {"type": "object"}}]})),
                Some("tools/call") => {
                    counted.fetch_add(1, Ordering::SeqCst);
                    response.replace("$ID", &request["id"].to_string())
                }
                Some(_) => "HTTP/1.0 202 Accepted\r\n\r\n".into(),
                None => "HTTP/1.0 405 Method Not Allowed\r\n\r\n".into(),
            };
            let _ = stream.write_all(response.as_bytes());
        }
    });
    (url, calls)
}

fn read_body(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
    serde_json::from_reader(reader.take(length)).ok()
}

#[test]
fn no_response_makes_it_send_the_call_again() {
    for response in [
        "",
        "HTTP/1.0 404 Not Found\r\n\r\n",
        "HTTP/1.0 503 Service Unavailable\r\nRetry-After: 0\r\n\r\n",
        "HTTP/1.0 504 Gateway Timeout\r\nContent-Type: application/json\r\n\r\n\
         {\"jsonrpc\": \"2.0\", \"id\": $ID, \"error\": {\"code\": -32002, \"message\": \"no answer\"}}",
        "HTTP/1.0 307 Temporary Redirect\r\nLocation: /mcp\r\n\r\n",
        "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\nid: 1\nretry: 1\ndata:\n\n",
        "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{\"jsonrpc\":",
    ] {
        let (workspace, (url, calls)) = (Workspace::new(), answering_with(response));
        configure(&workspace, &format!("url = '{url}'\ntimeout_secs = 2"));
        expect(&workspace.run(&send("a"), &[]), receipt_of(json!({"outcome": "outcome_unknown"})));
        assert_eq!(calls.load(Ordering::SeqCst), 1, "{response}");
    }
}

#[test]
fn a_real_server_is_called_with_the_token_from_the_environment() {
    let (far, mut near) = (Workspace::new(), Workspace::new());
    let (token, server) = (bearer(&far, "near", ALL_SCOPES), WebServer::start(&far, &[]));
    configure(&near, &format!("url = 'http://{}/mcp'\nbearer_token_env = 'FAR_TOKEN'", server.address));
    let source = format!("await tools.notes.execute_mutating_code_mode({})", json!({"source": EDIT}));

    near.env.push(("FAR_TOKEN".into(), "not the token".into()));
    let refused = json!({"refused": [{"reason": "server_unavailable", "message": has("bearer_token_env")}]});
    expect(&near.run(&source, &[])["output"], refused);
    near.env.push(("FAR_TOKEN".into(), token["Bearer ".len()..].into()));
    expect(&near.run(&source, &[]), receipt_of(json!({"success": true})));
    assert_eq!(far.read(FILE), "after\n");
}

#[test]
fn a_url_with_credentials_is_refused_and_not_repeated() {
    let workspace = Workspace::new();
    for url in ["http://me:hunter2@127.0.0.1/mcp", "http://127.0.0.1/mcp?api_key=hunter2", "hunter2"] {
        let config = workspace.file_outside("given.toml", format!("[mcp_servers.notes]\nurl = '{url}'"));
        let (code, said) = workspace.plain(&["run", "-e", "1", "--config", &config]);
        assert!(code == 2 && said.contains("mcp_servers.notes") && !said.contains("hunter2"), "{code}: {said}");
    }
}
