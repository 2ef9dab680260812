//! Reading, searching and changing files.

mod crashes;
mod editing;
mod fence;
mod folders;
mod formatting;
mod git;
mod interference;
mod patches;
mod reading;
mod searching;
mod syntax;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;

use serde_json::{Value, json};

use crate::harness::{Workspace, expect, finish, until};

/// Every file, link and folder but `.git`, with its mode and its content.
type Tree = BTreeMap<PathBuf, String>;

fn tree(workspace: &Workspace) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![workspace.root.clone()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|it| !it.ends_with(".git"))
        {
            let metadata = path.symlink_metadata().unwrap();
            let content = match path.read_link() {
                Ok(target) => target.display().to_string(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap().escape_ascii().to_string(),
                Err(_) => String::new(),
            };
            let name = path.strip_prefix(&workspace.root).unwrap().to_owned();
            tree.insert(name, format!("{:o} {content}", metadata.permissions().mode()));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    tree
}

fn set_mode(workspace: &Workspace, name: &str, mode: u32) {
    fs::set_permissions(workspace.path(name), PermissionsExt::from_mode(mode)).unwrap();
}

fn link(workspace: &Workspace, name: &str, target: impl AsRef<Path>) {
    std::os::unix::fs::symlink(target, workspace.path(name)).unwrap();
}

fn read(workspace: &Workspace, item: Value) -> Value {
    workspace.call("read_files", json!({"items": [item]}))["output"]["items"][0].take()
}

pub fn revision(workspace: &Workspace, path: &str) -> Value {
    read(workspace, json!({"path": path}))["output"]["read_revision"].take()
}

fn edit(workspace: &Workspace, changes: Value) -> Value {
    workspace.call("edit_project_files", json!({"changes": changes}))
}

/// A workspace, and a cell that makes every kind of change in it.
struct Batch {
    workspace: Workspace,
    cell: String,
    before: Tree,
}

impl Batch {
    /// A rename counts as two.
    const FILES: usize = 6;

    fn new() -> Self {
        let workspace = Workspace::bare();
        for name in ["a.txt", "run.sh", "old/gone.txt", "old/moved.txt"] {
            workspace.write(name, format!("old {name}\n"));
        }
        set_mode(&workspace, "run.sh", 0o750);
        set_mode(&workspace, "old/gone.txt", 0o600);
        let cell = r#"
            const seen = await tools.read_files({items: [{path: "old/gone.txt"}, {path: "old/moved.txt"}]});
            const [gone, moved] = seen.output.items.map(item => item.output.read_revision);
            return await tools.edit_project_files({changes: [
                {path: "a.txt", edits: [{old_text: "old", new_text: "new"}]},
                {kind: "create", path: "made/deep/new.txt", content: "new\n"},
                {kind: "delete", path: "old/gone.txt", expected_read_revision: gone},
                {kind: "rename", path: "old/moved.txt", to_path: "made/moved.txt", expected_read_revision: moved},
                {path: "run.sh", edits: [{old_text: "old", new_text: "new"}]},
            ]})"#;
        Self { before: tree(&workspace), workspace, cell: cell.into() }
    }

    /// The tree that the cell leaves when nothing goes wrong.
    fn after() -> Tree {
        let batch = Self::new();
        assert_eq!(batch.run("")["exit"], 0);
        tree(&batch.workspace)
    }

    fn start(&self, fail_points: &str) -> Child {
        self.workspace.cell(&self.cell, &[]).env("CELLGATE_FAIL_POINT", fail_points).spawn().unwrap()
    }

    fn run(&self, fail_points: &str) -> Value {
        finish(self.start(fail_points))
    }

    /// Runs the cell until it is killed at `point`. False if it never came there.
    fn crash_at(&self, point: &str) -> bool {
        self.start(&format!("{point}=kill")).wait_with_output().unwrap().status.code().is_none()
    }

    /// Runs the cell, and `meanwhile` while it stands at `point`.
    fn run_pausing_at(&self, point: &str, meanwhile: impl FnOnce()) -> Value {
        let pause = self.workspace.outside.join("pause");
        let cell = self.start(&format!("{point}=pause:{}", pause.display()));
        until(point, || pause.with_extension("reached").exists());
        meanwhile();
        fs::write(pause.with_extension("go"), "").unwrap();
        finish(cell)
    }

    /// The receipt's entry for the edit, as the journal tells it now.
    fn receipt(&self) -> Value {
        let cell = self.workspace.call("read_cell", json!({"cell_id": "last"}));
        expect(&cell, json!({"success": true}));
        cell["output"]["effect_receipt"]["children"][0].clone()
    }
}
