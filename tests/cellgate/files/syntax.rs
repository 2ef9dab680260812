//! Searching and rewriting by syntax, and outlines.

use serde_json::{Value, json};

use crate::harness::{ABSENT, Workspace, expect, has};

/// Each has the function `work` on its second line, with one real call of `old` and two that only look like one.
const SAMPLES: [(&str, &str); 8] = [
    ("a.rs", "// old(1, 2)\nfn work() { old(x, \"old(1, 2)\"); }\n"),
    ("a.py", "# old(1, 2)\ndef work(): old(x, \"old(1, 2)\")\n"),
    ("a.go", "package a // old(1, 2)\nfunc work() { old(x, \"old(1, 2)\") }\n"),
    ("a.js", "// old(1, 2)\nfunction work() { old(x, \"old(1, 2)\"); }\n"),
    ("a.ts", "// old(1, 2)\nfunction work(): void { old(x, \"old(1, 2)\"); }\n"),
    ("a.tsx", "// old(1, 2)\nfunction work() { return <b>{old(x, \"old(1, 2)\")}</b>; }\n"),
    ("A.java", "class A { // old(1, 2)\nvoid work() { old(x, \"old(1, 2)\"); }\n}\n"),
    ("a.c", "// old(1, 2)\nvoid work(void) { old(x, \"old(1, 2)\"); }\n"),
];

fn samples() -> Workspace {
    let workspace = Workspace::bare();
    SAMPLES.iter().for_each(|(name, text)| workspace.write(name, text));
    workspace
}

fn search(workspace: &Workspace, arguments: Value) -> Value {
    workspace.call("search_project_syntax", arguments)
}

#[track_caller]
fn rewrite(workspace: &Workspace, arguments: Value) -> Value {
    workspace.value(&format!(
        "const found = await tools.search_project_syntax({arguments});
         await tools.edit_project_files({{changes: found.output.changes}});
         return found.output"
    ))
}

#[test]
fn a_rewrite_covers_every_language_and_page_and_spares_strings_and_comments() {
    let workspace = samples();
    let found = rewrite(&workspace, json!({"pattern": "old($A, $B)", "rewrite": "fresh($B, $A)", "limit": 1}));
    let first = json!({"path": "A.java", "line": 2, "end_line": 2, "captures": {"A": "x"}});
    expect(&found, json!({"matches": [first], "truncated": true, "next_offset": 1, "skipped": ABSENT}));
    for (name, text) in SAMPLES {
        assert_eq!(workspace.read(name), text.replace("old(x, \"old(1, 2)\")", "fresh(\"old(1, 2)\", x)"));
    }
}

#[test]
fn a_rewrite_reaches_nested_matches_and_keeps_how_the_file_was_saved() {
    let workspace = Workspace::bare();
    workspace.write("a.js", "\u{feff}// é\r\nold(old(1));\r\nold(\r\n  2);");
    rewrite(&workspace, json!({"pattern": "old($A)", "rewrite": "fresh($A)"}));
    assert_eq!(workspace.read("a.js"), "\u{feff}// é\r\nfresh(fresh(1));\r\nfresh(2);");
}

#[test]
fn a_rule_narrows_a_pattern_as_an_object_or_as_yaml() {
    let workspace = Workspace::bare();
    workspace.write("a.py", "print(1)\ndef f():\n    print(2)\n");
    let object = json!({"pattern": "print($A)", "inside": {"kind": "function_definition", "stopBy": "end"}});
    let yaml =
        "id: a\nlanguage: python\nrule:\n  pattern: print($A)\n  inside: {kind: function_definition, stopBy: end}\n";
    for rule in [object, json!(yaml)] {
        expect(&search(&workspace, json!({"rule": rule})), json!({"output": {"matches": [{"text": "print(2)"}]}}));
    }
}

#[test]
fn what_could_not_be_searched_is_named() {
    let workspace = samples();
    let broken = search(&workspace, json!({"pattern": "old($A", "language": "rust"}));
    expect(&broken, json!({"exit": 1, "error": has("pars")}));
    workspace.write("cellgate.toml", "[limits]\nfile_bytes = 1024");
    workspace.write("large.rs", "fn f() { old(1, 2); }\n".repeat(100));
    workspace.write("macro.rs", "fn f() { assert!(old(1, 2)); }\n");
    let done = workspace.run("return tools.search_project_syntax({pattern: 'old($A, $B)', language: 'rust'})", &[]);
    let found = json!({"matches": [{"path": "a.rs"}], "skipped": has("large.rs"), "truncated": true});
    expect(&done["output"], json!({"result": {"output": found}, "warnings": has("macro.rs:1")}));
}

#[test]
fn deep_nesting_spoils_only_its_own_file() {
    let workspace = samples();
    workspace.write("deep.js", format!("old({}{}, 1)", "[".repeat(200_000), "]".repeat(200_000)));
    let found = search(&workspace, json!({"pattern": "old(x, $B)", "language": "javascript"}));
    expect(&found, json!({"exit": 0, "output": {"matches": [{"path": "a.js"}]}}));
}

#[test]
fn an_outline_gives_each_symbol_its_lines() {
    let workspace = samples();
    for (name, _) in SAMPLES {
        let outline = workspace.call("read_file_outlines", json!({"paths": [name]}));
        let symbols = outline["output"]["items"][0]["output"]["symbols"].as_array().unwrap();
        expect(symbols.last().unwrap(), json!({"name": "work", "start_line": 2, "end_line": 2}));
    }
    workspace.write("notes.txt", "");
    let failed = |reason: &str| json!({"success": false, "output": {"reason_code": reason}});
    let outlines = workspace.call("read_file_outlines", json!({"paths": ["notes.txt", "gone.rs", ".env"]}));
    expect(
        &outlines["output"],
        json!({"items": (["unsupported_language", "not_found", "sensitive_path"].map(failed))}),
    );
}

#[test]
fn an_expression_is_a_pattern_though_it_cannot_stand_alone() {
    let workspace = Workspace::bare();
    workspace.write("a.rs", "fn f() { let n = v.len(); g(Ok(1), a + b, a == b); }");
    workspace.write("A.java", "class A { int f() { return g(v.size(), a * b); } }");
    for (pattern, language, text) in [
        ("$A.len()", "rust", "v.len()"),
        ("Ok($A)", "rust", "Ok(1)"),
        ("$A + $B", "rust", "a + b"),
        ("$A == $B", "rust", "a == b"),
        ("$A.size()", "java", "v.size()"),
        ("$A * $B", "java", "a * b"),
    ] {
        let found = search(&workspace, json!({"pattern": pattern, "language": language}));
        expect(&found, json!({"output": {"matches": [{"text": text}]}}));
    }
}

#[test]
fn a_rewrite_that_would_drop_code_or_break_it_is_not_offered() {
    let workspace = Workspace::bare();
    workspace.write("a.js", "f(a,\n  b // last\n);\n");
    expect(&search(&workspace, json!({"pattern": "f($$$A)", "rewrite": "g($A)"})), json!({"error": has("calls $$$A")}));
    let broken = search(&workspace, json!({"pattern": "f($$$A)", "rewrite": "g($$$A)"}));
    expect(&broken["output"], json!({"changes": [], "skipped": has("would not parse")}));
    expect(&search(&workspace, json!({"pattern": "f($$$)", "rewrite": "g($$$)"})), json!({"error": has("no name")}));
    let swapped = workspace.run("await tools.search_project_syntax({pattern: 'f($A, $B)', rewrite: 'g($B, $A)'})", &[]);
    expect(&swapped["output"], json!({"warnings": has("drops comments inside its matches, as at a.js:2")}));
    for (line, pattern) in [
        ("with open(a) as b, open(c) as d: pass", "with open($A) as $B: pass"),
        ("y = a[1:2:-1]", "$A[$B:$C]"),
        ("f(a == b == c)", "f($A == $B)"),
        ("from ..a import b", "from .a import $B"),
        ("async def f(): pass", "def $A(): pass"),
    ] {
        workspace.write("a.py", line);
        let same = search(&workspace, json!({"pattern": pattern, "rewrite": pattern, "language": "python"}));
        expect(&same["output"], json!({"changes": [], "skipped": has("would drop")}));
        let (own, other) = (json!({"pattern": pattern}), json!({"pattern": "g()"}));
        let with_util = json!({"rule": {"matches": "own"}, "utils": {"own": own}});
        for rule in [json!({"any": [other, own]}), json!({"all": [own]}), with_util] {
            let same = search(&workspace, json!({"rule": rule, "rewrite": pattern, "language": "python"}));
            expect(&same["output"], json!({"changes": [], "skipped": has("would drop")}));
        }
    }
    for line in ["if x: h(1)".into(), format!("print('{}', h(1))", "a".repeat(600))] {
        workspace.write("a.py", format!("def k(x):\n    {line}\n"));
        let split = search(&workspace, json!({"pattern": "h(1)", "rewrite": "a()\nb()", "language": "python"}));
        expect(&split["output"], json!({"changes": [], "skipped": has("spoil the indentation")}));
    }
}

#[test]
fn an_outline_has_each_languages_kinds_of_declaration() {
    for (name, text, expected) in [
        (
            "a.c",
            "#define N 1\ntypedef struct { int x; } S;\nstruct t *p;\nchar *dup(int a) { int b; }\nint (*hook)(int);\nint go(void);",
            "macro N, struct S, field S.x, variable p, function dup, variable hook, function go",
        ),
        (
            "a.ts",
            "abstract class A { abstract m(): void; n = 1 }\nfunction* g() {}\nexport const x = 1, y = () => { let z };\n\
             declare function d(): void;\nenum E { P, Q = 2 }\nexport default function () {}",
            "class A, method A.m, field A.n, function g, constant x, function y, function d, enum E, enum_member E.P, \
             enum_member E.Q, function default",
        ),
        (
            "a.rs",
            "pub type T = u8;\nmacro_rules! m { () => {} }\nmod inner { impl S { fn f() {} } fn g() {} }",
            "type T, macro m, module inner, impl inner.S, method S.f, function inner.g",
        ),
        (
            "a.go",
            "package a\ntype (\n A struct{ x, y int }\n B int\n)\nfunc (a A) M() {}",
            "struct A, field A.x, field A.y, type B, method M",
        ),
        (
            "A.java",
            "class A { int x; class B { B() {} void m() {} } }",
            "class A, field A.x, class A.B, constructor B.B, method B.m",
        ),
        (
            "a.py",
            "X = 1\nclass A:\n  @d\n  def m(self):\n    y = 2\nif X:\n  def f(): pass",
            "variable X, class A, method A.m, function f",
        ),
    ] {
        let workspace = Workspace::bare();
        workspace.write(name, text);
        let outline = workspace.value(&format!(
            "const [{{output}}] = (await tools.read_file_outlines({{paths: ['{name}']}})).output.items;
             return output.symbols.map(it => `${{it.kind}} ${{it.parent ? it.parent + '.' : ''}}${{it.name}}`).join(', ')"
        ));
        assert_eq!(outline, expected);
    }
}

#[test]
fn python_that_would_be_indented_wrongly_is_skipped_and_a_semicolon_is_not_doubled() {
    let workspace = Workspace::bare();
    workspace.write("comment.py", "if a:  # why\n    if b:\n        f()\nelse:\n    g()\n");
    workspace.write("plain.py", "def f():\n    if a:\n        g()\n        h()\n");
    workspace.write("tabs.py", "def f():\n\tif a:\n\t\tg()\n");
    let pattern = json!({"pattern": "if $C:\n    $$$B", "rewrite": "if bool($C):\n    $$$B", "language": "python"});
    expect(&rewrite(&workspace, pattern), json!({"skipped": [has("comment.py"), has("tabs.py")]}));
    assert_eq!(workspace.read("plain.py"), "def f():\n    if bool(a):\n        g()\n        h()\n");

    workspace.write("a.js", "const a = 1;\nconst b = 2\n");
    rewrite(&workspace, json!({"pattern": "const $A = $B", "rewrite": "let $A = $B;", "language": "js"}));
    assert_eq!(workspace.read("a.js"), "let a = 1;\nlet b = 2;\n");
}

#[test]
fn a_bare_name_matches_itself_whatever_its_length() {
    for name in ["n", "count", "total_cents_of_all"] {
        let workspace = Workspace::bare();
        let files = [
            ("a.rs", "fn f(NAME: u8) -> u8 { NAME + 1 }"),
            ("a.go", "package a\nfunc f(NAME int) int { return NAME }"),
            ("a.c", "int f(int NAME) { return NAME; }"),
            ("A.java", "class A { int f(int NAME) { return NAME; } }"),
        ];
        files.iter().for_each(|(path, code)| workspace.write(path, code.replace("NAME", name)));
        rewrite(&workspace, json!({"pattern": name, "rewrite": "sum"}));
        files.iter().for_each(|(path, code)| assert_eq!(workspace.read(path), code.replace("NAME", "sum")));
    }
}

#[test]
fn the_text_beside_an_escape_is_part_of_a_python_string() {
    for (pattern, alike, other) in [
        (r#""\n".join($A)"#, r#""\n".join(["a\n"])"#, r#"",\n".join(a)"#),
        (r#"f("$HOME\n", $A)"#, r#"f("$HOME\n", a)"#, r#"f("$HOME \n", a)"#),
        (r#"f"{$A:>10}""#, r#"f"{a:>10}""#, r#"f"{a:<3}""#),
        ("$A if $C else $A", r#""no\n" if c else "no\n""#, r#""yes\n" if c else "no\n""#),
    ] {
        let workspace = Workspace::bare();
        workspace.write("a.py", format!("x = {alike}\ny = {other}\n"));
        let rule = json!({"any": [{"pattern": pattern}, {"pattern": "g()"}]});
        let either = search(&workspace, json!({"rule": rule, "rewrite": "z", "language": "python"}));
        expect(&either["output"], json!({"changes": [], "skipped": has("would drop the text")}));
        rewrite(&workspace, json!({"pattern": pattern, "rewrite": "z", "language": "python"}));
        assert_eq!(workspace.read("a.py"), format!("x = z\ny = {other}\n"));
    }
}

#[test]
fn a_rewrite_is_skipped_if_a_comment_would_swallow_or_cut_off_code() {
    for (name, text, pattern, template) in [
        ("a.js", "lock(() => {\n  save(); // now\n});\n", "lock(() => { $$$B });", "take(); $$$B give();"),
        ("a.py", "w = Path(\n    base  # why\n)\n", "Path($$$A)", "$$$A / 'x'"),
        ("a.js", "w = id(\n  base // why\n) + 1\n", "id($$$A)", "$$$A"),
        ("a.js", "function f() {\n  return id(\n    // why\n    42\n  );\n}\n", "id($$$A)", "$$$A"),
    ] {
        let workspace = Workspace::bare();
        workspace.write(name, text);
        let found = search(&workspace, json!({"path": name, "pattern": pattern, "rewrite": template}));
        expect(&found["output"], json!({"changes": [], "skipped": has("would swallow")}));
    }
    let workspace = Workspace::bare();
    workspace.write("a.js", "f(a, // one\n  b);\n");
    rewrite(&workspace, json!({"pattern": "f($$$A)", "rewrite": "g($$$A)"}));
    assert_eq!(workspace.read("a.js"), "g(a, // one\n  b);\n");
}
