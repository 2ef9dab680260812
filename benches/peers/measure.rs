//! A throwaway workspace, timing, and reading a process's size.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cellgate");

pub struct Bench {
    pub root: PathBuf,
    pub state: PathBuf,
    folder: TempDir,
}

impl Bench {
    /// On the disk of the build folder: the system's temporary folder may be memory, where a sync is free.
    pub fn new() -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let bench = Self { root: folder.path().join("workspace"), state: folder.path().join("state"), folder };
        fs::create_dir(&bench.root).unwrap();
        time(&mut bench.command("git", &["init", "-q"]));
        bench
    }

    /// `files` committed source files of about 4 KB, 100 to a folder. One in 100 holds `needle`.
    pub fn with_tree(files: usize) -> Self {
        let bench = Self::new();
        let filler = "    let value = compute(first_argument, second_argument) + 1; // filler\n".repeat(56);
        for n in 0..files {
            let last = if n % 100 == 7 { "needle" } else { "hay" };
            bench.write(&format!("src/m{}/f{n}.rs", n / 100), &format!("fn f{n}() {{\n{filler}    {last}_{n}()\n}}\n"));
        }
        bench.commit();
        bench
    }

    pub fn commit(&self) {
        time(&mut self.command("git", &["add", "."]));
        let settings = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"];
        time(self.command("git", &settings).args(["commit", "-qm", "Start"]));
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), content).unwrap();
    }

    pub fn file_outside(&self, name: &str, content: &str) -> PathBuf {
        fs::write(self.folder.path().join(name), content).unwrap();
        self.folder.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.root).stdin(Stdio::null());
        command.env("CELLGATE_STATE_DIR", &self.state).env_remove("CARGO_TARGET_DIR").env_remove("LD_LIBRARY_PATH");
        command
    }

    pub fn cell(&self, source: &str, flags: &[&str]) -> Command {
        self.command(BINARY, &[&["run", "--json", "-e", source], flags].concat())
    }
}

/// Seconds from the start of `command` to its successful end.
pub fn time(command: &mut Command) -> f64 {
    let start = Instant::now();
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let seconds = start.elapsed().as_secs_f64();
    assert!(output.status.success(), "{command:?}: {output:?}");
    seconds
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of each side. They take turns after a warm-up, so that a noisy moment costs both.
pub fn side_by_side(rounds: usize, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> (f64, f64) {
    let pairs: Vec<_> = (0..rounds + 2).map(|_| (ours(), theirs())).skip(2).collect();
    (median(pairs.iter().map(|pair| pair.0)), median(pairs.iter().map(|pair| pair.1)))
}

pub fn report(work: &str, peer: &str, (ours, theirs): (f64, f64)) {
    println!("| {work} | {} | {peer}: {} | {:.2}× |", duration(ours), duration(theirs), ours / theirs);
}

pub fn duration(seconds: f64) -> String {
    match seconds * 1e3 {
        milliseconds @ ..0.1 => format!("{:.0} µs", milliseconds * 1e3),
        milliseconds @ ..10.0 => format!("{milliseconds:.2} ms"),
        milliseconds => format!("{milliseconds:.0} ms"),
    }
}

pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// A line of `/proc/PID/smaps_rollup`, such as `Pss`, in MB.
pub fn megabytes(pid: u32, line: &str) -> f64 {
    let rollup = fs::read_to_string(Path::new("/proc").join(pid.to_string()).join("smaps_rollup")).unwrap();
    let value = rollup.lines().find_map(|it| it.strip_prefix(line)?.strip_prefix(':')).unwrap();
    value.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}
