//! The text in a file's bytes, and the way back to the same bytes.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            [0xef, 0xbb, 0xbf, ..] => Self::Utf8WithBom,
            [0xff, 0xfe, ..] => Self::Utf16Le,
            [0xfe, 0xff, ..] => Self::Utf16Be,
            _ => Self::Utf8,
        }
    }

    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16Le | Self::Utf16Be)
    }
}

pub struct Document<'a> {
    pub encoding: Encoding,
    /// Every line end is CRLF.
    pub crlf: bool,
    /// UTF-8 with no BOM. Line ends, and bytes that are not UTF-8, are as in the file.
    body: Cow<'a, [u8]>,
}

impl<'a> Document<'a> {
    /// `None` for a binary file: one that holds a NUL character, or UTF-16 that is malformed.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let encoding = Encoding::of(bytes);
        let body = match encoding {
            Encoding::Utf8 => Cow::Borrowed(bytes),
            Encoding::Utf8WithBom => Cow::Borrowed(&bytes[UTF8_BOM.len()..]),
            Encoding::Utf16Le => Cow::Owned(from_utf16(&bytes[2..], u16::from_le_bytes)?),
            Encoding::Utf16Be => Cow::Owned(from_utf16(&bytes[2..], u16::from_be_bytes)?),
        };
        memchr(0, &body).is_none().then(|| Self { encoding, crlf: is_wholly_crlf(&body), body })
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether [`Document::text`] shows some bytes as U+FFFD.
    pub fn is_lossy(&self) -> bool {
        str::from_utf8(&self.body).is_err()
    }

    /// What a read, a search and a diff show.
    pub fn text(&self) -> Cow<'_, str> {
        // The strict check is much faster than the lossy one, and nearly every file passes it.
        let text = str::from_utf8(&self.body).map_or_else(|_| String::from_utf8_lossy(&self.body), Cow::Borrowed);
        if !self.crlf {
            return text;
        }
        let (mut shown, mut copied) = (String::with_capacity(text.len()), 0);
        for end in memchr_iter(b'\n', text.as_bytes()) {
            shown.push_str(&text[copied..end - 1]);
            copied = end;
        }
        Cow::Owned(shown + &text[copied..])
    }

    /// The bytes of a file like this one whose body is `body`.
    pub fn encode(&self, body: Vec<u8>) -> Vec<u8> {
        let to_utf16 = |unit_bytes: fn(u16) -> [u8; 2]| {
            std::iter::once(0xfeff).chain(String::from_utf8_lossy(&body).encode_utf16()).flat_map(unit_bytes).collect()
        };
        match self.encoding {
            Encoding::Utf8 => body,
            Encoding::Utf8WithBom => [UTF8_BOM, &body].concat(),
            Encoding::Utf16Le => to_utf16(u16::to_le_bytes),
            Encoding::Utf16Be => to_utf16(u16::to_be_bytes),
        }
    }

    /// The bytes of a file like this one that reads as `text`.
    pub fn rewrite(&self, text: &str) -> Vec<u8> {
        let would_double_the_bom = self.encoding != Encoding::Utf8 && !self.body.starts_with(UTF8_BOM);
        let text = text.strip_prefix('\u{feff}').filter(|_| would_double_the_bom).unwrap_or(text);
        self.encode(if self.crlf { with_crlf(text) } else { text.into() })
    }
}

/// `text` with a CR before each LF that has none.
pub fn with_crlf(text: &str) -> Vec<u8> {
    text.replace("\r\n", "\n").replace('\n', "\r\n").into_bytes()
}

/// A line that ends in CR CR LF does not count: shown with one CR, it could not be written back.
pub fn is_wholly_crlf(body: &[u8]) -> bool {
    let mut ends = memchr_iter(b'\n', body).peekable();
    ends.peek().is_some() && ends.all(|end| body[..end].ends_with(b"\r")) && memmem::find(body, b"\r\r\n").is_none()
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<Vec<u8>> {
    let (units, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>().ok().map(String::into_bytes)
}

/// Where each line starts. A final line end starts no further line.
pub struct Lines {
    starts: Vec<usize>,
    length: usize,
}

impl Lines {
    pub fn of(text: &[u8]) -> Self {
        let starts = std::iter::once(0).chain(memchr_iter(b'\n', text).map(|end| end + 1));
        Self { starts: starts.filter(|start| *start < text.len()).collect(), length: text.len() }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The offset of line `number`, counted from 1; past the last line, the end of the text.
    pub fn start(&self, number: usize) -> usize {
        self.starts.get(number.saturating_sub(1)).copied().unwrap_or(self.length)
    }

    /// The bytes of the lines from `first` to `last`, with their line ends.
    pub fn span(&self, first: usize, last: usize) -> std::ops::Range<usize> {
        self.start(first)..self.start(last.saturating_add(1))
    }

    pub fn number_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_back_what_was_read_changes_nothing() {
        for (bytes, text) in [
            (&b""[..], ""),
            (b"a\nb", "a\nb"),
            (b"a\r\nb\r\n", "a\nb\n"),
            (b"a\rb\r\nc\r", "a\rb\nc\r"),
            (b"a\r\nb\n", "a\r\nb\n"),
            (b"a\r\r\nb\r\n", "a\r\r\nb\r\n"),
            (b"\xef\xbb\xbf", ""),
            (b"\xef\xbb\xbfa\r\n", "a\n"),
            (b"\xef\xbb\xbf\xef\xbb\xbfa", "\u{feff}a"),
            (b"\xff\xfe\xe9\0\r\0\n\0", "é\n"),
            (b"\xfe\xff\xd8\x3d\xde\x00", "😀"),
        ] {
            let document = Document::decode(bytes).unwrap();
            assert_eq!((&*document.text(), document.is_lossy()), (text, false));
            assert_eq!(document.rewrite(text), bytes);
        }
    }

    #[test]
    fn stray_bytes_are_lossy_and_nul_or_broken_utf16_is_binary() {
        let latin = Document::decode(b"caf\xe9\r\n").unwrap();
        assert_eq!((&*latin.text(), latin.is_lossy()), ("caf\u{fffd}\n", true));
        for bytes in [&b"a\0b"[..], b"\xff\xfea", b"\xff\xfe\x00\xd8a\0", b"\xff\xfe\0\0a\0\0\0"] {
            assert!(Document::decode(bytes).is_none(), "{bytes:?}");
        }
    }
}
