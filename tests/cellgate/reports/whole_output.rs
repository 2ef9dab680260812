//! All that the command line prints, compared with `snapshots/`.

use crate::harness::{CHECK, EDIT, FILE, Workspace};

/// What differs from run to run, and what stands in for it.
const FILTERS: &[(&str, &str)] = &[
    (r"\b[0-9a-f]{16}\b", "[ID]"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "[DATE]"),
    // The table of calls pads its times on the left.
    (r" +(\d+ ms|\d+\.\d s)\b", " [TIME]"),
    (r#""duration_ms": ?\d+"#, r#""duration_ms": [TIME]"#),
    (r"cellgate \d+\.\d+\.\d+, boa [\d.]+", "cellgate [VERSION], boa [VERSION]"),
];

/// A workspace, and the transcript of the commands that have run in it.
struct Terminal {
    workspace: Workspace,
    transcript: String,
}

impl Terminal {
    fn new() -> Self {
        let mut workspace = Workspace::new();
        // The output names the sandbox's level, and this is the one that every machine has.
        workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), "none".into()));
        workspace.write("fix.js", format!("{EDIT}{CHECK}text(`passed: ${{check.success}}`);\n"));
        workspace.validator("grep after src/example.txt", "");
        Self { workspace, transcript: String::new() }
    }

    fn with_a_failing_check() -> Self {
        let terminal = Self::new();
        terminal.workspace.validator("echo 'src/example.txt:1:3: error: not good enough'; exit 1", "");
        terminal
    }

    /// Runs a command for what it leaves behind.
    #[track_caller]
    fn prepare(&self, arguments: &[&str], exit: i32) {
        let (code, text) = self.workspace.plain(arguments);
        assert_eq!(code, exit, "{text}");
    }

    fn enter(&mut self, arguments: &[&str]) {
        let output = self.workspace.command(arguments).output().unwrap();
        let quoted = |word: &&str| if word.contains(' ') { format!(" '{word}'") } else { format!(" {word}") };
        self.transcript += &format!("$ cellgate{}\n", arguments.iter().map(quoted).collect::<String>());
        self.transcript += str::from_utf8(&output.stdout).unwrap();
        if !output.stderr.is_empty() {
            self.transcript += &format!("[stderr]\n{}", str::from_utf8(&output.stderr).unwrap());
        }
        self.transcript += &format!("[exit {}]\n\n", output.status.code().unwrap());
    }

    fn compare_with(self, name: &str) {
        let transcript = self.transcript.replace(self.workspace.outside.to_str().unwrap(), "[TEMP]");
        insta::with_settings!({filters => FILTERS.to_vec(), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, transcript);
        });
    }
}

#[test]
fn help() {
    let mut terminal = Terminal::new();
    terminal.enter(&["--help"]);
    let listed = terminal.transcript.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).map(str::to_owned).collect();
    for command in commands.iter().filter(|command| *command != "help") {
        terminal.enter(&[command, "--help"]);
    }
    terminal.compare_with("help");
}

#[test]
fn run() {
    let mut terminal = Terminal::new();
    terminal.enter(&["run", "-e", "text(`hello`); return {answer: 42}"]);
    terminal.enter(&["run", "--json", "-e", "return 42"]);
    terminal.enter(&["run", "fix.js", "--key", "once"]);
    terminal.enter(&["run", "fix.js", "--key", "once"]);
    terminal.compare_with("run");
}

#[test]
fn failure() {
    let mut terminal = Terminal::with_a_failing_check();
    terminal.workspace.write("throws.js", "text('so far');\nconst item = {};\nreturn item.price.cents;\n");
    terminal.enter(&["run", "throws.js"]);
    terminal.enter(&["run", "fix.js", "--mode", "read"]);
    terminal.enter(&["run", "fix.js"]);
    // The text to replace is gone by now.
    terminal.enter(&["run", "fix.js"]);
    terminal.compare_with("failure");
}

#[test]
fn log() {
    let mut terminal = Terminal::new();
    terminal.enter(&["log"]);
    terminal.prepare(&["run", "--mode", "read", "-e", "return 1"], 0);
    terminal.prepare(&["run", "fix.js", "--session", "nightly"], 0);
    terminal.prepare(&["run", "-e", "throw new Error('no')"], 1);
    terminal.enter(&["log"]);
    terminal.enter(&["log", "--limit", "1"]);
    terminal.enter(&["log", "--path", "src"]);
    terminal.enter(&["log", "--verdict", "unknown"]);
    terminal.compare_with("log");
}

#[test]
fn show() {
    let mut terminal = Terminal::with_a_failing_check();
    terminal.prepare(&["run", "fix.js", "--key", "once"], 1);
    terminal.enter(&["show", "last"]);
    terminal.prepare(&["run", "-e", "const item = {}; return item.price.cents"], 1);
    terminal.enter(&["show", "last"]);
    terminal.compare_with("show");
}

#[test]
fn undo() {
    let mut terminal = Terminal::new();
    terminal.prepare(&["run", "fix.js"], 0);
    terminal.workspace.write(FILE, "a person's\n");
    terminal.enter(&["undo", "last"]);
    terminal.workspace.write(FILE, "before\n");
    terminal.prepare(&["run", "fix.js"], 0);
    terminal.enter(&["undo", "last"]);
    terminal.prepare(&["run", "-e", "return 1"], 0);
    terminal.enter(&["undo", "last"]);
    terminal.compare_with("undo");
}

#[test]
fn errors() {
    let mut terminal = Terminal::new();
    terminal.enter(&["rnu"]);
    terminal.enter(&["run", "fix.js", "--mode", "write"]);
    terminal.enter(&["run", "missing.js"]);
    terminal.enter(&["run", "missing.js", "--json"]);
    terminal.enter(&["-C", "missing", "log"]);
    terminal.enter(&["show", "abc123"]);
    terminal.enter(&["replay", "fix.js"]);
    terminal.enter(&["call", "read_file", "{}"]);
    terminal.workspace.write("cellgate.toml", "[limits]\ntool_calls = 0\n");
    terminal.enter(&["run", "fix.js"]);
    terminal.compare_with("errors");
}
