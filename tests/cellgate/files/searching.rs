use serde_json::{Value, json};

use super::link;
use crate::harness::{ABSENT, Workspace, expect, has};

fn search(workspace: &Workspace, query: Value) -> Value {
    workspace.call("search_project_texts", json!({"queries": [query]}))["output"]["items"][0].take()
}

fn paths(found: &Value) -> Vec<&str> {
    found["output"]["matches"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
}

#[test]
fn a_search_skips_what_is_ignored_secret_binary_or_outside() {
    let workspace = Workspace::new();
    for name in ["b.rs", "a/z.md", "a.rs", ".hidden", ".env", "id.key", ".git/note", "target/c.rs"] {
        workspace.write(name, "needle\n");
    }
    workspace.write("binary", "needle\n\0");
    link(&workspace, "out", workspace.file_outside("private", "needle\n"));
    assert!(workspace.program("mkfifo").arg("pipe").status().unwrap().success());
    for (query, expected) in [
        (json!({"pattern": "needle"}), &[".hidden", "a.rs", "a/z.md", "b.rs"][..]),
        (json!({"pattern": "needle", "include_globs": ["*.rs", ".env"], "exclude_globs": ["b.*"]}), &["a.rs"]),
        (json!({"pattern": "(?i)NEEDLE", "path": "a"}), &["a/z.md"]),
        (json!({"pattern": "needle", "path": "target/c.rs"}), &["target/c.rs"]),
        (json!({"pattern": "n.edle", "pattern_mode": "literal"}), &[]),
    ] {
        assert_eq!(paths(&search(&workspace, query)), expected);
    }
}

#[test]
fn a_search_sees_the_text_that_a_read_shows() {
    let workspace = Workspace::bare();
    workspace.write("bom", b"\xef\xbb\xbfn\xc3\xa9\r\n");
    workspace.write("latin", b"caf\xe9\nn\xc3\xa9");
    workspace.write("mixed", "\nné\r\n");
    workspace.write("wide", b"\xfe\xff\0n\0\xe9\0\r\0\n");
    let lines = [1, 2, 2, 1].map(|line| json!({"line": line, "preview": "né"}));
    expect(&search(&workspace, json!({"pattern": "^né$"})), json!({"output": {"matches": lines}}));
    assert_eq!(paths(&search(&workspace, json!({"pattern": "\\r"}))), ["mixed"]);
    expect(&search(&workspace, json!({"pattern": "caf.$"}))["output"]["matches"], json!([{"preview": "caf\u{fffd}"}]));
}

#[test]
fn pages_join_up_to_every_match_in_order() {
    let workspace = Workspace::bare();
    (0..100).for_each(|number| workspace.write(&format!("{number:03}"), "x\nx\nx\n"));
    let paged = workspace.value(
        "const all = [];
         for (let offset = 0; offset !== undefined;) {
             const page = (await tools.search_project_texts({queries: [{pattern: 'x', limit: 50, offset}]})).output.items[0].output;
             all.push(...page.matches.map(it => `${it.path}:${it.line}`));
             if (page.truncated !== all.length < 300) throw new Error('wrong at ' + offset);
             offset = page.next_offset;
         }
         return all",
    );
    let all: Vec<_> = (0..300).map(|number| format!("{:03}:{}", number / 3, number % 3 + 1)).collect();
    assert_eq!(paged, json!(all));
    let counted = search(&workspace, json!({"pattern": "x", "result_mode": "count", "limit": 1}));
    expect(&counted["output"], json!({"files": [{"match_count": 3}], "total_matches": 300, "next_offset": 1}));
    let last = search(&workspace, json!({"pattern": "x", "result_mode": "files_with_matches", "offset": 99}));
    expect(&last["output"], json!({"files": [{"path": "099", "match_count": ABSENT}], "truncated": false}));
}

#[test]
fn a_match_brings_its_context_and_a_long_line_is_cut_around_it() {
    let workspace = Workspace::bare();
    workspace.write("f", format!("one\ntwo\n{0}needle{0}\nfour", "é".repeat(2000)));
    let expected = json!([{
        "line": 3, "preview": has("needle"), "preview_truncated": true, "read_hint": {"start_line": 1},
        "context_before": [{"line": 1, "text": "one"}, {"line": 2, "text": "two"}],
        "context_after": [{"line": 4, "text": "four"}],
    }]);
    let found = search(&workspace, json!({"pattern": "needle", "context_before": 5, "context_after": 5}));
    expect(&found["output"]["matches"], expected);
}

#[test]
fn a_file_that_is_too_large_is_named_as_left_out() {
    let workspace = Workspace::bare();
    workspace.write("cellgate.toml", "[limits]\nfile_bytes = 1024\n");
    workspace.write("large", "needle\n".repeat(200));
    let expected = json!({"matches": [], "truncated": true, "skipped": has("large")});
    expect(&search(&workspace, json!({"pattern": "needle"}))["output"], expected);
}

#[test]
fn a_bad_query_fails_alone() {
    let workspace = Workspace::new();
    for (query, reason, advice) in [
        (json!({"pattern": "call("}), "invalid_pattern", "literal"),
        (json!({"pattern": "a\nb", "pattern_mode": "literal"}), "invalid_pattern", "span lines"),
        (json!({"pattern": "a", "include_globs": ["["]}), "invalid_glob", "["),
        (json!({"pattern": "a", "path": ".."}), "invalid_path", "outside"),
        (json!({"pattern": "a", "path": ".env"}), "sensitive_path", "secret"),
        (json!({"pattern": "a", "path": "missing"}), "not_found", "missing"),
    ] {
        let reply = workspace.call("search_project_texts", json!({"queries": [query, {"pattern": "before"}]}));
        let failed = json!({"success": false, "output": {"reason_code": reason}, "error": has(advice)});
        expect(&reply, json!({"success": true, "output": {"items": [failed, {"success": true}]}}));
    }
}

#[test]
fn a_binary_file_that_matches_is_named_and_one_that_does_not_is_passed_over() {
    let workspace = Workspace::new();
    workspace.write("keys.ts", "const pairKey = `a\0b`;\n");
    workspace.write("wide.txt", "pairKey".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    workspace.write("image.png", b"\x89PNG\0\0");
    let found = workspace.call("search_project_texts", json!({"queries": [{"pattern": "pairKey"}]}));
    let skipped = [has("keys.ts: it matches"), has("wide.txt: it matches")];
    expect(&found["output"]["items"][0]["output"], json!({"matches": [], "truncated": true, "skipped": skipped}));
}

#[test]
fn a_multiline_search_crosses_either_kind_of_line_end() {
    let workspace = Workspace::bare();
    workspace.write("dos", "x\r\ncall(\r\n  1)\r\n");
    workspace.write("unix", "x\ncall(\n  1)\n");
    let found =
        workspace.call("search_project_texts", json!({"queries": [{"pattern": r"call\(\n\s*1", "multiline": true}]}));
    let matches = ["dos", "unix"].map(|path| json!({"path": path, "line": 2, "end_line": 3}));
    expect(&found["output"]["items"][0]["output"], json!({"matches": matches}));
}

#[test]
fn text_and_names_in_another_composition_are_found_or_pointed_at() {
    let workspace = Workspace::bare();
    workspace.write("cafe\u{301}.txt", "re\u{301}sume\u{301}\n");
    let found = workspace.call("search_project_texts", json!({"queries": [{"pattern": "résumé"}]}));
    expect(&found["output"]["items"][0]["output"], json!({"matches": [{"line": 1}]}));
    expect(&super::read(&workspace, json!({"path": "café.txt"})), json!({"error": has("composed in another way")}));
    let edit = workspace.call("edit_project_files", crate::harness::replacement("cafe\u{301}.txt", "résumé", "cv"));
    expect(&edit, json!({"error": has("composed differently"), "output": {"error_kind": "match_not_found"}}));
}
