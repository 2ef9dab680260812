//! Which linters, type checkers and formatter a project has chosen.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::toolchains::target::read_manifest;

pub struct Checker {
    pub program: &'static str,
    pub arguments: &'static [&'static str],
    /// Files that are its alone.
    files: &'static [&'static str],
    /// Its names among pre-commit's hooks. A type checker has none, since there it has an environment of its own.
    hooks: &'static [&'static str],
}

/// The quickest comes first. No cache is used, since those go by a file's size and the second of its last change.
pub static CHECKERS: [Checker; 4] = [
    Checker {
        program: "ruff",
        arguments: &["check", "--no-fix", "--no-fix-only", "--no-cache", "--output-format=concise"],
        files: &["ruff.toml", ".ruff.toml"],
        hooks: &["ruff", "ruff-check"],
    },
    Checker { program: "flake8", arguments: &["--format=default"], files: &[".flake8"], hooks: &["flake8"] },
    Checker {
        program: "mypy",
        arguments: &["--show-column-numbers", "--no-pretty", "--cache-dir=/dev/null"],
        files: &["mypy.ini", ".mypy.ini"],
        hooks: &[],
    },
    Checker { program: "pyright", arguments: &[], files: &["pyrightconfig.json"], hooks: &[] },
];

/// The settings in one folder.
pub struct Settings {
    folder: PathBuf,
    tools: Option<Value>,
    /// setup.cfg and tox.ini.
    shared: String,
    hooks: String,
}

impl Settings {
    pub fn of(folder: &Path) -> Self {
        let read = |name| read_manifest(&folder.join(name)).unwrap_or_default();
        Self {
            folder: folder.into(),
            tools: read("pyproject.toml").parse::<Table>().ok().and_then(|mut it| it.remove("tool")),
            shared: [read("setup.cfg"), read("tox.ini")].join("\n"),
            hooks: read(".pre-commit-config.yaml"),
        }
    }

    pub fn configure(&self, checker: &Checker) -> bool {
        self.table(checker.program).is_some()
            || section(&self.shared, checker.program).is_some()
            || checker.files.iter().any(|name| self.folder.join(name).is_file())
            || checker.hooks.iter().any(|id| self.has_hook(id))
    }

    /// `None` if they do not say.
    pub fn choose_black(&self) -> Option<bool> {
        let formats_with_ruff =
            self.table("ruff").is_some_and(|it| it.get("format").is_some()) || self.has_hook("ruff-format");
        let has_black = self.table("black").is_some() || self.has_hook("black");
        (has_black || formats_with_ruff || self.configure(&CHECKERS[0])).then_some(has_black && !formats_with_ruff)
    }

    /// Whether they tell mypy what to check. It takes nothing by default.
    pub fn name_mypys_files(&self) -> bool {
        let own = CHECKERS[2].files.iter().filter_map(|name| read_manifest(&self.folder.join(name)));
        let texts: Vec<_> = own.chain([self.shared.clone()]).collect();
        let lines = || texts.iter().filter_map(|text| section(text, "mypy")).flatten();
        ["files", "packages", "modules"].into_iter().any(|key| {
            self.table("mypy").is_some_and(|it| it.get(key).is_some())
                || lines().any(|line| line.split(['=', ':']).next().map(str::trim_end) == Some(key))
        })
    }

    fn table(&self, tool: &str) -> Option<&Value> {
        self.tools.as_ref()?.get(tool)
    }

    fn has_hook(&self, id: &str) -> bool {
        let mut ids = self.hooks.lines().filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("id:"));
        ids.any(|it| it.split_whitespace().next().map(|it| it.trim_matches(['"', '\''])) == Some(id))
    }
}

/// The lines of one section of an INI file.
fn section<'a>(text: &'a str, name: &str) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
    let mut lines = text.lines();
    lines.find(|line| line.trim_end() == format!("[{name}]"))?;
    Some(lines.take_while(|line| !line.starts_with('[')))
}
