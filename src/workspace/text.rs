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
        Self::decode_any(bytes).filter(|it| memchr(0, &it.body).is_none())
    }

    /// For showing a change, in which one NUL must not hide the text around it.
    pub fn decode_despite_nul(bytes: &'a [u8]) -> Option<Self> {
        Self::decode_any(bytes).filter(|it| memchr(0, &it.body).is_none() || !it.is_lossy())
    }

    fn decode_any(bytes: &'a [u8]) -> Option<Self> {
        let encoding = Encoding::of(bytes);
        let body = match encoding {
            Encoding::Utf8 => Cow::Borrowed(bytes),
            Encoding::Utf8WithBom => Cow::Borrowed(&bytes[UTF8_BOM.len()..]),
            Encoding::Utf16Le => Cow::Owned(from_utf16(&bytes[2..], u16::from_le_bytes)?),
            Encoding::Utf16Be => Cow::Owned(from_utf16(&bytes[2..], u16::from_be_bytes)?),
        };
        Some(Self { encoding, crlf: is_wholly_crlf(&body), body })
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
pub struct Lines<'a> {
    text: &'a [u8],
    /// Of the first line and of every [`STRIDE`]th after it. All of them could take eight times the text's size.
    starts: Vec<usize>,
    count: usize,
}

const STRIDE: usize = 16;

impl<'a> Lines<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let mut count = 0;
        let starts = starts_from(text, 0).inspect(|_| count += 1).step_by(STRIDE).collect();
        Self { text, starts, count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The offset of line `number`, counted from 1; past the last line, the end of the text.
    pub fn start(&self, number: usize) -> usize {
        let index = number.saturating_sub(1);
        let near = self.starts.get(index / STRIDE);
        near.and_then(|near| starts_from(self.text, *near).nth(index % STRIDE)).unwrap_or(self.text.len())
    }

    /// The bytes of the lines from `first` to `last`, with their line ends.
    pub fn span(&self, first: usize, last: usize) -> std::ops::Range<usize> {
        self.start(first)..self.start(last.saturating_add(1))
    }

    pub fn number_at(&self, offset: usize) -> usize {
        let Some(near) = self.starts.partition_point(|start| *start <= offset).checked_sub(1) else { return 0 };
        near * STRIDE + starts_from(self.text, self.starts[near]).take_while(|start| *start <= offset).count()
    }
}

fn starts_from(text: &[u8], first: usize) -> impl Iterator<Item = usize> {
    let later = memchr_iter(b'\n', &text[first..]).map(move |end| first + end + 1);
    std::iter::once(first).chain(later).filter(|start| *start < text.len())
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
    fn lines_are_found_by_number_and_by_offset() {
        for count in [0, 1, STRIDE, STRIDE + 1, 3 * STRIDE - 1] {
            let text = "ab\n".repeat(count);
            let lines = Lines::of(text.as_bytes());
            assert_eq!((lines.count(), lines.start(count + 1)), (count, text.len()));
            assert!((1..=count).all(|it| lines.start(it) == 3 * it - 3 && lines.number_at(3 * it - 1) == it));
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
