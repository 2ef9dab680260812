//! `run_command`, with and without `apply`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Level, each_level_from};
use crate::harness::{ABSENT, CHECK, EDIT, FILE, Workspace, expect, finish, has};

/// Changes content and a mode, and makes, moves, removes and links a file.
const EVERY_KIND: &str = "sed -i s/before/after/ src/example.txt; chmod +x run.sh; mkdir -p made/deep
    printf '\\0\\377' > made/deep/bytes; mv old/moved made/moved; rm old/gone; rmdir old; ln -s run.sh link";

fn confined() -> impl Iterator<Item = Workspace> {
    each_level_from(Level::Landlock).into_iter().map(|(_, workspace)| workspace)
}

fn cell(arguments: Value) -> String {
    format!("return await tools.run_command({arguments})")
}

#[track_caller]
fn run(w: &Workspace, arguments: Value) -> Value {
    let mode = if arguments["apply"] == true { "--mode=edit" } else { "--mode=check" };
    w.run(&cell(arguments), &[mode])["output"].take()
}

fn with_files_of_every_kind(w: &Workspace) {
    ["run.sh", "old/moved", "old/gone"].iter().for_each(|it| w.write(it, it));
}

#[test]
fn a_script_gets_a_commands_output_and_nothing_lasts_when_confined() {
    for w in confined() {
        w.write("target/built", "old");
        let before = w.git_tree();
        let shell = "cat - example.txt; echo odd >&2; echo x > example.txt; echo new > ../target/built; exit 3";
        let done = run(&w, json!({"shell": shell, "cwd": "src", "stdin": "given\n", "ok_exit_codes": [0, 3]}));
        let output = json!({"exit_code": 3, "stdout": "given\nbefore\n", "stderr": "odd\n", "discarded_writes": [FILE],
                            "state_changed": ABSENT});
        expect(&done, json!({"verdict": "ok", "result": {"success": true, "output": output}}));
        assert_eq!((w.git_tree(), w.read("target/built")), (before, "old".into()));

        let words = json!(["printf", "%s|", "a b", "$HOME", "'; exit 9"]);
        expect(&run(&w, json!({"argv": words})), json!({"result": {"output": {"stdout": "a b|$HOME|'; exit 9|"}}}));
        expect(&run(&w, json!({"argv": ["false"]})), json!({"verdict": "failed", "result": {"success": false}}));
    }
}

#[test]
#[ignore = "needs node; see .ci/toolchains.sh"]
fn threads_that_make_the_same_folders_do_not_fail_each_other_when_confined() {
    let script = "const make = (path) => fs.promises.mkdir(path, { recursive: true });
        for (let top = 0; top < 150; top++) await Promise.all([...'abcdef'].map((it) => make(`target/${top}/in/${it}`)));
        console.log(fs.readdirSync('target').length)";
    for w in confined() {
        let done = run(&w, json!({"argv": ["node", "-e", format!("(async () => {{ {script} }})()")]}));
        expect(&done, json!({"verdict": "ok", "result": {"output": {"stdout": "150\n"}}}));
    }
}

#[test]
fn a_command_is_no_evidence_and_waits_for_the_edit_when_confined() {
    for w in confined() {
        let command = cell(json!({"argv": ["cat", FILE]}));
        expect(&w.run(&command, &[])["output"], json!({"refused": [{"reason": "composition_policy_denied"}]}));
        expect(&w.run(&command, &["--mode=read"])["output"], json!({"refused": [{"reason": "tool_not_admitted"}]}));
        let done = w.run(&format!("{EDIT}{command}"), &["--require=validation"]);
        let output = json!({"result": {"output": {"stdout": "after\n"}}, "unmet_requirements": has("validation")});
        expect(&done, json!({"exit": 1, "output": output}));
        let handoff = w.call("read_session_handoff", json!({}));
        expect(&handoff["output"]["validation"]["current_evidence"], json!({"validators": []}));
    }
}

#[test]
fn what_is_applied_is_what_the_bare_command_does_and_can_be_undone_when_confined() {
    let bare = Workspace::new();
    with_files_of_every_kind(&bare);
    assert!(bare.program("sh").args(["-c", EVERY_KIND]).status().unwrap().success());
    for w in confined() {
        with_files_of_every_kind(&w);
        let before = w.git_tree();
        let done = run(&w, json!({"shell": EVERY_KIND, "apply": true}));
        expect(&done, json!({"verdict": "ok", "effect_receipt": {"children": [{"state_changed": true}]}}));
        assert_eq!(w.git_tree(), bare.git_tree());
        assert!(!w.path("old").exists());
        expect(&w.cli(&["undo", "last"]), json!({"exit": 0}));
        assert_eq!(w.git_tree(), before);
        assert!(!w.path("made").exists());
    }
}

#[test]
fn an_applied_command_is_the_cells_one_edit_when_confined() {
    for w in confined() {
        w.validator("grep after src/example.txt", "");
        let fix = "await tools.run_command({shell: 'sed -i s/before/after/ src/example.txt', apply: true});";
        let done = w.run(&format!("{fix}{CHECK}{fix}"), &[]);
        let children = json!([{"tool": "run_command", "state_changed": true}, {"success": true}]);
        let refused = json!([{"reason": "mutation_budget_exceeded"}]);
        expect(&done["output"], json!({"effect_receipt": {"children": children}, "refused": refused}));
    }
}

#[test]
fn a_crash_in_the_write_of_a_mode_alone_is_rolled_back_when_confined() {
    for w in confined() {
        with_files_of_every_kind(&w);
        let before = w.git_tree();
        let mut command = w.cell(&cell(json!({"shell": EVERY_KIND, "apply": true})), &[]);
        assert_eq!(command.env("CELLGATE_FAIL_POINT", "write.commit=kill").output().unwrap().status.code(), None);
        assert_ne!(fs::metadata(w.path("run.sh")).unwrap().permissions().mode() & 0o100, 0);
        expect(&w.cli(&["reconcile"]), json!({"exit": 0}));
        assert_eq!(w.git_tree(), before);
    }
}

#[test]
fn a_command_that_fails_floods_or_never_ends_changes_nothing_when_confined() {
    for w in confined() {
        for (ending, output) in [
            ("exit 1", json!({"exit_code": 1})),
            ("kill -9 $$", json!({"signal": 9})),
            ("yes", json!({"truncated": true})),
            ("sleep 600", json!({"execution_state": "timed_out"})),
        ] {
            let seconds = if ending == "sleep 600" { 1 } else { 600 };
            let arguments =
                json!({"shell": format!("echo x > {FILE}; {ending}"), "apply": true, "timeout_secs": seconds});
            let source =
                format!("const it = await tools.run_command({arguments}); return {{...it.output, stdout: ''}}");
            let entry = json!({"outcome": "known_result", "success": false, "state_changed": false});
            expect(&w.run(&source, &[])["output"], json!({"result": output, "effect_receipt": {"children": [entry]}}));
            assert_eq!(w.read(FILE), "before\n");
        }
    }
}

#[test]
fn a_batch_that_cannot_be_written_whole_is_refused_whole_when_confined() {
    for w in confined() {
        w.write("cellgate.toml", "protect = ['deploy/**']\n[limits]\nfiles_per_call = 5\nfile_bytes = 1000");
        let before = w.git_tree();
        for (more, reason) in [
            ("mkdir deploy; echo x > deploy/key", "path_policy_rejected"),
            ("ln -s src deploy", "path_policy_rejected"),
            ("echo x > .env", "path_policy_rejected"),
            ("touch 1 2 3 4 5 6", "batch_too_large"),
            ("head -c 2000 /dev/zero > big", "batch_too_large"),
        ] {
            let done = run(&w, json!({"shell": format!("echo x > {FILE}; {more}"), "apply": true}));
            expect(&done, json!({"refused": [{"reason": reason}]}));
            assert_eq!(w.git_tree(), before, "{more}");
        }
    }
}

#[test]
fn a_change_that_is_left_out_is_named_when_confined() {
    for w in confined() {
        w.write(".gitignore", "*.log\n");
        let done = run(&w, json!({"shell": "echo x > notes.log; echo x > kept", "apply": true}));
        let output = json!({"changed_paths": ["kept"], "discarded_writes": ["notes.log"]});
        expect(&done, json!({"result": {"output": output}, "warnings": has("notes.log")}));
        assert!(!w.path("notes.log").exists());

        w.write("old.log", "x");
        let removal = run(&w, json!({"shell": "rm old.log", "apply": true}));
        expect(&removal["result"], json!({"output": {"discarded_writes": ["old.log"]}}));
        assert!(w.path("old.log").exists());
    }
}

#[test]
fn a_save_while_the_command_ran_is_not_overwritten_when_confined() {
    for w in confined() {
        let source = cell(json!({"shell": format!("echo x > {FILE}; echo x > other"), "apply": true}));
        let host = w.start_paused_at("job.finish", &source, &[]);
        w.write(FILE, "saved\n");
        w.unpause();
        expect(&finish(host)["output"], json!({"refused": [{"reason": "stale_file_revision"}]}));
        assert!(w.read(FILE) == "saved\n" && !w.path("other").exists());
    }
}

#[test]
fn neither_an_approval_a_key_nor_a_replay_runs_a_command_again_when_confined() {
    for w in confined() {
        w.write("cellgate.toml", "[approval]\npaths = ['src/**']");
        let source = cell(json!({"shell": format!("od -An -N8 -tx8 /dev/urandom | tee {FILE}"), "apply": true}));
        let held = w.run(&source, &["--key=k"]);
        expect(&held, json!({"exit": 4}));
        assert_eq!(w.read(FILE), "before\n");
        expect(&w.cli(&["approve", "last"]), json!({"exit": 0}));
        let written = w.read(FILE);
        expect(&held["output"]["approval"], json!({"diff": has(&format!("+{written}"))}));
        expect(
            &w.run(&source, &["--key=k"])["output"],
            json!({"replayed": true, "result": {"output": {"stdout": written}}}),
        );
        expect(&w.cli(&["replay", "last"]), json!({"matched": true}));
        assert_eq!(w.read(FILE), written);
    }
}

#[test]
fn bad_arguments_are_named_when_confined() {
    for w in confined() {
        for (arguments, complaint) in [
            (json!({}), "either `argv`"),
            (json!({"argv": ["ls"], "shell": "ls"}), "either `argv`"),
            (json!({"argv": []}), "begin with a program"),
            (json!({"shell": "echo \0"}), "NUL"),
            (json!({"shell": "true", "ok_exit_codes": []}), "could never succeed"),
            (json!({"shell": "true", "cwd": ".."}), "cwd"),
            (json!({"argv": ["no-such-program"]}), "no-such-program"),
        ] {
            expect(&run(&w, arguments), json!({"verdict": "failed", "refused": [{"message": has(complaint)}]}));
        }
    }
}

#[test]
fn with_no_sandbox_a_command_needs_a_trusted_word() {
    let w = Level::None.cap(Workspace::new());
    let echo = || run(&w, json!({"shell": "echo ran"}));
    expect(&echo(), json!({"refused": [{"reason": "sandbox_unavailable"}]}));
    w.write("cellgate.toml", "[sandbox]\ncommands = 'unconfined'");
    expect(&echo(), json!({"refused": [{"reason": "sandbox_unavailable"}]}));
    expect(&w.cli(&["trust"]), json!({"exit": 0}));
    expect(&echo(), json!({"result": {"output": {"stdout": "ran\n", "sandbox": "none"}}}));
    w.write("cellgate.toml", "[sandbox]\ncommands = false");
    expect(&echo(), json!({"refused": [{"reason": "commands_disabled"}]}));
}

#[test]
fn a_move_into_an_ignored_folder_is_not_applied_as_a_deletion_when_confined() {
    for w in confined() {
        let done = run(&w, json!({"shell": "mkdir -p target && mv src/example.txt target/", "apply": true}));
        expect(&done, json!({"refused": [{"reason": "invalid_path", "message": has("target/example.txt")}]}));
        assert_eq!(w.read(FILE), "before\n");
    }
}

#[test]
fn a_build_of_source_that_a_job_changed_and_restored_is_not_trusted_when_confined() {
    for w in confined() {
        let rules =
            "test: target/out\n\tgrep after target/out\ntarget/out: src/example.txt\n\tmkdir -p target; cp $< $@\n";
        w.write("Makefile", rules);
        w.validator(
            "sed -i.bak s/before/after/ src/example.txt; make test; mv src/example.txt.bak src/example.txt",
            "",
        );
        w.run(CHECK, &["--mode=check"]);
        let tested = w.run("await tools.project_validate({action: 'test'})", &["--mode=check"]);
        expect(&tested, json!({"output": {"verdict": "failed", "effect_receipt": {"children": [{"success": false}]}}}));
    }
}

#[test]
fn output_that_is_not_utf8_is_said_to_be_changed_when_confined() {
    for w in confined() {
        let done = run(&w, json!({"shell": "printf 'a\\377'"}));
        expect(&done, json!({"result": {"output": {"stdout": "a\u{fffd}"}}, "warnings": has("not UTF-8")}));
    }
}
