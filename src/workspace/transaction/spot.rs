//! One name in an open folder, and what a transaction can do to it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use crate::base::{fail_point, hex, set_modified};
use crate::workspace::belongings::Belongings;
use crate::workspace::paths::split;
use crate::workspace::{Form, Stamp, Workspace, handles};

/// What is at a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    Content(Stamp),
    /// A folder, a pipe or the like.
    Other,
}

impl Found {
    /// Whether this is `side`, whatever its mode.
    pub fn holds(&self, side: &Option<Stamp>) -> bool {
        match (self, side) {
            (Self::Nothing, None) => true,
            (Self::Content(found), Some(side)) => {
                found.hash == side.hash && (found.form == Form::Link) == (side.form == Form::Link)
            }
            _ => false,
        }
    }

    /// Whether this is `side`, with its mode where that is known.
    pub fn is(&self, side: &Option<Stamp>) -> bool {
        match (self, side) {
            (Self::Content(found), Some(side @ Stamp { form: Form::File(_), .. })) => found == side,
            _ => self.holds(side),
        }
    }
}

pub struct Spot {
    folder: Arc<File>,
    name: String,
}

impl Spot {
    pub fn at(workspace: &Workspace, path: &str) -> io::Result<Self> {
        let (folder, name) = split(path);
        Ok(Self { folder: workspace.open_folder(folder)?.into(), name: name.into() })
    }

    pub fn beside(&self, name: String) -> Self {
        Self { folder: self.folder.clone(), name }
    }

    pub fn look(&self) -> io::Result<Found> {
        let mut digest = Sha256::new();
        Ok(match self.scan(|bytes| digest.update(bytes)) {
            Ok(Some(form)) => Found::Content(Stamp { hash: hex(&digest.finalize()), form }),
            Ok(None) => Found::Other,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Found::Nothing,
            Err(error) => return Err(error),
        })
    }

    /// Feeds the content of the file or the link to `consume`. `None` if it is neither.
    pub fn scan(&self, mut consume: impl FnMut(&[u8])) -> io::Result<Option<Form>> {
        match self.kind()? {
            FileType::Symlink => {
                consume(rustix::fs::readlinkat(&self.folder, &self.name, Vec::new())?.as_bytes());
                Ok(Some(Form::Link))
            }
            FileType::RegularFile => {
                let mut file = handles::open_beneath(&self.folder, Path::new(&self.name), OFlags::NONBLOCK)?;
                let mut buffer = [0; 32 << 10];
                while let length @ 1.. = file.read(&mut buffer)? {
                    consume(&buffer[..length]);
                }
                Ok(Some(Form::of(&file.metadata()?)))
            }
            _ => Ok(None),
        }
    }

    /// Makes this vacant name hold `bytes`, on the disk. It never holds a part, which could pass for a save.
    pub fn stage(&self, form: Form, bytes: &[u8], belongings: Option<&Belongings>) -> io::Result<()> {
        if form == Form::Link {
            rustix::fs::symlinkat(bytes, &self.folder, &self.name)?;
            belongings.inspect(|it| it.give_to_link(&self.folder, &self.name));
            return Ok(());
        }
        let partial = self.partial();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if form == Form::NewFile { 0o666 } else { 0o600 });
        let mut file = File::from(rustix::fs::openat(&self.folder, &partial.name, flags, mode)?);
        fail_point!("write.stage")?;
        file.write_all(bytes)?;
        belongings.inspect(|it| it.give_to(&file));
        if let Form::File(mode) = form {
            file.set_permissions(PermissionsExt::from_mode(mode))?;
        }
        rustix::fs::fsync(&file)?;
        Ok(partial.move_to_vacancy(self)?)
    }

    /// Where content is written until it is whole.
    pub fn partial(&self) -> Self {
        self.beside(format!("{}-part", self.name))
    }

    /// A build may have read the other content a moment ago, and goes by this time to see the change.
    pub fn date_arrival(&self) {
        // The file system's own clock is coarse, and could tie with that build.
        let _ = set_modified(&self.folder, &self.name, SystemTime::now());
    }

    pub fn exchange(&self, other: &Self) -> Result<(), Errno> {
        fail_point!("write.exchange").map_err(|_| Errno::NOTSUP)?;
        rustix::fs::renameat_with(&self.folder, &self.name, &other.folder, &other.name, RenameFlags::EXCHANGE)
    }

    pub fn move_over(&self, to: &Self) -> Result<(), Errno> {
        rustix::fs::renameat(&self.folder, &self.name, &to.folder, &to.name)
    }

    pub fn move_to_vacancy(&self, to: &Self) -> Result<(), Errno> {
        match rustix::fs::renameat_with(&self.folder, &self.name, &to.folder, &to.name, RenameFlags::NOREPLACE) {
            Err(error) if is_unsupported(error) && to.kind().is_ok() => Err(Errno::EXIST),
            Err(error) if is_unsupported(error) => self.move_over(to),
            moved => moved,
        }
    }

    pub fn remove(&self) -> io::Result<()> {
        // On a disk that is mounted read-only, even removing nothing fails.
        match self.kind() {
            Err(Errno::NOENT) => Ok(()),
            _ => Ok(rustix::fs::unlinkat(&self.folder, &self.name, AtFlags::empty())?),
        }
    }

    /// Leaves whatever is there already. With no `mode`, the system chooses.
    pub fn make_folder(&self, mode: Option<u32>) -> io::Result<()> {
        match (rustix::fs::mkdirat(&self.folder, &self.name, Mode::from_raw_mode(0o777)), mode) {
            (Ok(()), Some(mode)) => handles::open_beneath(&self.folder, Path::new(&self.name), OFlags::DIRECTORY)?
                .set_permissions(PermissionsExt::from_mode(mode | 0o700)),
            (Err(Errno::EXIST), _) => Ok(()),
            (made, _) => Ok(made?),
        }
    }

    pub fn remove_folder_if_empty(&self) {
        let _ = rustix::fs::unlinkat(&self.folder, &self.name, AtFlags::REMOVEDIR);
    }

    fn kind(&self) -> Result<FileType, Errno> {
        Ok(FileType::from_raw_mode(rustix::fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode))
    }
}

pub fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&error)
}
