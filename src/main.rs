//! The `cellgate` command.

fn main() -> std::process::ExitCode {
    cellgate::command_line()
}
