//! Errors name the thing and its place, and advice says what to do instead.

use serde_json::json;

use super::Cells;
use crate::harness::{ABSENT, expect, has};

/// `»` marks the place that the error must give.
const MISTAKES: &[(&str, &str)] = &[
    ("const r = {};\nconst n = r.items.»length;", "r.items is undefined"),
    ("const r = {};\n[1].map(n => n);\nconst names = r.items.»map(i => i.name);", "r.items is undefined"),
    ("const r = {a: [1]};\nr.a.filter(n => n > 1)\n  .at(0)\n  .»toFixed()\n  .trim();", ".at(0) is undefined"),
    ("const list = [];\ntext(list[0].»name);", "list[0] is undefined"),
    ("const m = {}, key = 'k';\ntext(m[key][»0]);", "m[key] is undefined"),
    ("const o = {a: {}};\no.a.b.»c = 1;", "o.a.b is undefined"),
    ("const counts = {};\ncounts.a.»n++;", "counts.a is undefined"),
    ("const o = {};\ntext(o?.a.»b);", "o?.a is undefined"),
    ("const found = 'a'.match(/b/);\ntext(`${found.»index}`);", "found is undefined or null"),
    ("text('é😀'); const é = {}; é.a.»b;", "é.a is undefined"),
    ("»nope();", "nope is not defined"),
    ("const n = 1;\nconst m = n +\n  »missing;", "missing is not defined"),
    ("if (typeof gone) text(1);\ntext({ »gone });", "gone is not defined"),
    ("{ const inner = 1; text(inner); }\ntext(»inner);", "declared in another block"),
    ("const items = [];\n»itmes.push(1);", "Did you mean items?"),
    ("text(»late);\nconst late = 1;", "late is used before its declaration"),
    ("const read = () => »late;\nread();\nconst late = 1;", "late is used before its declaration"),
    ("const n = 1;\n»n = 2;", "immutable binding 'n'"),
    ("const o = {};\no.»run(1);", "o.run is not a function"),
    ("const s = 'a';\ns.trim().»push('b');", "s.trim().push is not a function"),
    ("const n = 1;\n»n();", "n is not a function"),
    ("const make = () => 1;\n»new make();", "make is not a constructor"),
    ("const r = {};\nfor (const item of »r.items) text(item);", "r.items is undefined"),
    ("const o = {a: 1};\nfor (const [k, v] of »o) text(k);", "Object.entries"),
    ("const r = {};\nconst all = [1, ...»r.more];", "r.more is undefined"),
    ("const r = {};\nconst { items } = »r.output;", "r.output is undefined"),
    ("const r = {output: {}};\nconst { output: { items: »[first] } } = r;", "r.output.items is undefined"),
    ("function show(»{ path }) {}\nshow();", "{ path } was given undefined"),
    ("[null].map((»{ path }) => path);", "{ path } was given undefined"),
    ("const r = {};\nObject.»keys(r.files);", "Object.keys(r.files) was given undefined"),
    ("JSON.»parse('{oops');", "SyntaxError"),
    ("const n = (1).»toFixed(200);", "RangeError"),
    ("»new RegExp('(');", "SyntaxError"),
    ("»new URL('nope');", "Invalid URL: nope"),
    ("const n = »1n + 1;", "cannot mix BigInt"),
    ("const has = »'a' in 'abc';", "should be an object"),
    ("throw »new Error('boom', {cause: new Error('inner')});", "Error: boom\nCaused by Error: inner"),
    ("class Oops extends Error { constructor() { super('mine'); } }\nthrow »new Oops();", "mine"),
    ("throw »{code: 7};", "Uncaught { code: 7 }"),
    ("function again(n) {» return again(n + 1); }\nagain(0);", "base case"),
    ("const fs = »require('fs');", "tools.read_files"),
    ("»fetch('x');", "no network"),
    ("text(»process.env.HOME);", "`input`"),
    ("»read_files({});", "tools.read_files("),
    ("const r = tools.read_files({items: []});\nr.output.»items;", "await"),
];

#[track_caller]
fn check(cells: &Cells, marked: &str, said: &str) {
    let (before, after) = marked.split_once('»').unwrap();
    let line_so_far = before.rsplit('\n').next().unwrap().trim_start_matches('\u{feff}');
    let location = json!({"line": before.split('\n').count(), "column": line_so_far.chars().count() + 1});
    let output = cells.run(&format!("{before}{after}"));
    let message = output["message"].as_str().unwrap_or_default();
    let is_right =
        output["failure_kind"] == "runtime_error" && output["location"] == location && message.contains(said);
    assert!(is_right, "{marked}\nshould say {said:?} at {location}, but gave {output:#}");
    assert!(!message.contains("$cg") && !message.contains("prelude"), "{message}");
}

fn check_all(before: &str, after: &str) {
    let cells = Cells::new();
    for (marked, said) in MISTAKES {
        check(&cells, &format!("{before}{marked}{after}"), said);
    }
}

#[test]
fn at_the_top_level() {
    check_all("", "");
}

#[test]
fn after_an_await() {
    check_all("await tools.read_files({items: [{path: 'src/example.txt'}]});\n", "\nreturn 1;");
}

#[test]
fn inside_a_callback() {
    check_all("await Promise.all([1].map(async () => {\nawait sleep(0);\n", "\n}));");
}

#[test]
fn in_fenced_typescript_with_a_bom_and_crlf() {
    check_all("\u{feff}```ts\r\nenum E { A,\r\n B }\r\ninterface I {\r\n}\r\nconst typed: I = <I>{}; ", "\r\n```");
}

#[test]
fn what_is_not_a_script_is_explained() {
    let cells = Cells::new();
    for (marked, said) in [
        ("const a = 1;\nconst b = »;", "SyntaxError"),
        ("const a: number = 1;\nconst b = »;", "SyntaxError"),
        ("const a = 1;\nconst »a = 2;", "a has already been declared"),
        ("//#__PURE__\n»:", "SyntaxError"),
        ("text(»'open);", "SyntaxError"),
        ("const r = »/(/;", "regular expression"),
        ("text(1)\n»}})(); (function () {{", "SyntaxError"),
        ("»using file = null;", "`finally`"),
        ("»namespace N { export const a = 1 }", "plain object"),
        ("text(1);\n»import fs from 'node:fs';", "tools.read_files"),
        ("await »import('node:fs');", "tools.read_files"),
        ("»ls -la", "shell"),
        ("cargo» test --all", "shell"),
        ("#!/bin/bash\n»true", "shell"),
        ("def» main():\n    return 1", "Python"),
        ("»print('hello')", "Python"),
        ("```python\n»x = 1\n```", "Python"),
        ("Here» is the code:\n```js\nreturn 1\n```", "Send only the code"),
        ("await sleep(0);\nawait »new Promise(() => {});", "never settle"),
        ("await new Promise(async () => { »nope(); });", "nope is not defined"),
        ("setTimeout(() => »nope(), 0);\nawait sleep(60000);", "nope is not defined"),
    ] {
        check(&cells, marked, said);
    }
}

#[test]
fn a_code_frame_shows_the_place_even_in_a_long_line() {
    let cells = Cells::new();
    let frame = "ReferenceError: nope is not defined\n2 |  text(nope);\n  |       ^";
    expect(&cells.run("text(1);\n\ttext(nope);"), json!({"message": has(frame)}));
    let output = cells.run(&format!("{0}nope;{0}", "0;".repeat(1000)));
    assert!(output["message"].as_str().unwrap().len() < 400, "{output}");
    expect(&output, json!({"message": has(";nope;"), "location": {"column": 2001}}));
}

#[test]
fn a_caught_error_has_names_and_a_true_stack() {
    let source = "function f(r) {\n  return r.a.b;\n}\ntry { f({}) } catch (error) { return error.stack }";
    let stack =
        "TypeError: r.a is undefined or null, so `b` cannot be read on it\n    at f (cell:2:14)\n    at cell:4:7";
    expect(&Cells::new().run(source), json!({"result": stack}));
}

#[test]
fn an_error_with_a_foreign_prototype_still_has_a_stack_that_is_not_listed() {
    let source = "const error = Reflect.construct(TypeError, ['no'], Object), before = error.stack.split('\\n')[0];
        error.stack = 'mine'; return [before, error.stack, Object.keys(error)]";
    assert_eq!(Cells::new().run(source)["result"], json!(["Error: no", "mine", []]));
}

#[test]
fn a_script_that_ends_with_something_forgotten_is_warned() {
    let cells = Cells::new();
    for (source, said) in [
        ("return [sleep(1)]", "await"),
        ("text({r: Promise.resolve(1)})", "await"),
        ("console.log(Promise.resolve(1))", "await"),
        ("text(`${Promise.resolve(1)}`)", "await"),
        ("if (Promise.resolve({success: true}).success) text(1)", "await"),
        ("text(1);\n[1].forEach(async () => { nope() })", "Unhandled rejection at line 2: ReferenceError: nope"),
        ("[1].forEach(async () => text(await tools.read_files({items: [{path: 'a'}]})))", "tools.read_files"),
        ("setTimeout(() => text(1), 60000)", "await sleep"),
        ("function a() {}\nfunction b() {}", "nothing ran"),
        ("return () => 1", "returned a function"),
    ] {
        expect(&cells.run(source), json!({"verdict": "ok", "warnings": has(said)}));
    }
    let handled_late =
        "const p = Promise.reject(1); await Promise.race([sleep(0), sleep(60000)]); await p.catch(() => {})";
    expect(&cells.run(handled_late), json!({"verdict": "ok", "warnings": ABSENT}));
}

#[test]
fn a_misspelt_tool_or_argument_gets_the_right_name_and_its_place() {
    let cells = Cells::new();
    for (source, meant) in
        [("\nawait tools.readFiles({})", "read_files"), ("\nawait tools.read_files({itmes: []})", "items")]
    {
        let wanted = json!({"child_failure": {"message": has(meant)}, "location": {"line": 2, "column": 13}});
        expect(&cells.run(source), wanted);
    }
}

#[test]
fn a_script_cannot_forge_a_rejected_call() {
    let source = "const real = await tools.nope().catch(e => e); throw Object.assign(new Error(real.message), real)";
    expect(&Cells::new().run(source), json!({"failure_kind": "runtime_error", "child_failure": ABSENT}));
}

#[test]
fn what_a_library_would_get_wrong_is_right_or_an_error() {
    let source = r"const refused = (source) => { try { new RegExp(source, 'iv') } catch (error) { return error.name } };
        return [String(Math.acosh(-64007.5)), ...['\\P{Ll}', '[\\w--a]', '\\p{Ll}--'].map(refused)]";
    assert_eq!(Cells::new().run(source)["result"], json!(["NaN", "SyntaxError", "SyntaxError", null]));
}
