//! A text that is written from another, and remembers where each byte came from.

pub struct Rewrite<'t> {
    original: &'t str,
    /// How far the original has been copied or skipped.
    cursor: u32,
    code: String,
    pieces: Vec<(usize, Origin)>,
}

impl<'t> Rewrite<'t> {
    /// `head` has no origin.
    pub fn new(head: &str, original: &'t str) -> Self {
        Self { original, cursor: 0, code: head.to_owned(), pieces: Vec::new() }
    }

    pub fn cursor(&self) -> u32 {
        self.cursor
    }

    pub fn copy_to(&mut self, offset: u32) {
        if offset > self.cursor {
            self.append(&self.original[self.cursor as usize..offset as usize], Origin::CopiedFrom(self.cursor));
            self.cursor = offset;
        }
    }

    /// Forwards, to leave text out, or backwards, to take it in another order.
    pub fn skip_to(&mut self, offset: u32) {
        self.cursor = offset;
    }

    /// Adds new text. An error inside it is about the place that the cursor is at.
    pub fn write(&mut self, text: &str) {
        self.write_about(self.cursor, text);
    }

    pub fn write_about(&mut self, origin: u32, text: &str) {
        self.append(text, Origin::About(origin));
    }

    fn append(&mut self, text: &str, origin: Origin) {
        self.pieces.push((self.code.len(), origin));
        self.code.push_str(text);
    }

    /// Copies the rest, and adds `tail`, which has no origin.
    pub fn finish(mut self, tail: &str) -> (String, Origins) {
        self.copy_to(self.original.len() as u32);
        self.append(tail, Origin::Nowhere);
        (self.code, Origins(self.pieces))
    }
}

#[derive(Clone, Copy)]
enum Origin {
    CopiedFrom(u32),
    About(u32),
    Nowhere,
}

/// Where each piece of a rewritten text starts, and where it came from.
pub struct Origins(Vec<(usize, Origin)>);

impl Origins {
    /// `None` for the head and the tail.
    pub fn of(&self, offset: usize) -> Option<u32> {
        match self.0[self.0.partition_point(|&(start, _)| start <= offset).checked_sub(1)?] {
            (start, Origin::CopiedFrom(origin)) => Some(origin + (offset - start) as u32),
            (_, Origin::About(origin)) => Some(origin),
            (_, Origin::Nowhere) => None,
        }
    }
}
