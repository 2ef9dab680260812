//! What a script prints and returns, kept within bounds.

use serde_json::Value;

use crate::base::json_text::{self, MAX_DEPTH};
use crate::cell::{CellOutput, Failure, FailureKind, Image, Limit, LimitKind, Truncation};

/// Past this the cell fails. Up to it, output is only cut.
pub const HARD_LIMIT_BYTES: u64 = 16 << 20;
/// What an item counts for against the hard limit at least, so that a flood of empty ones ends.
const SMALLEST_ITEM_BYTES: u64 = 16;
const CUT_MARK: &str = "…[output cut]";

/// `content` and `result` have a budget each, so a noisy log cannot crowd the result out.
pub struct Output {
    budget: usize,
    room: usize,
    content: Vec<String>,
    result: Option<Value>,
    images: Vec<Image>,
    content_cut: bool,
    returned_bytes: u64,
    omitted_bytes: u64,
    counted_bytes: u64,
}

impl Output {
    pub fn new(budget: u64) -> Self {
        let budget = budget.try_into().unwrap_or(usize::MAX);
        Self {
            budget,
            room: budget,
            content: Vec::new(),
            result: None,
            images: Vec::new(),
            content_cut: false,
            returned_bytes: 0,
            omitted_bytes: 0,
            counted_bytes: 0,
        }
    }

    pub fn print(&mut self, text: String) -> Result<(), Box<Failure>> {
        let counted = self.count(&text);
        if self.content_cut {
            self.omitted_bytes += text.len() as u64;
        } else if let Some(room) = self.room.checked_sub(text.len().max(1)) {
            self.room = room;
            self.returned_bytes += text.len() as u64;
            self.content.push(text);
        } else {
            self.content_cut = true;
            let kept = self.cut(&text, self.room);
            self.content.push(kept);
        }
        counted
    }

    /// Half an image is of no use, so only the hard limit bounds them.
    pub fn show(&mut self, image: Image) -> Result<(), Box<Failure>> {
        self.count(&image.data).and(self.count(&image.mime_type)).map(|()| self.images.push(image))
    }

    /// A value that is too long comes back as the start of its JSON, in a string.
    pub fn give_back(&mut self, json: &str) -> Result<(), Box<Failure>> {
        self.count(json)?;
        let json = json_text::mend_surrogates(json);
        if json.len() > self.budget {
            self.result = Some(self.cut(&json, self.budget).into());
            return Ok(());
        }
        let too_deep = format!("the returned value is nested more than {MAX_DEPTH} deep; return a flatter one");
        self.result = Some(json_text::parse(&json).ok_or(Failure::new(FailureKind::RuntimeError, too_deep))?);
        self.returned_bytes += json.len() as u64;
        Ok(())
    }

    pub fn content(&self) -> &[String] {
        &self.content
    }

    pub fn copy_into(&self, output: &mut CellOutput) {
        output.content.clone_from(&self.content);
        output.result.clone_from(&self.result);
        output.images.clone_from(&self.images);
        output.stats.returned_bytes = self.returned_bytes;
        output.output_truncated = (self.omitted_bytes > 0).then_some(Truncation { omitted_bytes: self.omitted_bytes });
    }

    fn count(&mut self, text: &str) -> Result<(), Box<Failure>> {
        let current = self.counted_bytes;
        self.counted_bytes += SMALLEST_ITEM_BYTES.max(text.len() as u64);
        if self.counted_bytes <= HARD_LIMIT_BYTES {
            return Ok(());
        }
        let (kind, attempted) = (LimitKind::OutputBytes, self.counted_bytes);
        Err(Box::new(Failure::over(Limit { kind, allowed: HARD_LIMIT_BYTES, current, attempted })))
    }

    fn cut(&mut self, text: &str, room: usize) -> String {
        let (kept, omitted) = text.split_at(text.floor_char_boundary(room));
        self.returned_bytes += kept.len() as u64;
        self.omitted_bytes += omitted.len() as u64;
        format!("{kept}{CUT_MARK}")
    }
}
