//! Settings that builds must read, and that may hold a credential. A command gets a copy without it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::Layout;
use crate::sandbox::reach::{Grant, Reach};

const CREDENTIAL_KEYS: [&str; 3] = ["token", "extraheader", "password"];

impl Layout {
    pub(super) fn withhold_logins(&self, reach: &mut Reach, settings: &Path) -> io::Result<()> {
        let (Ok(real), Ok(bytes)) = (settings.canonicalize(), fs::read(settings)) else { return Ok(()) };
        let text = String::from_utf8_lossy(&bytes);
        let cleaned = without_logins(&text);
        if cleaned != text && reach.governing(&real).is_some_and(Grant::shows_files) {
            let copy = self.view()?.stand_in(&real, cleaned.as_bytes())?;
            reach.set(real, Grant::ReadFrom(copy));
        }
        Ok(())
    }
}

/// The settings in git's `folder`, and those of its submodules.
pub fn git_settings(folder: &Path) -> Vec<PathBuf> {
    let is_repository = folder.join("HEAD").is_file();
    let nested = if is_repository { folder.join("modules") } else { folder.into() };
    let entries = nested.read_dir().into_iter().flatten().flatten();
    let nested =
        entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).flat_map(|it| git_settings(&it.path()));
    nested.chain(is_repository.then(|| folder.join("config"))).collect()
}

fn without_logins(text: &str) -> String {
    let sets_credential = |line: &&str| {
        let key = line.split_once('=').map(|(key, _)| key.trim().to_lowercase()).unwrap_or_default();
        CREDENTIAL_KEYS.iter().any(|it| key.ends_with(it))
    };
    let mut cleaned: String = text.split_inclusive('\n').filter(|line| !sets_credential(line)).collect();
    while let Some(login) = crate::confine::environment::find_login(&cleaned) {
        cleaned.replace_range(login, "");
    }
    cleaned
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_credentials_are_taken_out() {
        for (text, cleaned) in [
            ("url = https://me@a.invalid/@b.git\n", "url = https://a.invalid/@b.git\n"),
            ("[url \"http://me:p@ss@a.invalid\"]\n", "[url \"http://a.invalid\"]\n"),
            ("[http]\n\textraHeader = Bearer x\n\tsslVerify = true\n", "[http]\n\tsslVerify = true\n"),
            ("url = git@a.invalid:b.git\n", "url = git@a.invalid:b.git\n"),
        ] {
            assert_eq!(super::without_logins(text), cleaned);
        }
    }
}
