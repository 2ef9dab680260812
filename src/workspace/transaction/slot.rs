//! One path of a transaction, and the spare name beside it with which it trades contents.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use crate::base::{fail_point, hex, set_modified};
use crate::workspace::belongings::Belongings;
use crate::workspace::{Form, Stamp, handles};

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

pub enum SwapError {
    /// Another program got there first. What it saved is in place.
    Conflict,
    /// Nothing moved.
    Failed(io::Error),
    /// The two names may each hold either content.
    Stuck(io::Error),
}

pub struct Slot<'a> {
    pub folder: File,
    pub name: &'a str,
    pub spare: String,
}

impl Slot<'_> {
    pub fn look(&self, name: &str) -> io::Result<Found> {
        let mut digest = Sha256::new();
        Ok(match self.scan(name, |bytes| digest.update(bytes)) {
            Ok(Some(form)) => Found::Content(Stamp { hash: hex(&digest.finalize()), form }),
            Ok(None) => Found::Other,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Found::Nothing,
            Err(error) => return Err(error),
        })
    }

    /// Feeds the content of the file or link `name` to `consume`. `None` if it is neither.
    pub fn scan(&self, name: &str, mut consume: impl FnMut(&[u8])) -> io::Result<Option<Form>> {
        match FileType::from_raw_mode(rustix::fs::statat(&self.folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) {
            FileType::Symlink => {
                consume(rustix::fs::readlinkat(&self.folder, name, Vec::new())?.as_bytes());
                Ok(Some(Form::Link))
            }
            FileType::RegularFile => {
                let (mut file, mut buffer) = (self.open(name)?, [0; 32 << 10]);
                while let length @ 1.. = file.read(&mut buffer)? {
                    consume(&buffer[..length]);
                }
                Ok(Some(Form::of(&file.metadata()?)))
            }
            _ => Ok(None),
        }
    }

    pub fn open(&self, name: &str) -> io::Result<File> {
        handles::open_beneath(&self.folder, Path::new(name), OFlags::NONBLOCK)
    }

    /// Makes the vacant spare name hold `bytes`, on the disk. It never holds a part, which could pass for a save.
    pub fn stage(&self, form: Form, bytes: &[u8], belongings: Option<&Belongings>) -> io::Result<()> {
        if form == Form::Link {
            rustix::fs::symlinkat(bytes, &self.folder, &self.spare)?;
            belongings.inspect(|it| it.give_to_link(&self.folder, &self.spare));
            return Ok(());
        }
        let name = self.partial();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if form == Form::NewFile { 0o666 } else { 0o600 });
        let mut file = File::from(rustix::fs::openat(&self.folder, &name, flags, mode)?);
        fail_point!("write.stage")?;
        file.write_all(bytes)?;
        belongings.inspect(|it| it.give_to(&file));
        if let Form::File(mode) = form {
            file.set_permissions(PermissionsExt::from_mode(mode))?;
        }
        rustix::fs::fsync(&file)?;
        Ok(self.move_to_vacancy(&name, &self.spare)?)
    }

    /// Where content is written until it is whole.
    pub fn partial(&self) -> String {
        format!("{}-part", self.spare)
    }

    /// Puts what the spare name holds, which is `incoming`, in place of `outgoing`. What really
    /// went out is then under the spare name, where it is checked: no save can slip in between.
    pub fn swap(&self, outgoing: &Option<Stamp>, incoming: &Option<Stamp>) -> Result<(), SwapError> {
        self.trade_places(outgoing, incoming).inspect(|()| self.date_arrival())
    }

    /// A build may have read the other content a moment ago, and goes by this time to see the change.
    fn date_arrival(&self) {
        // The file system's own clock is coarse, and could tie with that build.
        let _ = set_modified(&self.folder, self.name, SystemTime::now());
    }

    fn trade_places(&self, outgoing: &Option<Stamp>, incoming: &Option<Stamp>) -> Result<(), SwapError> {
        let failed = |error| match error {
            Errno::EXIST | Errno::NOENT => SwapError::Conflict,
            error => SwapError::Failed(error.into()),
        };
        match (outgoing, incoming) {
            (None, _) => return self.move_to_vacancy(&self.spare, self.name).map_err(failed),
            (Some(_), None) => self.move_to_vacancy(self.name, &self.spare).map_err(failed)?,
            (Some(_), Some(_)) => match self.exchange() {
                Err(error) if is_unsupported(error) => return self.check_then_replace(outgoing),
                exchanged => exchanged.map_err(failed)?,
            },
        }
        let displaced = fail_point!("write.swapped").and_then(|()| self.look(&self.spare));
        if displaced.as_ref().is_ok_and(|found| found.is(outgoing)) {
            return Ok(());
        }
        let returned = if incoming.is_some() { self.exchange() } else { self.move_to_vacancy(&self.spare, self.name) };
        returned.map_err(|error| SwapError::Stuck(error.into()))?;
        self.date_arrival();
        if !self.look(&self.spare).map_err(SwapError::Stuck)?.holds(incoming) {
            return Err(SwapError::Stuck(io::Error::other("another program keeps saving it")));
        }
        Err(displaced.map_or_else(SwapError::Failed, |_| SwapError::Conflict))
    }

    fn exchange(&self) -> Result<(), Errno> {
        fail_point!("write.exchange").map_err(|_| Errno::NOTSUP)?;
        rustix::fs::renameat_with(&self.folder, &self.spare, &self.folder, self.name, RenameFlags::EXCHANGE)
    }

    /// The best that a file system with no exchange allows.
    fn check_then_replace(&self, outgoing: &Option<Stamp>) -> Result<(), SwapError> {
        if !self.look(self.name).map_err(SwapError::Failed)?.is(outgoing) {
            return Err(SwapError::Conflict);
        }
        let replaced = rustix::fs::renameat(&self.folder, &self.spare, &self.folder, self.name);
        replaced.map_err(|error| SwapError::Failed(error.into()))
    }

    pub fn move_to_vacancy(&self, from: &str, to: &str) -> Result<(), Errno> {
        match rustix::fs::renameat_with(&self.folder, from, &self.folder, to, RenameFlags::NOREPLACE) {
            Err(error) if is_unsupported(error) => {
                match rustix::fs::statat(&self.folder, to, AtFlags::SYMLINK_NOFOLLOW) {
                    Ok(_) => Err(Errno::EXIST),
                    Err(_) => rustix::fs::renameat(&self.folder, from, &self.folder, to),
                }
            }
            moved => moved,
        }
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        // On a disk that is mounted read-only, even removing nothing fails.
        match rustix::fs::statat(&self.folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(()),
            _ => Ok(rustix::fs::unlinkat(&self.folder, name, AtFlags::empty())?),
        }
    }
}

pub fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&error)
}
