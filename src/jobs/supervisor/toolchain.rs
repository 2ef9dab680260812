//! Asking a toolchain for its version. A repository can choose its toolchain, so this is confined too.

use std::io::{PipeReader, Read};
use std::process::Stdio;
use std::time::Duration;

use crate::poll::is_readable;
use crate::sandbox::{Confined, Launch, Sandbox, Streams};
use crate::util::shorten;
use crate::validation::Step;

/// The question runs beside the validator, which is nearly always the slower of the two.
const PATIENCE: Duration = Duration::from_millis(100);

pub struct Question {
    answer: PipeReader,
    _process: Confined,
}

impl Question {
    pub fn ask(sandbox: &Sandbox, step: &Step) -> Option<Self> {
        let (program, argument) = step.adapter?.version_command(step);
        let launch =
            Launch { command: vec![program.into(), argument.into()], cwd: step.folder.clone(), env: Vec::new() };
        let (answer, stdout) = std::io::pipe().ok()?;
        let streams = Streams { stdin: Stdio::null(), stdout: stdout.into(), stderr: Stdio::null() };
        Some(Self { answer, _process: sandbox.spawn(&launch, streams).ok()? })
    }

    pub fn answer(mut self) -> Option<String> {
        let mut bytes = [0; 512];
        let length = is_readable(&self.answer, PATIENCE).then(|| self.answer.read(&mut bytes))?.ok()?;
        let text = String::from_utf8_lossy(&bytes[..length]);
        Some(shorten(&text.lines().next()?.replace(char::is_control, ""), 200))
    }
}
