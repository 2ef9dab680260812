//! Which variables a command gets. A name that ends in `*` is a prefix.

use crate::toolchains;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;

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
        is_needed && !CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) && find_login(value).is_none()
    };
    host.filter(|(name, value)| allowed(&name.to_string_lossy(), &value.to_string_lossy())).collect()
}

pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// Where `text` has the user and the password of a web address, with the `@` after them.
pub fn find_login(text: &str) -> Option<Range<usize>> {
    let mut starts =
        ["http://", "https://"].into_iter().flat_map(|it| text.match_indices(it)).map(|(at, it)| at + it.len());
    starts.find_map(|start| Some(start..start + text[start..].split(['/', '\n', ' ', '"']).next()?.rfind('@')? + 1))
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
