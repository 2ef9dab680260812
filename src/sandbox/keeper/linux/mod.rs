//! Confinement on Linux: namespaces where they are allowed, and Landlock and seccomp either way.

mod broker;
mod landlock;
mod mounts;
mod namespaces;
mod openings;
mod processes;
mod seccomp;

use std::io::{self, Read, Write};

use rustix::process::{DumpableBehavior, Resource, Signal, set_dumpable_behavior, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, CapabilitySets};

pub use openings::Openings;
pub use processes::{adopt_orphans, machine_memory_mib, signal_descendants, signal_tree, usage};

use super::{attendant, in_child};
use crate::base::{PROCESS_LIMIT, naming_process_limit};
use crate::config::SandboxLevel;
use crate::sandbox::protocol::{Blueprint, Obstacle, Offer};
pub use broker::Broker;
use namespaces::Namespaces;
use seccomp::Sockets;

pub const ADOPTS_ORPHANS: bool = true;

pub struct Confinement {
    offer: Offer,
    namespaces: Option<Namespaces>,
}

/// Runs `attend` in a descendant that is as confined as `cap` and the machine allow, and waits for it.
///
/// The level is settled before the plan is read, so nothing in a workspace can lower it.
pub fn at_best_level(cap: SandboxLevel, attend: impl Fn(Confinement)) -> io::Result<()> {
    let (landlock, seccomp) = (landlock::abi(), seccomp::is_available());
    let mut obstacle = Obstacle::Capped;
    if cap == SandboxLevel::Full {
        let (mut complaints, complain) = io::pipe()?;
        let refused = |error: io::Error| drop(write!(&complain, "{}", naming_process_limit(error)));
        let offer = Offer { level: SandboxLevel::Full, landlock, seccomp, obstacle: None };
        let confine = || match Namespaces::enter() {
            Ok(namespaces) => attend(Confinement { offer, namespaces: Some(namespaces) }),
            Err(error) => refused(error),
        };
        namespaces::as_init(confine, &refused)?;
        drop(complain);
        let mut cause = String::new();
        if complaints.read_to_string(&mut cause)? == 0 {
            return Ok(());
        }
        // A shortage passes, and is no reason to confine less.
        if cause == PROCESS_LIMIT {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        obstacle = Obstacle::Namespaces(cause);
    }
    let mut offer = Offer { obstacle: Some(obstacle), ..Offer::default() };
    if cap >= SandboxLevel::Landlock && landlock > 0 && seccomp {
        offer = Offer { level: SandboxLevel::Landlock, landlock, seccomp, ..offer };
    }
    in_child(|| attend(Confinement { offer, namespaces: None }))
}

impl Confinement {
    pub fn offer(&self) -> &Offer {
        &self.offer
    }

    /// Lays out the files. Gives the steps that the command's process takes just before exec, and its broker.
    pub fn prepare(
        self,
        plan: &Blueprint,
    ) -> io::Result<(impl FnMut() -> io::Result<()> + Send + Sync + use<>, Broker)> {
        let Self { offer, namespaces } = self;
        if let Some(namespaces) = namespaces {
            namespaces.furnish(plan)?;
        }
        // The command shares our user, and must not trace us or borrow our descriptors.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let sockets = match offer.level {
            SandboxLevel::Landlock if !plan.network && offer.landlock >= 4 => Sockets::Brokered,
            SandboxLevel::Landlock if !plan.network => Sockets::LocalOnly,
            _ => Sockets::Any,
        };
        let brokers_ports = sockets == Sockets::Brokered;
        let (broker, invitation) = Broker::new(plan, offer.level, brokers_ports)?;
        let mut ruleset = None;
        if offer.landlock > 0 {
            ruleset = Some(landlock::ruleset(&plan.rules, &broker.blank_programs(), offer.level, brokers_ports)?);
        }
        let filters = |sockets| if offer.seccomp { seccomp::filters(&offer, sockets) } else { Ok(Vec::new()) };
        let with_broker = filters(sockets)?;
        let without_broker = filters(if brokers_ports { Sockets::LocalOnly } else { sockets })?;
        let backstop = plan.limits.processes.saturating_mul(2).saturating_add(8);
        let kept = if plan.acts_for_owner {
            CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER
        } else {
            CapabilitySet::empty()
        };
        let restrict = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if offer.level == SandboxLevel::None {
                return Ok(());
            }
            if offer.level == SandboxLevel::Full {
                // Stops a fork bomb between two counts. Elsewhere it would count all the user's processes.
                attendant::lower(Resource::Nproc, backstop, backstop);
            }
            drop_privileges(kept)?;
            ruleset.take().map(landlock::enforce).transpose()?;
            // A process can have one broker, and a container may have been there first.
            let filters = if invitation.accept()? { &with_broker } else { &without_broker };
            filters.iter().try_for_each(|filter| seccompiler::apply_filter(filter).map_err(io::Error::other))
        };
        Ok((restrict, broker))
    }
}

/// Neither capability that may be `kept` gets past a read-only mount or Landlock.
fn drop_privileges(kept: CapabilitySet) -> io::Result<()> {
    // With this, exec grants nothing that the process does not have, even to root.
    rustix::thread::set_no_new_privs(true)?;
    let mut others =
        (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit)).filter(|it| !kept.contains(*it));
    let _ = others.try_for_each(rustix::thread::remove_capability_from_bounding_set);
    let kept = kept & rustix::thread::capabilities(None)?.permitted;
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

/// Opens `path` only to name it, and makes sure that no link was swapped into it.
fn pin(path: &std::path::Path) -> io::Result<std::fs::File> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    Ok(openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

/// A path that vanished, became a link or is closed to us is simply not granted.
fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ELOOP | libc::ENOTDIR | libc::EACCES))
}
