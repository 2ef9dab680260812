//! Keeps printed text from acting as a workflow command.
//!
//! The runner obeys a line that starts with `::` after white space, or has `##[` anywhere. Its
//! string comparisons may skip invisible characters, so here only visible ASCII counts as being
//! in between, and what breaks a command up is visible too.

/// Follows one stream, which may come in pieces.
pub struct Guard {
    line_is_blank: bool,
    hashes: u8,
}

impl Guard {
    pub const NEW: Self = Self { line_is_blank: true, hashes: 0 };

    /// Puts a backslash before a colon that starts a line, and between `##` and `[`.
    pub fn text(&mut self, text: &str) -> String {
        self.escape(text, |character| format!("\\{character}"))
    }

    /// The same document. Either character can only be inside a string, where it has another spelling.
    pub fn json(document: &str) -> String {
        { Self::NEW }.escape(document, |character| format!("\\u{:04x}", u32::from(character)))
    }

    fn escape(&mut self, text: &str, escaped: fn(char) -> String) -> String {
        let mut safe = String::with_capacity(text.len());
        for character in text.chars() {
            match character {
                ':' if self.line_is_blank => safe.push_str(&escaped(character)),
                '[' if self.hashes >= 2 => safe.push_str(&escaped(character)),
                _ => safe.push(character),
            }
            match character {
                '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => *self = Self::NEW,
                '#' => *self = Self { line_is_blank: false, hashes: self.hashes.saturating_add(1) },
                '!'..='~' => *self = Self { line_is_blank: false, hashes: 0 },
                ' ' => self.hashes = 0,
                _ => {}
            }
        }
        safe
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_broken_up_and_other_text_is_kept() {
        for (pieces, expected) in [
            (&["::error::x"][..], "\\::error::x"),
            (&["a\n \t\u{a0}\u{3000}::add-mask::x"], "a\n \t\u{a0}\u{3000}\\::add-mask::x"),
            (&["\u{feff}:\u{200b}:error::x"], "\u{feff}\\:\u{200b}:error::x"),
            (&["so ###[error]x"], "so ###\\[error]x"),
            (&["#", "#", "[error]\n", " ", ":", ":error::"], "##\\[error]\n \\::error::"),
            (&["#[test] std::fmt ## [link]"], "#[test] std::fmt ## [link]"),
        ] {
            let mut guard = Guard::NEW;
            assert_eq!(pieces.iter().map(|piece| guard.text(piece)).collect::<String>(), expected);
        }
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!({"##[a]": ["\\##[b]", "##", ["\u{2028}::c::"]]});
        let guarded = Guard::json(&format!("{value:#}"));
        assert!(!guarded.contains("##[") && !guarded.contains("\u{2028}:"), "{guarded}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&guarded).unwrap(), value);
    }
}
