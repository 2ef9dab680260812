//! Results that say each thing once.

use serde_json::{Value, json};

use super::client::Client;
use super::{MUTATE, READ, VALIDATE};
use crate::harness::{ABSENT, CHECK, EDIT, GATED, Workspace, expect, has, replacement, until};

fn edit_and_test(old: &str, new: &str) -> Value {
    let source = "await tools.edit_project_files(input); return tools.cargo_test({})";
    json!({"source": source, "input": replacement("src/lib.rs", old, new), "wait_secs": 200})
}

#[test]
fn a_brief_pass_and_a_brief_failure_are_small_and_the_record_stays_whole() {
    let workspace = Workspace::new();
    workspace.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n");
    workspace.write("src/lib.rs", "#[test]\nfn adds() {\n    assert_eq!(1 + 1, 2);\n}\n");
    assert!(workspace.program("cargo").args(["generate-lockfile", "--offline"]).status().unwrap().success());
    let mut client = Client::start(&workspace, &["--brief"]);

    let failed = client.call(MUTATE, edit_and_test("2)", "3)"));
    let test = json!({"failed_test_details": [{"name": "adds", "message": has("right: 3")}]});
    let result = json!({"output": {"diagnostics": test, "stdout_tail": ABSENT}});
    expect(&failed["output"], json!({"verdict": "failed", "result": result}));
    assert!(failed.to_string().len() <= 1200, "{failed}");
    let whole = client.call("read_cell", json!({"cell_id": failed["output"]["cell_id"]}));
    expect(&whole["output"]["result"], json!({"output": {"stdout_tail": has("running 1 test")}}));

    let passed = client.call(MUTATE, edit_and_test("3)", "2)"));
    let children = json!([{"state_changed": true}, {"success": true, "source_state": {"freshness": "unproven"}}]);
    expect(&passed["output"], json!({"verdict": "ok", "effect_receipt": {"children": children}}));
    assert!(passed.to_string().len() <= 500, "{passed}");
    let unabridged = client.call(READ, json!({"source": "return 1", "brief": false}));
    expect(&unabridged["output"], json!({"stats": {"tool_calls": 0}, "content": []}));
}

#[test]
fn a_look_at_a_running_job_gives_its_latest_line_and_not_its_log() {
    let workspace = Workspace::new();
    workspace.validator(&format!("seq 500; {GATED}"), "[limits]\nhandoff_secs = 0");
    let mut client = Client::start(&workspace, &[]);
    let job =
        client.call(VALIDATE, json!({"source": CHECK}))["output"]["effect_receipt"]["children"][0]["job_id"].take();
    let mut look = |more: Option<u32>| {
        let arguments = json!({"items": [{"job_id": job}], "brief": true, "tail_lines": more});
        client.call("observe_jobs", arguments)["output"]["items"][0]["output"].take()
    };
    until("the log", || look(None)["latest_line"] == "500");
    assert!(!look(None).to_string().contains("499"));
    expect(&look(Some(3)), json!({"stdout_tail": has("499")}));
}

#[test]
fn a_huge_result_is_cut_after_its_receipt_and_read_cell_pages_all_of_it() {
    let workspace = Workspace::new();
    let mut client = Client::start(&workspace, &["--brief"]);
    let source = format!("{EDIT} return 'é\"'.repeat(15000)");
    let done = client.call(MUTATE, json!({"source": source}));
    let text = done.to_string();
    assert!(text.chars().count() < 40_000 && text.find("effect_receipt") < text.find("\"result\""));
    let (mut whole, mut page) = (String::new(), json!(1));
    while !page.is_null() {
        let read = client.call("read_cell", json!({"cell_id": done["output"]["cell_id"], "page": page}));
        assert!(read.to_string().chars().count() < 40_000);
        whole += read["output"]["page"]["text"].as_str().unwrap();
        page = read["output"]["page"]["next_page"].clone();
    }
    assert_eq!(serde_json::from_str::<Value>(&whole).unwrap()["result"], "é\"".repeat(15_000));
}

#[test]
fn a_query_for_tools_gets_a_short_list_or_is_told_that_nothing_fits() {
    let workspace = Workspace::new();
    workspace.write("pyproject.toml", "[project]\nname = 'a'\n");
    let ask = |query: &str| workspace.call("describe_tools", json!({"query": query}))["output"].take();
    expect(&ask("outline of a file")["tools"][0], json!({"name": "read_file_outlines"}));
    expect(&ask("bake a pizza"), json!({"tools": [], "declarations": "", "note": has("no tool fits")}));
    let for_tests = ask("run the tests");
    assert!(for_tests["tools"].as_array().unwrap().len() <= 5 && !for_tests["tools"].to_string().contains("cargo_"));
    let in_a_cell = workspace.value("return tools.describe_tools({names: ['read_files']})");
    expect(&in_a_cell["output"], json!({"declarations": has("read_revision")}));
}
