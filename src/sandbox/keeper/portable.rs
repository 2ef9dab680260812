//! Where there is nothing to confine with: a process group, and no more.

use std::io;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process_group};

use super::Usage;
use crate::config::SandboxLevel;
use crate::sandbox::protocol::{Blueprint, Obstacle, Offer};

pub const ADOPTS_ORPHANS: bool = false;

pub struct Confinement(Offer);

impl Confinement {
    pub fn offer(&self) -> &Offer {
        &self.0
    }

    pub fn prepare(
        self,
        _plan: &Blueprint,
    ) -> io::Result<(impl FnMut() -> io::Result<()> + Send + Sync + use<>, Broker)> {
        Ok((|| Ok(()), Broker))
    }
}

/// Where nothing is refused, nothing needs doing on a command's behalf.
pub struct Broker;

impl Broker {
    pub fn start(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn finish(self) {}
}

/// Nothing here tells what a command opens. No pass is proven here anyway, so none is put in doubt.
pub struct Openings(usize);

impl Openings {
    pub fn watch(files: &[&Path]) -> Self {
        Self(files.len())
    }

    pub fn so_far(&self) -> Vec<Option<bool>> {
        vec![Some(false); self.0]
    }
}

pub fn at_best_level(_cap: SandboxLevel, attend: impl Fn(Confinement)) -> io::Result<()> {
    super::in_child(|| attend(Confinement(Offer { obstacle: Some(Obstacle::Platform), ..Offer::default() })))
}

pub fn adopt_orphans() {}

pub fn signal_descendants(_signal: Signal) {}

pub fn signal_tree(main: Pid, signal: Signal) {
    let _ = kill_process_group(main, signal);
}

pub fn usage() -> Usage {
    Usage::default()
}

pub fn machine_memory_mib() -> u64 {
    u64::MAX
}
