//! `cellgate init`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::exit::{Exit, Refused};
use super::global::Global;
use super::terminal::{self, BOLD, GREEN, PLAIN, Page};
use crate::base::user_file;
use crate::config::FILE_NAME;
use crate::toolchains::{self, Toolchain};

pub fn execute(global: &Global) -> Result<Exit> {
    let root = &global.workspace;
    let path = global.config.clone().unwrap_or_else(|| root.join(FILE_NAME));
    let kinds: Vec<_> = toolchains::ALL.iter().copied().filter(|kind| kind.is_used_in(root)).collect();
    let text = include_str!("template.toml").replace("{validators}", &validators(root, &kinds));
    match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            return Err(Refused(format!("{} exists already, and was left as it is", path.display())).into());
        }
        written => written.with_context(|| format!("cannot write {}", path.display()))?,
    }
    let names: Vec<_> = kinds.iter().map(|kind| kind.title).collect();
    if global.json {
        terminal::print_json(&json!({"path": path.to_string_lossy(), "project_types": names}));
        return Ok(Exit::Ok);
    }
    let project = if names.is_empty() { String::new() } else { format!(" for a {} project", names.join(" and ")) };
    let mut page = Page::default();
    page.put(GREEN, "wrote ").line(PLAIN, format_args!("{}{project}", path.display()));
    page.put(BOLD, "next: ").line(PLAIN, "read it, then `cellgate doctor` checks the set-up").print();
    Ok(Exit::Ok)
}

fn validators(root: &Path, kinds: &[&Toolchain]) -> String {
    if let Some(first) = kinds.first() {
        let names = kinds.iter().map(|kind| kind.title).collect::<Vec<_>>().join(" and ");
        return format!(
            "## For {names}, project_validate has the actions format_check, check and test built in.\n\
             ## A table like this adds an action, or replaces one of that name.\n{}",
            action("# ", "lint", first.lint)
        );
    }
    let makefile = Some(root.join("Makefile")).filter(|path| path.is_file());
    let makefile = makefile.and_then(|path| user_file::read_text(&path, 1 << 20).ok()).unwrap_or_default();
    let actions = ["check", "test", "lint"].map(|target| {
        let rule =
            |line: &str| line.strip_prefix(target)?.trim_start().strip_prefix(':').map(|it| !it.starts_with('='));
        action(if makefile.lines().any(|line| rule(line) == Some(true)) { "" } else { "# " }, target, &["make", target])
    });
    format!("## The actions of project_validate. Each is a command that runs in this folder.\n{}", actions.join("\n"))
}

fn action(prefix: &str, name: &str, command: &[&str]) -> String {
    format!("{prefix}[validators.{name}]\n{prefix}command = {command:?}\n{prefix}timeout_secs = 600\n")
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn the_values_in_the_template_are_the_defaults() {
        let lines = include_str!("template.toml").lines().filter(|line| *line != "{validators}");
        let text: String = lines.flat_map(|line| [line.strip_prefix("# ").unwrap_or(line), "\n"]).collect();
        let config: Config = toml::from_str(&text).unwrap();
        assert_eq!(Config { protect: Vec::new(), mcp_servers: Default::default(), ..config }, Config::default());
    }
}
