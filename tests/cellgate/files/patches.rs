//! Patches in both directions, with git as the judge.

use std::fs;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::{link, set_mode, tree};
use crate::harness::{FILE, Workspace, expect, has};

/// Some are folders of others, so files and folders trade places.
const PATHS: [&str; 10] = ["a", "a/b", "a/b/c", "d/e.txt", "d/f g.txt", "d", "é\"q", "tab\there", "b/x", "z/y/x"];
const LINES: [&str; 12] = [
    "one\n",
    "two\n",
    "same\n",
    "same\n",
    "\n",
    "-- a/x\n",
    "++ b/x\n",
    "@@ -1 +1 @@\n",
    "dos\r\n",
    " é \n",
    "\\\n",
    "\t\n",
];

struct Chance(TestRng);

impl Chance {
    fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    fn lines(&mut self, most: usize) -> Vec<u8> {
        (0..self.below(most)).flat_map(|_| LINES[self.below(LINES.len())].bytes()).collect()
    }

    fn content(&mut self) -> Vec<u8> {
        let last: &[&[u8]] = &[b"", b"", b"", b"", b"unended", b"caf\xe9\n", b"\0\x01"];
        [self.lines(30), last[self.below(last.len())].to_vec()].concat()
    }

    /// Makes room at a path, whatever stands there or in its way.
    fn vacancy(&mut self, workspace: &Workspace) -> &'static str {
        let path = PATHS[self.below(PATHS.len())];
        for above in std::path::Path::new(path).ancestors().collect::<Vec<_>>().into_iter().rev() {
            let _ = fs::remove_file(workspace.path(above));
        }
        let _ = fs::remove_dir_all(workspace.path(path));
        fs::create_dir_all(workspace.path(path).parent().unwrap()).unwrap();
        path
    }

    fn change(&mut self, workspace: &Workspace) {
        let path = PATHS[self.below(PATHS.len())];
        let is_file = workspace.path(path).symlink_metadata().is_ok_and(|it| it.is_file());
        match (self.below(8), fs::read(workspace.path(path)).ok().filter(|_| is_file)) {
            (0, None) => link(workspace, self.vacancy(workspace), "nowhere"),
            (_, None) => workspace.write(self.vacancy(workspace), self.content()),
            (0, Some(_)) => fs::remove_file(workspace.path(path)).unwrap(),
            (1, Some(_)) => set_mode(workspace, path, [0o644, 0o755][self.below(2)]),
            (2 | 3, Some(old)) => {
                fs::remove_file(workspace.path(path)).unwrap();
                workspace.write(self.vacancy(workspace), [self.lines(2), old].concat());
            }
            (4, Some(old)) => workspace.write(self.vacancy(workspace), old),
            (_, Some(mut old)) => {
                let start = self.below(old.len() + 1);
                old.splice(start..old.len().min(start + self.below(12)), self.lines(3));
                workspace.write(path, old);
            }
        }
    }
}

fn apply(workspace: &Workspace, patch: &str) -> Value {
    workspace.call("edit_project_files", json!({"changes": [{"kind": "patch", "patch": patch}]}))
}

/// Git writes a file that it takes for text as it is, and a patch that is not UTF-8 cannot travel in JSON.
fn diff(workspace: &Workspace, arguments: &[&str]) -> String {
    let output = workspace.program("git").args(["diff", "--binary"]).args(arguments).output().unwrap();
    String::from_utf8(output.stdout).unwrap_or_else(|_| {
        workspace.write(".git/info/attributes", "* -diff\n");
        let patch = diff(workspace, arguments);
        workspace.write(".git/info/attributes", "");
        patch
    })
}

#[test]
fn random_changes_make_the_round_trip_through_git_in_both_directions() {
    let (workspace, mut chance) = (Workspace::new(), Chance(TestRng::from_seed(RngAlgorithm::ChaCha, &[17; 32])));
    let restore = |tree: &str| workspace.git(&["read-tree", "--reset", "-u", tree]);
    let tree_now = || workspace.git_tree().trim().to_owned();
    let (rounds, mut tried) = (std::env::var("CELLGATE_PATCH_ROUNDS").map_or(60, |it| it.parse().unwrap()), 0);
    for round in 0..rounds {
        let before = tree_now();
        (0..=chance.below(6)).for_each(|_| chance.change(&workspace));
        let after = tree_now();
        if before == after {
            continue;
        }
        let style: &[&str] = [&["--no-renames"][..], &["-M"], &["-C", "--find-copies-harder"], &["-U1"]][round % 4];
        let patch = diff(&workspace, &[style, &[&before, &after]].concat());
        restore(&before);
        let applied = apply(&workspace, &patch);
        assert_eq!((&applied["success"], &tree_now()), (&json!(true), &after), "round {round}: {applied}\n{patch}");

        let (code, ours) = workspace.plain(&["show", "last", "--patch"]);
        assert_eq!((code, workspace.plain(&["undo", "last"]).0, &tree_now()), (0, 0, &before), "round {round}");
        workspace.git(&["apply", "--whitespace=nowarn", &workspace.file_outside("ours.patch", &ours)]);
        assert_eq!(tree_now(), after, "round {round}:\n{ours}");
        tried += 1;
    }
    assert!(tried > rounds / 2);
}

#[test]
fn a_patch_as_a_model_writes_it_keeps_the_files_encodings() {
    for patch in [
        "Here it is:\n```diff\n--- a/a.txt\n+++ b/a.txt\n@@ -40,9 +40,1 @@\n one\n-two\n+2\n three\n```\n",
        "--- a.txt\n+++ a.txt\n@@\n one\n-two\n+2",
        "*** Begin Patch\n*** Update File: a.txt\n@@ one\n-two\n+2\n*** End Patch",
    ] {
        let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let savings: [fn(&str) -> Vec<u8>; 4] =
            [|it| it.into(), |it| it.replace('\n', "\r\n").into(), |it| format!("\u{feff}{it}").into(), utf16];
        for save in savings {
            let workspace = Workspace::bare();
            workspace.write("a.txt", save("one\ntwo\nthree\n"));
            expect(&apply(&workspace, patch), json!({"output": {"changed_paths": ["a.txt"]}}));
            assert_eq!(fs::read(workspace.path("a.txt")).unwrap(), save("one\n2\nthree\n"), "{patch}");
        }
    }
}

#[test]
fn one_bad_part_refuses_the_whole_patch() {
    let workspace = Workspace::new();
    workspace.write("twice", "a\nb\nx\na\nb\n");
    let before = tree(&workspace);
    for (part, error_kind) in [
        ("--- a/twice\n+++ b/twice\n@@\n a\n-b\n+c\n", "multiple_matches"),
        ("--- a/twice\n+++ b/twice\n@@ -1,2 +1,2 @@\n a\n-q\n+c\n", "match_not_found"),
        ("--- /dev/null\n+++ b/twice\n@@ -0,0 +1 @@\n+c\n", "path_exists"),
        ("--- /dev/null\n+++ b/../out\n@@ -0,0 +1 @@\n+c\n", "invalid_path"),
        ("--- /dev/null\n+++ b/.gemini/settings.json\n@@ -0,0 +1 @@\n+c\n", "path_policy_rejected"),
        ("--- a/twice\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n", "match_not_found"),
    ] {
        let refused = apply(&workspace, &format!("--- a/{FILE}\n+++ b/{FILE}\n@@ -1 +1 @@\n-before\n+after\n{part}"));
        expect(&refused, json!({"exit": 1, "output": {"error_kind": error_kind, "state_changed": false}}));
        assert_eq!(tree(&workspace), before, "{part}");
    }
    expect(&apply(&workspace, "please fix it"), json!({"exit": 1, "error": has("patch")}));
}

#[test]
fn a_draft_and_a_dry_run_print_patches_that_git_applies() {
    let source = r#"await tools.edit_project_files({changes: [
        {kind: "rename", path: "src", to_path: "lib"}, {kind: "create", path: "run", content: "x", executable: true}]})"#;
    let landed = Workspace::new();
    landed.run(source, &[]);
    for (flags, show) in [(&["--draft", "d"][..], &["draft", "show", "d"][..]), (&["--dry-run"], &["show", "last"])] {
        let workspace = Workspace::new();
        expect(&workspace.run(source, flags), json!({"exit": 0}));
        let (_, patch) = workspace.plain(&[show, &["--patch"]].concat());
        workspace.git(&["apply", &workspace.file_outside("ours.patch", patch)]);
        assert_eq!(workspace.git_tree(), landed.git_tree());
    }
}
