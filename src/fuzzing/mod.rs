//! The bodies of the targets in `fuzz/`. They are here because the parsers are private.

use std::path::Path;

use serde_json::{Value, json};

use crate::base::sha256_hex;
use crate::history::Recording;
use crate::host::past::Past;
use crate::report::{self, Report};
use crate::toolchains::{Format, Reader, Stream};
use crate::worker;
use crate::workspace::Document;
use crate::workspace::edit::{self, Action, Edit, LineRange, Pick, Selector};

/// Each frame that decodes must take up some of the bytes, and no more than there are.
pub fn frames(mut data: &[u8]) {
    while let Ok(Some((_, length))) = worker::frames::decode_from_worker(data) {
        assert!(length > 0);
        data = &data[length..];
    }
}

/// Any text is prepared or refused.
pub fn source(data: &[u8]) {
    let _ = worker::source::prepare(&String::from_utf8_lossy(data).into());
}

/// `data` is a file and then its edits, parted by the byte 1. An edit is three bytes that choose its
/// kind and its numbers, an anchor, the byte 2 and the new text.
pub fn edits(data: &[u8]) {
    let mut parts = data.split(|&byte| byte == 1);
    let file = parts.next().unwrap_or_default();
    let edits: Vec<_> = parts.filter_map(decode_edit).collect();
    let _ = edit::apply(file, &edits, true, 1 << 20);
    if let Some(document) = Document::decode(file) {
        assert_eq!(edit::apply(file, &[], true, 1 << 20).ok().as_deref(), Some(file));
        assert!(document.is_lossy() || document.rewrite(&document.text()) == file);
    }
}

fn decode_edit(part: &[u8]) -> Option<Edit> {
    let (&[kind, first, last], texts) = part.split_first_chunk()?;
    let texts = String::from_utf8_lossy(texts);
    let (anchor, new_text) = texts.split_once('\u{2}').unwrap_or((&texts, ""));
    let number = |byte: u8| if byte == u8::MAX { usize::MAX } else { usize::from(byte % 8) };
    let (lines, new_text) = (LineRange { first: number(first), last: number(last) }, new_text.to_owned());
    let Some(&action) = [Action::Replace, Action::InsertBefore, Action::InsertAfter].get(usize::from(kind % 4)) else {
        return Some(Edit::Lines { lines, new_text });
    };
    let pick = [Pick::Only, Pick::Occurrence(lines.first), Pick::All(lines.last)][usize::from(kind / 4 % 3)];
    let selector = Selector { scope: (kind >= 128).then_some(lines), pick };
    Some(Edit::Anchored { anchor: anchor.into(), action, new_text, selector })
}

/// The checksum is put right first, as it is no defence against a file that was made on purpose.
pub fn recording(data: &[u8]) {
    let _ = Recording::from_json(&String::from_utf8_lossy(data));
    let Ok(mut file @ Value::Object(_)) = serde_json::from_slice(data) else { return };
    file["sha256"] = json!(sha256_hex(file["cell"].to_string().as_bytes()));
    let Ok(recording) = Recording::from_json(&file.to_string()) else { return };
    let mut past = Past::of(&recording.steps);
    while past.any_event(u32::MAX).is_some() {}
    let _ = (past.read_clock(), recording.exchanges(), recording.to_json());
    let _ = report::junit::report(&Report::new(&recording.result, Some(&recording)), "cell");
    let _ = report::html::page(&recording);
}

/// Every parser reads every line, on either stream.
pub fn validator_output(data: &[u8]) {
    let go = Format::Own { toolchain: &crate::toolchains::go::TOOLCHAIN, module: Some("example.invalid/shop".into()) };
    for format in [Format::of(&crate::toolchains::rust::TOOLCHAIN), Format::FileList, Format::Mixed, go] {
        let mut reader = Reader::new(&format, Path::new("/project"), Path::new("/project/part"));
        for stream in [Stream::Stdout, Stream::Stderr] {
            String::from_utf8_lossy(data).split('\n').for_each(|line| drop(reader.line(stream, line)));
        }
        reader.finish();
    }
}

/// `data` is a file, the byte 1 and a patch. Whatever parses is applied or refused.
pub fn patches(data: &[u8]) {
    let (file, text) = data.split_at(data.iter().position(|&byte| byte == 1).unwrap_or(0));
    let text = String::from_utf8_lossy(text.strip_prefix(&[1]).unwrap_or(text));
    for patch in crate::workspace::patch::parse(&text).unwrap_or_default() {
        let _ = (patch.path(), patch.vacates(), patch.starts_from_nothing(), patch.apply(file, 1 << 20));
    }
}

/// Each line is a message from the Python or Node client.
pub fn client_protocol(data: &[u8]) {
    data.split(|&byte| byte == b'\n').for_each(crate::embed::read_without_acting);
}
