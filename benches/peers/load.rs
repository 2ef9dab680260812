//! 100,000 cells through one server from 32 callers, one in a hundred a runaway.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{BINARY, Bench, children, megabytes};

const CELLS: u64 = 100_000;
const CALLERS: u64 = 32;
const RUNAWAYS: [(&str, &str); 4] = [
    ("for (;;) {}", "timeout"),
    ("/(a+)+$/.test('a'.repeat(60) + 'b')", "timeout"),
    ("'x'.repeat(2 ** 29).repeat(4)", "memory_limit_exceeded"),
    ("(function again() { again() })()", "runtime_error"),
];

fn runaway(id: u64) -> Option<(&'static str, &'static str)> {
    id.is_multiple_of(100).then(|| RUNAWAYS[id as usize / 100 % RUNAWAYS.len()])
}

/// Each has an input of its own, or the server would take it for a twin and run it once.
fn request(id: u64) -> Value {
    let work = "return (await tools.read_files({items: [{path: 'a.txt'}]})).output.items[0].output.text + input";
    let (source, failure) = runaway(id).unwrap_or((work, ""));
    let arguments =
        json!({"source": source, "input": id, "timeout_ms": if failure == "timeout" { 100 } else { 30_000 }});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "execute_code_mode", "arguments": arguments}})
}

pub fn load() {
    let bench = Bench::new();
    bench.write("a.txt", "cell ");
    let mut server = bench.command(BINARY, &["serve"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut requests, mut replies) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut send = move |message: Value| requests.write_all(format!("{message}\n").as_bytes()).unwrap();
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "load", "version": "1"}});
    send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}));
    replies.next().unwrap().unwrap();
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));

    let start = Instant::now();
    (1..=CALLERS).map(request).for_each(&mut send);
    for answered in 1..=CELLS {
        let reply: Value = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        let (id, output) = (reply["id"].as_u64().unwrap(), &reply["result"]["structuredContent"]["output"]);
        match runaway(id) {
            Some((_, failure)) => assert_eq!(output["failure_kind"], failure, "{reply}"),
            None => assert_eq!(output["result"], format!("cell {id}"), "{reply}"),
        }
        assert!(output["warnings"].is_null(), "{reply}");
        if answered + CALLERS <= CELLS {
            send(request(answered + CALLERS));
        }
        if answered % (CELLS / 5) == CELLS / 10 {
            let pid = server.id();
            let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
            let processes = children(pid).into_iter().map(|child| 1 + children(child).len()).sum::<usize>();
            println!(
                "| after {answered} | {:.0} MB | {descriptors} descriptors | {processes} processes |",
                megabytes(pid, "Rss")
            );
        }
    }
    println!(
        "\n{CELLS} cells, each answered correctly, at {:.0} a second",
        CELLS as f64 / start.elapsed().as_secs_f64()
    );
    drop(send);
    assert!(server.wait().unwrap().success());
}
