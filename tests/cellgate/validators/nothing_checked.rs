//! A run that checked nothing, or that left out a part of the project, is no pass.

use serde_json::{Value, json};

use super::toolchains::project;
use crate::harness::{CHECK, Workspace, expect, has};

#[track_caller]
fn fails(workspace: &Workspace, arguments: Value, cause: &str) {
    expect(&workspace.validate(arguments), json!({"success": false, "error": has(cause)}));
}

#[test]
#[ignore = "needs tsc; see .ci/toolchains.sh"]
fn references_are_followed_to_their_end() {
    let workspace = project(&[
        ("package.json", "{}"),
        ("tsconfig.json", r#"{"files": [], "references": [{"path": "./apps"}]}"#),
        ("apps/tsconfig.json", r#"{"files": [], "references": [{"path": "../lib/tsconfig.build.json"}]}"#),
        ("lib/tsconfig.build.json", r#"{"compilerOptions": {"composite": true}}"#),
        ("lib/a.ts", "export const a: number = 'no';"),
    ]);
    fails(&workspace, json!({"action": "check"}), "lib/a.ts:1");
}

#[test]
#[ignore = "needs Go; see .ci/toolchains.sh"]
fn go_checks_each_module_of_a_workspace_and_counts_no_skipped_test() {
    let skips =
        "package a\nimport \"testing\"\nfunc TestAll(t *testing.T) { t.Run(\"one\", func(t *testing.T) { t.Skip() }) }";
    let workspace =
        project(&[("go.work", "go 1.19\nuse (\n\t./a\n\tb\n\t\"./c\"\n)\n"), ("a/a_test.go", skips), ("a/docs/x", "")]);
    for name in ["a", "b", "c"] {
        workspace.write(&format!("{name}/go.mod"), format!("module {name}\ngo 1.19"));
        workspace.write(&format!("{name}/it.go"), format!("package {name}\n"));
    }
    fails(&workspace, json!({"action": "test"}), "executed no test");
    fails(&workspace, json!({"action": "check", "scope": {"packages": ["b", "a/docs/..."]}}), "matched no packages");
    fails(&workspace, json!({"action": "format_check", "scope": {"packages": ["a/docs"]}}), "no *.go file");
    for name in ["c", "b"] {
        workspace.write(&format!("{name}/it.go"), format!("package {name}\nvar A int = \"\"\n"));
        fails(&workspace, json!({"action": "check"}), &format!("{name}/it.go:2"));
        workspace.write(&format!("{name}/it.go"), format!("package {name}\n"));
    }
}

#[test]
#[ignore = "needs pnpm; see .ci/toolchains.sh"]
fn a_pnpm_filter_must_match() {
    let workspace = project(&[
        ("package.json", r#"{"scripts": {"check": "true"}}"#),
        ("pnpm-workspace.yaml", "packages: ['*']"),
        ("pnpm-lock.yaml", ""),
        ("a/package.json", r#"{"name": "a", "scripts": {"check": "true"}}"#),
        ("b/package.json", r#"{"name": "b"}"#),
    ]);
    let check = |packages: &[&str]| json!({"action": "check", "scope": {"packages": packages}});
    expect(&workspace.validate(check(&["a"])), json!({"success": true}));
    fails(&workspace, check(&["nothing"]), "No projects matched");
    fails(&workspace, check(&["a", "nothing"]), "No projects matched");
    fails(&workspace, check(&["b"]), "pnpm");
}

#[test]
#[ignore = "needs Node; see .ci/toolchains.sh"]
fn a_file_is_no_test_of_nodes_where_there_are_others() {
    for reporter in ["tap", "spec"] {
        let manifest = json!({"scripts": {"test": format!("node --test --test-reporter={reporter}")}}).to_string();
        let workspace = project(&[("package.json", &manifest), ("test/plain.js", "require('assert').ok(1)")]);
        let test = |options| json!({"action": "test", "test": options});
        expect(&workspace.validate(test(json!({})))["output"], json!({"tests_run_count": 1}));
        workspace.write("test/a.js", "require('node:test').skip('skipped', () => {})");
        fails(&workspace, test(json!({})), "executed no test");
        workspace
            .write("test/b.js", "const t = require('node:test'); t.describe('index.js', () => t.it('real', () => {}))");
        expect(&workspace.validate(test(json!({}))), json!({"success": true, "output": {"tests_run_count": 1}}));
        fails(&workspace, test(json!({"filter": "nothing"})), "executed no test");
    }
}

#[test]
#[ignore = "needs pytest and ruff; see .ci/toolchains.sh"]
fn python_needs_a_file_to_check_and_a_test_that_ran() {
    let skipped = "import pytest\n\n\ndef test_it():\n    pytest.skip()\n\n\ndef test_known():\n    pytest.xfail()\n";
    let workspace =
        project(&[("pyproject.toml", ""), ("test_a.py", skipped), ("bad.py", "undefined\n"), ("docs/a.md", "")]);
    fails(&workspace, json!({"action": "test"}), "executed no test");
    for action in ["check", "format_check"] {
        fails(
            &workspace,
            json!({"action": action, "scope": {"packages": ["test_a.py", "docs"]}}),
            "no *.py file in `./docs`",
        );
    }
    for (setting, cause) in [("fix-only = true", "bad.py:1"), ("exclude = ['*.py', '*.toml']", "No Python files found")]
    {
        workspace.write("pyproject.toml", format!("[tool.ruff]\n{setting}"));
        fails(&workspace, json!({"action": "check"}), cause);
    }
    workspace.write("cellgate.toml", "[validators.test]\ncommand = ['pytest']");
    let configured = workspace.run(&CHECK.replace("'check'", "'test'"), &["--mode=check"]);
    expect(&configured["output"], json!({"verdict": "ok", "warnings": has("executed no test")}));
}
