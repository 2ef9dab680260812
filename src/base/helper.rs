//! The other lives of the executable: worker, job supervisor, sandbox and parser.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The first argument that asks for a helper. The number changes when their protocols do.
const MARKER: &str = "--cellgate-helper-2";

#[derive(Clone, Copy, Debug, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Worker,
    Supervisor,
    Sandbox,
    Parser,
}

impl Role {
    /// The command that starts `executable` in this role. Further arguments reach its `main`.
    pub fn command(self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.args([MARKER, self.into()]);
        command
    }

    /// The role that this process was started in, if any, and the arguments for it.
    pub fn asked_for() -> Option<(Result<Self, strum::ParseError>, Vec<OsString>)> {
        let mut arguments = std::env::args_os().skip(1);
        if arguments.next()? != MARKER {
            return None;
        }
        let role = arguments.next().unwrap_or_default().to_string_lossy().parse();
        Some((role, arguments.collect()))
    }
}
