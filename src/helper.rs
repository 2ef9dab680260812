//! The other lives of the executable: worker, job supervisor and sandbox.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The first argument that asks for a helper. The number changes when their protocols do.
const MARKER: &str = "--cellgate-helper-1";

#[derive(Clone, Copy, Debug)]
pub enum Role {
    Worker,
    Supervisor,
    Sandbox,
}

impl Role {
    /// The command that starts `executable` in this role. Further arguments reach its `main`.
    pub fn command(self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.args([MARKER, self.name()]);
        command
    }

    fn name(self) -> &'static str {
        match self {
            Self::Worker => "worker",
            Self::Supervisor => "supervisor",
            Self::Sandbox => "sandbox",
        }
    }
}

/// Lets this program serve as cellgate's worker executable.
///
/// Call it first in `main`, before any thread or async runtime starts. It returns at once, unless
/// a [`Runtime`](crate::Runtime) started this process as a helper, and then it never returns.
pub fn run_helper_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != MARKER) {
        return;
    }
    let (name, rest): (_, Vec<OsString>) = (arguments.next().unwrap_or_default(), arguments.collect());
    let role = [Role::Worker, Role::Supervisor, Role::Sandbox].into_iter().find(|role| name == role.name());
    std::process::exit(match role {
        Some(Role::Worker) => crate::worker::main(&rest),
        Some(Role::Supervisor) => crate::jobs::main(&rest),
        Some(Role::Sandbox) => crate::sandbox::main(&rest),
        None => 2,
    })
}
