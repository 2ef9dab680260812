//! Numbers, times and other people's text, made fit to read.

use std::fmt::Display;

use crate::base::shorten;

pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        ..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", milliseconds as f64 / 1000.0),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..0x400 => count(bytes, "byte"),
        0x400..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / (1024.0 * 1024.0)),
    }
}

/// In UTC, to the second.
pub fn time(unix_ms: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(unix_ms);
    time.map_or_else(|_| unix_ms.to_string(), |time| time.strftime("%Y-%m-%d %H:%M:%S").to_string())
}

/// `text` with the characters that steer a terminal, reorder what is shown or break XML spelt out.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let misleads = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if misleads || character.is_control() && !matches!(character, '\n' | '\t') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

pub fn one_line(text: &str, bytes: usize) -> String {
    // No more words than bytes can be shown, however long the text.
    shorten(&inert(&text.split_whitespace().take(bytes).collect::<Vec<_>>().join(" ")), bytes)
}

/// What a line of a unified diff is.
pub enum DiffLine {
    File,
    Hunk,
    Added,
    Removed,
    Context,
}

impl DiffLine {
    pub fn of(line: &str) -> Self {
        match line.as_bytes() {
            [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => Self::File,
            [b'@', ..] => Self::Hunk,
            [b'+', ..] => Self::Added,
            [b'-', ..] => Self::Removed,
            _ => Self::Context,
        }
    }
}
