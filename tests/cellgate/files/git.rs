use std::fs;

use serde_json::{Value, json};

use super::set_mode;
use crate::harness::{FILE, Workspace, expect, finish, has, replacement};

fn committed() -> Workspace {
    let workspace = Workspace::new();
    commit(&workspace, "First");
    workspace
}

fn commit(workspace: &Workspace, subject: &str) {
    workspace.git(&["add", "--all"]);
    workspace.git(&["commit", "-qm", subject]);
}

/// What each of the five tools gives in `folder`.
fn ask_all(workspace: &Workspace, folder: &str) -> Value {
    let cell = "const [status, log, hunks, staged, review, changes] = await Promise.all([
        tools.get_git_status({}), tools.read_git_log({}), tools.read_git_diff_hunks({}),
        tools.read_git_diff_hunks({cached: true}),
        tools.read_git_review_summary({base_commit: 'HEAD~1', head_commit: 'HEAD'}),
        tools.read_workspace_changes({include_diff: true})]);
        return Object.fromEntries(Object.entries({status, log, hunks, staged, review, changes})
            .map(([name, {success, output}]) => [name, {success, ...output}]))";
    let mut done = workspace.run(cell, &["-C", folder]);
    expect(&done, json!({"exit": 0}));
    done["output"]["result"].take()
}

#[test]
fn the_tools_describe_commits_and_every_kind_of_change() {
    let workspace = committed();
    workspace.write("to move", "a\nb\nc\n");
    workspace.write("say \"hé\"", "one\n");
    workspace.write("image", "\0");
    commit(&workspace, "Second");
    workspace.git(&["mv", "to move", "moved"]);
    workspace.write("say \"hé\"", "diff --git a/x b/x\n");
    workspace.write("new.txt", "fresh\n");
    fs::remove_file(workspace.path(FILE)).unwrap();
    let hunk = json!({"header": "@@ -1 +1 @@", "diff": "@@ -1 +1 @@\n-one\n+diff --git a/x b/x\n", "new_lines": 1});
    let expected = json!({
        "status": {"exit_code": 0, "stdout": "R  \"to move\" -> moved\n M \"say \\\"hé\\\"\"\n D src/example.txt\n?? new.txt\n"},
        "log": {"commits": [{"subject": "Second", "author_name": "Test"}, {"subject": "First"}]},
        "hunks": {"hunk_count": 2, "files": [{"path": "say \"hé\"", "hunks": [hunk]}, {"path": FILE, "status": "deleted"}]},
        "staged": {"files": [{"path": "moved", "old_path": "to move", "status": "renamed"}]},
        "review": {"stats": {"files_changed": 3, "insertions": 4}, "files": [{"binary": true}, {"additions": 1}, {"status": "added"}]},
        "changes": {"branch": "main", "clean": false, "diff": has("+fresh"), "counts": {"renamed": 1, "staged": 1, "untracked": 1}},
    });
    expect(&ask_all(&workspace, "."), expected);
    let ask = |tool, arguments| workspace.call(tool, arguments)["output"].take();
    expect(&ask("read_git_diff_hunks", json!({"max_hunks": 1})), json!({"hunk_count": 1, "truncated": true}));
    expect(&ask("read_git_diff_hunks", json!({"paths": ["src"]})), json!({"files": [{"path": FILE}]}));
    expect(&ask("read_git_log", json!({"limit": 1})), json!({"commits": [{}], "next_skip": 1}));
    expect(&ask("read_git_log", json!({"skip": 1})), json!({"commits": [{"subject": "First"}], "truncated": false}));
}

#[test]
fn a_folder_with_no_git_and_an_empty_repository_get_plain_answers() {
    let no_git = json!({"success": false, "failure_kind": "not_git_repository"});
    let expected =
        json!({"status": {"exit_code": 128}, "log": no_git, "changes": {"success": true, "git_available": false}});
    expect(&ask_all(&Workspace::bare(), "."), expected);
    let workspace = Workspace::new();
    workspace.git(&["add", FILE]);
    let expected = json!({
        "log": {"success": true, "commits": []},
        "staged": {"files": [{"status": "added"}]},
        "review": {"failure_kind": "unknown_revision"},
        "changes": {"branch": "main", "head": null, "diff": has("+before")},
    });
    expect(&ask_all(&workspace, "."), expected);
}

#[test]
fn a_subfolder_sees_only_itself_and_a_linked_worktree_its_own_branch() {
    let workspace = committed();
    workspace.write("outer", "old\n");
    commit(&workspace, "Elsewhere");
    workspace.write("outer", "new\n");
    workspace.write(FILE, "after\n");
    let inside = ask_all(&workspace, "src");
    let only = json!({"files": [{"path": "example.txt"}]});
    let expected =
        json!({"status": {"stdout": " M example.txt\n"}, "log": {"commits": [{}]}, "hunks": only, "changes": only});
    expect(&inside, expected);
    assert!(!inside.to_string().contains("outer"), "{inside}");
    workspace.git(&["worktree", "add", "-q", "-b", "side", "../linked"]);
    expect(&ask_all(&workspace, "../linked"), json!({"changes": {"branch": "side", "clean": true}}));
}

#[test]
fn a_private_copy_of_a_subfolder_shows_its_own_changes() {
    let workspace = committed();
    workspace.write("outer", "new\n");
    let edit = replacement("example.txt", "before", "after");
    let source = format!(
        "await tools.edit_project_files({edit});
         return [await tools.get_git_status({{}}), await tools.read_git_diff_hunks({{}})].map(it => it.output)"
    );
    for flag in ["--dry-run", "--mode=draft"] {
        let cell = workspace.cell(&source, &[flag]).current_dir(workspace.path("src")).spawn().unwrap();
        let expected = json!([{"stdout": " M example.txt\n"}, {"files": [{"path": "example.txt"}]}]);
        expect(&finish(cell)["output"]["result"], expected);
    }
}

#[test]
fn a_conflict_shows_as_one() {
    let workspace = committed();
    for (branch, text) in [("side", "theirs\n"), ("ours", "ours\n")] {
        workspace.git(&["checkout", "-q", "-b", branch, "main"]);
        workspace.write(FILE, text);
        commit(&workspace, branch);
    }
    workspace
        .program("git")
        .args(["-c", "user.name=T", "-c", "user.email=t@example.invalid", "merge", "side"])
        .output()
        .unwrap();
    let file = json!({"path": FILE, "status": "conflicted", "hunks": [{"diff": has("+theirs")}]});
    expect(&ask_all(&workspace, "."), json!({"hunks": {"files": [file]}, "changes": {"counts": {"conflicted": 1}}}));
}

#[test]
fn no_secret_shows_even_through_a_rename() {
    let workspace = committed();
    let shared = "A=1\nB=2\nC=3\nD=4\nE=5\nF=6\nG=7\nH=8\n";
    workspace.write(".env", format!("{shared}K=private\n"));
    workspace.write("tls/site.pem", "private\n");
    commit(&workspace, "Secrets");
    workspace.git(&["mv", ".env", "settings"]);
    workspace.write("settings", shared);
    workspace.git(&["add", "settings"]);
    workspace.write("tls/site.pem", "private too\n");
    workspace.write("id.key", "private\n");
    let answers = ask_all(&workspace, ".");
    expect(&answers["staged"], json!({"files": [{"path": "settings", "status": "added"}]}));
    assert!(["private", ".env", ".pem", ".key"].iter().all(|word| !answers.to_string().contains(word)), "{answers}");
}

#[test]
fn nothing_that_the_repository_names_is_run_and_nothing_is_written() {
    let workspace = committed();
    workspace.write(".gitattributes", "* filter=my.filter diff=mine\n");
    commit(&workspace, "Attributes");
    let ran = workspace.outside.join("ran");
    workspace.write(".git/hooks/post-index-change", format!("#!/bin/sh\necho \"$@\" >> '{}'\n", ran.display()));
    set_mode(&workspace, ".git/hooks/post-index-change", 0o755);
    let program = format!("'{}'", workspace.path(".git/hooks/post-index-change").display());
    let keys = "core.fsmonitor core.pager filter.my.filter.clean filter.my.filter.process diff.external diff.mine.textconv diff.mine.command";
    keys.split(' ').for_each(|key| drop(workspace.git(&["config", key, &program])));
    workspace.git(&["config", "filter.my.filter.required", "true"]);
    workspace.write(FILE, "after!\n");
    workspace.write(".gitignore", workspace.read(".gitignore"));
    let index = fs::read(workspace.path(".git/index")).unwrap();
    expect(&ask_all(&workspace, "."), json!({"hunks": {"hunk_count": 1}, "changes": {"files": [{"path": FILE}]}}));
    expect(&workspace.call("list_project_tracked_files", json!({})), json!({"output": {"truncated": false}}));
    assert!(!ran.exists(), "{:?}", fs::read_to_string(ran));
    assert_eq!(fs::read(workspace.path(".git/index")).unwrap(), index);
}

#[test]
fn a_value_is_never_taken_for_a_flag_or_a_file() {
    let workspace = committed();
    for (tool, arguments, failure_kind) in [
        ("read_git_log", json!({"head_commit": "--output=made"}), json!("invalid_arguments")),
        ("read_git_diff_hunks", json!({"base_commit": "--output=made"}), json!("invalid_arguments")),
        ("read_git_diff_hunks", json!({"base_commit": format!("HEAD:{FILE}")}), json!("unknown_revision")),
        ("read_git_diff_hunks", json!({"paths": ["../state"]}), json!("invalid_path")),
        ("read_git_diff_hunks", json!({"paths": ["--output=made"]}), Value::Null),
    ] {
        assert_eq!(workspace.call(tool, arguments)["output"]["failure_kind"], failure_kind);
    }
    assert!(!workspace.path("made").exists());
}
