//! Which variables a command gets. A name that ends in `*` is a prefix.

use std::collections::BTreeMap;
use std::ffi::OsString;

const FOR_BUILDS: &str = "\
    PATH USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* CI NO_COLOR SOURCE_DATE_EPOCH SSL_CERT_FILE SSL_CERT_DIR \
    CC CXX AR LD CC_* CXX_* AR_* CFLAGS* CXXFLAGS* CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH \
    LIBRARY_PATH LD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH PKG_CONFIG* CMAKE_* OPENSSL_* LIBCLANG_PATH \
    BINDGEN_EXTRA_CLANG_ARGS PROTOC SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET NIX_* \
    RUSTC RUSTC_* RUSTDOC RUSTFLAGS RUSTDOCFLAGS RUSTFMT RUSTUP_HOME RUSTUP_TOOLCHAIN RUST_BACKTRACE \
    RUST_LIB_BACKTRACE RUST_MIN_STACK RUST_TEST_* CLIPPY_CONF_DIR SQLX_OFFLINE CARGO_HOME CARGO_INCREMENTAL \
    CARGO_BUILD_* CARGO_PROFILE_* CARGO_TARGET_* CARGO_TERM_* CARGO_ENCODED_* CARGO_REGISTRIES_* CARGO_RESOLVER_* \
    CARGO_UNSTABLE_* CARGO_ALIAS_* \
    GOROOT GOPATH GOMODCACHE GOFLAGS GOOS GOARCH GOAMD64 GOARM GOARM64 GO111MODULE GOEXPERIMENT GOTOOLCHAIN GOWORK \
    GODEBUG GOMAXPROCS GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOVCS CGO_* \
    PYTHON* PYTEST_ADDOPTS PYENV_* VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV \
    NODE_ENV NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME \
    JAVA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR";
const FOR_THE_NETWORK: &str = "\
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy GOPROXY \
    CARGO_HTTP_* CARGO_NET_* CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO";
/// No project code runs in the fetch step, so it may hold a registry's token.
const FOR_FETCHING: &str = "CARGO_REGISTRY_* CARGO_REGISTRIES_*";
const CREDENTIAL_WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "KEY", "AUTH"];

pub type Environment = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Build,
    Network,
    Fetch,
}

/// The part of `host` that is let through. `listed` is the configuration's `env`.
pub fn filter(host: impl Iterator<Item = (OsString, OsString)>, needs: Needs, listed: &[String]) -> Environment {
    let allowed = |name: &str, value: &str| {
        let is_in = |list: &str| list.split(' ').any(|pattern| matches(pattern, name));
        let harmless = || !CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) && !has_login(value);
        listed.iter().any(|pattern| matches(pattern, name))
            || (needs == Needs::Fetch && (is_in(FOR_THE_NETWORK) || is_in(FOR_FETCHING)))
            || ((is_in(FOR_BUILDS) || (needs == Needs::Network && is_in(FOR_THE_NETWORK))) && harmless())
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
    use super::Needs::{Build, Fetch, Network};
    use super::*;

    #[test]
    fn builds_get_their_settings_and_no_credentials() {
        for (name, value, needs, expected) in [
            ("RUSTFLAGS", "-Dwarnings", Build, true),
            ("CARGO_TARGET_DIR", "/t", Build, true),
            ("DATABASE_URL", "x", Build, false),
            ("SSH_AUTH_SOCK", "/s", Fetch, false),
            ("CARGO_REGISTRIES_OURS_INDEX", "sparse+https://a.invalid/@b", Build, true),
            ("CARGO_REGISTRIES_OURS_INDEX", "sparse+https://me:pw@a.invalid/", Build, false),
            ("CARGO_REGISTRIES_OURS_TOKEN", "x", Network, false),
            ("CARGO_REGISTRIES_OURS_TOKEN", "x", Fetch, true),
            ("https_proxy", "http://a.invalid", Build, false),
            ("https_proxy", "http://a.invalid", Network, true),
            ("APP_TOKEN", "x", Build, true),
        ] {
            let passed = filter([(name.into(), value.into())].into_iter(), needs, &["APP_*".into()]);
            assert_eq!(!passed.is_empty(), expected, "{name}={value}");
        }
    }
}
