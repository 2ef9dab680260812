//! Go's build cache misses C source outside a package's own folder, and all the trees of a workspace share that cache.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Layout;
use crate::base::hex;
use crate::confine::environment::Environment;

const EXTENSIONS: [&str; 7] = ["h", "hh", "hpp", "inc", "c", "cc", "cpp"];

impl Layout {
    /// Makes the digest of a Go project's C source one of the compiler's flags, which the cache does go by.
    pub(super) fn name_c_source(&self, environment: &mut Environment) -> io::Result<()> {
        if !self.survey()?.manifests.iter().any(|it| it.ends_with("go.mod")) {
            return Ok(());
        }
        let listed = self.source()?.files.entries.iter().map(|it| it.path.as_path());
        let is_c = |path: &&Path| path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known));
        let paths: BTreeSet<_> = listed.chain(self.terms.changed_paths.iter().map(Path::new)).filter(is_c).collect();
        let mut digest = Sha256::new();
        for path in &paths {
            let file = Some(self.actual(&self.terms.root.join(path))).filter(|it| it.is_file());
            digest.update(path.as_os_str().as_encoded_bytes());
            digest.update(Sha256::digest(file.and_then(|it| fs::read(it).ok()).unwrap_or_default()));
        }
        if !paths.is_empty() {
            let flags: &mut OsString = environment.entry("CGO_CPPFLAGS".into()).or_default();
            flags.push(format!(" -DCELLGATE_C_SOURCE_{:.16}", hex(&digest.finalize())));
        }
        Ok(())
    }
}
