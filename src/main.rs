//! The `cellgate` command.

fn main() {
    cellgate::run_helper_if_asked();
}
