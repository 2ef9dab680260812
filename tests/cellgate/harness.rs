//! A throwaway workspace with a state folder of its own, and ways to run cellgate in it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cellgate");
/// Every workspace starts with this file, which holds `before\n`.
pub const FILE: &str = "src/example.txt";
/// Changes [`FILE`] to `after\n`.
pub const EDIT: &str = r#"const edit = await tools.edit_project_files(
    {changes: [{path: "src/example.txt", edits: [{old_text: "before", new_text: "after"}]}]});
"#;
pub const CHECK: &str = "const check = await tools.project_validate({action: 'check'});\n";
/// A validator that notes its start, then waits for [`Workspace::release`] to give its exit code.
pub const GATED: &str = r#"echo x >> gate/started; while [ -e gate/started ] && [ ! -e gate/go ]; do sleep 0.01; done; exit "$(cat gate/go)""#;
/// In an expectation, stands for a field that must be missing.
pub const ABSENT: &str = "<absent>";

pub struct Workspace {
    pub root: PathBuf,
    /// The folder around the workspace, for what must lie outside it.
    pub outside: PathBuf,
    /// Added to the environment of every command.
    pub env: Vec<(String, String)>,
    _folder: TempDir,
}

impl Workspace {
    /// A git repository with no commit, holding [`FILE`] and ignoring `gate/` and `target/`.
    pub fn new() -> Self {
        let workspace = Self::bare();
        fs::create_dir(workspace.path("gate")).unwrap();
        workspace.write(FILE, "before\n");
        workspace.write(".gitignore", "gate/\ntarget/\n");
        workspace.git(&["init", "-q", "--template=", "--initial-branch=main"]);
        workspace
    }

    /// An empty folder with no git.
    pub fn bare() -> Self {
        let folder = TempDir::with_prefix("cellgate-").unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let root = outside.join("work space");
        fs::create_dir(&root).unwrap();
        Self { root, outside, env: Vec::new(), _folder: folder }
    }

    /// [`Workspace::new`] with a copy of `fixtures/NAME` in it.
    pub fn from_fixture(name: &str) -> Self {
        let workspace = Self::new();
        let copied = Command::new("cp").arg("-R").arg(fixture(name).join(".")).arg(&workspace.root).status();
        assert!(copied.unwrap().success());
        workspace
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn state(&self) -> PathBuf {
        self.outside.join("state")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Saves `content` outside the workspace and gives the path.
    pub fn file_outside(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.outside.join(name), content).unwrap();
        self.outside.join(name).to_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        let output = self.program("git").args(identity).args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The id that git gives the source, which covers names, bytes, links and executable bits. It stages everything.
    #[track_caller]
    pub fn git_tree(&self) -> String {
        self.git(&["add", "-A"]);
        self.git(&["write-tree"])
    }

    /// Makes the shell `script` the `check` action. `more` is further TOML.
    pub fn validator(&self, script: &str, more: &str) {
        self.write("cellgate.toml", format!("[validators.check]\ncommand = {}\n{more}", json!(["sh", "-c", script])));
    }

    /// How often a validator has noted its start in `gate/started`.
    pub fn starts(&self) -> usize {
        fs::read_to_string(self.path("gate/started")).map_or(0, |notes| notes.lines().count())
    }

    /// Lets every [`GATED`] validator exit with `code`.
    pub fn release(&self, code: i32) {
        self.write("gate/next", code.to_string());
        fs::rename(self.path("gate/next"), self.path("gate/go")).unwrap();
    }

    /// Any program, started in the workspace with the tests' environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let inherited = ["GIT_", "GITHUB_", "CELLGATE_", "CARGO_TARGET_DIR", "RUST_LOG"];
            if inherited.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("CELLGATE_STATE_DIR", self.state()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.envs(self.env.iter().cloned()).current_dir(&self.root);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    /// The exit code, and stdout followed by stderr, as a person would see them.
    pub fn plain(&self, arguments: &[&str]) -> (i32, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        (status.code().unwrap_or(-1), String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned())
    }

    /// The command's `--json` document, with its exit code under `exit`.
    #[track_caller]
    pub fn cli(&self, arguments: &[&str]) -> Value {
        finish(self.command(arguments).arg("--json").spawn().unwrap())
    }

    /// The command that runs `source` as a cell with `--json`.
    pub fn cell(&self, source: &str, flags: &[&str]) -> Command {
        let (_, script) = tempfile::Builder::new().suffix(".js").tempfile_in(&self.outside).unwrap().keep().unwrap();
        fs::write(&script, source).unwrap();
        let mut command = self.command(&["run", "--json"]);
        command.arg(script).args(flags);
        command
    }

    /// Starts a cell. Give the child to [`finish`].
    pub fn start(&self, source: &str, flags: &[&str]) -> Child {
        self.cell(source, flags).spawn().unwrap()
    }

    /// Starts a cell and waits until it has paused at the fail point `point`.
    pub fn start_paused_at(&self, point: &str, source: &str, flags: &[&str]) -> Child {
        let pause = format!("{point}=pause:{}", self.outside.join("pause").display());
        let child = self.cell(source, flags).env("CELLGATE_FAIL_POINT", pause).spawn().unwrap();
        until(point, || self.outside.join("pause.reached").exists());
        child
    }

    pub fn unpause(&self) {
        self.file_outside("pause.go", "");
    }

    #[track_caller]
    pub fn run(&self, source: &str, flags: &[&str]) -> Value {
        finish(self.start(source, flags))
    }

    /// What a successful cell returns.
    #[track_caller]
    pub fn value(&self, source: &str) -> Value {
        let done = self.run(source, &[]);
        assert_eq!(done["success"], true, "the cell failed: {done:#}");
        done["output"]["result"].clone()
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.cli(&["call", tool, &arguments.to_string()])
    }
}

/// A job outlives its host by design, so nothing else would end one that still waits at its gate.
impl Drop for Workspace {
    fn drop(&mut self) {
        let Ok(jobs) = fs::read_dir(self.state().join("jobs")) else { return };
        let jobs: Vec<_> = jobs.flatten().map(|entry| entry.path()).collect();
        let all_ended = wait_for(|| {
            let alive: Vec<_> = jobs.iter().filter(|job| is_locked(&job.join("alive"))).collect();
            for job in &alive {
                // This fails until a supervisor that is only just starting has opened the pipe.
                let pipe = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(job.join("stop"));
                let _ = pipe.and_then(|mut pipe| pipe.write(b"."));
            }
            alive.is_empty()
        });
        assert!(all_ended || std::thread::panicking(), "a job of this test could not be stopped");
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// The child's JSON document, with its exit code under `exit`.
#[track_caller]
pub fn finish(child: Child) -> Value {
    let output = child.wait_with_output().unwrap();
    let Ok(mut document) = serde_json::from_slice::<Value>(&output.stdout) else { panic!("no JSON: {output:?}") };
    document["exit"] = json!(output.status.code());
    document
}

/// Arguments of `edit_project_files` for one unique replacement.
pub fn replacement(path: &str, old: &str, new: &str) -> Value {
    json!({"changes": [{"path": path, "edits": [{"old_text": old, "new_text": new}]}]})
}

/// A barrier: waits for something that another process will certainly do.
#[track_caller]
pub fn until(what: &str, reached: impl FnMut() -> bool) {
    assert!(wait_for(reached), "gave up waiting for {what}");
}

fn wait_for(mut reached: impl FnMut() -> bool) -> bool {
    let give_up = Instant::now() + Duration::from_secs(60);
    while !reached() {
        if Instant::now() >= give_up {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// In an expectation, stands for a string or an array that contains `part`.
pub fn has(part: &str) -> Value {
    json!({"<has>": part})
}

/// Objects match as subsets, arrays item by item, and everything else exactly.
#[track_caller]
pub fn expect(actual: &Value, wanted: Value) {
    if let Some(problem) = mismatch(Some(actual), &wanted, "$") {
        panic!("{problem}\nin {:.6000}", format!("{actual:#}"));
    }
}

fn mismatch(actual: Option<&Value>, wanted: &Value, at: &str) -> Option<String> {
    let matches = match (actual, wanted) {
        (actual, wanted) if wanted == ABSENT => actual.is_none(),
        (Some(actual), wanted) if wanted.get("<has>").is_some() => {
            let part = wanted["<has>"].as_str().unwrap();
            let holds = |text: &Value| text.as_str().is_some_and(|text| text.contains(part));
            holds(actual) || actual.as_array().is_some_and(|items| items.iter().any(holds))
        }
        (Some(Value::Object(actual)), Value::Object(wanted)) => {
            return wanted.iter().find_map(|(key, value)| mismatch(actual.get(key), value, &format!("{at}.{key}")));
        }
        (Some(Value::Array(actual)), Value::Array(wanted)) if actual.len() == wanted.len() => {
            let mut pairs = actual.iter().zip(wanted).enumerate();
            return pairs.find_map(|(index, (item, value))| mismatch(Some(item), value, &format!("{at}[{index}]")));
        }
        (actual, wanted) => actual == Some(wanted),
    };
    (!matches).then(|| format!("{at}: wanted {wanted}, got {}", actual.map_or(ABSENT.into(), Value::to_string)))
}
