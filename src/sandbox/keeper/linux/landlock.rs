//! The rules as a Landlock ruleset.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope,
};

use super::mounts::DEVICES;
use super::{is_out_of_reach, pin};
use crate::config::SandboxLevel;
use crate::sandbox::reach::{Grant, Rule, beneath};

/// The newest that these rules were written for. An older kernel enforces what it knows of it.
const WRITTEN_FOR: ABI = ABI::V9;

/// The kernel's ABI, or 0 if it is of no use: the first forbids the renames that compilers make.
pub fn abi() -> u32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads nothing, and only returns a number.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0_usize, ASK_VERSION) };
    u32::try_from(version).ok().filter(|it| *it >= 2).unwrap_or(0)
}

/// With `brokered_ports`, the command cannot connect over TCP by itself.
pub fn ruleset(
    rules: &[Rule],
    programs: &[PathBuf],
    level: SandboxLevel,
    brokered_ports: bool,
) -> io::Result<RulesetCreated> {
    let mut handled = Ruleset::default().handle_access(AccessFs::from_all(WRITTEN_FOR));
    if brokered_ports {
        handled = handled.and_then(|it| it.handle_access(AccessNet::ConnectTcp));
    }
    let scoped = handled.and_then(|it| it.scope(Scope::from_all(WRITTEN_FOR)));
    let mut builder = Builder(scoped.and_then(Ruleset::create).map_err(io::Error::other)?);
    if level == SandboxLevel::Full {
        // The mounts already hide what is hidden, and keep read-only what lies in a writable folder.
        builder.allow("/".as_ref(), reading())?;
        builder.allow("/dev".as_ref(), writing())?;
        let mut writable = rules.iter().filter(|it| it.grant.is_writable());
        writable.try_for_each(|it| builder.allow(&it.path, writing()))?;
        return Ok(builder.0);
    }
    builder.allow("/proc".as_ref(), reading())?;
    DEVICES.iter().try_for_each(|device| builder.allow(device.as_ref(), writing()))?;
    programs.iter().try_for_each(|program| builder.allow(program, reading()))?;
    for rule in rules {
        let beneath: Vec<_> = beneath(rules, &rule.path).iter().collect();
        builder.allow_around(&rule.path, rights(&rule.grant), &beneath)?;
    }
    Ok(builder.0)
}

pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    match ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
        _ => Ok(()),
    }
}

fn reading() -> BitFlags<AccessFs> {
    AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir
}

/// Nothing gets `ResolveUnix`, so the only sockets in reach are those that the command made.
fn writing() -> BitFlags<AccessFs> {
    AccessFs::from_all(WRITTEN_FOR) & !(AccessFs::ResolveUnix | AccessFs::MakeChar | AccessFs::MakeBlock)
}

fn rights(grant: &Grant) -> BitFlags<AccessFs> {
    match grant {
        _ if grant.is_writable() => writing(),
        Grant::Read | Grant::Lent => reading(),
        _ => BitFlags::empty(),
    }
}

struct Builder(RulesetCreated);

impl Builder {
    /// Landlock cannot take a right back further down. So a folder on the way to a stricter rule
    /// gets only what all beneath it may have, and its other entries get the rest one by one.
    fn allow_around(&mut self, path: &Path, wanted: BitFlags<AccessFs>, beneath: &[&Rule]) -> io::Result<()> {
        let is_stricter = |rule: &&Rule| !matches!(rule.grant, Grant::Link(_)) && !rights(&rule.grant).contains(wanted);
        let stricter: Vec<_> =
            beneath.iter().copied().filter(|it| it.path.starts_with(path)).filter(is_stricter).collect();
        if stricter.iter().any(|it| it.path == path) {
            return Ok(());
        }
        let shared = stricter.iter().fold(wanted, |shared, it| shared & (rights(&it.grant) | AccessFs::ReadDir));
        self.allow(path, shared)?;
        if stricter.is_empty() {
            return Ok(());
        }
        let mut entries = path.read_dir().into_iter().flatten().flatten();
        entries.try_for_each(|entry| self.allow_around(&entry.path(), wanted, &stricter))
    }

    fn allow(&mut self, path: &Path, mut rights: BitFlags<AccessFs>) -> io::Result<()> {
        let target: File = match pin(path) {
            Err(error) if is_out_of_reach(&error) => return Ok(()),
            pinned => pinned?,
        };
        if !target.metadata()?.is_dir() {
            rights &= AccessFs::from_file(WRITTEN_FOR);
        }
        if !rights.is_empty() {
            (&mut self.0).add_rule(PathBeneath::new(target, rights)).map_err(io::Error::other)?;
        }
        Ok(())
    }
}
