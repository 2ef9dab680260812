//! Work on text and collections, beside Node without its compiler.

use std::process::Command;

use serde_json::Value;

use crate::measure::{Bench, report, side_by_side};

const SET_UP: &str = r#"
    const text = "let value = compute(1);\n".repeat(43690);
    const json = JSON.stringify(Array.from({length: 20000}, (_, n) => ({id: n, name: "item " + n, tags: ["a", "b"]})));
"#;
const WORK: [(&str, &str); 5] = [
    ("`split`", r#"text.split("\n")"#),
    ("`replaceAll`", r#"text.replaceAll("value", "v")"#),
    ("Regex `replace`", r#"text.replace(/comp(ute)/g, "$1")"#),
    ("Regex `split`", r"text.split(/\r?\n/)"),
    ("`JSON.parse`", "JSON.parse(json)"),
];
const COLLECTIONS: [(&str, &str); 5] = [
    ("10,000 `unshift`s", "const made = []; for (let i = 0; i < 1e4; i++) made.unshift(i)"),
    (
        "5,000 `splice`s of 10,000 items",
        "const made = Array(1e4).fill('a'); for (let i = 0; i < 5e3; i++) made.splice(i, 1)",
    ),
    ("100,000 `+=`", "let made = ''; for (let i = 0; i < 1e5; i++) made += 'line ' + i"),
    (
        "100,000 `delete`s from a Map",
        "const map = new Map(Array.from({length: 1e5}, (_, i) => [i, i])); for (let i = 1; i < 1e5; i++) map.delete(i);
         const made = [...map]",
    ),
    (
        "A regex literal, 100,000 times",
        r"const made = []; for (let i = 0; i < 1e5; i++) if (/^(?:import|export)\s+\w+/.test('let value')) made.push(i)",
    ),
];

pub fn text() {
    for (name, work) in WORK {
        beside_node(&format!("{name} on 1 MB"), SET_UP, &format!("const made = {work}"), 20);
    }
}

pub fn collections() {
    for (name, work) in COLLECTIONS {
        beside_node(name, "", work, 5);
    }
}

/// `work` declares `made`.
fn beside_node(name: &str, set_up: &str, work: &str, repeats: u32) {
    let bench = Bench::new();
    // Reading a character makes Node flatten a string that it has only promised so far.
    let source = format!(
        "{set_up} const start = Date.now(); let size = 0;
         for (let n = 0; n < {repeats}; n++) {{ {work}; made[9]; size += made.length }}
         console.log(JSON.stringify([Date.now() - start, size]))"
    );
    let (mut ours, mut node) = (bench.cell(&source, &[]), bench.command("node", &["--jitless", "-e", &source]));
    assert_eq!(printed(&mut ours)[1], printed(&mut node)[1]);
    let seconds = |command: &mut Command| printed(command)[0].as_f64().unwrap() / 1e3 / f64::from(repeats);
    report(name, "`node --jitless`", side_by_side(3, || seconds(&mut ours), || seconds(&mut node)));
}

fn printed(command: &mut Command) -> Value {
    let document: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    assert_ne!(document["success"], false, "{document}");
    document["output"]["content"][0].as_str().map_or(document.clone(), |text| serde_json::from_str(text).unwrap())
}
