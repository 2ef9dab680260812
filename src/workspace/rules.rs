//! Which paths no tool shows, and which no cell changes.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Globs;
use crate::base::held::TEMPORARY_PREFIX;
use crate::config;

const EXAMPLE_SUFFIXES: [&str; 4] = [".example", ".sample", ".template", ".dist"];
/// These choose what the host runs.
pub const CONTROLLING_NAMES: [&str; 6] =
    [".git", ".cargo", ".mcp.json", config::FILE_NAME, "rust-toolchain", "rust-toolchain.toml"];
/// Other MCP clients' counterparts of `.mcp.json`, in which a cell could drop `--scopes`.
const CLIENT_SETTINGS: [&str; 4] =
    [".cursor/mcp.json", ".vscode/mcp.json", ".codex/config.toml", ".gemini/settings.json"];

/// Whether `relative`, or a folder above it, is named as secrets are.
pub fn is_secret(relative: &Path) -> bool {
    relative.iter().any(|name| is_secret_name(&fold(name)))
}

/// Whether `path` is named as keys and certificates are.
pub fn is_key(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_key_name(&fold(name)))
}

/// Whether no tool shows `relative`.
pub fn is_hidden(relative: &Path) -> bool {
    relative.iter().any(is_hidden_name)
}

/// Git's own folder can hold credentials, and a temporary file is no part of the source.
pub fn is_hidden_name(name: &OsStr) -> bool {
    let name = fold(name);
    is_secret_name(&name) || name == ".git" || name.starts_with(TEMPORARY_PREFIX)
}

fn is_secret_name(name: &str) -> bool {
    let is_example = || EXAMPLE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    name == ".env" || (name.starts_with(".env.") && !is_example()) || is_key_name(name)
}

fn is_key_name(name: &str) -> bool {
    name.ends_with(".pem") || name.ends_with(".key")
}

/// `name` as the most forgiving disk compares it: without case, and without invisible characters.
fn fold(name: &OsStr) -> Cow<'_, str> {
    let name = name.to_string_lossy();
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return name;
    }
    let visible = |it: &char| !matches!(it, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    name.chars().filter(visible).flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

pub struct Protected {
    globs: Globs,
    /// The configuration, and whatever a protected name in the root is a link to. Folded.
    targets: Vec<PathBuf>,
}

impl Protected {
    pub fn new(root: &Path, globs: Globs, config_path: Option<&Path>) -> Self {
        let names = CONTROLLING_NAMES.iter().chain(&[".cargo/config.toml", ".cargo/config"]);
        let links = names.map(|name| root.join(name)).filter(|path| path.is_symlink());
        let targets = links.chain(config_path.map(Path::to_owned)).flat_map(|path| spellings(&path));
        let inside = targets.filter_map(|path| Some(PathBuf::from(&*fold(path.strip_prefix(root).ok()?.as_os_str()))));
        Self { globs, targets: inside.collect() }
    }

    pub fn covers(&self, relative: &Path) -> bool {
        let controls = |name: Cow<str>| CONTROLLING_NAMES.contains(&&*name) || name.starts_with("rust-toolchain");
        is_hidden(relative) || relative.iter().map(fold).any(controls) || self.covers_place(relative)
    }

    /// Whether `relative` is protected for where it is, and not for a name in it.
    pub fn covers_place(&self, relative: &Path) -> bool {
        let folded = fold(relative.as_os_str());
        CLIENT_SETTINGS.iter().any(|settings| Path::new(&*folded).ends_with(settings))
            || self.targets.iter().any(|target| Path::new(&*folded).starts_with(target))
            || self.globs.matches(relative)
    }

    /// Whether a link at `relative` would lead from a protected place to one that is not.
    pub fn lies_beneath(&self, relative: &Path) -> bool {
        let (folded, start) = (fold(relative.as_os_str()), format!("{}/", fold(relative.as_os_str())));
        let is_in = |settings: &&str| Path::new(settings).parent().is_some_and(|it| Path::new(&*folded).ends_with(it));
        CLIENT_SETTINGS.iter().any(is_in)
            || self.covers_place(&relative.join("any name"))
            || self.places().iter().any(|it| it.to_lowercase().starts_with(&start))
    }

    /// [`Protected::covers_place`], as globs from the root.
    pub fn places(&self) -> Vec<String> {
        let targets = self.targets.iter().map(|it| globset::escape(&it.to_string_lossy()));
        targets.chain(CLIENT_SETTINGS.map(|it| format!("**/{it}"))).chain(self.globs.patterns().to_vec()).collect()
    }
}

/// Where `path` is and, if it is a link, where it leads, even when nothing is there yet.
fn spellings(path: &Path) -> Vec<PathBuf> {
    let placed = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let pointed = path.read_link().ok().and_then(|target| placed(&path.parent()?.join(target)));
    [placed(path), pointed, path.canonicalize().ok()].into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_name_in_any_case() {
        for path in [".env", "a/.ENV", ".env.local", "tls/site.PEM", "id.key", "id.\u{212a}ey", ".env/production"] {
            assert!(is_secret(Path::new(path)), "{path}");
        }
        for path in [".env.example", ".env.local.sample", ".envrc", "env", "keys.rs", "monkey"] {
            assert!(!is_secret(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn protection_covers_names_globs_and_what_links_lead_to() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("settings", root.join(".cargo")).unwrap();
        let globs = Globs::ignoring_case(&["deploy/**".into()]).unwrap();
        let protected = Protected::new(&root, globs, Some(&root.join("Gate.toml")));
        let covered = [".git/config", "sub/.GIT", ".g\u{200c}it/x", "a/.cargo/config.toml", "rust-toolchain.toml"];
        for path in covered.into_iter().chain([
            "a/cellgate.toml",
            "gate.toml",
            "settings/x",
            "Deploy/a",
            ".env",
            ".vscode/mcp.json",
        ]) {
            assert!(protected.covers(Path::new(path)), "{path}");
        }
        for path in [".gitignore", ".github/ci.yml", "Cargo.toml", "settings.rs", "src/deploy/a"] {
            assert!(!protected.covers(Path::new(path)), "{path}");
        }
    }
}
