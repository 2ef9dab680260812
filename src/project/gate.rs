//! The gate that every mutation passes just before its first write.

use std::path::Path;

use serde_json::Value;

use super::Context;
use crate::base::{json_text, now_ms, sha256_hex};
use crate::cell::Approval;
use crate::config::ApprovalConfig;
use crate::workspace::Globs;

/// The exact change that a mutation is about to make.
pub struct Proposal<'a> {
    pub tool: &'a str,
    /// Changes whenever any byte, mode or path of the change does, before or after.
    pub digest: String,
    /// Every workspace path that it touches, both as given and with links resolved.
    pub paths: Vec<String>,
    /// Rendered only if the change is held.
    pub diff: Option<&'a dyn Fn() -> String>,
    pub arguments: Option<&'a Value>,
}

impl Context {
    /// On `Err`, write nothing: the mutation is held for a person.
    pub fn clear(&self, proposal: Proposal<'_>) -> Result<(), Box<Approval>> {
        let rules = &self.project.config.approval;
        let passes = match &self.approved_digest {
            Some(approved) => **approved == proposal.digest,
            None if self.tree.is_private() => true,
            None => !names_the_tool(rules, proposal.tool) && !guards_a_path(rules, &proposal.paths),
        };
        if passes {
            return Ok(());
        }
        Err(Box::new(Approval {
            ordinal: self.ordinal,
            tool: proposal.tool.to_owned(),
            digest: proposal.digest,
            paths: proposal.paths,
            diff: proposal.diff.map(|render| render()),
            arguments: proposal.arguments.cloned(),
            expires_at_ms: now_ms().saturating_add_unsigned(rules.expires_secs * 1000),
        }))
    }

    /// [`Context::clear`] for a mutation that is known only by its arguments.
    pub fn clear_call(&self, tool: &str, arguments: &str) -> Result<(), Box<Approval>> {
        let digest = sha256_hex(json_text::of(&(tool, arguments)).get().as_bytes());
        let arguments = json_text::parse(arguments).unwrap_or_else(|| arguments.into());
        self.clear(Proposal { tool, digest, paths: Vec::new(), diff: None, arguments: Some(&arguments) })
    }
}

fn names_the_tool(rules: &ApprovalConfig, tool: &str) -> bool {
    rules.tools.iter().any(|rule| match rule.strip_suffix('*') {
        Some(start) => tool.starts_with(start),
        None => rule == tool,
    })
}

fn guards_a_path(rules: &ApprovalConfig, paths: &[String]) -> bool {
    // The globs were checked when the configuration was read. If they fail here, fail closed.
    let Ok(globs) = Globs::new(&rules.paths) else { return true };
    paths.iter().any(|path| globs.matches(Path::new(path)))
}
