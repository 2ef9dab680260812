//! Python, Node and Go with the real programs. `.ci/toolchains.sh` installs those, and
//! `cargo test -- --include-ignored` runs these tests.

use serde_json::{Value, json};

use super::formatting::create_formatted;
use crate::harness::{Workspace, expect, has};

fn project(files: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::new();
    files.iter().for_each(|(name, content)| workspace.write(name, content));
    workspace
}

fn passed() -> Value {
    json!({"success": true, "output": {"workspace_audit": {"status": "clean"}}})
}

fn diagnostic(expected: Value) -> Value {
    json!({"success": false, "output": {"diagnostics": {"diagnostics": [expected]}}})
}

/// Each project has a test whose name holds `good` and passes, and one that fails.
fn check_tests(workspace: &Workspace, cwd: &str, failure: Value) {
    let test = |options| workspace.validate(json!({"action": "test", "cwd": cwd, "test": options}));
    let findings = json!({"test_summary": {"passed": 1, "failed": 1}, "failed_test_details": [failure]});
    expect(&test(json!({})), json!({"success": false, "output": {"diagnostics": findings}}));
    expect(&test(json!({"filter": "good"})), json!({"success": true, "output": {"tests_run_count": 1}}));
    expect(&test(json!({"filter": "good", "min_tests": 2})), json!({"error": has("1 of the 2")}));
}

#[test]
#[ignore = "needs pytest and ruff; see .ci/toolchains.sh"]
fn python() {
    let tests =
        "from calc import two\n\n\ndef test_good():\n    assert two()\n\n\ndef test_bad():\n    assert two() == 3\n";
    let files = [
        (
            "py/pyproject.toml",
            "[tool.ruff]\nlint.select = ['F']\nformat.quote-style = 'single'\n[tool.pytest.ini_options]\naddopts = '-qq'\n",
        ),
        ("py/calc.py", "def two():\n    return 2\n"),
        ("py/tests/test_calc.py", tests),
    ];
    let workspace = project(&files);
    let act = |action| workspace.validate(json!({"action": action, "cwd": "py/tests"}));
    let failure = json!({"name": "tests/test_calc.py::test_bad", "message": has("assert 2 == 3"), "file": "py/tests/test_calc.py", "line": 9});
    check_tests(&workspace, "py", failure);
    let none = |required| {
        workspace
            .validate(json!({"action": "test", "cwd": "py", "test": {"filter": "none", "require_tests": required}}))
    };
    expect(&none(true), json!({"error": has("executed no test")}));
    expect(&none(false), passed());
    expect(&create_formatted(&workspace, &[("py/new/a.py", "x  =  \"a\"")]), json!({"success": true}));
    assert_eq!(workspace.read("py/new/a.py"), "x = 'a'\n");
    expect(&act("check"), passed());
    expect(&act("format_check"), passed());
    workspace.write("py/bad.py", "import  os\n");
    expect(&act("check"), diagnostic(json!({"code": "F401", "file": "py/bad.py", "line": 1, "column": 9})));
    expect(&act("format_check"), diagnostic(json!({"file": "py/bad.py"})));
}

#[test]
#[ignore = "needs npm, tsc and prettier; see .ci/toolchains.sh"]
fn node() {
    let tests = "const { test } = require('node:test');\ntest('good', () => {});\ntest('bad', () => require('node:assert').equal(2, 3));\n";
    let files = [
        (
            "web/package.json",
            "{ \"scripts\": { \"test\": \"node --test\" }, \"prettier\": { \"singleQuote\": true } }\n",
        ),
        ("web/.prettierignore", "*.json\n"),
        ("web/tsconfig.json", "{}\n"),
        ("web/calc.test.js", tests),
    ];
    let workspace = project(&files);
    let act = |action| workspace.validate(json!({"action": action, "cwd": "web"}));
    check_tests(
        &workspace,
        "web",
        json!({"name": "bad", "message": has("2 == 3"), "file": "web/calc.test.js", "line": 3}),
    );
    let created = [("web/src/a.ts", "export const a  =  \"a\""), ("web/kept.json", "{  }"), ("other.js", "a  (  )")];
    expect(&create_formatted(&workspace, &created), json!({"success": true}));
    assert_eq!(created.map(|(path, _)| workspace.read(path)), ["export const a = 'a';\n", "{  }", "a  (  )"]);
    expect(&act("check"), passed());
    expect(&act("format_check"), passed());
    workspace.write("web/bad.ts", "const n: number  = '';\n");
    expect(&act("check"), diagnostic(json!({"code": "TS2322", "file": "web/bad.ts", "line": 1, "column": 7})));
    expect(&act("format_check"), diagnostic(json!({"file": "web/bad.ts"})));

    workspace.write("web/tsconfig.json", r#"{"files": [], /* as Vite does */ "references": [{"path": "app.json"},]}"#);
    workspace.write("web/app.json", r#"{"compilerOptions": {"composite": true, "incremental": true}}"#);
    expect(&act("check"), diagnostic(json!({"code": "TS2322", "file": "web/bad.ts"})));
    std::fs::remove_file(workspace.path("web/bad.ts")).unwrap();
    expect(&act("check"), passed());
}

#[test]
#[ignore = "needs go and gofmt; see .ci/toolchains.sh"]
fn go() {
    let tests = "package calc\n\nimport \"testing\"\n\nfunc Test_good(t *testing.T) {}\n\nfunc TestBad(t *testing.T) { t.Error(\"no luck\") }\n";
    let files = [("go.mod", "module example.com/demo\n\ngo 1.19\n"), ("calc/calc_test.go", tests)];
    let workspace = project(&files);
    let act = |action| workspace.validate(json!({"action": action}));
    check_tests(
        &workspace,
        "calc",
        json!({"name": "TestBad", "message": "no luck", "file": "calc/calc_test.go", "line": 7}),
    );
    let parts = "package calc\n\nimport \"testing\"\n\nfunc TestParts(t *testing.T) { t.Run(\"one\", Test_good) }\n";
    workspace.write("calc/parts_test.go", parts);
    let no_subtest = json!({"action": "test", "test": {"filter": "TestParts/none"}});
    expect(&workspace.validate(no_subtest), json!({"error": has("executed no test")}));
    expect(&create_formatted(&workspace, &[("calc/a.go", "package  calc")]), json!({"success": true}));
    assert_eq!(workspace.read("calc/a.go"), "package calc\n");
    expect(&act("check"), passed());
    expect(&act("format_check"), passed());
    workspace.write("bad/bad.go", "package bad\n\nvar N int  = \"\"\n");
    expect(&act("check"), diagnostic(json!({"file": "bad/bad.go", "line": 3})));
    expect(&act("format_check"), diagnostic(json!({"file": "bad/bad.go"})));
    expect(&workspace.validate(json!({"action": "check", "scope": {"packages": ["example.com/demo/calc"]}})), passed());
}
