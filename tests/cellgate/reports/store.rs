//! `push` and `pull`, through a folder. `.ci/store.sh` does the same through a bucket.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{assert_holds, id_of, logged};
use crate::harness::{CHECK, EDIT, FILE, Workspace, expect, has, until};

/// Two machines with one store between them, and a failed cell that the runner has yet to push.
struct Team {
    runner: Workspace,
    laptop: Workspace,
    store: PathBuf,
    cell: Value,
}

impl Team {
    fn new() -> Self {
        let (mut runner, mut laptop) = (Workspace::new(), Workspace::new());
        let store = laptop.outside.join("shared store");
        for machine in [&mut runner, &mut laptop] {
            machine.env.push(("CELLGATE_STORE".into(), store.to_str().unwrap().into()));
        }
        runner.validator("echo the linter objects; exit 1", "");
        runner.write(".env", "TOKEN=hunter2");
        let cell = runner.run(&format!("{EDIT}{CHECK}"), &["--isolate", "--key", "k"]);
        expect(&cell, json!({"exit": 1, "success": true}));
        Self { runner, laptop, store, cell }
    }

    fn pushed() -> Self {
        let team = Self::new();
        expect(&team.runner.cli(&["push"]), json!({"exit": 0, "cells": [{"cell_id": id_of(&team.cell)}]}));
        team
    }

    fn object(&self, content: &str) -> PathBuf {
        let hash: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
        self.store.join("objects").join(&hash[..2]).join(hash)
    }

    fn entry(&self) -> PathBuf {
        self.store.join(format!("cells/{}.json", id_of(&self.cell)))
    }
}

#[test]
fn a_cell_from_a_runner_that_is_gone_is_shown_replayed_and_restored() {
    let team = Team::pushed();
    assert!(team.object("after\n").exists() && !team.object("TOKEN=hunter2").exists());
    let Team { runner, laptop, cell, .. } = team;
    drop(runner);
    let id = id_of(&cell);
    expect(&laptop.cli(&["pull", "--list"]), json!({"cells": [{"cell_id": id, "verdict": "failed"}]}));
    expect(&laptop.cli(&["pull", &id[..5]]), json!({"exit": 0, "cells": [{"cell_id": id}]}));
    expect(&laptop.cli(&["log", "--path", "src"]), json!({"cells": [{"cell_id": id, "stage": "imported"}]}));
    assert_holds(&laptop.plain(&["show", &id]).1, &["-before\n+after\n", "the linter objects", "verdict: failed"]);
    expect(&laptop.cli(&["replay", &id]), json!({"exit": 0, "matched": true}));

    expect(&laptop.cli(&["gc"]), json!({"exit": 0, "cells": 0, "snapshots": 0}));
    let base = laptop.cli(&["show", &id])["base_snapshot"].clone();
    for (snapshot, content) in [(&cell["output"]["snapshot_id"], "after"), (&base, "before")] {
        expect(&laptop.cli(&["restore", snapshot.as_str().unwrap(), &format!("../{content}")]), json!({"exit": 0}));
        assert_eq!(laptop.read(&format!("../{content}/{FILE}")).trim(), content);
    }
    // The key was the runner's, so here it is unused.
    expect(&laptop.run(EDIT, &["--key", "k"]), json!({"exit": 0}));
}

#[test]
fn a_pulled_cell_keeps_the_verdict_that_it_was_pushed_with() {
    let Team { runner, laptop, .. } = Team::new();
    runner.validator("true", "");
    let passed = id_of(&runner.run(CHECK, &["--mode", "check"]));
    runner.run(&super::create("later.txt", ""), &[]);
    expect(&runner.cli(&["push", &passed]), json!({"exit": 0}));
    expect(&laptop.cli(&["pull"]), json!({"exit": 0}));
    expect(&laptop.cli(&["show", &passed]), json!({"result": {"output": {"verdict": "stale"}}}));
}

#[test]
fn nothing_moves_twice_and_a_local_cell_is_never_replaced() {
    let Team { runner, laptop, cell, .. } = Team::pushed();
    let second = id_of(&runner.run("1", &[]));
    let pushed = runner.cli(&["push", "--all"]);
    assert!(pushed["cells"][0]["objects"].as_u64() <= Some(1) && pushed["cells"][1]["objects"] == 1, "{pushed:#}");
    expect(&laptop.cli(&["pull", "--all"]), json!({"exit": 0}));
    assert_eq!(logged(&laptop, &[]), [second, id_of(&cell)]);
    for machine in [&laptop, &runner] {
        expect(&machine.cli(&["pull", "--all"]), json!({"exit": 0, "cells": [{"objects": 0}, {"objects": 0}]}));
    }
    expect(&runner.cli(&["pull", "-C", "src"]), json!({"exit": 1, "failed": [{"error": has("another workspace")}]}));
    expect(&runner.cli(&["undo", &id_of(&cell)]), json!({"exit": 0}));
}

#[test]
fn a_cell_is_not_saved_until_all_that_it_refers_to_is() {
    let team = Team::new();
    let obstacle = team.object("after\n").parent().unwrap().to_owned();
    fs::create_dir_all(obstacle.parent().unwrap()).unwrap();
    fs::write(&obstacle, "a file where a folder is needed").unwrap();
    expect(&team.runner.cli(&["push"]), json!({"exit": 1, "error": has("the store failed")}));
    assert!(!team.entry().exists());
    fs::remove_file(obstacle).unwrap();
    expect(&team.runner.cli(&["push"]), json!({"exit": 0}));
    expect(&team.laptop.cli(&["pull"]), json!({"exit": 0}));
}

#[test]
fn what_arrives_damaged_is_refused_and_leaves_no_cell() {
    let team = Team::pushed();
    let (id, object, entry) = (id_of(&team.cell), team.object("after\n"), team.entry());
    let newer = fs::read_to_string(&entry).unwrap().replace("\"version\": 1", "\"version\": 2");
    for (file, content, complaint) in [
        (&object, Some("AFTER\n"), "does not match its hash"),
        (&object, None, "is missing"),
        (&entry, Some("{"), "is not this cell's entry"),
        (&entry, Some(&newer), "upgrade cellgate"),
        (&entry, None, "has no cell"),
    ] {
        let sound = fs::read(file).unwrap();
        content.map_or_else(|| fs::remove_file(file), |content| fs::write(file, content)).unwrap();
        expect(&team.laptop.cli(&["pull", &id]), json!({"exit": 1, "failed": [{"error": has(complaint)}]}));
        assert!(logged(&team.laptop, &[]).is_empty());
        fs::write(file, sound).unwrap();
    }
    expect(&team.laptop.cli(&["pull", &id]), json!({"exit": 0}));
}

#[test]
fn a_running_cell_is_not_pushed() {
    let workspace = Workspace::new();
    let mut host = workspace.start("await sleep(600000)", &["--key", "k"]);
    until("the cell to start", || !logged(&workspace, &[]).is_empty());
    let pushed = workspace.cli(&["push", "--store", "../store"]);
    host.kill().unwrap();
    host.wait().unwrap();
    expect(&pushed, json!({"exit": 1, "failed": [{"error": has("still running")}]}));
}

#[test]
fn credentials_come_from_the_environment_or_nothing_is_contacted() {
    let mut workspace = Workspace::new();
    workspace.run("1", &[]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let own = format!("http://{address}");
    let variables = [("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", ""), ("AWS_ENDPOINT_URL_S3", &own)];
    workspace.env = variables.map(|(name, value)| (name.into(), value.into())).into();
    for (flags, complaint) in [
        (&["--store", "s3://bucket"][..], "needs AWS_ACCESS_KEY_ID"),
        (&["--store", "s3://bucket", "--endpoint", &format!("http://me:hunter2@{address}")], "has credentials"),
        (&["--store", "s3://bucket", "--endpoint", &format!("{own}/?token=hunter2")], "has credentials"),
        (&["--store", "s3://me:1/hunter2@bucket"], "has credentials"),
        (&["s3://me:hunter2@bucket"], "goes after --store"),
        (&["--store", &own], "goes in --endpoint"),
    ] {
        for command in ["push", "pull"] {
            let (code, printed) = workspace.plain(&[&[command], flags].concat());
            assert!(code == 2 && printed.contains(complaint) && !printed.contains("hunter2"), "{flags:?}: {printed}");
        }
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_pulled_copy_follows_the_store_and_never_sets_it_back() {
    let Team { runner, laptop, .. } = Team::new();
    runner.write("cellgate.toml", "approval.paths = ['src/**']");
    runner.write(FILE, "before\n");
    let id = id_of(&runner.run(EDIT, &[]));
    runner.cli(&["push"]);
    laptop.cli(&["pull"]);
    runner.cli(&["approve", &id]);
    runner.cli(&["push"]);
    expect(&laptop.cli(&["push"]), json!({"exit": 0}));
    expect(&laptop.cli(&["pull"]), json!({"exit": 0}));
    expect(&laptop.cli(&["log"]), json!({"cells": [{"cell_id": id, "verdict": "ok"}]}));
    expect(&laptop.cli(&["undo", &id]), json!({"exit": 1, "error": has("pulled from a store")}));
}

#[test]
fn log_sums_up_a_session_across_workspaces_from_the_store_alone() {
    let team = Team::pushed();
    let (store, name) = (team.store.to_str().unwrap(), "<b>shop</b>");
    for (source, remote, flags) in
        [(EDIT, "https://token@example.com/team/site.git", &[][..]), ("throw 1", "", &["--name", name])]
    {
        let job = Workspace::new();
        job.git(&["config", "remote.origin.url", remote]);
        job.run(source, &["--session=rollout"]);
        assert_eq!(job.cli(&[&["push", "--store", store], flags].concat())["exit"], 0);
    }
    let page = team.laptop.file_outside("session.html", "");
    let log = team.laptop.cli(&["log", "--store", "--session=rollout", "--html", &page, "-n1"]);
    let totals = json!({"cells": 2, "workspaces": 2, "verdicts": {"failed": 1, "ok": 1}});
    expect(&log, json!({"exit": 0, "cells": [{"workspace": name}], "truncated": true, "totals": totals}));
    let page = fs::read_to_string(page).unwrap();
    assert_holds(&page, &["2 cells in 2 workspaces: 1 failed, 1 ok", "&lt;b&gt;shop", ">team/site<", "+after"]);
    assert!(!page.contains("token") && !page.contains("<b>") && logged(&team.laptop, &[]).is_empty());
    assert_eq!(logged(&team.laptop, &["--store", store, "--path=./src", "--verdict=failed"]), [id_of(&team.cell)]);

    // An entry of version 0.1 names no session, and a damaged one must not pass for no cell.
    let mut entry: Value = serde_json::from_slice(&fs::read(team.entry()).unwrap()).unwrap();
    entry.as_object_mut().unwrap().retain(|field, _| !["session_id", "workspace"].contains(&&**field));
    fs::write(team.entry(), entry.to_string()).unwrap();
    assert_eq!(logged(&team.laptop, &["--store", "--session=default"]), [id_of(&team.cell)]);
    assert_eq!(logged(&team.laptop, &["--store", "--session=rollout"]).len(), 2);
    fs::write(team.entry(), "{").unwrap();
    expect(&team.laptop.cli(&["log", "--store"]), json!({"exit": 1, "failed": [{"cell_id": id_of(&team.cell)}]}));
}
