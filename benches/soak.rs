//! Kills cellgate at random moments, then lets many processes edit one workspace at once, and
//! compares every receipt with the files.
//!
//! Each cell adds its own token to every ledger, and makes a folder of that name, in one batch.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::Value;
use tempfile::TempDir;

const LEDGERS: usize = 8;
/// An `edit` needs no revision, so it never loses a race. A `write` must lose all but one.
const CELL: &str = r#"
    const seen = await tools.read_files({items: paths.map(path => ({path}))});
    const changes = seen.output.items.map(({path, output}) => guarded
        ? {kind: "write", path, content: output.text.replace("END", token + "\nEND"), expected_read_revision: output.read_revision}
        : {path, edits: [{kind: "insert_before", anchor_text: "END", new_text: token + "\n"}]});
    changes.splice(3, 0, {kind: "create", path: `made/${token}/note`, content: token});
    await tools.edit_project_files({changes});"#;

#[derive(Parser)]
struct Options {
    /// Hosts to end with SIGKILL, one at a time
    #[arg(long, default_value_t = 1000)]
    kills: usize,
    /// Processes that then edit at once, while one cell in four is shot at
    #[arg(long, default_value_t = 16)]
    writers: u32,
    /// Cells that each of those processes runs
    #[arg(long, default_value_t = 60)]
    cells: usize,
    /// Chooses the moments
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if !options.bench {
        return Ok(ExitCode::SUCCESS);
    }
    orphans::adopt()?;

    let (bench, mut random, started) = (Bench::new()?, Random(options.seed), Instant::now());
    let (mut attempts, mut usual, mut kills) = (Vec::new(), Duration::ZERO, 0);
    while kills < options.kills {
        // Cells slow down as the ledgers grow, so one in twenty runs to its end and sets the pace.
        let kill = (attempts.len() % 20 != 0).then(|| Kill::After(usual.mul_f64(random.fraction())));
        let attempt = bench.attempt(format!("k{}", attempts.len()), kill, &mut random)?;
        usual = if kill.is_none() { attempt.took } else { usual };
        kills += usize::from(attempt.killed);
        attempts.push(attempt);
    }
    let mut faults = bench.audit("One process at a time", &attempts, started)?;

    let (bench, started) = (&Bench::new()?, Instant::now());
    let write = |writer: u32| {
        let mut random = Random(options.seed ^ u64::from(writer + 1) << 32);
        let attempt = |cell| {
            let kill = match cell % 8 {
                3 => Some(Kill::AfterWriteBegins(usual.mul_f64(random.fraction() / 8.0))),
                7 => Some(Kill::After((usual * options.writers).mul_f64(random.fraction() / 2.0))),
                _ => None,
            };
            bench.attempt(format!("w{writer}-{cell}"), kill, &mut random)
        };
        (0..options.cells).map(attempt).collect::<Result<Vec<_>>>()
    };
    let attempts = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..options.writers).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().map(|writer| writer.join().expect("a writer panicked")).collect::<Result<Vec<_>>>()
    })?;
    let attempts = attempts.concat();
    faults += bench.audit(&format!("{} processes at once", options.writers), &attempts, started)?;
    ensure!(attempts.iter().any(|it| it.cut_mid_write), "no kill landed in a write; raise --cells");
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(Clone, Copy)]
enum Kill {
    After(Duration),
    /// Among many writers, a host spends nearly all of its time waiting for its turn.
    AfterWriteBegins(Duration),
}

/// What a receipt says of the cell's edit.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Changed,
    Unchanged,
    Unknown,
}

impl Claim {
    fn of(result: &Value) -> Self {
        let entry = &result["output"]["effect_receipt"]["children"][0];
        match entry["state_changed"].as_bool() {
            Some(true) => Self::Changed,
            None if !entry.is_null() => Self::Unknown,
            _ => Self::Unchanged,
        }
    }
}

#[derive(Clone)]
struct Attempt {
    token: String,
    took: Duration,
    killed: bool,
    /// What the caller was told, by the cell or by its repeat.
    told: Claim,
    /// The host died between its write's intent and its commit.
    cut_mid_write: bool,
}

struct Bench {
    folder: TempDir,
    ledgers: Vec<String>,
}

impl Bench {
    fn new() -> Result<Self> {
        let ledgers = (0..LEDGERS).map(|number| format!("part{}/ledger{number}", number % 3)).collect();
        let bench = Self { folder: TempDir::with_prefix("cellgate-soak-")?, ledgers };
        fs::create_dir_all(bench.path("made"))?;
        for path in bench.ledgers.iter().map(|ledger| bench.path(ledger)) {
            fs::create_dir_all(path.parent().context("a ledger has a folder")?)?;
            fs::write(path, "END")?;
        }
        Ok(bench)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("workspace").join(name)
    }

    fn start(&self, arguments: &[&str]) -> Result<Child> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellgate"));
        command.args(arguments).arg("--json").current_dir(self.path(""));
        command.env("CELLGATE_STATE_DIR", self.folder.path().join("state"));
        Ok(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?)
    }

    fn ask(&self, arguments: &[&str]) -> Result<Value> {
        let output = self.start(arguments)?.wait_with_output()?;
        serde_json::from_slice(&output.stdout).with_context(|| format!("{arguments:?} gave {output:?}"))
    }

    /// Runs one cell. If it is killed, the same request is sent again, as a caller would.
    fn attempt(&self, token: String, kill: Option<Kill>, random: &mut Random) -> Result<Attempt> {
        let guarded = random.fraction() < 0.5;
        let source = format!("const token = {token:?}, paths = {:?}, guarded = {guarded};{CELL}", self.ledgers);
        let (request, started) = (["run", "-e", &source, "--key", &token], Instant::now());
        let mut host = self.start(&request)?;
        // A write makes its folders first.
        while matches!(kill, Some(Kill::AfterWriteBegins(_)))
            && !self.path("made").join(&token).exists()
            && host.try_wait()?.is_none()
        {
            std::thread::sleep(Duration::from_micros(200));
        }
        if let Some(Kill::After(delay) | Kill::AfterWriteBegins(delay)) = kill {
            std::thread::sleep(delay);
            host.kill()?;
        }
        let output = host.wait_with_output()?;
        let (took, killed) = (started.elapsed(), output.status.code().is_none());
        let cut_mid_write = killed && self.was_cut_mid_write(&token)?;
        // Otherwise recovery is left to the next write.
        if killed && random.fraction() < 0.5 {
            self.ask(&["reconcile"])?;
        }
        let result = if killed { self.ask(&request)? } else { serde_json::from_slice(&output.stdout)? };
        Ok(Attempt { token, took, killed, told: Claim::of(&result), cut_mid_write })
    }

    fn recorded(&self, token: &str) -> Result<Value> {
        self.ask(&["call", "read_cell", &format!(r#"{{"idempotency_key": "{token}"}}"#)])
    }

    /// Another writer may have rolled it back already, and nothing else here makes a write fail.
    fn was_cut_mid_write(&self, token: &str) -> Result<bool> {
        let entry = &self.recorded(token)?["output"]["effect_receipt"]["children"][0];
        Ok(entry["outcome"] == "outcome_unknown" || entry["success"] == false)
    }

    /// Prints what happened, and gives the number of faults.
    fn audit(&self, title: &str, attempts: &[Attempt], started: Instant) -> Result<usize> {
        self.ask(&["reconcile"])?;
        let ledgers: Vec<_> =
            self.ledgers.iter().map(|it| fs::read_to_string(self.path(it))).collect::<Result<_, _>>()?;
        let [mut applied, mut torn, mut lost, mut repeated, mut untrue, mut unknown] = [0; 6];
        let mut expected: BTreeSet<_> = self.ledgers.iter().map(|ledger| self.path(ledger)).collect();
        for Attempt { token, told, .. } in attempts {
            let folder = self.path("made").join(token);
            let mut counts: Vec<_> = ledgers.iter().map(|it| it.lines().filter(|line| line == token).count()).collect();
            counts.push(fs::read_to_string(folder.join("note")).is_ok_and(|note| note == *token).into());
            let (happened, recorded) = (counts.iter().any(|count| *count > 0), Claim::of(&self.recorded(token)?));
            let claims = [*told, recorded];
            applied += usize::from(happened);
            torn += usize::from(happened && counts.contains(&0));
            lost += usize::from(claims.contains(&Claim::Changed) && counts.contains(&0));
            repeated += usize::from(counts.iter().any(|count| *count > 1));
            untrue += usize::from(claims.contains(if happened { &Claim::Unchanged } else { &Claim::Changed }));
            unknown += usize::from(recorded == Claim::Unknown);
            expected.extend(happened.then(|| folder.join("note")));
        }
        expected.insert(self.path("made"));
        let is_stray = |found: &ignore::DirEntry| !expected.iter().any(|path| path.starts_with(found.path()));
        let strays = ignore::WalkBuilder::new(self.path("")).standard_filters(false).build().flatten().filter(is_stray);
        let faults = [
            ("torn batches", torn),
            ("lost updates", lost),
            ("repeated effects", repeated),
            ("false receipts", untrue),
            ("outcomes still unknown", unknown),
            ("stray files and folders", strays.count()),
            ("processes left behind", orphans::remain().into()),
        ];
        let facts = [
            ("cells", attempts.len()),
            ("hosts killed", attempts.iter().filter(|attempt| attempt.killed).count()),
            ("of those, in the middle of a write", attempts.iter().filter(|attempt| attempt.cut_mid_write).count()),
            ("batches applied", applied),
        ];
        println!("{title} ({:.0?})", started.elapsed());
        facts.iter().chain(&faults).for_each(|(name, count)| println!("{count:>8}  {name}"));
        Ok(faults.iter().map(|(_, count)| count).sum())
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Whatever outlives a host becomes this process's child, so it can be told from a stranger.
mod orphans {
    use std::time::{Duration, Instant};

    use rustix::process::{WaitOptions, wait};

    pub fn adopt() -> std::io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        #[cfg(not(target_os = "linux"))]
        println!("This system does not show processes that are left behind, so their count means nothing.");
        Ok(())
    }

    pub fn remain() -> bool {
        let deadline = Instant::now() + Duration::from_secs(5);
        while let Ok(ended) = wait(WaitOptions::NOHANG) {
            if ended.is_none() {
                if Instant::now() > deadline {
                    return true;
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        false
    }
}
