//! Reading the files that people hand to cellgate, as their editors saved them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_json::Value;

/// Reads the text at `path`, which may hold at most `max_bytes`.
pub fn read_text(path: &Path, max_bytes: u64) -> io::Result<String> {
    read_text_from(File::open(path)?, max_bytes)
}

pub fn read_text_from(reader: impl Read, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {max_bytes} bytes")));
    }
    decode(&bytes).map_err(|problem| io::Error::new(io::ErrorKind::InvalidData, problem))
}

/// Takes UTF-8 and UTF-16, with or without a BOM. A code page is never guessed: a wrong guess
/// would put other characters into the files that a cell writes.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let encoding = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] => return Err("it is not UTF-8 or UTF-16 text; save it as UTF-8".into()),
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ => UTF_8,
    };
    match encoding.decode(bytes) {
        // Ctrl-Z is the end-of-file mark that old Windows tools append.
        (text, _, false) => Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\u{1a}', '\0']).to_owned()),
        (_, found, true) if found == UTF_8 => {
            let at = Encoding::utf8_valid_up_to(bytes);
            let line = 1 + bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
            Err(format!("line {line} has the byte {:#04x}, which is not UTF-8; save it as UTF-8", bytes[at]))
        }
        _ => Err("it is UTF-16 that is cut off or damaged; save it again".into()),
    }
}

/// Parses JSON that a person may have typed, and names the usual slips.
pub fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let found = line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next());
        let advice = match found {
            _ if text.trim().is_empty() => "; it is empty",
            _ if error.is_eof() => "; it seems to be cut off",
            Some('/' | '#') => "; JSON has no comments",
            Some('\'' | '“' | '”' | '‘') => "; JSON takes straight double quotes",
            Some('`') => "; take the Markdown fence away",
            Some('N' | 'I') => "; JSON has no NaN, Infinity or None",
            Some('\u{a0}') => "; that is a no-break space",
            _ => "",
        };
        format!("{error}{advice}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_the_same_however_it_was_saved() {
        for text in ["a = 'é'\r\n", "\u{feff}a = 'é'\r\n", "a = 'é'\r\n\u{1a}"] {
            let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
            for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                assert_eq!(decode(&bytes).as_deref(), Ok("a = 'é'\r\n"));
            }
        }
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        assert!(decode(b"a\ncaf\xe9").unwrap_err().contains("line 2 has the byte 0xe9"));
        assert!(decode(b"\xff\xfea\0b").unwrap_err().contains("cut off"));
        assert!(parse_json("{\n  // note\n}").unwrap_err().contains("line 2 column 3; JSON has no comments"));
        assert!(parse_json("{“a”: 1}").unwrap_err().contains("straight double quotes"));
    }
}
