//! The digest of the settings in force, to which an approval is bound.

use serde_json::{Value, json};

use super::Config;
use crate::base::sha256_hex;

/// The keys of the first release, which always count. `*` stands for any name.
const FIRST_KEYS: &str = "\
    protect validators.*.command validators.*.timeout_secs sandbox.network sandbox.fetch sandbox.require \
    sandbox.writable sandbox.readable sandbox.env sandbox.memory_mib sandbox.cpu_secs sandbox.processes \
    mcp_servers.*.command mcp_servers.*.url mcp_servers.*.env mcp_servers.*.bearer_token_env mcp_servers.*.read_only \
    mcp_servers.*.timeout_secs approval.paths approval.tools approval.expires_secs limits.source_bytes \
    limits.script_seconds limits.memory_mib limits.handoff_secs limits.tool_calls limits.output_bytes \
    limits.files_per_call limits.file_bytes retention.max_age_days retention.max_size_mib";

impl Config {
    /// A key that a later version adds counts only once it is set, so an upgrade voids no approval.
    pub fn digest(&self) -> String {
        let mut defaults = json!(Self::default());
        defaults["validators"]["*"] = json!(super::ValidatorConfig::default());
        defaults["mcp_servers"]["*"] = json!(super::McpServerConfig::default());
        digest(json!(self), &defaults)
    }
}

impl super::ValidatorConfig {
    /// Of what it runs. How long it may take has no bearing on a pass.
    pub fn digest(&self) -> String {
        sha256_hex(json!([self.command, self.junit]).to_string().as_bytes())
    }
}

fn digest(mut settings: Value, defaults: &Value) -> String {
    drop_unset_additions(&mut settings, defaults, "");
    sha256_hex(settings.to_string().as_bytes())
}

fn drop_unset_additions(settings: &mut Value, defaults: &Value, above: &str) {
    let Some(table) = settings.as_object_mut() else { return };
    table.retain(|name, value| {
        let name = if defaults.get("*").is_some() { "*" } else { name };
        let key = format!("{above}{name}.");
        let is_first = FIRST_KEYS.split(' ').any(|first| format!("{first}.").starts_with(&key));
        if is_first {
            drop_unset_additions(value, &defaults[name], &key);
        }
        is_first || *value != defaults[name]
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_added_key_counts_only_once_it_is_set() {
        let defaults =
            json!({"sandbox": {"fetch": true, "new": 1}, "validators": {"*": {"new": []}}, "table": {"a": 1}});
        let then = digest(json!({"sandbox": {"fetch": true}, "validators": {"x": {"command": ["a"]}}}), &defaults);
        let now = |in_sandbox: u32, in_validator: &[u32], in_table: u32| {
            let validators = json!({"x": {"command": ["a"], "new": in_validator}});
            let sandbox = json!({"fetch": true, "new": in_sandbox});
            digest(json!({"sandbox": sandbox, "validators": validators, "table": {"a": in_table}}), &defaults)
        };
        assert_eq!(now(1, &[], 1), then);
        assert!(![now(2, &[], 1), now(1, &[1], 1), now(1, &[], 2)].contains(&then));
    }
}
