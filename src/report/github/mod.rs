//! GitHub Actions: annotations, a step summary, and a guard on everything else that is printed.

mod annotations;
mod guard;
mod summary;

pub use annotations::{Annotations, Places};
pub use guard::Guard;
pub use summary::append_summary;

pub fn is_running() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| !value.is_empty())
}
