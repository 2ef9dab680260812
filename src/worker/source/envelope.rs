//! What may surround the code: a BOM, a Markdown fence and a shebang.

use std::ops::Range;

pub struct Envelope<'a> {
    pub body: Range<usize>,
    /// As the fence or the shebang names it, or empty.
    pub language: &'a str,
}

pub fn open(submitted: &str) -> Envelope<'_> {
    let unmarked = submitted.trim_start_matches('\u{feff}');
    let (mut language, mut body) = unfence(unmarked.trim()).unwrap_or(("", unmarked));
    if body.trim_start().starts_with("#!") {
        let shebang;
        (shebang, body) = first_line(body.trim_start());
        let mut words = shebang.split_whitespace().filter_map(|word| word.rsplit('/').next());
        language = words.find(|word| !["#!", "env"].contains(word) && !word.starts_with('-')).unwrap_or(language);
    }
    let start = body.as_ptr().addr() - submitted.as_ptr().addr();
    Envelope { body: start..start + body.len(), language }
}

/// The language and the code of a fenced block. The closing fence may have been cut off.
fn unfence(text: &str) -> Option<(&str, &str)> {
    let mark = ['`', '~'].into_iter().find(|&mark| text.chars().take_while(|&it| it == mark).count() >= 3)?;
    let (fence, rest) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    let closed = rest.strip_suffix(fence);
    match first_line(closed.unwrap_or(rest)) {
        // `~~~x` is JavaScript.
        _ if mark == '~' && closed.is_none() => None,
        (code, "") => Some(("", ["js ", "ts "].iter().find_map(|name| code.strip_prefix(name)).unwrap_or(code))),
        (info, code) => Some((info.split_whitespace().next().unwrap_or_default(), code)),
    }
}

fn first_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
    (line, rest.trim_start_matches(['\r', '\n']))
}
