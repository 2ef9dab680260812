//! Python runs bytecode in place of any source that has the size and the second which the bytecode notes.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// For `FOLDER/__pycache__/NAME.TAG.pyc`, `FOLDER/NAME.py`.
pub fn source_of(bytecode: &Path) -> Option<PathBuf> {
    let name = bytecode.file_name()?.to_str()?.strip_suffix(".pyc")?.split('.').next()?;
    Some(bytecode.parent()?.with_file_name(format!("{name}.py")))
}

/// The second that `bytecode` notes, if it also notes the size of `source`.
pub fn noted_second(bytecode: &Path, source: &Metadata) -> Option<u64> {
    let mut header = [[0; 4]; 4];
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(bytecode).ok()?;
    file.read_exact(header.as_flattened_mut()).ok()?;
    // Bytecode that has flags notes a hash instead.
    let [_magic, flags, second, size] = header.map(u32::from_le_bytes);
    (flags == 0 && size == source.size() as u32).then_some(second.into())
}
