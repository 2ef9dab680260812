//! Finding, parsing and checking the configuration, and deciding how far to trust it.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{fs, io};

use globset::Glob;

use super::{Commands, Config, FILE_NAME, SandboxConfig};
use crate::base::sha256_hex;
use crate::base::user_file;
use crate::base::{Area, Identity, StateFolder, create_private_folder};

const MAX_BYTES: u64 = 1 << 20;
const DAY_SECS: u64 = 24 * 60 * 60;

#[derive(Debug, thiserror::Error)]
#[error("bad configuration in {}: {problem}", path.display())]
pub struct ConfigError {
    path: PathBuf,
    problem: String,
}

/// A configuration file as it is written, before trust is considered.
pub struct ConfigFile {
    pub path: PathBuf,
    pub config: Config,
    digest: String,
}

impl ConfigFile {
    /// The workspace's own configuration, if it has one.
    pub fn in_workspace(root: &Path) -> Result<Option<Self>, ConfigError> {
        let path = root.join(FILE_NAME);
        match fs::metadata(&path) {
            Err(_) if !path.is_symlink() => Ok(None),
            // A cloned repository could make it a pipe, and a read of that never ends.
            Ok(found) if !found.is_file() => Err(ConfigError { path, problem: "it is not a plain file".into() }),
            _ => Self::read(&path).map(Some),
        }
    }

    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let fault = |problem| ConfigError { path: path.to_owned(), problem };
        let text = user_file::read_text(path, MAX_BYTES).map_err(|error| fault(format!("cannot read it: {error}")))?;
        let config = parse(&text).map_err(fault)?;
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Ok(Self { path, config, digest: sha256_hex(text.as_bytes()) })
    }

    /// The sections that would let validators or other servers do more than they may by default.
    pub fn widening_sections(&self) -> Vec<&'static str> {
        let narrowed = narrow(self.config.clone());
        let sandbox = (narrowed.sandbox != self.config.sandbox).then_some("[sandbox]");
        let servers = (narrowed.mcp_servers != self.config.mcp_servers).then_some("[mcp_servers]");
        sandbox.into_iter().chain(servers).collect()
    }

    /// Records that this very text may widen authority in this workspace.
    pub fn trust(&self, state: &StateFolder, identity: &Identity) -> io::Result<()> {
        create_private_folder(&state.area(Area::Trusted))?;
        fs::write(state.entry(Area::Trusted, &identity.workspace), &self.digest)
    }

    /// The settings that count, and a warning if some do not for want of trust.
    pub fn as_trusted(&self, state: &StateFolder, identity: &Identity) -> (Config, Option<String>) {
        let sections = self.widening_sections();
        if sections.is_empty()
            || fs::read_to_string(state.entry(Area::Trusted, &identity.workspace)).is_ok_and(|it| it == self.digest)
        {
            return (self.config.clone(), None);
        }
        let warning = format!(
            "{FILE_NAME} is not trusted, so what it grants under {} is ignored; read it, then run `cellgate trust`",
            sections.join(" and ")
        );
        (narrow(self.config.clone()), Some(warning))
    }
}

fn narrow(config: Config) -> Config {
    let SandboxConfig { fetch, require, commands, .. } = config.sandbox;
    let commands = Commands::IfConfined(commands.are_on());
    let sandbox = SandboxConfig { fetch, require, commands, ..SandboxConfig::default() };
    Config { sandbox, mcp_servers: Default::default(), ..config }
}

fn parse(text: &str) -> Result<Config, String> {
    // TOML has no other use for a bare CR, which some editors still end lines with.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let config = toml::from_str(&text).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let number = before.matches('\n').count();
        let line = crate::base::shorten(text.lines().nth(number).unwrap_or_default().trim(), 120);
        // A URL may hold a password, and errors end up in logs.
        let shown = if line.contains("://") { String::new() } else { format!(" (`{line}`)") };
        let advice = if line.contains('\u{a0}') { "; the line has a no-break space" } else { "" };
        format!("line {}{shown}: {}{advice}", number + 1, error.message().replace("u64", "a whole number"))
    })?;
    check(&config).map(|()| config)
}

fn check(config: &Config) -> Result<(), String> {
    let Config { limits, retention, approval, .. } = config;
    within("limits.source_bytes", limits.source_bytes, 1..=16 << 20)?;
    within("limits.script_seconds", limits.script_seconds, 1..=DAY_SECS)?;
    within("limits.memory_mib", limits.memory_mib, 16..=1 << 20)?;
    within("limits.handoff_secs", limits.handoff_secs, 0..=DAY_SECS)?;
    within("limits.tool_calls", limits.tool_calls, 1..=1_000_000)?;
    within("limits.output_bytes", limits.output_bytes, 1..=16 << 20)?;
    within("limits.files_per_call", limits.files_per_call, 1..=1_000_000)?;
    within("limits.file_bytes", limits.file_bytes, 1..=512 << 20)?;
    within("retention.max_age_days", retention.max_age_days, 1..=36_500)?;
    within("retention.max_size_mib", retention.max_size_mib, 1..=1 << 30)?;
    within("approval.expires_secs", approval.expires_secs, 1..=365 * DAY_SECS)?;
    for (key, globs) in [("protect", &config.protect), ("approval.paths", &approval.paths)] {
        globs.iter().try_for_each(|glob| Glob::new(glob).map(drop).map_err(|error| format!("{key}: {error}")))?;
    }
    approval.tools.iter().try_for_each(|rule| check_tool_rule(rule, config))?;
    for (name, validator) in &config.validators {
        if validator.command.first().is_none_or(String::is_empty) {
            return Err(format!(r#"validators.{name}.command takes a program and its arguments, as ["make", "lint"]"#));
        }
        within(&format!("validators.{name}.timeout_secs"), validator.timeout_secs.unwrap_or(1), 1..=DAY_SECS)?;
    }
    for (name, server) in &config.mcp_servers {
        if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '-')) {
            return Err(format!("mcp_servers.{name}: a server's name takes letters, digits, `_` and `-`"));
        }
        if server.command.is_empty() == server.url.is_none() {
            return Err(format!("mcp_servers.{name} takes either `command` or `url`"));
        }
        within(&format!("mcp_servers.{name}.timeout_secs"), server.timeout_secs.unwrap_or(1), 1..=DAY_SECS)?;
    }
    Ok(())
}

/// A rule that matches nothing would let through the very call that it was meant to hold.
fn check_tool_rule(rule: &str, config: &Config) -> Result<(), String> {
    let problem = match rule.split_once('.') {
        _ if rule.trim_end_matches('*').contains('*') || rule.ends_with("**") => "has a `*` before its end".into(),
        None if config.mcp_servers.contains_key(rule) => {
            format!("names a server; for all of its tools, write \"{rule}.*\"")
        }
        Some((server, _)) if !config.mcp_servers.contains_key(server) => {
            "names no server under [mcp_servers]; write it as SERVER.TOOL".into()
        }
        _ => return Ok(()),
    };
    Err(format!("approval.tools: {rule:?} {problem}"))
}

fn within(key: &str, value: u64, range: RangeInclusive<u64>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{key} is {value}; it takes a whole number from {} to {}", range.start(), range.end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_name_the_line_or_the_key_and_what_it_takes() {
        for (text, expected) in [
            ("approval.tools = ['*.send']", "\"*.send\" has a `*` before its end"),
            ("approval.tools = ['tools.n.send']\nmcp_servers.n.url = 'x'", "names no server"),
            ("approval.tools = ['n']\nmcp_servers.n.url = 'x'", "write \"n.*\""),
            ("\r\n[limits]\r\ntool_call = 3", "line 3 (`tool_call = 3`): unknown field `tool_call`, expected one of"),
            ("[limits]\ntool_calls = '3'", "expected a whole number"),
            ("[limits]\ntool_calls = 0", "limits.tool_calls is 0; it takes a whole number from 1 to"),
            ("[validators.check]\ncommand = []", "validators.check.command takes a program"),
            ("[sandbox]\nrequire = 'most'", "expected one of `none`, `landlock`, `full`"),
            ("[sandbox]\ncommands = 'yes'", "expected true, false or \"unconfined\""),
            ("[mcp_servers.notes]\nread_only = []", "either `command` or `url`"),
            ("[approval]\npaths = ['[']", "approval.paths: "),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn an_untrusted_file_can_narrow_authority_and_cannot_widen_it() {
        let text = "[sandbox]\nnetwork = true\ncommands = 'unconfined'\nfetch = false\nrequire = 'full'\n[mcp_servers.a]\ncommand = ['a']";
        assert_eq!(narrow(parse(text).unwrap()), parse("[sandbox]\nfetch = false\nrequire = 'full'").unwrap());
    }
}
