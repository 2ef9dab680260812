//! `format: true`. A formatter can be slow, so it works on a first plan, outside the write lock.

use crate::base::fail_point;
use crate::confine;
use crate::project::Context;
use crate::workspace::plan::Planned;
use crate::workspace::{Document, Reason, WriteRefusal};

/// What the formatter made of each planned content.
#[derive(Default)]
pub struct Formatting(Vec<Reformatted>);

struct Reformatted {
    step: usize,
    planned: Vec<u8>,
    formatted: Vec<u8>,
}

impl Formatting {
    /// The formatter sees text as a read shows it, so the BOM, the encoding and CRLF are kept.
    pub fn of(steps: &[Planned], call: &Context) -> Result<Self, WriteRefusal> {
        let mut files = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            if let Planned::Put { path, new, .. } = step
                && let Some(document) = Document::decode(new)
            {
                files.push((index, path, new, document));
            }
        }
        let texts: Vec<_> = files.iter().map(|(_, path, _, document)| (&*path.real, document.text())).collect();
        let inputs: Vec<_> = texts.iter().map(|(path, text)| (*path, text.as_bytes())).collect();
        let outputs = confine::format(call, &inputs).map_err(|error| {
            let refusal = WriteRefusal::new(Reason::Formatter(error.kind()), error.to_string());
            match files.iter().find(|(_, path, ..)| path.real == error.path) {
                Some((index, path, ..)) => refusal.at_change(*index).at_path(&path.given),
                None => refusal,
            }
        })?;
        let _ = fail_point!("edit.formatted");
        if call.is_closed() {
            return Err(WriteRefusal::new(Reason::FrontendClosed, "the cell ended while its edit was being formatted"));
        }
        let mut formatting = Self::default();
        for ((step, path, planned, document), output) in files.iter().zip(outputs) {
            let Some(output) = output else { continue };
            let text = str::from_utf8(&output).ok().filter(|_| !document.is_lossy()).ok_or_else(|| {
                let message =
                    format!("cannot format {}: it has bytes that are not UTF-8; leave out `format`", path.given);
                WriteRefusal::new(Reason::Formatter("format_failed"), message).at_change(*step).at_path(&path.given)
            })?;
            formatting.0.push(Reformatted {
                step: *step,
                planned: planned.to_vec(),
                formatted: document.rewrite(text),
            });
        }
        Ok(formatting)
    }

    /// Formats `steps`, a later plan of the same changes, if it comes to the same contents.
    pub fn apply(self, mut steps: Vec<Planned>) -> Result<Vec<Planned>, WriteRefusal> {
        for Reformatted { step, planned, formatted } in self.0 {
            if let Some(Planned::Put { path, new, .. }) = steps.get_mut(step) {
                if *new != planned {
                    return Err(WriteRefusal::stale(&path.given).at_change(step));
                }
                *new = formatted;
            }
        }
        Ok(steps)
    }
}
