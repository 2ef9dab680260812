//! What becomes of a validator's writes in the workspace.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Level, attempts, each_level_from, shell};
use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, replacement, until};

/// Each way to run a validator, with a new workspace, and whether that is a dry run.
fn each_way() -> Vec<(Level, Workspace, &'static [&'static str], bool)> {
    let ways: [&[&str]; 3] = [&[], &["--isolate"], &["--dry-run"]];
    let at_each_level = |flags: &'static [&'static str]| {
        let levels = each_level_from(Level::Landlock).into_iter();
        levels.map(move |(level, workspace)| (level, workspace, flags, flags == ["--dry-run"]))
    };
    ways.into_iter().flat_map(at_each_level).collect()
}

/// The cell's output, with the validator's reply as its result.
fn check(workspace: &Workspace, script: &str, flags: &[&str]) -> Value {
    workspace.validator(&format!("set -e; {script}"), "");
    workspace.run(&format!("{CHECK} return check"), &[&["--mode", "check"], flags].concat())["output"].take()
}

/// Every path but git's and the configuration, with each file's text.
fn contents(workspace: &Workspace) -> Vec<String> {
    let listing = "find . -mindepth 1 -name .git -prune -o ! -name cellgate.toml -print | sort";
    let listed = workspace.program("sh").args(["-c", listing]).output().unwrap().stdout;
    let describe = |path: &str| match fs::read_to_string(workspace.path(path)) {
        Ok(text) => format!("{} {}", &path[2..], text.trim()),
        Err(_) => format!("{}/", &path[2..]),
    };
    String::from_utf8(listed).unwrap().lines().map(describe).collect()
}

#[test]
fn ignored_folders_are_kept_and_ignored_files_are_as_they_were_when_confined() {
    for (level, workspace, flags, is_dry_run) in each_way() {
        workspace.write(".gitignore", "dist/\nout/\n*.tmp\nlogs/*\n!logs/.gitkeep\n__pycache__/\n");
        for name in ["dist/old", "changed.tmp", "removed.tmp", "logs/.gitkeep", "logs/old", "src/__pycache__/a.pyc"] {
            workspace.write(name, "old");
        }
        fs::remove_dir(workspace.path("gate")).unwrap();
        let before = contents(&workspace);
        let script = "rm -rf dist; mkdir dist; echo new > dist/made; mkdir -p src/out/deep; mv dist/made src/out/deep; \
            cp src/out/deep/made dist/copy; grep old changed.tmp; echo new > changed.tmp; chmod +x changed.tmp; \
            rm removed.tmp logs/old; echo new > src/made.tmp; echo new > logs/today; \
            mkdir -p src/__pycache__; echo new > src/__pycache__/a.pyc; mkdir scratch; echo > scratch/a; rm -r scratch";
        let done = check(&workspace, script, flags);
        expect(&done, json!({"verdict": "ok", "result": {"output": {"discarded_writes": ABSENT}}}));
        let after = contents(&workspace);
        let gone: Vec<_> = before.iter().filter(|it| !after.contains(it)).collect();
        let new: Vec<_> = after.iter().filter(|it| !before.contains(it)).collect();
        let kept = ["dist/copy new", "logs/today new", "src/out/", "src/out/deep/", "src/out/deep/made new"];
        assert_eq!(
            gone,
            ["dist/old old", "logs/old old"][..if is_dry_run { 0 } else { 2 }].iter().collect::<Vec<_>>(),
            "{level:?} {flags:?}"
        );
        assert_eq!(new, kept[..if is_dry_run { 0 } else { 5 }].iter().collect::<Vec<_>>(), "{level:?} {flags:?}");
        assert_eq!(workspace.path("changed.tmp").metadata().unwrap().permissions().mode() & 0o111, 0);
    }
}

#[test]
fn a_write_to_source_is_seen_by_the_validator_then_discarded_and_named_when_confined() {
    for (level, workspace, flags, is_dry_run) in each_way() {
        workspace.write("gate/tracked", "before\n");
        workspace.git(&["add", "--force", "gate/tracked"]);
        let before = contents(&workspace);
        let script = "for file in src/example.txt gate/tracked; do echo more >> $file; grep more $file; done; \
            mkdir src/sub; echo > src/sub/new";
        // The second run must find nothing of the first.
        for script in [script.to_owned(), format!("! grep more src/example.txt; ! test -e src/sub; {script}")] {
            let done = check(&workspace, &script, &[flags, &["--require", "validation"]].concat());
            let state = json!({"freshness": "unproven", "altered": true});
            let output = json!({"discarded_writes": ["gate/tracked", FILE, "src/sub/new"], "source_state": state});
            expect(&done["result"], json!({"success": true, "output": output}));
            expect(
                &done,
                json!({"verdict": "failed", "warnings": has("discarded"), "unmet_requirements": has("without changing")}),
            );
            assert_eq!(contents(&workspace), before, "{level:?} {flags:?}");
        }
        let evidence = &workspace.call("read_session_handoff", json!({}))["output"]["validation"]["current_evidence"];
        assert_eq!(evidence["status"], if is_dry_run { "not_run" } else { "unproven" });
    }
}

#[test]
fn a_fixture_can_be_opened_for_writing_and_a_stray_file_spoils_no_pass_when_confined() {
    for (level, workspace, flags, _) in each_way() {
        let done = check(
            &workspace,
            ": >> src/example.txt; echo > report.txt",
            &[flags, &["--require", "validation"]].concat(),
        );
        let freshness = if level == Level::Full && flags == ["--isolate"] { "proven" } else { "unproven" };
        let state = json!({"freshness": freshness, "altered": ABSENT});
        expect(
            &done,
            json!({"verdict": "ok", "result": {"output": {"discarded_writes": ["report.txt"], "source_state": state}}}),
        );
        assert!(!workspace.path("report.txt").exists());
    }
}

#[test]
fn removing_source_fails_or_is_discarded_when_confined() {
    for (level, workspace, flags, is_dry_run) in each_way() {
        let done = check(&workspace, "rm -r src; mkdir src", flags);
        if level == Level::Landlock && !is_dry_run {
            expect(&done["result"], json!({"success": false, "output": {"discarded_writes": ABSENT}}));
        } else {
            expect(&done["result"]["output"], json!({"discarded_writes": [FILE], "source_state": {"altered": true}}));
        }
        expect(&check(&workspace, "grep before src/example.txt", flags), json!({"verdict": "ok"}));
    }
}

#[test]
fn an_output_that_was_built_from_discarded_source_is_not_trusted_when_confined() {
    for (_, workspace, flags, _) in each_way() {
        workspace.write("Makefile", "gate/copy: src/example.txt\n\tcat $< > $@\n");
        let build = "make -s && grep other gate/copy";
        expect(&check(&workspace, &format!("echo other > src/example.txt; {build}"), flags), json!({"verdict": "ok"}));
        expect(&check(&workspace, build, flags), json!({"verdict": "failed"}));
    }
}

#[test]
fn nothing_that_steers_other_programs_is_left_behind_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\n.cargo/\n.vscode/\nout/\n");
        let before = contents(&workspace);
        let folders = [".cargo", ".vscode", "src/.git", "out/locked", "own"];
        let script = format!(
            "for it in {}; do mkdir -p $it && echo '*' > $it/.gitignore; done; echo '*' > src/.gitignore",
            folders.join(" ")
        );
        workspace.write(
            "cellgate.toml",
            format!("protect = ['out/locked']\n[validators.check]\ncommand = {}", json!(["sh", "-c", script])),
        );
        workspace.call("project_validate", json!({"action": "check"}));
        let new: Vec<_> = contents(&workspace).into_iter().filter(|it| !before.contains(it)).collect();
        assert_eq!(new, ["out/"]);
    }
}

#[test]
fn a_cache_that_ignores_itself_is_kept_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        let script = "mkdir -p .tool; echo '*' > .tool/.gitignore; touch .tool/CACHEDIR.TAG; echo x >> .tool/runs";
        for runs in ["x\n", "x\nx\n"] {
            expect(
                &check(&workspace, script, &[]),
                json!({"verdict": "ok", "result": {"output": {"discarded_writes": ABSENT}}}),
            );
            assert_eq!(workspace.read(".tool/runs"), runs);
        }
    }
}

#[test]
fn a_save_made_while_the_validator_runs_is_never_overwritten_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\n*.tmp\n");
        let names = [FILE, "notes.tmp", "yarn.lock", "new.txt"];
        names[1..3].iter().for_each(|name| workspace.write(name, "old"));
        workspace.validator(&format!("for it in {}; do echo theirs > $it; done; {GATED}", names.join(" ")), "");
        let cell = workspace.start(CHECK, &["--mode", "check"]);
        until("the validator", || workspace.starts() == 1);
        for name in names {
            workspace.write("gate/saving", "mine");
            fs::rename(workspace.path("gate/saving"), workspace.path(name)).unwrap();
        }
        workspace.release(0);
        finish(cell);
        assert_eq!(names.map(|name| workspace.read(name)), ["mine"; 4]);
    }
}

#[test]
fn a_log_keeps_what_another_program_appends_and_nothing_of_the_validators_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\n*.log\nlogs/*\n!logs/.gitkeep\n");
        ["app.log", "turned.log", "logs/.gitkeep", "logs/kept"].iter().for_each(|it| workspace.write(it, "old\n"));
        let script = "set -e; for it in app.log turned.log logs/kept; do echo theirs >> $it; done; \
            grep theirs app.log; mv turned.log 1.log; grep theirs 1.log; test ! -e turned.log";
        workspace.validator(&format!("{script}; {GATED}"), "");
        let mut log = fs::File::options().append(true).open(workspace.path("app.log")).unwrap();
        let cell = workspace.start(CHECK, &["--mode", "check"]);
        until("the validator", || workspace.starts() == 1);
        log.write_all(b"during\n").unwrap();
        workspace.release(0);
        finish(cell);
        log.write_all(b"after\n").unwrap();
        let texts = ["app.log", "turned.log", "logs/kept"].map(|it| workspace.read(it));
        assert_eq!(texts, ["old\nduring\nafter\n", "old\n", "old\ntheirs\n"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_next_job_tidies_up_after_one_whose_supervisor_was_killed_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\n*.tmp\n");
        workspace.write("notes.tmp", "old");
        workspace.write("Makefile", "gate/copy: src/example.txt\n\tcat $< > $@\n");
        workspace.validator(&format!("echo > notes.tmp; echo > stray; echo other > {FILE}; make; {GATED}"), "");
        let cell = workspace.start(CHECK, &["--mode", "check"]);
        until("the validator", || workspace.starts() == 1);
        super::processes::kill_supervisor(&workspace);
        expect(&finish(cell)["output"], json!({"verdict": "unknown"}));
        expect(&workspace.cli(&["gc"]), json!({"exit": 0}));
        attempts(
            &workspace,
            "",
            &[("grep old notes.tmp", true), ("test -e stray", false), ("make && grep before gate/copy", true)],
        );
        assert_eq!((workspace.read("notes.tmp"), workspace.path("stray").exists()), ("old".into(), false));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn reconcile_brings_back_or_rescues_what_a_lost_job_removed_even_after_a_move_when_confined() {
    let mut workspace = Workspace::new();
    super::set(&mut workspace, "CELLGATE_SANDBOX_MAX", "landlock");
    workspace.write(".gitignore", "gate/\n*.tmp\n");
    ["gone.tmp", "saved.tmp"].iter().for_each(|it| workspace.write(it, "precious"));
    workspace.validator(&format!("rm gone.tmp saved.tmp; echo > made; {GATED}"), "");
    let cell = workspace.start(CHECK, &["--mode", "check"]);
    until("the validator", || workspace.starts() == 1);
    super::processes::kill_supervisor(&workspace);
    finish(cell);
    workspace.write("saved.tmp", "mine");
    let is_at_work =
        |process: fs::DirEntry| process.path().join("cwd").read_link().is_ok_and(|it| it == workspace.root);
    until("the keeper's end", || !fs::read_dir("/proc").unwrap().flatten().any(is_at_work));
    until("a write that is later than the job", || {
        workspace.write("made", "mine");
        let views = glob::glob(&format!("{}/views/*/*/ledger/entries", workspace.state().display())).unwrap();
        let written_at = |path: std::path::PathBuf| path.metadata().unwrap().modified().unwrap();
        views.flatten().all(|it| written_at(it) < written_at(workspace.path("made")))
    });
    let moved = workspace.outside.join("moved");
    fs::rename(workspace.path(""), &moved).unwrap();
    fs::create_dir(workspace.path("")).unwrap();
    let report = workspace.cli(&["reconcile", "-C", moved.to_str().unwrap()]);
    expect(&report, json!({"warnings": [has("made \"made\", which stays"), has("saved.tmp")]}));
    let rescued = report["warnings"][1].as_str().unwrap().rsplit('"').nth(1).unwrap();
    let texts =
        [moved.join("gone.tmp"), moved.join("saved.tmp"), rescued.into()].map(|it| fs::read_to_string(it).unwrap());
    assert_eq!(texts, ["precious", "mine", "precious"]);
}

#[test]
fn a_file_that_the_validator_only_opens_for_writing_keeps_another_programs_save_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\n*.db\n");
        for name in ["dev.db", FILE] {
            workspace.write(name, "old");
            fs::File::open(workspace.path(name)).unwrap().set_modified(UNIX_EPOCH).unwrap();
        }
        workspace.validator(&format!("cat <> dev.db; cat <> {FILE}; {GATED}"), "");
        let cell = workspace.start(CHECK, &["--mode", "check"]);
        until("the validator", || workspace.starts() == 1);
        ["dev.db", FILE].iter().for_each(|it| workspace.write(it, "mine"));
        workspace.release(0);
        let warnings = finish(cell)["output"]["warnings"].to_string();
        assert!(!warnings.contains("the validator wrote"), "{warnings}");
        assert_eq!(["dev.db", FILE].map(|it| workspace.read(it)), ["mine"; 2]);
    }
}

#[test]
fn a_save_over_the_validators_lock_file_is_not_the_cells_when_confined() {
    for (level, workspace) in each_level_from(Level::Landlock) {
        workspace.write("yarn.lock", "old\n");
        workspace.validator(&format!("echo theirs > yarn.lock; {GATED}"), "");
        let cell = workspace.start(&format!("{EDIT}{CHECK}"), &[]);
        until("the validator", || workspace.starts() == 1);
        // With no mounts, only the time tells whose write it is.
        let written = Instant::now();
        until("a later second", || written.elapsed() > Duration::from_millis(1100));
        workspace.write("yarn.lock", "mine\n");
        workspace.release(0);
        finish(cell);
        expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
        assert_eq!([workspace.read(FILE), workspace.read("yarn.lock")], ["before\n", "mine\n"], "{level:?}");
    }
}

#[test]
fn a_tracked_secret_is_unreadable_in_a_copy_and_not_missing_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        [".env.test", ".env"].iter().for_each(|it| workspace.write(it, "secret"));
        for arguments in [&["init", "-q"][..], &["add", ".env.test"]] {
            assert!(workspace.program("git").args(arguments).output().unwrap().status.success());
        }
        let script = "test -e .env.test && ! cat .env.test && test ! -e .env";
        expect(&check(&workspace, script, &["--dry-run"]), json!({"verdict": "ok"}));
        let command = "return tools.run_command({shell: 'touch new', apply: true})";
        expect(&workspace.run(command, &["--draft=d"])["output"], json!({"draft": {"changed_paths": ["new"]}}));
    }
}

#[test]
fn a_copy_has_no_memory_of_which_tests_failed_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", ".pytest_cache/\n");
        workspace.write(".pytest_cache/v/cache/lastfailed", "{}");
        let script =
            "test ! -e .pytest_cache/v && mkdir -p .pytest_cache/v/cache && echo > .pytest_cache/v/cache/nodeids";
        expect(&check(&workspace, script, &["--dry-run"]), json!({"verdict": "ok"}));
        assert_eq!(workspace.read(".pytest_cache/v/cache/lastfailed"), "{}");
    }
}

#[test]
fn a_lock_file_joins_the_diff_and_the_undo_of_the_edit_before_it_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write("yarn.lock", "old\n");
        workspace.validator("echo more >> yarn.lock; echo new >> src/uv.lock", "");
        let done = workspace.run(&format!("{EDIT}{CHECK} await tools.project_validate({{action: 'check'}})"), &[]);
        let cell = done["output"]["cell_id"].as_str().unwrap();
        assert_eq!([workspace.read("yarn.lock"), workspace.read("src/uv.lock")], ["old\nmore\nmore\n", "new\nnew\n"]);
        let shown = workspace.plain(&["show", cell]).1;
        assert!(shown.contains(" old\n+more\n+more\n") && shown.contains("src/uv.lock"), "{shown}");
        expect(&workspace.cli(&["undo", cell]), json!({"exit": 0}));
        assert_eq!([workspace.read(FILE), workspace.read("yarn.lock")], ["before\n", "old\n"]);
        assert!(!workspace.path("src/uv.lock").exists());

        let done = workspace.run(&format!("{EDIT}{CHECK}"), &[]);
        workspace.write("yarn.lock", "mine\n");
        let undone = workspace.plain(&["undo", done["output"]["cell_id"].as_str().unwrap()]);
        assert!(undone.0 == 0 && undone.1.contains("\"yarn.lock\" changed after"), "{undone:?}");
        assert_eq!([workspace.read(FILE), workspace.read("yarn.lock")], ["before\n", "mine\n"]);
    }
}

#[test]
fn a_revert_says_that_it_left_a_lock_file_which_was_saved_since_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write("yarn.lock", "old\n");
        workspace.validator(&format!("if grep more yarn.lock; then {GATED}; fi; echo more >> yarn.lock"), "");
        let source = format!("{EDIT}{CHECK} await tools.project_validate({{action: 'check'}})");
        let cell = workspace.start(&source, &["--revert-on-failure"]);
        until("the second validator", || workspace.starts() == 1);
        workspace.write("yarn.lock", "mine\n");
        workspace.release(1);
        expect(&finish(cell)["output"], json!({"reverted": true, "warnings": has("so it was left as it is")}));
        assert_eq!([workspace.read(FILE), workspace.read("yarn.lock")], ["before\n", "mine\n"]);
    }
}

#[test]
fn a_lock_file_that_another_program_saves_during_the_run_is_not_the_cells() {
    for (level, workspace) in each_level_from(Level::None) {
        workspace.write("web/yarn.lock", "old\n");
        workspace.validator(GATED, "");
        let cell = workspace.start(&format!("{EDIT}{CHECK}"), &[]);
        until("the validator", || workspace.starts() == 1);
        workspace.write("web/yarn.lock", "mine\n");
        workspace.release(0);
        finish(cell);
        expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
        assert_eq!([workspace.read(FILE), workspace.read("web/yarn.lock")], ["before\n", "mine\n"], "{level:?}");
    }
}

#[test]
fn no_ignore_rule_of_a_cells_changes_what_is_kept_even_after_a_collection_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", "gate/\nlib/\n");
        workspace.write("web/.gitignore", "!lib/\n");
        workspace.write("web/lib/work.js", "work\n");
        let changes =
            [replacement(".gitignore", "gate/\n", "gate/\nsrc/\nfresh/\n"), replacement("web/.gitignore", "!lib/", "")];
        let changes = json!({"changes": changes.map(|mut it| it["changes"][0].take())});
        expect(&workspace.call("edit_project_files", changes), json!({"success": true}));
        for _ in 0..2 {
            let result =
                shell(&workspace, "echo > src/example.txt; echo > web/lib/work.js; mkdir fresh; echo > fresh/a", "");
            expect(&result, json!({"discarded_writes": ["fresh/a", FILE, "web/lib/work.js"]}));
            assert_eq!([workspace.read(FILE), workspace.read("web/lib/work.js")], ["before\n", "work\n"]);
            expect(&workspace.cli(&["gc", "--max-size-mib", "0"]), json!({"exit": 0}));
        }
    }
}

#[test]
fn only_a_key_that_is_in_git_as_it_stands_is_a_fixture_when_confined() {
    for (_, workspace, flags, _) in each_way() {
        for name in ["tests/public.pem", "gate/forced.key", "changed.pem", "untracked.key", ".env"] {
            workspace.write(name, "marker\n");
        }
        workspace.git(&["add", "--force", "tests", "gate/forced.key", "changed.pem", ".env"]);
        workspace.write("changed.pem", "another marker\n");
        let script = "grep marker tests/public.pem; grep marker gate/forced.key; (echo > gate/forced.key) || true; \
            for it in changed.pem untracked.key .env; do if cat $it; then exit 1; fi; done";
        expect(&check(&workspace, script, flags), json!({"result": {"success": true}}));
        assert_eq!(workspace.read("gate/forced.key"), "marker\n");
    }
}

#[test]
fn git_works_without_the_logins_in_its_settings_when_confined() {
    for (_, workspace, flags, _) in each_way() {
        workspace.git(&["remote", "add", "origin", "https://me:marker@example.invalid/a.git"]);
        let script =
            "git status; git remote get-url origin | grep -x https://example.invalid/a.git; ! grep marker .git/config";
        expect(&check(&workspace, script, flags), json!({"verdict": "ok"}));
    }
}

#[test]
fn make_regenerates_a_tracked_file_every_time_that_it_would_bare_when_confined() {
    for (_, workspace, flags, is_dry_run) in each_way() {
        let rules = "gate/app: generated\n\tcp $< $@\ngenerated: src/example.txt\n\tcat $< > $@\n";
        workspace.write("Makefile", rules);
        workspace.validator("make && grep before gate/app", "");
        assert!(workspace.program("make").output().unwrap().status.success());
        let long_ago = std::time::SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30);
        [FILE, "generated"]
            .iter()
            .for_each(|it| fs::File::open(workspace.path(it)).unwrap().set_modified(long_ago).unwrap());
        let failed = json!({"verdict": "failed", "result": {"discarded_writes": ["generated"]}});
        expect(&workspace.run(&format!("{EDIT}{CHECK} return check.output"), flags)["output"], failed.clone());
        if !is_dry_run {
            expect(
                &workspace.run(&format!("{CHECK} return check.output"), &[flags, &["--mode", "check"]].concat())["output"],
                failed,
            );
            let [generated, input] =
                ["generated", FILE].map(|it| workspace.path(it).metadata().unwrap().modified().unwrap());
            assert!(generated < input);
        }
    }
}

#[test]
fn a_new_program_runs_beside_a_secret_and_a_rewritten_one_never_runs_as_it_was_when_confined() {
    for (_, workspace, flags, _) in each_way() {
        workspace.write(".env", "marker\n");
        workspace.write(".gitignore", "gate/\napp\n");
        fs::copy("/bin/true", workspace.path("tool")).unwrap();
        fs::set_permissions(workspace.path("tool"), fs::Permissions::from_mode(0o755)).unwrap();
        let script = "echo 'int main() {}' | cc -xc -o app -; ./app; ./app; ./tool; if cat .env; then exit 1; fi";
        expect(&check(&workspace, script, flags), json!({"verdict": "ok"}));
        assert!(!workspace.path("app").exists());
        expect(&check(&workspace, "cat /bin/false > tool; ./tool", flags), json!({"verdict": "failed"}));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn calls_fail_as_programs_expect_so_that_they_try_their_other_way_when_confined() {
    for (_, workspace, flags, _) in each_way() {
        workspace.write("gate/old", "");
        expect(&check(&workspace, "rmdir gate 2>&1 | grep 'not empty'", flags), json!({"verdict": "ok"}));
        workspace.write("nameless.c", NAMELESS);
        expect(&check(&workspace, "cc nameless.c -o gate/nameless; gate/nameless", flags), json!({"verdict": "ok"}));
    }
}

#[cfg(target_os = "linux")]
const NAMELESS: &str = "#define _GNU_SOURCE\n#include <errno.h>\n#include <fcntl.h>\n\
    int main() { return open(\".\", O_TMPFILE | O_RDWR, 0600) < 0 && errno != EOPNOTSUPP; }";

#[test]
fn the_home_folder_has_a_cache_even_if_the_workspace_lies_in_it_when_confined() {
    for (_, mut workspace) in each_level_from(Level::Landlock) {
        let home = workspace.outside.join("home");
        workspace.root = home.join(".cache/projects/one");
        workspace.write(FILE, "");
        super::set(&mut workspace, "HOME", home);
        attempts(&workspace, "", &[("mkdir -p ~/.cache/tool", true), ("touch ../new", false)]);
    }
}

#[test]
fn a_manifest_that_was_only_tidied_spoils_no_pass_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write("package.json", r#"{"dependencies": {"b": "1", "a": "1"}, "exports": {"b": "", "a": ""}}"#);
        for (exports, discarded) in [(r#""b":"","a":"""#, json!(ABSENT)), (r#""a":"","b":"""#, json!(["package.json"]))]
        {
            let script =
                format!(r#"echo '{{"dependencies":{{"a":"1","b":"1"}},"exports":{{{exports}}}}}' > package.json"#);
            expect(&shell(&workspace, &script, ""), json!({"discarded_writes": discarded}));
        }
    }
}

#[test]
fn a_later_step_sees_an_output_folder_that_was_removed_and_made_again_when_confined() {
    for (level, workspace, flags, _) in each_way() {
        workspace.write(".gitignore", "dist/\n");
        let steps = [
            ("clean", "rm -rf dist"),
            ("build", "mkdir dist; echo new >dist/made"),
            ("scan", "test $(ls dist) = made"),
        ];
        let steps =
            steps.map(|(name, script)| format!("[validators.{name}]\ncommand = {}\n", json!(["sh", "-ec", script])));
        workspace.write("cellgate.toml", steps.concat());
        workspace.write("dist/old", "old");
        let cell = "await tools.project_validate({actions: ['clean', 'build', 'scan']})";
        let done = workspace.run(cell, &[flags, &["--mode", "check"]].concat());
        assert_eq!(done["output"]["verdict"], "ok", "{level:?} {flags:?} {done:#}");
    }
}
