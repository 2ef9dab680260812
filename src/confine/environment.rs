//! Which variables a command gets. A name that ends in `*` is a prefix.

use crate::toolchains;
use std::collections::BTreeMap;
use std::ffi::OsString;

const FOR_BUILDS: &str = "\
    PATH USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* CI NO_COLOR SOURCE_DATE_EPOCH SSL_CERT_FILE SSL_CERT_DIR \
    CC CXX AR LD CC_* CXX_* AR_* CFLAGS* CXXFLAGS* CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH \
    LIBRARY_PATH LD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH PKG_CONFIG* CMAKE_* OPENSSL_* LIBCLANG_PATH \
    BINDGEN_EXTRA_CLANG_ARGS PROTOC SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET NIX_* \
    JAVA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR";
const FOR_THE_NETWORK: &str =
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy CURL_CA_BUNDLE GIT_SSL_CAINFO";

const CREDENTIAL_WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "KEY", "AUTH"];

pub type Environment = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    Offline,
    Network,
    /// The network, for a step that runs no project code.
    Fetch,
}

/// The part of `host` that is let through. `listed` is the configuration's `env`.
pub fn filter(
    host: impl Iterator<Item = (OsString, OsString)>,
    connection: Connection,
    listed: &[String],
) -> Environment {
    let allowed = |name: &str, value: &str| {
        let is_in = |common: &'static str, column| {
            common.split(' ').chain(toolchains::needs(column)).any(|pattern| matches(pattern, name))
        };
        if listed.iter().any(|pattern| matches(pattern, name)) {
            return true;
        }
        let is_for_the_network = is_in(FOR_THE_NETWORK, |it| it.network_variables);
        if connection == Connection::Fetch && (is_for_the_network || is_in("", |it| it.fetch_variables)) {
            return true;
        }
        let is_needed =
            is_in(FOR_BUILDS, |it| it.variables) || (connection == Connection::Network && is_for_the_network);
        is_needed && !CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) && !has_login(value)
    };
    host.filter(|(name, value)| allowed(&name.to_string_lossy(), &value.to_string_lossy())).collect()
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// Whether `text` holds a web address with a user or a password in it.
pub fn has_login(text: &str) -> bool {
    let logs_in = |rest: &str| rest.split(['/', '\n', ' ']).next().is_some_and(|authority| authority.contains('@'));
    ["http://", "https://"].iter().any(|scheme| text.split(scheme).skip(1).any(logs_in))
}

#[cfg(test)]
mod tests {
    use super::Connection::{Fetch, Network, Offline};
    use super::*;

    #[test]
    fn builds_get_their_settings_and_no_credentials() {
        for (name, value, connection, expected) in [
            ("RUSTFLAGS", "-Dwarnings", Offline, true),
            ("CARGO_TARGET_DIR", "/t", Offline, true),
            ("DATABASE_URL", "x", Offline, false),
            ("SSH_AUTH_SOCK", "/s", Fetch, false),
            ("CARGO_REGISTRIES_OURS_INDEX", "sparse+https://a.invalid/@b", Offline, true),
            ("CARGO_REGISTRIES_OURS_INDEX", "sparse+https://me:pw@a.invalid/", Offline, false),
            ("CARGO_REGISTRIES_OURS_TOKEN", "x", Network, false),
            ("CARGO_REGISTRIES_OURS_TOKEN", "x", Fetch, true),
            ("https_proxy", "http://a.invalid", Offline, false),
            ("https_proxy", "http://a.invalid", Network, true),
            ("APP_TOKEN", "x", Offline, true),
        ] {
            let passed = filter([(name.into(), value.into())].into_iter(), connection, &["APP_*".into()]);
            assert_eq!(!passed.is_empty(), expected, "{name}={value}");
        }
    }
}
