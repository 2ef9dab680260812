//! `format: true`. A formatter can be slow, so it works on a first plan, outside the write lock.

use std::collections::HashMap;

use crate::base::fail_point;
use crate::confine;
use crate::project::Context;
use crate::workspace::plan::Plan;
use crate::workspace::{Document, Reason, WriteRefusal};

/// What the formatter made of each planned content, by path.
#[derive(Default)]
pub struct Formatting(HashMap<String, Reformatted>);

struct Reformatted {
    planned: Vec<u8>,
    formatted: Vec<u8>,
}

impl Formatting {
    /// The formatter sees text as a read shows it, so the BOM, the encoding and CRLF are kept.
    pub fn of(plan: &mut Plan, call: &Context) -> Result<Self, WriteRefusal> {
        let mut files = Vec::new();
        for step in &mut plan.steps {
            if let (change, Some((place, new))) = (step.change, step.written())
                && let Some(document) = Document::decode(new)
            {
                files.push((change, place, &*new, document));
            }
        }
        let texts: Vec<_> = files.iter().map(|(_, place, _, document)| (&*place.path, document.text())).collect();
        let inputs: Vec<_> = texts.iter().map(|(path, text)| (*path, text.as_bytes())).collect();
        let outputs = confine::format(call, &inputs).map_err(|error| {
            let refusal = WriteRefusal::new(Reason::Formatter(error.kind()), error.to_string());
            match files.iter().find(|(_, place, ..)| place.path == error.path) {
                Some((change, place, ..)) => refusal.at_change(*change).at_path(&place.given),
                None => refusal,
            }
        })?;
        let _ = fail_point!("edit.formatted");
        if call.is_closed() {
            return Err(WriteRefusal::new(Reason::FrontendClosed, "the cell ended while its edit was being formatted"));
        }
        let mut formatting = Self::default();
        for ((change, place, planned, document), output) in files.iter().zip(outputs) {
            let Some(output) = output else { continue };
            let text = str::from_utf8(&output).ok().filter(|_| !document.is_lossy()).ok_or_else(|| {
                let message =
                    format!("cannot format {}: it has bytes that are not UTF-8; leave out `format`", place.given);
                WriteRefusal::new(Reason::Formatter("format_failed"), message).at_change(*change).at_path(&place.given)
            })?;
            let reformatted = Reformatted { planned: planned.to_vec(), formatted: document.rewrite(text) };
            formatting.0.insert(place.path.clone(), reformatted);
        }
        Ok(formatting)
    }

    /// Formats `plan`, a later one of the same changes, if it comes to the same contents.
    pub fn apply(mut self, mut plan: Plan) -> Result<Plan, WriteRefusal> {
        for step in &mut plan.steps {
            if let (change, Some((place, new))) = (step.change, step.written())
                && let Some(Reformatted { planned, formatted }) = self.0.remove(&place.path)
            {
                if *new != planned {
                    return Err(WriteRefusal::stale(&place.given).at_change(change));
                }
                *new = formatted;
            }
        }
        Ok(plan)
    }
}
