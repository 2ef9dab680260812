//! The modules of Node that a cell has. `tests/node/builtins.test.js` compares them with Node at length.

use serde_json::json;

use super::{Cells, check_results};
use crate::harness::{expect, has};

#[test]
fn a_module_can_be_had_in_each_of_the_usual_ways() {
    let ways = [
        "import path from 'node:path'; const {join} = path",
        "import * as path from 'path'\nconst join = path.posix.join",
        "import {join, type ParsedPath} from 'node:path/posix'",
        "import {join as joined} from 'node:path'; const join = joined",
        "const {join} = require('node:path')",
        "const {join} = await import('path')",
    ];
    let sources = ways.map(|way| format!("{way}\nreturn join('a/b', '../c')"));
    check_results(sources.iter().map(|source| (&**source, json!("a/c"))));
}

#[test]
fn bytes_and_digests_are_node_s() {
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    check_results([
        ("['hex', 'base64'].map(it => Buffer.from('é€').toString(it))", json!(["c3a9e282ac", "w6nigqw="])),
        ("Buffer.from('w6nigqw', 'base64').toString()", json!("é€")),
        ("new TextDecoder('latin1').decode(Uint8Array.of(0x80))", json!("€")),
        ("require('node:crypto').createHash('sha256').update('ab').update('c').digest('hex')", json!(abc)),
        ("Buffer.from(await crypto.subtle.digest('SHA-256', Buffer.from('abc'))).toString('hex')", json!(abc)),
    ]);
}

#[test]
fn what_a_cell_lacks_is_named() {
    let cells = Cells::new();
    for (source, named) in [
        ("import fs from 'node:fs'; return fs", "node:fs"),
        ("return require('child_process')", "child_process"),
        ("import {nope} from 'node:path'; return nope", "nope"),
        ("return require('crypto').createHash('md5')", "md5"),
        ("return (1234.5).toLocaleString('de-DE')", "de-DE"),
    ] {
        expect(&cells.run(source), json!({"failure_kind": "runtime_error", "message": has(named)}));
    }
}
