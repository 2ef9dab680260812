//! A validator's latest line, on a terminal.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::global::Global;
use super::terminal;
use crate::project::{Progress, ProgressSink};

/// Shows nothing until a validator reports, and clears itself when dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    /// `None` where stderr is no terminal, or where the user wants it plain.
    pub fn for_person(global: &Global) -> Option<Self> {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty()) || global.json || global.verbose;
        if is_plain || !std::io::stderr().is_terminal() {
            return None;
        }
        let style = ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg}").ok()?;
        Some(Self(ProgressBar::new_spinner().with_style(style)))
    }

    pub fn sink(&self) -> ProgressSink {
        let bar = self.0.clone();
        Arc::new(move |progress: Progress| {
            if bar.prefix().is_empty() {
                bar.enable_steady_tick(Duration::from_millis(100));
            }
            bar.set_prefix(terminal::one_line(&progress.command_summary, 40));
            bar.set_message(terminal::one_line(&progress.line, 200));
        })
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
