//! Work on a megabyte of text, beside Node without its compiler.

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
const REPEATS: u32 = 20;

pub fn text() {
    let bench = Bench::new();
    for (name, work) in WORK {
        // Reading a character makes Node flatten a string that it has only promised so far.
        let source = format!(
            "{SET_UP} const start = Date.now(); let size = 0;
             for (let n = 0; n < {REPEATS}; n++) {{ const made = {work}; made[9]; size += made.length }}
             console.log(JSON.stringify([Date.now() - start, size]))"
        );
        let (mut ours, mut node) = (bench.cell(&source, &[]), bench.command("node", &["--jitless", "-e", &source]));
        assert_eq!(printed(&mut ours)[1], printed(&mut node)[1]);
        let seconds = |command: &mut Command| printed(command)[0].as_f64().unwrap() / 1e3 / f64::from(REPEATS);
        report(
            &format!("{name} on 1 MB"),
            "`node --jitless`",
            side_by_side(3, || seconds(&mut ours), || seconds(&mut node)),
        );
    }
}

fn printed(command: &mut Command) -> Value {
    let document: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    assert_ne!(document["success"], false, "{document}");
    document["output"]["content"][0].as_str().map_or(document.clone(), |text| serde_json::from_str(text).unwrap())
}
