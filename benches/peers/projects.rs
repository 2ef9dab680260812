//! Work on a project, beside ripgrep, ast-grep, git and bare cargo. Each side is a whole command.

use std::cell::Cell;
use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::measure::{BINARY, Bench, report, side_by_side, time};

const TREE_FILES: usize = 10_000;
/// A real crate with no dependencies, which building cellgate has already fetched.
const CRATE: &str = "regex-syntax";

pub fn search() {
    let bench = Bench::with_tree(TREE_FILES);
    let arguments = json!({"queries": [{"pattern": r"needle_\d+"}]}).to_string();
    let mut ours = bench.command(BINARY, &["call", "search_project_texts", &arguments]);
    let mut ripgrep = bench.command("rg", &["--line-number", r"needle_\d+", "."]);
    for command in [&mut ours, &mut ripgrep] {
        let found = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert_eq!(found.matches("    needle_").count(), TREE_FILES / 100);
    }
    report("Search of 10,000 files", "ripgrep", side_by_side(40, || time(&mut ours), || time(&mut ripgrep)));
}

pub fn syntax() {
    const PATTERN: &str = "$VALUE.expect($WHY)";
    let bench = copy_of("boa_engine");
    let arguments = json!({"pattern": PATTERN, "language": "rust", "limit": 100_000}).to_string();
    let mut ours = bench.command(BINARY, &["call", "search_project_syntax", &arguments]);
    let mut ast_grep = bench.command("ast-grep", &["run", "--pattern", PATTERN, "--lang", "rust", "--json=stream"]);
    let found: serde_json::Value = serde_json::from_slice(&ours.output().unwrap().stdout).unwrap();
    let expected = String::from_utf8(ast_grep.output().unwrap().stdout).unwrap().lines().count();
    assert!(expected > 0 && found["output"]["matches"].as_array().unwrap().len() == expected);
    let times = side_by_side(15, || time(&mut ours), || time(&mut ast_grep));
    report("Syntax search of boa_engine's source", "ast-grep", times);
}

pub fn snapshot() {
    let bench = Bench::with_tree(TREE_FILES);
    let mut ours = bench.cell("return 1", &["--isolate"]);
    time(&mut ours);
    // Neither side trusts the time of a file that was written a moment ago.
    std::thread::sleep(std::time::Duration::from_secs(3));
    let mut edits = 0;
    let edit_and_snapshot = || {
        edits += 1;
        bench.write("src/m0/f0.rs", &format!("// {edits}\n"));
        time(&mut ours)
    };
    let times = side_by_side(30, edit_and_snapshot, || time(&mut bench.command("git", &["status", "--porcelain"])));
    report("A cell that snapshots 10,000 files after one changed", "`git status`", times);
}

pub fn validator() {
    const CHECK: &str = "await tools.project_validate({action: 'check'})";
    let tree = |files| {
        let bench = Bench::with_tree(files);
        bench.write("cellgate.toml", "validators.check.command = ['true']");
        std::thread::sleep(std::time::Duration::from_secs(3));
        bench
    };
    let edits = Cell::new(0);
    let row = |work: &str, bench: &Bench, flag: &str, rounds| {
        let ours = || {
            let new_text = format!("// {}\nfn f0(", edits.replace(edits.get() + 1));
            let edit = json!({"path": "src/m0/f0.rs", "edits": [{"old_text": "fn f0(", "new_text": new_text}]});
            let first = if flag == "--mode=check" {
                String::new()
            } else {
                format!("await tools.edit_project_files({{changes: [{edit}]}});")
            };
            time(&mut bench.cell(&(first + CHECK), &[flag]))
        };
        report(
            work,
            "`git status`",
            side_by_side(rounds, ours, || time(&mut bench.command("git", &["status", "--porcelain"]))),
        );
    };
    let bench = tree(TREE_FILES);
    row("An empty validator in a tree of 10,000 files", &bench, "--mode=check", 30);
    row("An edit and that validator in a dry run", &bench, "--dry-run", 30);
    row("An edit and that validator in a draft", &bench, "--draft=work", 30);
    bench.write(".gitignore", "/dist\n");
    (0..TREE_FILES / 5).for_each(|n| bench.write(&format!("dist/m{}/f{n}.js", n / 100), ""));
    row("The same beside an ignored build of 2,000 files", &bench, "--draft=work", 30);
    row("An empty validator in a tree of 100,000 files", &tree(10 * TREE_FILES), "--mode=check", 9);
}

/// The source of one of cellgate's own dependencies.
fn copy_of(name: &str) -> Bench {
    let metadata = Command::new("cargo").args(["metadata", "--format-version=1"]).output().unwrap().stdout;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == name).unwrap();
    let bench = Bench::new();
    time(
        &mut bench.command("cp", &["-R", &package["manifest_path"].as_str().unwrap().replace("Cargo.toml", "."), "."]),
    );
    bench
}

/// A crate whose last line counts its edits.
struct Crate(Bench, Cell<u32>);

impl Crate {
    fn copy() -> Self {
        Self::of(copy_of(CRATE))
    }

    fn tiny() -> Self {
        let bench = Bench::new();
        bench.write("Cargo.toml", "[package]\nname = 'tiny'\nversion = '0.1.0'\nedition = '2021'\n");
        bench.write("src/lib.rs", "");
        Self::of(bench)
    }

    fn of(bench: Bench) -> Self {
        let append =
            |name: &str, more: &str| bench.write(name, &(fs::read_to_string(bench.root.join(name)).unwrap() + more));
        append("Cargo.toml", "\n[workspace]\n");
        append("src/lib.rs", "\n/// Edited.\npub const EDITS: u32 = 0;\n");
        bench.write(".gitignore", "/target\n");
        time(&mut bench.command("cargo", &["check", "--lib"]));
        bench.commit();
        Self(bench, Cell::new(0))
    }

    fn next_edit(&self) -> [String; 2] {
        let edits = self.1.replace(self.1.get() + 1);
        [edits, edits + 1].map(|edits| format!("EDITS: u32 = {edits};"))
    }

    fn through_a_cell(&self, flags: &[&str]) -> f64 {
        let [old, new] = self.next_edit();
        let edit = json!({"changes": [{"path": "src/lib.rs", "edits": [{"old_text": old, "new_text": new}]}]});
        let source = format!("await tools.edit_project_files({edit}); await tools.cargo_check({{all_targets: false}})");
        time(&mut self.0.cell(&source, flags))
    }

    fn by_hand(&self) -> f64 {
        let ([old, new], start) = (self.next_edit(), Instant::now());
        self.0.write("src/lib.rs", &fs::read_to_string(self.0.root.join("src/lib.rs")).unwrap().replace(&old, &new));
        time(&mut self.0.command("cargo", &["check"]));
        start.elapsed().as_secs_f64()
    }
}

pub fn check() {
    let [bare, live] = [(); 2].map(|()| Crate::tiny());
    let times = side_by_side(60, || live.through_a_cell(&[]), || bare.by_hand());
    report("Edit, then a warm, confined `cargo check` of a tiny crate", "bare cargo", times);
    let [bare, live, isolated, drafted] = [(); 4].map(|()| Crate::copy());
    let times = side_by_side(25, || live.through_a_cell(&[]), || bare.by_hand());
    report(&format!("Edit, then a warm, confined `cargo check` of {CRATE}"), "bare cargo", times);
    let times = side_by_side(25, || isolated.through_a_cell(&["--isolate"]), || bare.by_hand());
    report("The same with `--isolate`", "bare cargo", times);
    let times = side_by_side(25, || drafted.through_a_cell(&["--draft=work"]), || bare.by_hand());
    report("The same in a draft", "bare cargo", times);
}
