//! Ten times the usual size, and one step past each limit.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::measure::{BINARY, Bench, children, duration, median};

const ROUNDS: usize = 5;
const MEMORY_CAP_KIB: u32 = 1 << 20;

/// Makes the workspace and the script for a size.
type Prepare = fn(usize) -> (Bench, String);

pub fn growth() {
    let cases: [(&str, usize, Prepare); 8] = [
        ("Text: split, replace and join, 1 to 10 MB", 43_690, |lines| {
            let work = r#".split("\n").join("\r\n").replace(/value/g, "v").replaceAll("\r", "").length"#;
            (Bench::new(), format!(r#"return "let value = compute(1);\n".repeat({lines}){work}"#))
        }),
        ("Text built with `+=`, 10,000 to 100,000 pieces", 10_000, |pieces| {
            (
                Bench::new(),
                format!("let text = ''; for (let n = 0; n < {pieces}; n++) text += 'line ' + n; return text.length"),
            )
        }),
        ("Deletes from a Map, 10,000 to 100,000", 10_000, |keys| deletes(keys, "new Map(pairs)", "all.delete(key)")),
        ("Deletes from a Set, 10,000 to 100,000", 10_000, |keys| {
            deletes(keys, "new Set(pairs.map(([key]) => key))", "all.delete(key)")
        }),
        ("Deletes from an object, 2,000 to 20,000", 2_000, |keys| {
            deletes(keys, "Object.fromEntries(pairs)", "delete all[key]")
        }),
        ("Files in an edit, 100 to 1,000", 100, |files| {
            let change = "({path: `src/m${n / 100 | 0}/f${n}.rs`, edits: [{kind: 'insert_before', anchor_text: 'fn f', new_text: ' '}]})";
            let changes = format!("Array.from({{length: {files}}}, (_, n) => {change})");
            (Bench::with_tree(files), format!("await tools.edit_project_files({{changes: {changes}}}); return"))
        }),
        ("Calls in a cell, 100 to 1,000", 100, |calls| {
            let read = "await tools.read_files({items: [{path: 'src/m0/f0.rs'}]})";
            (Bench::with_tree(1), format!("for (let n = 0; n < {calls}; n++) {read}"))
        }),
        ("Files searched, 10,000 to 100,000", 10_000, |files| {
            (
                Bench::with_tree(files),
                "await tools.search_project_texts({queries: [{pattern: 'needle'}]}); return".into(),
            )
        }),
    ];
    for (name, usual, prepare) in cases {
        let [small, large] = [usual, usual * 10].map(|size| {
            let (bench, source) = prepare(size);
            let samples: Vec<_> = (0..ROUNDS).map(|_| watch(&mut bench.cell(&source, &[]), 0)).collect();
            (median(samples.iter().map(|it| it.0)), median(samples.iter().map(|it| it.1)))
        });
        let time = format!("{} to {}, {:.1}×", duration(small.0), duration(large.0), large.0 / small.0);
        println!("| {name} | {time} | {:.0} to {:.0} MB, {:.1}× |", small.1, large.1, large.1 / small.1);
    }
}

fn deletes(keys: usize, all: &str, delete: &str) -> (Bench, String) {
    let pairs = format!("Array.from({{length: {keys}}}, (_, n) => ['key' + n, n])");
    (Bench::new(), format!("const pairs = {pairs}, all = {all}; for (const [key] of pairs) {delete}"))
}

pub fn limits() {
    let bench = Bench::new();
    bench.write("large.txt", &"x".repeat((32 << 20) + 1));
    let refuse =
        |call: &str| format!("const it = await {call}; throw new Error(it.error ?? JSON.stringify(it.output))");
    let creations = "Array.from({length: 1001}, (_, n) => ({kind: 'create', path: `f${n}`, content: ''}))";
    for (limit, source, exit, said) in [
        ("source_bytes", ";".repeat((1 << 20) + 1), 2, "source_bytes"),
        ("script_seconds", "for (;;) {}".into(), 1, "script_seconds"),
        ("memory_mib", "new Uint8Array(513 << 20)".into(), 1, "memory_limit_exceeded"),
        (
            "tool_calls",
            "for (let n = 0; n < 1025; n++) tools.read_files({items: [{path: 'a'}]})".into(),
            1,
            "nested_tool_calls",
        ),
        ("output, 16 MiB", "text('x'.repeat((16 << 20) + 1))".into(), 1, "output_limit_exceeded"),
        (
            "files_per_call",
            refuse(&format!("tools.edit_project_files({{changes: {creations}}})")),
            1,
            "batch_too_large",
        ),
        ("file_bytes", refuse("tools.read_files({items: [{path: 'large.txt'}]})"), 1, "too_large"),
    ] {
        let (script, result) = (bench.file_outside("limit.js", &source), bench.file_outside("result.json", ""));
        let capped = format!(r#"ulimit -d {MEMORY_CAP_KIB}; exec "$0" run --json "$1" > "$2""#);
        let (seconds, megabytes) = watch(bench.command("sh", &["-c", &capped, BINARY]).args([&script, &result]), exit);
        let result = std::fs::read_to_string(result).unwrap();
        assert!(result.contains(said), "{limit}: {result:.2000}");
        println!("| `{limit}` | {} | {megabytes:.0} MB |", duration(seconds));
    }
}

/// Seconds, and the sum of the peak sizes of the host and its worker in MB, as last seen.
fn watch(command: &mut Command, exit: i32) -> (f64, f64) {
    let start = Instant::now();
    let mut host = command.stdout(Stdio::null()).spawn().unwrap();
    let (pid, mut peak) = (host.id(), 0.0_f64);
    let waiter = std::thread::spawn(move || (host.wait().unwrap(), start.elapsed()));
    while !waiter.is_finished() {
        peak = peak.max(children(pid).into_iter().chain([pid]).filter_map(peak_megabytes).sum());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let (status, elapsed) = waiter.join().unwrap();
    assert_eq!(status.code(), Some(exit), "{command:?}");
    (elapsed.as_secs_f64(), peak)
}

fn peak_megabytes(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim_end_matches("kB").trim();
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}
