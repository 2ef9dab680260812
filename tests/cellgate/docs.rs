//! The docs' examples run, and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::harness::{Workspace, expect, has};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<(PathBuf, String)> {
    let in_page = |(path, text): (PathBuf, String)| {
        let starts = text.split(&format!("```{language}\n")).skip(1).map(str::to_owned).collect::<Vec<_>>();
        starts.into_iter().map(move |rest| (path.clone(), rest.split_once("```").unwrap().0.to_owned()))
    };
    let blocks: Vec<_> = pages().into_iter().flat_map(in_page).collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn every_cell_in_the_docs_runs_when_confined() {
    for (path, source) in blocks("js") {
        let mode = if source.contains("_draft(") { "--mode=draft" } else { "--mode=edit" };
        let done = Workspace::from_fixture("inventory").run(&source, &[mode]);
        assert_eq!(done["output"]["verdict"], "ok", "in {}:\n{source}\n{done:#}", path.display());
    }
}

#[test]
fn every_configuration_in_the_docs_is_valid() {
    // Codex has a TOML file of its own.
    for (path, config) in blocks("toml").into_iter().filter(|(path, _)| !path.ends_with("agents.md")) {
        let w = Workspace::new();
        w.write("cellgate.toml", &config);
        let done = w.run("return 1", &[]);
        assert_eq!(done["exit"], 0, "in {}:\n{config}\n{done:#}", path.display());
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in pages() {
        let prose: String = text.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{} links to {target}", path.display());
        }
    }
}

#[test]
fn every_file_that_the_pages_for_developers_name_exists() {
    for page in ["docs/architecture.md", "docs/testing.md"] {
        let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
        let is_path = |code: &&str| code.contains('/') && !code.contains(char::is_whitespace);
        let paths: Vec<_> = text.split('`').skip(1).step_by(2).filter(is_path).collect();
        assert!(!paths.is_empty());
        for path in paths {
            assert!(Path::new(ROOT).join(path).exists(), "{page} names {path}");
        }
    }
}

#[test]
fn the_example_renames_across_files_and_runs_the_tests() {
    let w = Workspace::from_fixture("inventory");
    let done = w.run(include_str!("../../examples/rename.js"), &["--require", "change,validation"]);
    expect(&done, json!({"exit": 0, "output": {"content": [has("in 2 files"), "The tests pass."]}}));
    assert!(w.read("src/report.rs").contains("use crate::price::value_in_cents;"));
}

#[test]
fn the_example_of_a_draft_keeps_the_fix_that_passes_when_confined() {
    let w = Workspace::from_fixture("inventory");
    let done = w.run(include_str!("../../examples/draft.js"), &["--mode=draft", "--require=change,validation"]);
    let content = [has("fails, as it should"), has("wrapping_mul does not pass"), has("saturating_mul passes")];
    expect(&done, json!({"exit": 0, "output": {"content": content, "draft": {"landed": true}}}));
    assert!(w.read("src/price.rs").contains("saturating_mul") && w.path("tests/overflow.rs").exists());
}
