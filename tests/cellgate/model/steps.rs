//! What can happen to a workspace, and what must hold afterwards.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::judge::{Judge, Parts, lay_out, run_bare};
use super::projects::Project;
use crate::harness::{Workspace, finish, until};

const CRASHES: [&str; 8] = [
    "write.stage=kill",
    "write.swap#2=kill",
    "write.swapped=kill",
    "write.commit=kill",
    "write.tidy=kill",
    "cell.record_outcome=kill",
    "job.order=kill",
    "job.finish=kill",
];

/// A part's number, and what it is to hold.
type Change = (usize, Option<String>);

pub struct Walk {
    project: &'static Project,
    workspace: Workspace,
    judge: Judge,
    random: u64,
    story: Vec<String>,
    edits: Vec<String>,
    judged: (u32, u32),
}

impl Walk {
    pub fn new(project: &'static Project, seed: u64) -> Self {
        let workspace = Workspace::new();
        lay_out(project, &project.parts.iter().map(|(_, text)| Some(text.replace('@', "1"))).collect(), &workspace);
        let configured = json!(["sh", "-c", project.test.replace(" -count=1", "")]);
        workspace.write("cellgate.toml", format!("[validators.configured]\ncommand = {configured}"));
        assert!(run_bare(project, &workspace), "`{}` fails on the project as it starts", project.test);
        workspace.git(&["add", "-A"]);
        workspace.git(&["commit", "-qm", "start"]);
        let (judge, story, edits) = (Judge::of(project), Vec::new(), Vec::new());
        Self { project, workspace, judge, random: seed, story, edits, judged: (0, 0) }
    }

    /// How many passes and how many failures have been put to the judge.
    pub fn judged(&self) -> (u32, u32) {
        self.judged
    }

    pub fn step(&mut self) {
        match self.below(25) {
            0..4 => self.edit_and_validate(),
            4..9 => self.validate(),
            9..12 => self.save(),
            12 => self.use_git(),
            13 => self.undo(),
            14 => self.collect(),
            15 => self.crash(),
            16 => self.build_then_edit(),
            17 => self.build_during_a_write(),
            18..20 => self.change_during_a_job(),
            20..23 => self.work_in_draft(),
            23 => self.land(),
            _ => self.edit_by_command(),
        }
        let handoff = self.workspace.call("read_session_handoff", json!({}));
        let validators = handoff["output"]["validation"]["current_evidence"]["validators"].as_array().unwrap();
        if validators.iter().any(|it| it["status"] == "proven") {
            self.hold_to(true, &[self.parts()], &handoff);
        }
    }

    fn edit_and_validate(&mut self) {
        let flags = self.pick(&[&[][..], &[], &["--isolate"], &["--dry-run"], &["--revert-on-failure"]]);
        let (changes, before) = (self.changes(), self.parts());
        let done = finish(self.cell(&changes, flags).spawn().unwrap());
        self.edits.extend(done["output"]["cell_id"].as_str().map(String::from));
        let mut checked = self.parts();
        if flags == ["--dry-run"] {
            assert_eq!(checked, before, "{}", self.told());
        }
        changes.into_iter().for_each(|(part, text)| checked[part] = text);
        self.settle(&done);
        self.check(&done, checked);
    }

    fn validate(&mut self) {
        let flags = self.pick(&[&[][..], &[], &["--isolate"], &["--dry-run"]]);
        let before = self.parts();
        let done = finish(self.cell(&[], flags).spawn().unwrap());
        assert_eq!(self.parts(), before, "{}", self.told());
        assert_eq!(done["output"]["effect_receipt"]["known_results"], 1, "{}\n{done:#}", self.told());
        self.check(&done, before);
    }

    /// The draft lasts from step to step, whatever happens to the workspace under it.
    fn work_in_draft(&mut self) {
        let (changes, before) = (self.changes(), self.parts());
        let crash = self.pick(&["", "", "", "", "draft.save=kill", "draft.saved=kill"]);
        let edit = self.cell(&changes, &["--draft=d"]).env("CELLGATE_FAIL_POINT", crash).output().unwrap();
        let is_refused = String::from_utf8_lossy(&edit.stdout).contains("stale_file_revision");
        let done = finish(self.cell(&[], &["--draft=d"]).spawn().unwrap());
        let items: Vec<_> = self.project.parts.iter().map(|(path, _)| json!({"path": path})).collect();
        let read = format!(
            "return (await tools.read_files({{items: {}}})).output.items.map(it => it.output.text)",
            json!(items)
        );
        let seen = self.workspace.run(&read, &["--draft=d"])["output"]["result"].take();
        let seen: Parts = serde_json::from_value(seen).unwrap();
        assert_eq!(self.parts(), before, "{}", self.told());
        if crash != "draft.save=kill" && !is_refused {
            assert!(changes.iter().all(|(part, text)| seen[*part] == *text), "{seen:?} {}", self.told());
        }
        self.check(&done, seen);
        if self.below(2) == 0 {
            self.land();
        }
    }

    fn land(&mut self) {
        let (action, crash) = (self.pick(&["test", "configured"]), self.pick(&["", "", "", "write.swapped=kill"]));
        self.story.push(format!("land, requiring {action} {crash}"));
        let (before, mut command) =
            (self.parts(), self.workspace.command(&["draft", "land", "d", "--require", action]));
        let landing = command.env("CELLGATE_FAIL_POINT", crash).output().unwrap();
        if landing.status.success() {
            self.hold_to(true, &[self.parts()], &format!("{landing:?}").into());
        } else if self.parts() != before || format!("{landing:?}").contains("meanwhile") {
            self.workspace.cli(&["draft", "drop", "d"]);
        }
    }

    fn edit_by_command(&mut self) {
        let ((part, text), level) = (self.change(), self.pick(&["full", "landlock"]));
        self.story.push(format!("a command makes {part} {text:?} at {level}"));
        let script = if text.is_some() { r#"mkdir -p "$(dirname "$0")"; cat > "$0""# } else { r#"rm -f "$0""# };
        let arguments = json!({"argv": ["sh", "-c", script, self.project.parts[part].0], "stdin": text, "apply": true});
        let mut command = self.workspace.cell(&format!("await tools.run_command({arguments})"), &[]);
        let done = finish(command.env("CELLGATE_SANDBOX_MAX", level).spawn().unwrap());
        self.settle(&done);
        if done["exit"] == 0 {
            assert_eq!(self.parts()[part], text, "{}", self.told());
            self.edits.extend(done["output"]["cell_id"].as_str().map(String::from));
        }
        self.validate();
    }

    /// As editors, `mv` and `cp -p` do it.
    fn save(&mut self) {
        let ((part, text), way) =
            (self.change(), self.pick(&["in place", "by a rename", "backdated", "with the same time"]));
        self.story.push(format!("save {part} {text:?} {way}"));
        let path = self.workspace.path(self.project.parts[part].0);
        let Some(text) = text else { return drop(fs::remove_file(path)) };
        let time = match way {
            "backdated" => Some(SystemTime::now() - Duration::from_secs(3600)),
            "with the same time" => path.metadata().and_then(|it| it.modified()).ok(),
            _ => None,
        };
        let written = if way == "by a rename" { self.workspace.outside.join("saved") } else { path.clone() };
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&written, text)).unwrap();
        time.inspect(|time| File::open(&written).unwrap().set_modified(*time).unwrap());
        fs::rename(written, path).unwrap();
    }

    fn use_git(&mut self) {
        let command = self.pick(&[
            "git add -A -- . ':!*.cellgate-tmp-*' && git commit -qm more",
            "git stash",
            "git stash pop || git reset --hard",
            "git checkout -- .",
            "git reset --hard HEAD~",
            "git clean -Xdf -e '!gate/'",
        ]);
        self.story.push(command.into());
        let who = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        self.workspace.program("sh").args(["-c", command]).envs(who.map(|it| (it, "test"))).output().unwrap();
    }

    fn undo(&mut self) {
        let Some(cell) = self.edits.pop() else { return };
        self.story.push(format!("undo {cell}"));
        self.workspace.cli(&["undo", &cell]);
        self.validate();
    }

    fn collect(&mut self) {
        let (days, before) = (self.pick(&["0", "30"]), self.parts());
        self.story.push(format!("gc {days}"));
        assert_eq!(self.workspace.cli(&["gc", "--max-age-days", days])["exit"], 0, "{}", self.told());
        assert_eq!(self.parts(), before, "{}", self.told());
    }

    fn crash(&mut self) {
        let (changes, point) = (self.changes(), self.pick(&CRASHES));
        self.cell(&changes, &[]).env("CELLGATE_FAIL_POINT", point).output().unwrap();
        self.story.push(format!("  with {point}"));
    }

    /// The edit may well fall in the second that the build did.
    fn build_then_edit(&mut self) {
        self.save();
        self.build_bare();
        self.edit_and_validate();
    }

    /// The build reads the old bytes of a staged edit, or the new bytes of one that is then rolled back.
    fn build_during_a_write(&mut self) {
        let point = self.pick(&["write.swap#1", "write.sync=error,write.roll_back#1"]);
        let (changes, pause) = (self.changes(), self.workspace.outside.join(format!("pause{}", self.story.len())));
        let mut command = self.cell(&changes, &[]);
        let mut cell =
            command.env("CELLGATE_FAIL_POINT", format!("{point}=pause:{}", pause.display())).spawn().unwrap();
        self.story.push(format!("  which waits at {point}"));
        until("the pause or the end", || {
            pause.with_extension("reached").exists() || cell.try_wait().unwrap().is_some()
        });
        if pause.with_extension("reached").exists() {
            self.build_bare();
        }
        fs::write(pause.with_extension("go"), "").unwrap();
        let done = finish(cell);
        self.settle(&done);
        self.check(&done, self.parts());
        self.validate();
    }

    /// Only the Makefile has a gate. The others meet the change wherever they are.
    fn change_during_a_job(&mut self) {
        self.save();
        let (flags, before) =
            (self.pick(&[&["--handoff-after=0"][..], &["--handoff-after=0", "--isolate"]]), self.parts());
        self.workspace.write("gate/hold", "");
        let first = finish(self.cell(&[], flags).spawn().unwrap());
        let id = first["output"]["cell_id"].as_str().unwrap();
        let shown = |walk: &Self| walk.workspace.cli(&["show", id])["result"].take();
        if self.workspace.path("hold.sh").exists() {
            until("the gate", || {
                self.workspace.path("gate/held").exists() || shown(self)["output"]["verdict"] != "pending"
            });
        }
        self.save();
        ["gate/hold", "gate/held"].iter().for_each(|it| drop(fs::remove_file(self.workspace.path(it))));
        self.validate();
        until("the job's end", || shown(self)["output"]["verdict"] != "pending");
        let _ = fs::remove_file(self.workspace.path("gate/held"));
        let ended = shown(self);
        if ended["output"]["verdict"] == "ok" && !ended["output"]["warnings"].to_string().contains("changed while") {
            self.hold_to(true, &[before, self.parts()], &ended);
        }
    }

    fn build_bare(&mut self) {
        self.story.push("a bare build".into());
        run_bare(self.project, &self.workspace);
    }

    /// A cell that makes `changes`, if there are any, and then runs the tests at some level of the sandbox.
    fn cell(&mut self, changes: &[Change], flags: &[&str]) -> Command {
        let (action, level) = (self.pick(&["test", "configured"]), self.pick(&["full", "full", "landlock", "none"]));
        self.story.push(format!("cell {changes:?} {flags:?}, {action} at {level}"));
        let wanted: Vec<_> = changes.iter().map(|(part, text)| json!([self.project.parts[*part].0, text])).collect();
        let source = format!(
            "const wanted = {}, changes = [];
             for (const [path, content] of wanted) {{
               const seen = (await tools.read_files({{items: [{{path}}]}})).output.items[0];
               const guard = {{path, expected_read_revision: seen.output.read_revision}};
               if (seen.success) changes.push(content === null ? {{kind: 'delete', ...guard}} : {{kind: 'write', content, ...guard}});
               else if (content !== null) changes.push({{kind: 'create', path, content}});
             }}
             if (wanted.length && !(await tools.edit_project_files({{changes}})).success) return;
             return await tools.project_validate({{action: '{action}'}})",
            json!(wanted)
        );
        let mut command = self.workspace.cell(&source, flags);
        let only_checks = changes.is_empty() && !flags.contains(&"--draft=d");
        command.args(only_checks.then_some("--mode=check")).env("CELLGATE_SANDBOX_MAX", level);
        command
    }

    /// A save on top of a torn write leaves it to a person.
    fn settle(&mut self, done: &Value) {
        if done["output"]["refused"][0]["reason"] == "unresolved_write" {
            let cell = self.workspace.cli(&["reconcile"])["unresolved"][0]["cell_id"].take();
            self.workspace.cli(&["reconcile", "--settle", cell.as_str().unwrap(), "--keep", "current"]);
        }
    }

    /// If the cell's validator ran on `parts`, it must agree with the judge.
    fn check(&mut self, done: &Value, parts: Parts) {
        let reply = &done["output"]["result"];
        if reply["success"] == true {
            self.hold_to(true, &[parts], done);
        } else if reply["output"]["failure_kind"] == "validation_failed" && done["output"]["reverted"].is_null() {
            self.hold_to(false, &[parts], done);
        }
    }

    /// The bare tool must give the same answer for one of `candidates`.
    fn hold_to(&mut self, passed: bool, candidates: &[Parts], said: &Value) {
        let agrees = candidates.iter().any(|parts| self.judge.passes(parts) == passed);
        assert!(agrees, "passed: {passed}, unlike the bare tool on {candidates:?}\n{}\n{said:#}", self.told());
        *if passed { &mut self.judged.0 } else { &mut self.judged.1 } += 1;
    }

    fn parts(&self) -> Parts {
        self.project.parts.iter().map(|(path, _)| fs::read_to_string(self.workspace.path(path)).ok()).collect()
    }

    fn changes(&mut self) -> Vec<Change> {
        let mut changes = vec![self.change(), self.change()];
        changes.dedup_by_key(|(part, _)| *part);
        changes
    }

    /// It mends a broken part more often than it breaks a good one, so that passes stay common.
    fn change(&mut self) -> Change {
        let (parts, any) = (self.project.parts, self.below(self.project.parts.len()));
        let is_broken = |(now, (_, text)): (&Option<String>, &(_, &str))| {
            now.as_ref().is_none_or(|it| *it == text.replace('@', "3"))
        };
        let broken = self.parts().iter().zip(parts).position(is_broken).filter(|_| self.below(4) > 0);
        let values: &[_] = if broken.is_some() { &["1", "2"] } else { &["1", "2", "1", "2", "3", "3", "3", ""] };
        let (part, value) = (broken.unwrap_or(any), self.pick(values));
        (part, (!value.is_empty()).then(|| parts[part].1.replace('@', value)))
    }

    fn told(&self) -> String {
        format!(
            "after {} events, of which the last were:\n{}",
            self.story.len(),
            self.story[self.story.len().saturating_sub(12)..].join("\n")
        )
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A linear congruential generator, of which only the high bits are used.
    fn below(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % bound
    }
}
