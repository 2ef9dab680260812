//! `gc`, and retention that happens by itself.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{assert_holds, create, id_of, logged};
use crate::harness::{CHECK, EDIT, FILE, GATED, Workspace, expect, finish, until};

const DROP_ALL: &[&str] = &["gc", "--max-age-days", "0"];

fn journal(workspace: &Workspace) -> Connection {
    Connection::open(workspace.state().join("journal.db")).unwrap()
}

fn rows(workspace: &Workspace, table: &str) -> i64 {
    journal(workspace).query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

fn files(workspace: &Workspace, folder: &str) -> usize {
    fs::read_dir(workspace.state().join(folder)).map_or(0, Iterator::count)
}

/// Makes everything so far that much older.
fn pass_days(workspace: &Workspace, days: u64) {
    let ms = days * 24 * 60 * 60 * 1000;
    let times = [("cells", "updated_ms"), ("jobs", "ended_ms"), ("snapshots", "created_ms")];
    let updates = times.map(|(table, column)| format!("UPDATE {table} SET {column} = {column} - {ms};"));
    journal(workspace).execute_batch(&updates.concat()).unwrap();
    let last_pass = File::open(workspace.state().join("retention/last")).unwrap();
    last_pass.set_modified(SystemTime::now() - Duration::from_millis(ms)).unwrap();
}

/// A cell with about 0.4 MiB of history: its arguments, and the file that they make.
fn large_cell(workspace: &Workspace, name: &str) -> String {
    let change = format!("{{kind: 'create', path: '{name}', content: '{name}'.repeat(200000)}}");
    id_of(&workspace.run(&format!("await tools.edit_project_files({{changes: [{change}]}})"), &[]))
}

#[test]
fn an_old_cell_goes_with_its_write_job_snapshots_and_blobs() {
    let workspace = Workspace::new();
    workspace.validator("true", "");
    expect(&workspace.run(&format!("{EDIT}{CHECK}"), &["--isolate"]), json!({"exit": 0}));
    pass_days(&workspace, 29);
    expect(&workspace.cli(&["gc"]), json!({"exit": 0, "cells": 0, "snapshots": 0}));
    pass_days(&workspace, 2);
    assert_holds(&workspace.plain(&["gc", "--dry-run"]).1, &["would drop 1 cell, 1 job and 2 snapshots"]);
    assert_eq!((logged(&workspace, &[]).len(), files(&workspace, "jobs")), (1, 1));
    expect(&workspace.cli(&["gc"]), json!({"exit": 0, "cells": 1, "jobs": 1, "snapshots": 2}));
    for table in ["cells", "steps", "changed_paths", "writes", "write_files", "jobs", "snapshots", "blobs"] {
        assert_eq!(rows(&workspace, table), 0, "{table}");
    }
    assert_eq!((files(&workspace, "jobs"), workspace.read(FILE).as_str()), (0, "after\n"));
}

#[test]
fn what_a_kept_cell_shares_with_a_dropped_one_stays() {
    let workspace = Workspace::new();
    workspace.validator("true", "");
    workspace.run(&format!("{EDIT}{CHECK}"), &["--isolate"]);
    workspace.write(FILE, "before\n");
    let kept = workspace.run(&format!("{EDIT}{CHECK}"), &["--isolate", "--key", "k"]);
    expect(&workspace.cli(DROP_ALL), json!({"cells": 1, "snapshots": 0, "spared": {"keyed": 1}}));
    let snapshot = kept["output"]["snapshot_id"].as_str().unwrap();
    expect(&workspace.cli(&["restore", snapshot, "../restored"]), json!({"exit": 0}));
    expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
    assert_eq!([workspace.read(FILE), workspace.read(&format!("../restored/{FILE}"))], ["before\n", "after\n"]);
}

#[test]
fn a_key_is_honoured_for_seven_days_whatever_the_limits() {
    let workspace = Workspace::new();
    workspace.run(EDIT, &["--key", "k"]);
    pass_days(&workspace, 6);
    expect(&workspace.cli(&["gc", "--max-age-days", "0", "--max-size-mib", "0"]), json!({"cells": 0}));
    expect(&workspace.run(EDIT, &["--key", "k"]), json!({"output": {"replayed": true}}));
    pass_days(&workspace, 2);
    expect(&workspace.cli(DROP_ALL), json!({"cells": 1}));
}

#[test]
fn running_and_held_cells_and_running_jobs_stay() {
    let workspace = Workspace::new();
    workspace.validator(GATED, "[approval]\npaths = ['src/**']");
    let handed_off = workspace.run(CHECK, &["--mode", "check", "--handoff-after", "0"]);
    let held = workspace.run(EDIT, &[]);
    let running = workspace.start(CHECK, &["--mode", "check"]);
    until("both validators to start", || workspace.starts() == 2);
    expect(&workspace.cli(DROP_ALL), json!({"cells": 0, "spared": {"active": 3}}));
    workspace.release(0);
    expect(&finish(running), json!({"exit": 0}));
    let job = handed_off["output"]["effect_receipt"]["children"][0]["job_id"].as_str().unwrap();
    expect(&workspace.cli(&["jobs", "follow", job]), json!({"exit": 0}));
    expect(&workspace.cli(&["approve", &id_of(&held)]), json!({"exit": 0}));
    expect(&workspace.cli(DROP_ALL), json!({"cells": 3, "jobs": 2}));
}

#[test]
fn an_unresolved_effect_stays_however_old() {
    for doubt in ["UPDATE cells SET unresolved = TRUE", "UPDATE writes SET settled = FALSE"] {
        let workspace = Workspace::new();
        workspace.run(EDIT, &[]);
        journal(&workspace).execute(doubt, []).unwrap();
        pass_days(&workspace, 1000);
        expect(&workspace.cli(DROP_ALL), json!({"cells": 0, "spared": {"unresolved": 1}}));
        assert_eq!(rows(&workspace, "blobs"), 2);
    }
}

#[test]
fn a_dead_hosts_lock_file_goes_and_a_live_ones_stays() {
    let workspace = Workspace::new();
    let mut hosts = ["a", "b"].map(|key| workspace.start("await sleep(600000)", &["--key", key]));
    until("both cells to start", || logged(&workspace, &[]).len() == 2);
    for (host, left) in hosts.iter_mut().zip([1, 0]) {
        host.kill().unwrap();
        host.wait().unwrap();
        workspace.cli(&["gc"]);
        assert_eq!(files(&workspace, "owners"), left);
    }
}

#[test]
fn the_size_limit_keeps_the_newest_and_gives_space_back() {
    let workspace = Workspace::new();
    let cells = ["a", "b", "c", "d", "e"].map(|name| large_cell(&workspace, name));
    let size = || fs::metadata(workspace.state().join("journal.db")).unwrap().len();
    let before = size();
    expect(&workspace.cli(&["gc", "--max-size-mib", "1"]), json!({"cells": 3}));
    assert_eq!(logged(&workspace, &[]), [&*cells[4], &cells[3]]);
    assert!(size() < before - (1 << 20), "{} of {before}", size());
}

#[test]
fn retention_happens_by_itself_by_age_and_by_size() {
    let workspace = Workspace::new();
    workspace.run("1", &[]);
    pass_days(&workspace, 31);
    let new = id_of(&workspace.run("2", &[]));
    assert_eq!(logged(&workspace, &[]), [new]);

    workspace.write("cellgate.toml", "[retention]\nmax_size_mib = 1");
    let cells = ["a", "b", "c", "d", "e", "f"].map(|name| large_cell(&workspace, name));
    let kept = logged(&workspace, &[]);
    assert!(kept.len() <= 3 && kept[..2] == [&*cells[5], &cells[4]], "{kept:?} of {cells:?}");
}

#[test]
fn each_workspace_has_its_own_limits_and_one_that_is_gone_ages_out() {
    let workspace = Workspace::new();
    workspace.write("archive/cellgate.toml", "[retention]\nmax_age_days = 365");
    workspace.run("1", &["-C", "archive"]);
    workspace.run("2", &["-C", "src"]);
    expect(&workspace.cli(DROP_ALL), json!({"cells": 0}));
    pass_days(&workspace, 31);
    expect(&workspace.cli(&["gc"]), json!({"cells": 1}));
    assert_eq!(logged(&workspace, &["-C", "archive"]).len(), 1);
    fs::remove_dir_all(workspace.path("archive")).unwrap();
    expect(&workspace.cli(&["gc"]), json!({"cells": 1}));
}

#[test]
fn collecting_beside_writers_and_snapshots_loses_nothing_that_is_kept() {
    let (workspace, is_done) = (Workspace::new(), AtomicBool::new(false));
    workspace.validator("true", "");
    let kept: Vec<Value> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                expect(&workspace.cli(DROP_ALL), json!({"exit": 0}));
            }
        });
        // Each kept cell takes up the very blobs that a doomed one has just let go.
        let round = |number: usize| {
            let (name, content) = (format!("file{number}"), format!("content {number}"));
            workspace.run(&(create(&name, &content) + CHECK), &["--isolate"]);
            fs::remove_file(workspace.path(&name)).unwrap();
            workspace.run(&(create(&name, &content) + CHECK), &["--isolate", "--key", &name])
        };
        let kept = std::panic::catch_unwind(|| (0..4).map(round).collect());
        is_done.store(true, Ordering::Relaxed);
        kept.unwrap()
    });
    for (number, cell) in kept.iter().enumerate().rev() {
        expect(cell, json!({"exit": 0}));
        let snapshot = cell["output"]["snapshot_id"].as_str().unwrap();
        expect(&workspace.cli(&["restore", snapshot, &format!("../restored{number}")]), json!({"exit": 0}));
        expect(&workspace.cli(&["undo", &id_of(cell)]), json!({"exit": 0}));
    }
}

#[test]
fn a_failure_stays_until_its_validator_has_run_again() {
    let workspace = Workspace::new();
    workspace.validator("test -e gate/good", "");
    workspace.run(CHECK, &["--mode", "check"]);
    expect(&workspace.cli(DROP_ALL), json!({"cells": 0, "spared": {"failing": 1}}));
    workspace.write("gate/good", "");
    workspace.run(CHECK, &["--mode", "check"]);
    expect(&workspace.cli(DROP_ALL), json!({"cells": 2}));
}
