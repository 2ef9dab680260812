//! Which package manager a project uses.

use std::path::Path;

use serde_json::Value;

use crate::toolchains::packages::Texts;

pub const LOCK_FILES: [&str; 6] =
    ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json", "npm-shrinkwrap.json"];
/// Whose each of [`LOCK_FILES`] is.
const OWNERS: [Manager; 6] = [Manager::Pnpm, Manager::Yarn, Manager::Bun, Manager::Bun, Manager::Npm, Manager::Npm];

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

impl Manager {
    /// The one that the manifest in `folder` names, or else the one whose lock file is there.
    pub fn chosen_in(folder: &Path, read: Texts) -> Option<Self> {
        let named = || {
            let manifest: Value =
                serde_json::from_str(read(&folder.join("package.json"))?.trim_start_matches('\u{feff}')).ok()?;
            manifest.get("packageManager")?.as_str()?.split('@').next()?.parse().ok()
        };
        named().or_else(|| Some(OWNERS[LOCK_FILES.iter().position(|name| folder.join(name).is_file())?]))
    }

    pub fn program(self) -> &'static str {
        self.into()
    }
}
