//! Times `log` and `show` on a journal of 1,000 cells and on one of 100,000.
//!
//! A few real cells are run in each, and their rows are then copied under new ids.

use std::fs;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;

const SIZES: [i64; 2] = [1_000, 100_000];
const ROUNDS: usize = 31;
const ALLOWED_RATIO: f64 = 2.0;
const OLDEST: &str = "<the oldest cell>";
const COMMANDS: &[&[&str]] = &[
    &["log"],
    &["log", "--verdict", "failed"],
    &["log", "--verdict", "unknown"],
    &["log", "--session", "rare"],
    &["log", "--path", "src/busy.txt"],
    &["log", "--path", "src"],
    &["log", "--path", "docs/rare.txt"],
    &["log", "--verdict", "ok", "--session", "rare"],
    &["log", "--session", "default", "--path", "docs"],
    &["show", "last"],
    &["show", OLDEST],
];

/// Each new cell copies cell 2, 3 or 4, with its steps and its write. Cell 1 stays one of a kind.
const COPY: &str = "
    CREATE TEMP TABLE copies AS
        WITH RECURSIVE numbers (number) AS (SELECT 5 UNION ALL SELECT number + 1 FROM numbers WHERE number < $size)
        SELECT number AS copy, 2 + number % 3 AS number, lower(hex(randomblob(8))) AS new_id FROM numbers;
    INSERT INTO cells (number, id, workspace, session, fingerprint, stage, owner, verdict, unresolved, cut_short,
                       started_ms, updated_ms, result, header)
        SELECT copy, new_id, workspace, session, fingerprint, stage, owner, verdict, unresolved, cut_short,
               started_ms, updated_ms, replace(result, id, new_id), replace(header, id, new_id)
        FROM copies JOIN cells USING (number);
    INSERT INTO steps SELECT copy, part, steps FROM copies JOIN steps ON cell = number;
    INSERT INTO writes (id, repository, workspace, location, cell_id, ordinal, digest, started_ms, state, settled)
        SELECT new_id, repository, workspace, location, new_id, ordinal, digest, started_ms, 'intended', FALSE
        FROM copies, writes WHERE cell_id = (SELECT id FROM cells WHERE number = copies.number);
    INSERT INTO write_files
        SELECT new_id, position, path, old_hash, old_mode, new_hash, new_mode, counterpart
        FROM copies JOIN cells USING (number) JOIN writes ON cell_id = cells.id JOIN write_files ON write_id = writes.id;
    UPDATE writes SET state = 'committed', settled = TRUE WHERE NOT settled;
";

struct History {
    folder: TempDir,
    oldest: String,
}

impl History {
    fn of(size: i64) -> Self {
        let mut history = Self { folder: TempDir::new().unwrap(), oldest: String::new() };
        fs::create_dir(history.folder.path().join("workspace")).unwrap();
        let create = |path| {
            format!("await tools.edit_project_files({{changes: [{{kind: 'create', path: '{path}', content: 'x'}}]}})")
        };
        history.run(&["run", "-e", &create("docs/rare.txt"), "--session", "rare"]);
        history.run(&["run", "-e", &create("src/busy.txt")]);
        history.run(&["run", "-e", "await tools.read_files({items: [{path: 'src/busy.txt'}]})"]);
        history.run(&["run", "-e", "throw new Error('no')"]);
        let journal = Connection::open(history.folder.path().join("state/journal.db")).unwrap();
        history.oldest = journal.query_one("SELECT id FROM cells WHERE number = 1", [], |row| row.get(0)).unwrap();
        journal.execute_batch(&format!("BEGIN; {} COMMIT", COPY.replace("$size", &size.to_string()))).unwrap();
        assert_eq!(journal.query_one("SELECT count(*) FROM cells", [], |row| row.get(0)), Ok(size));
        history
    }

    fn run(&self, arguments: &[&str]) -> Duration {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellgate"));
        command.args(arguments.iter().map(|&it| if it == OLDEST { &self.oldest[..10] } else { it })).arg("--json");
        command.current_dir(self.folder.path().join("workspace"));
        command.env("CELLGATE_STATE_DIR", self.folder.path().join("state")).env_remove("GITHUB_ACTIONS");
        let started = Instant::now();
        let output = command.output().unwrap();
        let took = started.elapsed();
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_ne!(output.status.code(), Some(2), "{arguments:?}: {document}");
        took
    }
}

fn main() -> ExitCode {
    let histories = SIZES.map(History::of);
    println!("{:<44}{:>12}{:>12}{:>8}", format!("median of {ROUNDS} runs"), SIZES[0], SIZES[1], "ratio");
    let mut worst: f64 = 0.0;
    for command in COMMANDS {
        // The sizes take turns, so that a busy moment on the machine slows both.
        let rounds: Vec<_> = (0..ROUNDS).map(|_| histories.each_ref().map(|history| history.run(command))).collect();
        let [small, large] = [0, 1].map(|size| {
            let mut times: Vec<_> = rounds.iter().map(|round| round[size]).collect();
            times.sort();
            times[ROUNDS / 2].as_secs_f64() * 1000.0
        });
        println!("{:<44}{small:>9.2} ms{large:>9.2} ms{:>8.2}", command.join(" "), large / small);
        worst = worst.max(large / small);
    }
    println!("the worst ratio is {worst:.2}, and at most {ALLOWED_RATIO} is allowed");
    if worst <= ALLOWED_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
