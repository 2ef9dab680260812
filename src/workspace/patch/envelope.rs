//! The `*** Begin Patch` form, which has no line numbers.

use super::{FilePatch, Hunk, Mark, NO_MARK, Reader};
use crate::workspace::WriteRefusal;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const UPDATE: &str = "*** Update File:";
const DELETE: &str = "*** Delete File:";

pub fn opens(line: &str) -> bool {
    [BEGIN, ADD, UPDATE, DELETE].iter().any(|it| line.starts_with(it))
}

pub(super) fn read(reader: &mut Reader) -> Result<Vec<FilePatch>, WriteRefusal> {
    let (mut files, mut is_inside) = (Vec::new(), false);
    while let Some(line) = reader.advance() {
        let path_after = |marker| line.strip_prefix(marker).map(|it| Some(it.trim().to_owned()));
        if let Some(to) = path_after(ADD) {
            files.push(FilePatch { to, hunks: vec![new_content(reader)], ..FilePatch::default() });
        } else if let Some(from) = path_after(DELETE) {
            files.push(FilePatch { from, ..FilePatch::default() });
        } else if let Some(from) = path_after(UPDATE) {
            let idle = reader.fault("is followed by no hunk");
            let to = reader.take("*** Move to:").map(|it| it.trim().to_owned()).or_else(|| from.clone());
            let file = FilePatch { from, to, hunks: hunks(reader), ..FilePatch::default() };
            files.push(Some(file).filter(|it| !it.is_idle()).ok_or(idle)?);
        } else if is_inside && !line.trim().is_empty() && !line.starts_with(END) {
            return Err(reader.fault(NO_MARK));
        } else if line.starts_with("@@") || line.starts_with("diff --git ") {
            return Err(
                reader.fault("is outside `*** Begin Patch` and `*** End Patch`; give each form a change of its own")
            );
        }
        is_inside = (is_inside || opens(line)) && !line.starts_with(END);
    }
    if is_inside && reader.lines.iter().any(|it| it.starts_with(BEGIN)) {
        return Err(reader.fault("is the last, and is not `*** End Patch`, so the patch may have been cut short"));
    }
    Ok(files)
}

fn new_content(reader: &mut Reader) -> Hunk {
    let mut hunk = Hunk::default();
    while let Some(line) = reader.peek(0).filter(|it| it.is_empty() || it.starts_with('+')) {
        hunk.lines.push((Mark::Added, line.get(1..).unwrap_or_default().into()));
        reader.advance();
    }
    reader.trim(&mut hunk);
    hunk
}

fn hunks(reader: &mut Reader) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    loop {
        let (mut hunk, start) = (Hunk::default(), reader.next);
        while let Some(header) = reader.take("@@") {
            super::unified::read_hunk_header(header, &mut hunk);
        }
        while reader.peek(0).and_then(|line| hunk.take(line)).is_some() {
            reader.advance();
            if reader.take("\\").is_some() {
                hunk.note_missing_newline();
            }
        }
        reader.trim(&mut hunk);
        hunk.is_last |= reader.take("*** End of File").is_some();
        hunks.extend((!hunk.lines.is_empty()).then_some(hunk));
        if reader.next == start {
            return hunks;
        }
    }
}
