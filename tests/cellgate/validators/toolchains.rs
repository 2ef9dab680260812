//! Python, Node, Go, CMake and make with the real programs. `.ci/toolchains.sh` installs those, and
//! `cargo test -- --include-ignored` runs these tests.

use serde_json::{Value, json};

use super::formatting::create_formatted;
use crate::harness::{CHECK, Workspace, expect, has};

pub fn project(files: &[(&str, &str)]) -> Workspace {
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
    expect(&act("test")["output"], json!({"command_summary": has("PYTHONPATH=. pytest")}));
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

#[test]
#[ignore = "needs pytest, flake8, mypy and black; see .ci/toolchains.sh"]
fn python_with_other_tools() {
    let tests =
        "import pytest\n\n\n@pytest.mark.parametrize(\"n\", [\"a b\", \"c\"])\ndef test_one(n):\n    assert not n\n";
    let settings = [
        ("pyproject.toml", "[tool.black]\n[tool.mypy]\nnum_workers = 2\nfiles = ['calc.py']\n"),
        ("setup.cfg", "[flake8]\n"),
    ];
    let workspace = project(&[&settings[..], &[("test_calc.py", tests), ("calc.py", "N: int = \"\"\n")]].concat());
    let act = |action| workspace.validate(json!({"action": action}));
    expect(&act("check"), diagnostic(json!({"code": "assignment", "file": "calc.py", "line": 1})));
    workspace.write("calc.py", "import  os\n");
    expect(&act("check")["output"], json!({"program": "flake8", "exit_code": 1}));
    expect(&act("format_check"), diagnostic(json!({"file": "calc.py"})));
    expect(&create_formatted(&workspace, &[("a.py", "x  =  'a'")]), json!({"success": true}));
    assert_eq!(workspace.read("a.py"), "x = \"a\"\n");

    let failed = act("test")["output"]["diagnostics"]["failed_test_details"][0].take();
    let again = workspace.validate(json!({"action": "test", "test": {"filter": failed["name"]}}));
    expect(&again["output"], json!({"tests_run_count": 1, "diagnostics": {"failed_test_details": [failed]}}));
}

#[test]
#[ignore = "needs ruff, prettier and gofmt; see .ci/toolchains.sh"]
fn a_format_check_can_be_limited_to_the_cells_changes() {
    for (manifest, extension, good, bad) in [
        (("Cargo.toml", "[package]\nedition = '2021'"), "rs", "mod old;\n", "mod  old;\n"),
        (("pyproject.toml", ""), "py", "x = 1\n", "x  = 1\n"),
        (("package.json", r#"{"prettier": {}}"#), "js", "x = 1;\n", "x  = 1;\n"),
        (("go.mod", "module a"), "go", "package a\n", "package  a\n"),
    ] {
        let workspace = project(&[manifest, (&format!("old.{extension}"), bad)]);
        for (path, content, verdict) in [(extension, good, "ok"), (extension, bad, "failed"), ("bin", good, "failed")] {
            let change = json!({"kind": "create", "path": format!("lib.{path}"), "content": content});
            let source = format!(
                "await tools.edit_project_files({{changes: [{change}]}});
                return await tools.project_validate({{action: 'format_check', scope: {{changed: true}}}})"
            );
            expect(&workspace.run(&source, &["--dry-run"])["output"], json!({"verdict": verdict}));
        }
    }
}

#[test]
#[ignore = "needs cmake and make; see .ci/toolchains.sh"]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(demo C)\nenable_testing()\nadd_subdirectory(app)\n";
    let tests = "add_executable(app app.c)\nadd_test(NAME good COMMAND app)\nadd_test(NAME bad COMMAND app x)\n";
    let program = "#include <assert.h>\nint main(int count, char **words) { assert(count == 1); }\n";
    let workspace = project(&[("CMakeLists.txt", lists), ("app/CMakeLists.txt", tests), ("app/app.c", program)]);
    check_tests(
        &workspace,
        "app",
        json!({"name": "bad", "message": has("count == 1"), "file": "app/app.c", "line": 2}),
    );
    let none = workspace.validate(json!({"action": "test", "test": {"filter": "none"}}));
    expect(&none, json!({"error": has("executed no test")}));
    workspace.write("app/app.c", "int main() { return missing; }\n");
    expect(&workspace.validate(json!({"action": "check"})), diagnostic(json!({"file": "app/app.c", "line": 1})));
}

#[test]
#[ignore = "needs make; see .ci/toolchains.sh"]
fn make() {
    let makefile = "CC := cc\nhelp:\n\t@echo\nall: app\napp: app.c\n\t$(CC) -o app app.c\ntest: app\n\t./app\n";
    let workspace =
        project(&[("Makefile", makefile), (".gitignore", "app\n"), ("app.c", "int main() { return 1; }\n")]);
    let act = |action| workspace.validate(json!({"action": action}));
    expect(&act("check"), passed());
    expect(&act("test"), json!({"success": false, "output": {"exit_code": 2}}));
    workspace.write("app.c", "int main() { return 0; }\n");
    expect(&act("test"), passed());
    expect(&act("format_check")["output"], json!({"failure_kind": "unsupported_action"}));
    workspace.write("Makefile", "test:\n\tfalse\n");
    workspace.write("test/case", "");
    expect(&act("test"), json!({"error": has("executed no test")}));
}

#[test]
fn a_junit_report_gives_the_tests_only_if_this_run_wrote_it() {
    let report = r#"<?xml version="1.0"?><testsuites><testsuite><testcase classname="a" name="good"/>
        <testcase classname="a" name="later"><skipped/></testcase>
        <testcase classname="a" name="bad"><failure message="2 &lt; 1">src/a.py:7: &lt;Error</failure></testcase>
        </testsuite></testsuites>"#;
    let workspace = project(&[(".gitignore", "gate/\n*.xml\n"), ("gate/report", report)]);
    let run = |script: &str, path: &str, flags: &[&str]| {
        workspace.validator(script, &format!("junit = '{path}'"));
        workspace.run(&format!("{CHECK} return check.output"), &[&["--mode", "check"], flags].concat())["output"].take()
    };
    let failure = json!({"name": "a.bad", "message": "2 < 1", "file": "src/a.py", "line": 7});
    let findings = json!({"test_summary": {"passed": 1, "failed": 1, "ignored": 1}, "failed_test_details": [failure]});
    for flags in [&[][..], &["--dry-run"]] {
        expect(
            &run("cp gate/report out.xml", "out.xml", flags),
            json!({"verdict": "failed", "result": {"diagnostics": findings}}),
        );
    }
    expect(
        &run("cp gate/report gate/a.xml; cp gate/report gate/b.xml", "gate", &[])["result"],
        json!({"tests_run_count": 4}),
    );
    expect(&run("true", "gate", &[]), json!({"verdict": "ok", "warnings": has("did not write it")}));
    expect(&run("head -c 90 gate/report > out.xml", "out.xml", &[]), json!({"warnings": has("was not read")}));
}
