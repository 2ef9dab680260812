use serde_json::json;

use super::{link, read, revision};
use crate::harness::{ABSENT, FILE, Workspace, expect, has};

#[test]
fn a_read_gives_the_text_and_says_how_the_file_is_saved() {
    let workspace = Workspace::bare();
    for (bytes, expected) in [
        (&b""[..], json!({"text": "", "total_lines": 0, "has_more": false})),
        (b"a\nb", json!({"text": "a\nb", "total_lines": 2, "lossy": ABSENT})),
        (b"\xef\xbb\xbfa\r\n", json!({"text": "a\n", "total_lines": 1, "crlf": true, "encoding": "utf-8-bom"})),
        (b"a\r\nb\n", json!({"text": "a\r\nb\n", "crlf": ABSENT})),
        (b"\xff\xfe\xe9\0", json!({"text": "é", "encoding": "utf-16le"})),
        (b"caf\xe9", json!({"text": "caf\u{fffd}", "lossy": true})),
    ] {
        workspace.write("-a café.txt", bytes);
        expect(&read(&workspace, json!({"path": "-a café.txt"})), json!({"success": true, "output": expected}));
    }
}

#[test]
fn ranges_and_the_byte_limit_say_where_to_go_on() {
    let workspace = Workspace::bare();
    workspace.write("f", "one\ntwo\nthree\n");
    for (item, expected) in [
        (json!({"path": "f", "start_line": 2, "limit": 1}), json!({"text": "two\n", "next_start_line": 3})),
        (json!({"path": "f", "start_line": 3, "limit": u64::MAX}), json!({"text": "three\n", "has_more": false})),
        (json!({"path": "f", "start_line": u64::MAX}), json!({"text": "", "has_more": false, "total_lines": 3})),
    ] {
        expect(&read(&workspace, item)["output"], expected);
    }
    let cut = workspace.call("read_files", json!({"items": [{"path": "f"}, {"path": "f"}], "max_result_bytes": 9}));
    let first = json!({"text": "one\ntwo\n", "has_more": true, "truncated": true, "next_start_line": 3});
    expect(&cut["output"]["items"], json!([{"output": first}, {"output": {"text": "", "has_more": true}}]));
    let numbered = json!({"items": [{"path": "f", "start_line": 2}], "with_line_numbers": true});
    assert_eq!(workspace.call("read_files", numbered)["output"]["items"][0]["output"]["text"], "2 | two\n3 | three\n");
}

#[test]
fn what_cannot_be_read_fails_alone_with_a_named_reason() {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "[limits]\nfile_bytes = 1024\n");
    for (name, content) in [("image", "a\0b"), ("large", &"x".repeat(1025)), (".env", "a"), (".env.example", "a")] {
        workspace.write(name, content);
    }
    assert!(workspace.program("mkfifo").arg("pipe").status().unwrap().success());
    link(&workspace, "broken", "nowhere");
    link(&workspace, "plain", ".env");
    link(&workspace, "out", workspace.file_outside("private", "a"));
    let absolute = workspace.path(FILE).display().to_string();
    let cases = [
        ("missing", "not_found"),
        ("broken", "not_found"),
        ("src", "not_file"),
        ("pipe", "not_file"),
        ("image", "binary"),
        ("large", "too_large"),
        ("../private", "invalid_path"),
        ("out", "invalid_path"),
        (".ENV", "sensitive_path"),
        ("plain", "sensitive_path"),
        (".git/config", "sensitive_path"),
        (".env.example", ABSENT),
        (&absolute, ABSENT),
    ];
    let items = cases.map(|(_, reason)| json!({"success": reason == ABSENT, "output": {"reason_code": reason}}));
    let reply = workspace.call("read_files", json!({"items": cases.map(|(path, _)| json!({"path": path}))}));
    expect(&reply, json!({"success": true, "output": {"items": items}}));
}

#[test]
fn a_revision_follows_from_the_path_and_the_bytes() {
    let workspace = Workspace::new();
    workspace.write("twin", "before\n");
    let first = revision(&workspace, FILE);
    assert!(first.as_u64().unwrap() < 1 << 53);
    assert_eq!(revision(&workspace, &format!("./{FILE}")), first);
    assert_ne!(revision(&workspace, "twin"), first);
    workspace.write(FILE, "before\r\n");
    let stale = read(&workspace, json!({"path": FILE, "expected_read_revision": first}));
    expect(&stale, json!({"success": false, "output": {"reason_code": "stale_file_revision"}}));
}

#[test]
fn a_read_takes_up_to_files_per_call() {
    let workspace = Workspace::new();
    workspace.write("cellgate.toml", "[limits]\nfiles_per_call = 2\n");
    let reply = |count| workspace.call("read_files", json!({"items": vec![json!({"path": FILE}); count]}));
    expect(&reply(2), json!({"success": true}));
    expect(&reply(3), json!({"success": false, "error": has("files_per_call")}));
}

#[test]
fn a_listing_filters_rolls_up_and_pages() {
    let workspace = Workspace::new();
    for name in [".env", "README.md", "src/deep/a.rs", "src/deep/b.rs", "target/built"] {
        workspace.write(name, "");
    }
    link(&workspace, "link", "src");
    let list = |arguments| workspace.call("list_project_tracked_files", arguments)["output"].take();
    let top =
        json!([{"path": ".gitignore"}, {"kind": "file"}, {"kind": "symlink"}, {"kind": "directory", "file_count": 3}]);
    expect(&list(json!({"depth": 1})), json!({"entries": top, "total_files": 6, "truncated": false}));
    expect(&list(json!({"query": "readme"})), json!({"entries": [{"path": "README.md"}]}));
    let first_page = json!({"entries": [{"path": "src/deep/a.rs"}], "truncated": true, "next_offset": 1});
    expect(&list(json!({"path": "src", "globs": ["deep/*.rs"], "limit": 1})), first_page);
    let last_page = json!({"entries": [{"path": "src/deep/b.rs"}], "truncated": false, "next_offset": ABSENT});
    expect(&list(json!({"globs": ["*.rs"], "limit": 1, "offset": 1})), last_page);
    expect(&list(json!({"path": ".."})), json!({"failure_kind": "invalid_path"}));
}

#[test]
fn the_overview_needs_no_git() {
    let workspace = Workspace::bare();
    for name in ["Cargo.toml", "README.md", "site.pem", "src/lib.rs", "app/package.json", "app/a/b/go.mod"] {
        workspace.write(name, "");
    }
    let expected = json!({
        "project_types": ["rust", "node"],
        "manifests": ["Cargo.toml", "app/package.json"],
        "key_files": ["README.md", "src/lib.rs"],
        "top_level": [{"path": "Cargo.toml"}, {"path": "README.md"}, {"path": "app"}, {"path": "src"}],
    });
    expect(&workspace.call("read_project_overview", json!({}))["output"], expected);
    let part = workspace.call("read_project_overview", json!({"path": "app"}));
    expect(&part["output"], json!({"project_types": ["node", "go"]}));
}

#[test]
fn paging_gets_through_a_line_that_is_longer_than_a_page() {
    let (workspace, text) = (Workspace::bare(), format!("short\n{}\nend\n", "é😀".repeat(500)));
    workspace.write("a", &text);
    let source = "let [whole, place] = ['', {}];
        for (;;) {
            const {output} = (await tools.read_files({items: [{path: 'a', ...place}], max_result_bytes: 1001})).output.items[0];
            whole += output.text;
            if (!output.has_more) return whole;
            place = output.rest_of_line ?? {start_line: output.next_start_line};
        }";
    assert_eq!(workspace.value(source), text);
}

#[test]
fn a_read_for_the_revision_alone_draws_no_warning() {
    let workspace = Workspace::bare();
    workspace.write("a", "one\ntwo\n");
    let source = "const [{output}] = (await tools.read_files({items: [{path: 'a', limit: 1}]})).output.items;
        await tools.edit_project_files({changes: [{kind: 'delete', path: 'a', expected_read_revision: output.read_revision}]})";
    expect(&workspace.run(source, &[]), json!({"exit": 0, "output": {"warnings": ABSENT}}));
}
