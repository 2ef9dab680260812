//! A pass never rests on what was built from, or checked in, other bytes than the workspace has.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::toolchains::project;
use crate::harness::{CHECK, GATED, Workspace, expect, finish, has, replacement, until};

fn edit(path: &str, old: &str, new: &str) -> String {
    format!("await tools.edit_project_files({});\n", replacement(path, old, new))
}

fn verdict(workspace: &Workspace, flags: &[&str]) -> Value {
    workspace.run(CHECK, &[&["--mode=check"], flags].concat())["output"]["verdict"].take()
}

/// As `cp -p` of an old version would.
fn restore(workspace: &Workspace, path: &str, content: &str) {
    workspace.write(path, content);
    File::open(workspace.path(path)).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
}

/// Its output is in an ignored folder, and it passes while the parts spell `ab!`. `more` ends the recipe.
fn made_by_make(more: &str) -> Workspace {
    let rules =
        format!("objs/all: $(wildcard parts/*.txt more/*)\n\tmkdir -p objs; all=`cat $^`; {more} echo $$all > $@\n");
    let files = [
        ("Makefile", &*rules),
        ("parts/1.txt", "a"),
        ("parts/2.txt", "b"),
        ("more/3", "!"),
        (".gitignore", "gate/\nobjs/\n"),
    ];
    let workspace = project(&files);
    workspace.validator("make && grep -x ab! objs/all", "");
    workspace
}

#[test]
fn make_sees_a_change_that_no_time_shows() {
    let changes: [fn(&Workspace); 6] = [
        |workspace| {
            workspace.write("parts/2.txt", "c");
            let saved_at = workspace.path("parts/2.txt").metadata().unwrap().modified().unwrap();
            File::open(workspace.path("objs/all")).unwrap().set_modified(saved_at).unwrap();
        },
        |workspace| fs::remove_dir_all(workspace.path("more")).unwrap(),
        |workspace| restore(workspace, "parts/2.txt", "c"),
        |workspace| fs::remove_file(workspace.path("parts/2.txt")).unwrap(),
        |workspace| {
            fs::rename(workspace.path("parts"), workspace.outside.join("parts")).unwrap();
            fs::rename(workspace.path("other"), workspace.path("parts")).unwrap();
        },
        |workspace| {
            fs::remove_file(workspace.path("parts/2.txt")).unwrap();
            std::os::unix::fs::symlink("../other/2.txt", workspace.path("parts/2.txt")).unwrap();
        },
    ];
    for (number, change) in changes.iter().enumerate() {
        let workspace = made_by_make("");
        [("other/1.txt", "a"), ("other/2.txt", "c")].iter().for_each(|(path, text)| restore(&workspace, path, text));
        assert_eq!(verdict(&workspace, &[]), "ok");
        change(&workspace);
        assert_eq!(verdict(&workspace, &[]), "failed", "change {number}");
    }
}

#[test]
fn make_sees_what_changed_after_a_build_by_hand_and_before_any_job() {
    let changes: [fn(&Workspace); 2] = [
        |workspace| fs::remove_file(workspace.path("parts/2.txt")).unwrap(),
        |workspace| {
            fs::rename(workspace.path("parts"), workspace.outside.join("parts")).unwrap();
            fs::rename(workspace.path("other"), workspace.path("parts")).unwrap();
        },
    ];
    for change in changes {
        let workspace = made_by_make("");
        [("other/1.txt", "a"), ("other/2.txt", "c")].iter().for_each(|(path, text)| restore(&workspace, path, text));
        assert!(workspace.program("make").output().unwrap().status.success());
        let built_at = workspace.path("objs/all").metadata().unwrap().modified().unwrap();
        until("a later tick", || SystemTime::now() > built_at + Duration::from_millis(20));
        change(&workspace);
        assert_eq!(verdict(&workspace, &[]), "failed");
    }
}

#[test]
fn a_stamp_does_not_vouch_for_a_generated_file_that_was_thrown_away_when_confined() {
    let rules = "test: objs/stamp\n\tgrep -x good made\nobjs/stamp: spec\n\tmkdir -p objs; cp spec made; touch $@\n";
    let workspace = project(&[("Makefile", rules), ("spec", "good"), (".gitignore", "objs/\nmade\n")]);
    workspace.validator("make", "");
    assert_eq!([verdict(&workspace, &[]), verdict(&workspace, &[])], ["ok", "ok"]);
    assert!(workspace.program("make").output().unwrap().status.success());
    workspace.write("spec", "bad");
    assert_eq!([verdict(&workspace, &[]), verdict(&workspace, &[])], ["failed", "failed"]);
}

#[test]
fn the_note_of_what_was_built_is_kept_with_the_outputs() {
    let workspace =
        project(&[("a", "1"), ("a.tsbuildinfo", "1"), ("dist/a", "1"), (".gitignore", "dist/\n*.tsbuildinfo\n")]);
    workspace.validator("cmp a a.tsbuildinfo || { cp a dist/a; cp a a.tsbuildinfo; }; grep 2 dist/a", "");
    workspace.write("a", "2");
    assert_eq!(verdict(&workspace, &[]), "ok");
    workspace.write("a", "1");
    assert_eq!(verdict(&workspace, &[]), "failed");
}

#[test]
fn two_checkouts_that_share_a_build_folder_do_not_share_a_pass() {
    let manifest = "[package]\nname = 'a'\nedition = '2021'";
    let workspace = project(&[
        ("good/Cargo.toml", manifest),
        ("good/src/lib.rs", ""),
        ("bad/Cargo.toml", manifest),
        ("bad/src/lib.rs", "broken"),
    ]);
    let check = |checkout: &str| {
        let mut command = workspace.program(env!("CARGO_BIN_EXE_cellgate"));
        command.args(["-C", checkout, "call", "cargo_check"]).env("CARGO_TARGET_DIR", workspace.outside.join("target"));
        command.output().unwrap().status.code()
    };
    assert_eq!([check("good"), check("bad")], [Some(0), Some(1)]);
}

#[test]
fn a_build_that_nothing_has_disturbed_stays_warm() {
    let workspace = made_by_make("echo x >> gate/started;");
    assert_eq!(verdict(&workspace, &[]), "ok");
    fs::set_permissions(workspace.path("parts/1.txt"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!([verdict(&workspace, &[]), verdict(&workspace, &[])], ["ok", "ok"]);
    assert_eq!(workspace.starts(), 1);
}

#[test]
fn make_does_not_trust_what_a_job_built_while_the_source_changed() {
    for (flags, command) in
        [(&[][..], "make"), (&["--isolate"], "make"), (&[], "sh build"), (&["--isolate"], "sh build")]
    {
        let workspace = made_by_make(&format!("({});", GATED.replace('$', "$$")));
        workspace.write("build", "make");
        workspace.validator(&format!("{command} && grep -x ab! objs/all"), "");
        let first = workspace.hand_off(flags);
        until("the build", || workspace.starts() == 1);
        let second = workspace.run(&(edit("parts/2.txt", "b", "c") + CHECK), &["--handoff-after=0"]);
        workspace.release(0);
        assert_eq!(workspace.job_at_its_end(&first)["status"], "completed");
        let second = second["output"]["effect_receipt"]["children"][1]["job_id"].as_str().unwrap();
        assert_eq!(workspace.job_at_its_end(second)["status"], "failed");
    }
}

#[test]
fn cargo_sees_a_file_that_came_back_with_its_old_time() {
    let workspace = project(&[("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'"), ("src/lib.rs", "")]);
    assert!(workspace.program("cargo").args(["check", "--all-targets"]).output().unwrap().status.success());
    restore(&workspace, "src/lib.rs", "broken");
    assert_eq!(verdict(&workspace, &[]), "failed");
}

#[test]
#[ignore = "needs Python; see .ci/toolchains.sh"]
fn python_does_not_run_bytecode_of_the_same_second() {
    for (ignored, flags) in [("__pycache__/", &[][..]), ("", &[]), ("", &["--isolate"])] {
        let workspace = project(&[("m.py", "V = 1\n"), (".gitignore", ignored)]);
        workspace.validator("python3 -c 'import m; assert m.V == 1'", "");
        assert!(workspace.program("python3").args(["-m", "py_compile", "m.py"]).status().unwrap().success());
        let compiled_from = workspace.path("m.py").metadata().unwrap().modified().unwrap();
        workspace.write("m.py", "V = 2\n");
        File::open(workspace.path("m.py")).unwrap().set_modified(compiled_from).unwrap();
        assert_eq!(verdict(&workspace, flags), "failed");
    }
}

#[test]
#[ignore = "needs Go; see .ci/toolchains.sh"]
fn go_runs_its_tests_again_although_its_cache_sees_no_change() {
    let test = "package a\nimport (\"os/exec\"; \"testing\")\n\
                func TestIt(t *testing.T) { if exec.Command(\"sh\", \"it.sh\").Run() != nil { t.Fail() } }";
    let workspace = project(&[("go.mod", "module a\ngo 1.19"), ("a_test.go", test), ("it.sh", "exit 0")]);
    workspace.validator("go test ./...", "");
    let passes = || ["check", "test"].map(|action| workspace.validate(json!({"action": action}))["success"].take());
    assert_eq!(passes(), [true, true]);
    workspace.write("it.sh", "exit 1");
    assert_eq!(passes(), [false, false]);
}

#[test]
fn proven_ends_with_a_change_to_anything_that_a_cell_or_git_put_in_reach_at_level_full() {
    let changes: [fn(&Workspace); 5] = [
        |workspace| drop(workspace.run(&edit("config.h", "good", "bad"), &[])),
        |workspace| drop(workspace.run(&edit("dist/cache.txt", "good", "bad"), &[])),
        |workspace| workspace.write("dist/tracked.js", "bad"),
        |workspace| workspace.write("site.pem", "bad"),
        |workspace| workspace.write("dist/tracked.pem", "bad"),
    ];
    for change in changes {
        let files = ["config.h", "site.pem", "dist/cache.txt", "dist/tracked.js", "dist/tracked.pem"];
        let workspace = project(&files.map(|it| (it, "good")));
        workspace.write(".gitignore", "config.h\ndist/\n");
        workspace.git(&["add", "-f", "site.pem", "dist/tracked.js", "dist/tracked.pem"]);
        workspace.validator(&format!("cat {}", files.join(" ")), "");
        assert_eq!(verdict(&workspace, &["--isolate"]), "ok");
        workspace.write("private.pem", "no validator sees it");
        assert_eq!(workspace.evidence_status(), "proven");
        change(&workspace);
        assert_eq!(workspace.evidence_status(), "stale");
    }
}

#[test]
fn a_cell_hides_no_file_from_the_digest_or_the_audit_at_level_full() {
    let workspace = project(&[("Cargo.toml", ""), (".gitignore", "gate/\n"), ("lib/a", "good"), ("target/b", "good")]);
    workspace.validator(GATED, "");
    let tag = "Signature: 8a477f597d28d172789f06886806bc55";
    let create = |path, content| json!({"kind": "create", "path": path, "content": content});
    let changes = [create("lib/.gitignore", "*"), create("lib/CACHEDIR.TAG", tag), create("target/CACHEDIR.TAG", tag)];
    expect(&workspace.call("edit_project_files", json!({"changes": changes})), json!({"success": true}));
    let job = workspace.hand_off(&["--isolate"]);
    until("the start", || workspace.starts() == 1);
    ["lib/a", "target/b"].iter().for_each(|it| workspace.write(it, "bad"));
    workspace.release(0);
    let seen =
        json!({"source_state": {"freshness": "stale"}, "workspace_audit": {"changed_paths": ["lib/a", "target/b"]}});
    expect(&workspace.job_at_its_end(&job)["validation"], seen);
}

#[test]
fn a_program_whose_new_build_is_taken_back_is_named_when_confined() {
    for level in ["full", "landlock"] {
        let mut workspace = Workspace::new();
        workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
        workspace.write(".gitignore", "/program\n/notes\n");
        workspace.write("program", "old");
        workspace.write("notes", "old");
        workspace.validator("echo new >notes; rm program; echo new >program; chmod +x program", "");
        let warned = json!({"verdict": "ok", "warnings": [has("the new build of program was not kept")]});
        expect(&workspace.run(CHECK, &["--mode", "check"])["output"], warned);
        assert_eq!(workspace.read("program"), "old");
    }
}

#[test]
fn a_copy_has_nothing_that_cargo_made_of_other_source_when_confined() {
    const SCRIPT: &str = r#"fn main() {
        println!("cargo::rerun-if-changed=stem.txt");
        let (folder, stem) = (std::env::var("OUT_DIR").unwrap(), std::fs::read_to_string("stem.txt").unwrap());
        std::fs::write(format!("{folder}/{stem}.rs"), "").unwrap();
    }"#;
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[[bin]]\nname = 'tool'\npath = 'main.rs'"),
        ("build.rs", SCRIPT),
        ("stem.txt", "made"),
        ("main.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\")); fn main() {}"),
        (".gitignore", "gate/\ntarget/\nCargo.lock\n"),
    ];
    for (level, is_built_by_hand) in [("full", false), ("landlock", true)] {
        for breaking in [
            edit("Cargo.toml", "'tool'", "'other'"),
            edit("build.rs", "}.rs", "}.in"),
            edit("stem.txt", "made", "else"),
        ] {
            let mut workspace = project(&files);
            workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
            workspace.validator("cargo build && target/debug/tool", "");
            if is_built_by_hand {
                assert!(workspace.program("cargo").arg("build").output().unwrap().status.success());
            } else {
                assert_eq!(verdict(&workspace, &["--dry-run"]), "ok");
            }
            let broken = workspace.run(&format!("{breaking}{CHECK}"), &["--dry-run"]);
            expect(&broken["output"], json!({"verdict": "failed"}));
            assert_eq!(verdict(&workspace, &["--dry-run"]), "ok");
        }
    }
}

/// Its `check` is `script`, and a crate of one name lies in each of `folders`.
fn with_crates(level: &str, folders: &[&str], script: &str) -> Workspace {
    let mut workspace = project(&[(".gitignore", "gate/\ntarget/\nCargo.lock\n")]);
    for folder in folders {
        workspace.write(&format!("{folder}Cargo.toml"), "[package]\nname = 'a'\nedition = '2021'");
        workspace.write(&format!("{folder}src/lib.rs"), "pub const N: u8 = 1;");
    }
    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
    workspace.validator(script, "");
    workspace
}

#[test]
fn a_live_cargo_build_notices_a_changed_link_and_a_modules_second_file_when_confined() {
    let changes = ["ln -sfn bad.rs src/m.rs", "rm src/m.rs", "mkdir src/n; touch src/n/mod.rs"];
    for (change, is_first_job) in changes.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let workspace = with_crates("full", &[""], "cargo check");
        for (path, text) in [("lib", "mod m; mod n;"), ("n", ""), ("good", ""), ("bad", "not Rust")] {
            workspace.write(&format!("src/{path}.rs"), text);
        }
        std::os::unix::fs::symlink("good.rs", workspace.path("src/m.rs")).unwrap();
        assert!(workspace.program("cargo").arg("check").output().unwrap().status.success());
        assert!(is_first_job || verdict(&workspace, &[]) == "ok");
        let apply = format!("text((await tools.run_command({})).success);", json!({"shell": change, "apply": true}));
        expect(
            &workspace.run(&format!("{apply}{CHECK}"), &[])["output"],
            json!({"verdict": "failed", "content": ["true"]}),
        );
    }
}

#[test]
fn a_build_script_runs_again_once_what_it_generated_has_been_taken_back_when_confined() {
    let script = |output| {
        format!(
            r#"fn main() {{
                println!("cargo::rerun-if-changed=input");
                std::fs::write("{output}", std::fs::read("input").unwrap()).unwrap();
            }}"#
        )
    };
    let ways = [
        ("full", "made.rs", "--mode=edit"),
        ("full", "made.rs", "--isolate"),
        ("landlock", "made.rs", "--draft=d"),
        ("full", "gen/made.rs", "--draft=d"),
    ];
    for (level, output, flag) in ways {
        let workspace = with_crates(level, &[""], "cargo check");
        workspace.write(".gitignore", "gate/\ntarget/\nCargo.lock\ngen/\nmade.rs\n");
        workspace.write("build.rs", script(output));
        workspace.write("src/lib.rs", format!("include!(\"../{output}\");"));
        ["input", output].iter().for_each(|it| workspace.write(it, "const N: u8 = 1;"));
        assert!(workspace.program("cargo").arg("check").output().unwrap().status.success());
        let twice = "for (const _ of 'ab') text((await tools.cargo_check({})).success)";
        let cell = workspace.run(&format!("{}{twice}", edit("input", "1", "true")), &[flag]);
        expect(&cell["output"], json!({"content": ["false", "false"]}));
    }
}

#[test]
#[ignore = "needs tsc; see .ci/toolchains.sh"]
fn tscs_notes_vouch_for_no_output_that_was_taken_back_or_replaced_when_confined() {
    let ways = [
        ("src", "a.tsbuildinfo", "--mode=edit"),
        ("src", "node_modules/.cache/a.tsbuildinfo", "--mode=edit"),
        ("dist", "a.tsbuildinfo", "--isolate"),
    ];
    for (folder, note, flag) in ways {
        let options = json!({"incremental": true, "tsBuildInfoFile": note, "rootDir": "src", "outDir": folder, "lib": ["es5"], "types": []});
        let workspace = project(&[
            ("tsconfig.json", &json!({"compilerOptions": options, "files": ["src/a.ts"]}).to_string()),
            ("src/a.ts", "var word = 'right';"),
            (".gitignore", "gate/\ndist/\nnode_modules/\n*.js\n*.tsbuildinfo\n"),
        ]);
        workspace.validator(&format!("tsc && grep right {folder}/a.js"), "");
        assert!(workspace.program("tsc").output().unwrap().status.success());
        let broken = workspace.run(&format!("{}{CHECK}", edit("src/a.ts", "right", "wrong")), &[flag]);
        expect(&broken["output"], json!({"verdict": "failed"}));
        assert!(folder == "dist" || verdict(&workspace, &[]) == "failed", "{note}");
        workspace.write("src/a.ts", "var word = 'right';");
        assert_eq!(verdict(&workspace, &[]), "ok", "{folder}");
    }
}

#[test]
fn a_cargo_build_whose_time_has_not_come_passes_no_copy_when_confined() {
    let workspace = with_crates("full", &[""], "cargo check");
    let build = "cargo check && find target -type f -exec touch -t 203701010000 {} +";
    assert!(workspace.program("sh").args(["-c", build]).output().unwrap().status.success());
    let broken = workspace.run(&format!("{}{CHECK}", edit("src/lib.rs", "1", "true")), &["--dry-run"]);
    expect(&broken["output"], json!({"verdict": "failed"}));
}

#[test]
#[ignore = "needs Go; see .ci/toolchains.sh"]
fn go_compiles_again_when_a_header_outside_the_package_differs_when_confined() {
    let mut workspace = project(&[
        ("go.mod", "module m\ngo 1.20\n"),
        ("inc/n.h", "#define N 1\n"),
        ("m.go", "package m\n\n// #include \"inc/n.h\"\nimport \"C\"\n\nvar N = C.N\n"),
    ]);
    workspace.env.extend([("CGO_ENABLED".into(), "1".into()), ("CC".into(), "cc".into())]);
    workspace.validator("go build", "");
    assert_eq!(verdict(&workspace, &[]), "ok");
    let broken = workspace.run(&format!("{}{CHECK}", edit("inc/n.h", "N", "M")), &["--dry-run"]);
    expect(&broken["output"], json!({"verdict": "failed"}));
}

#[test]
fn what_a_command_built_of_other_source_passes_no_validator_when_confined() {
    let elsewhere =
        "export CARGO_TARGET_DIR=$PWD/target; cp -r Cargo.toml src $TMPDIR; cd $TMPDIR; echo >src/lib.rs; cargo check";
    for level in ["full", "landlock"] {
        let workspace = with_crates(level, &[""], "cargo check");
        let command = format!("text((await tools.run_command({})).success);", json!({"shell": elsewhere}));
        let cell = workspace.run(&format!("{}{command}{CHECK}", edit("src/lib.rs", "1", "true")), &["--draft=d"]);
        expect(&cell["output"], json!({"verdict": "failed", "content": ["true"]}));
    }
}

#[test]
fn two_crates_of_one_name_share_no_build_in_a_copy_when_confined() {
    for level in ["full", "landlock"] {
        let workspace = with_crates(level, &["one/", "two/"], "(cd one; cargo check) && (cd two; cargo check)");
        let broken = workspace.run(&format!("{}{CHECK}", edit("two/src/lib.rs", "1", "true")), &["--dry-run"]);
        expect(&broken["output"], json!({"verdict": "failed"}));
        assert_eq!(verdict(&workspace, &["--dry-run"]), "ok");
    }
}

#[test]
fn what_an_earlier_version_or_a_command_left_beside_cargos_builds_is_gone_when_confined() {
    for (level, file) in [("full", "target/tmp/out"), ("landlock", "target/tmp/out"), ("full", "target/out")] {
        let write = format!("mkdir -p target/tmp; touch {file}");
        let workspace = with_crates(level, &[""], &format!("if grep 1 src/lib.rs; then {write}; fi; ls {file}"));
        let in_draft = |first: &str| workspace.run(&format!("{first}{CHECK}"), &["--draft=d"])["output"].take();
        expect(&in_draft(""), json!({"verdict": "ok"}));
        expect(&in_draft(&edit("src/lib.rs", "1", "2")), json!({"verdict": "failed"}));
        let command = format!("text((await tools.run_command({})).success);", json!({"shell": write}));
        expect(&in_draft(&command), json!({"verdict": "failed", "content": ["true"]}));
    }
}

#[test]
fn a_command_that_cleans_and_builds_changes_no_source_when_confined() {
    for level in ["full", "landlock"] {
        let workspace = with_crates(level, &[""], "cargo check");
        let command = json!({"shell": "cargo check; cargo clean; cargo check", "apply": true});
        let cell = workspace.run(&format!("await tools.run_command({command}); {CHECK}"), &["--draft=d"]);
        expect(&cell["output"], json!({"verdict": "ok", "draft": {"changed_paths": []}}));
        assert!(!cell["output"]["warnings"].to_string().contains("target"), "{cell}");
    }
}

#[test]
fn an_edit_that_a_build_script_does_not_read_leaves_it_fresh_in_a_copy_when_confined() {
    let workspace = project(&[
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'"),
        ("build.rs", r#"fn main() { println!("cargo::rerun-if-changed=build.rs") }"#),
        ("src/lib.rs", "// one"),
        (".gitignore", "gate/\ntarget/\nCargo.lock\n"),
    ]);
    workspace.write("cellgate.toml", "[validators.check]\ncommand = ['cargo', 'check', '--verbose']");
    let runs_script = |first: &str| {
        let cell = workspace.run(&format!("{first}{CHECK} return check.output.job_id"), &["--draft", "d"]);
        let log = workspace.call("observe_jobs", json!({"items": [{"job_id": cell["output"]["result"]}]})).to_string();
        assert!(log.contains("Finished"), "{log}");
        log.contains("/build-script-build")
    };
    assert!(runs_script(""));
    assert!(!runs_script(&edit("src/lib.rs", "one", "two")));
}

#[test]
fn a_lock_file_that_is_out_of_date_fails_a_locked_build_and_is_named_by_another_when_confined() {
    let ways: [&[&str]; 3] = [&[], &["--isolate"], &["--dry-run"]];
    for command in ["['cargo', 'check', '--locked']", "['make']"] {
        let workspace = project(&[
            ("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'"),
            ("src/lib.rs", ""),
            ("Makefile", "all:\n\tcargo check --frozen\n"),
        ]);
        assert!(workspace.program("cargo").arg("generate-lockfile").output().unwrap().status.success());
        workspace.write("cellgate.toml", format!("[validators.check]\ncommand = {command}"));
        assert_eq!(verdict(&workspace, &[]), "ok");
        workspace.write("Cargo.toml", workspace.read("Cargo.toml").replace("0.1.0", "0.2.0"));
        for flags in ways {
            assert_eq!(verdict(&workspace, flags), "failed", "{command} {flags:?}");
        }
        let unlocked = workspace.run("await tools.cargo_check({})", &["--mode=check", "--dry-run"]);
        expect(&unlocked["output"], json!({"verdict": "ok", "warnings": has("is out of date")}));
    }
}

#[test]
fn a_backdated_save_just_after_times_were_corrected_is_in_the_audit() {
    let workspace = made_by_make("");
    assert_eq!(verdict(&workspace, &[]), "ok");
    restore(&workspace, "parts/1.txt", "a");
    let cell = workspace.start_paused_at("job.times_corrected", &format!("{CHECK} return check"), &["--mode=check"]);
    restore(&workspace, "parts/2.txt", "c");
    workspace.unpause();
    let audit = json!({"status": "changed", "changed_paths": ["parts/2.txt"]});
    expect(&finish(cell)["output"]["result"]["output"], json!({"workspace_audit": audit}));
}
