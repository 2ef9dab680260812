//! The gate that every mutation passes just before its first write.

use std::path::Path;

use serde_json::Value;

use super::Context;
use crate::base::{json_text, nearest, now_ms, sha256_hex};
use crate::cell::Approval;
use crate::workspace::{Batch, Form, GlobError, Globs, Stamp};

/// The exact change that a mutation is about to make.
pub struct Proposal<'a> {
    pub tool: &'a str,
    /// Tools whose work it can do. A rule for one of those must not be got round.
    pub stands_for: &'a [&'a str],
    /// Changes whenever any byte, mode or path of the change does, before or after.
    pub digest: String,
    /// Every workspace path that it touches, both as given and with links resolved.
    pub paths: Vec<String>,
    pub batch: Option<&'a Batch>,
    pub arguments: Option<&'a Value>,
    /// A rule names no tool, and may have been meant for this one.
    pub has_stray_rule: bool,
}

impl Context {
    /// On `Err`, write nothing: the mutation is held for a person.
    pub fn clear(&self, proposal: Proposal<'_>) -> Result<(), Box<Approval>> {
        let rules = &self.project.config.approval;
        let passes = match &self.approved_digest {
            Some(approved) => **approved == proposal.digest,
            None if self.tree.is_private() => true,
            None if proposal.has_stray_rule || self.project.has_stray_rule => false,
            None => {
                let is_named = |tool: &&str| rules.tools.iter().any(|it| names(it, tool));
                !proposal.stands_for.iter().chain([&proposal.tool]).any(is_named) && !self.guards_a_path(&proposal)
            }
        };
        if passes {
            return Ok(());
        }
        Err(Box::new(Approval {
            ordinal: self.ordinal,
            tool: proposal.tool.to_owned(),
            digest: proposal.digest,
            paths: proposal.paths,
            diff: proposal.batch.map(Batch::diff),
            arguments: proposal.arguments.cloned(),
            expires_at_ms: now_ms().saturating_add_unsigned(rules.expires_secs * 1000),
        }))
    }

    /// [`Context::clear`] for a mutation that is known only by its arguments.
    pub fn clear_call(&self, tool: &str, arguments: &str, has_stray_rule: bool) -> Result<(), Box<Approval>> {
        let digest = sha256_hex(json_text::of(&(tool, arguments)).get().as_bytes());
        let arguments = json_text::parse(arguments).unwrap_or_else(|| arguments.into());
        self.clear(Proposal {
            tool,
            stands_for: &[],
            digest,
            paths: Vec::new(),
            batch: None,
            arguments: Some(&arguments),
            has_stray_rule,
        })
    }

    /// Whatever cannot be worked out is guarded.
    fn guards_a_path(&self, Proposal { paths, batch, .. }: &Proposal) -> bool {
        let (rules, Some(batch)) = (&self.project.config.approval.paths, batch) else { return false };
        if rules.is_empty() {
            return false;
        }
        let (Ok(rules), Ok(paths)) = (PathRules::new(rules), self.project.with_other_names(paths)) else { return true };
        let is_link = |side: &Option<Stamp>| side.as_ref().is_some_and(|it| it.form == Form::Link);
        paths.iter().any(|path| rules.hold(path))
            || batch.files.iter().any(|it| (is_link(&it.old) || is_link(&it.new)) && rules.lead_through(&it.path))
    }
}

/// As in an ignore file, the last rule that matches decides, and one that begins with `!` lets a path through.
struct PathRules(Vec<(Globs, bool)>);

impl PathRules {
    fn new(rules: &[String]) -> Result<Self, GlobError> {
        let rule = |text: &String| match text.strip_prefix('!') {
            Some(exception) => Ok((Globs::new(&[exception.into()])?, false)),
            None => Ok((Globs::ignoring_case(std::slice::from_ref(text))?, true)),
        };
        rules.iter().map(rule).collect::<Result<_, _>>().map(Self)
    }

    fn hold(&self, path: &Path) -> bool {
        // Rules that begin with an exception mean everything but that.
        let by_default = self.0.first().is_some_and(|(_, holds)| !holds);
        self.0.iter().rev().find(|(globs, _)| globs.matches(path)).map_or(by_default, |(_, holds)| *holds)
    }

    /// Whether a rule names what lies in `folder`.
    fn lead_through(&self, folder: &str) -> bool {
        let (mut patterns, start) = (self.0.iter().flat_map(|it| it.0.patterns()), format!("{folder}/").to_lowercase());
        patterns.any(|it| it.to_lowercase().starts_with(&start)) || self.hold(&Path::new(folder).join("any name"))
    }
}

fn names(rule: &str, tool: &str) -> bool {
    rule.strip_suffix('*').map_or(rule == tool, |start| tool.starts_with(start))
}

/// A warning, if one of `rules` names none of `mutations`.
pub fn stray_rule<'a>(mut rules: impl Iterator<Item = &'a String>, mutations: &[&str]) -> Option<String> {
    let stray = rules.find(|rule| !mutations.iter().any(|tool| names(rule, tool)))?;
    let meant =
        nearest(stray, mutations.iter().copied()).map(|it| format!("; did you mean {it:?}?")).unwrap_or_default();
    Some(format!("approval.tools has {stray:?}, which names no mutation, so all that it may mean are held{meant}"))
}
