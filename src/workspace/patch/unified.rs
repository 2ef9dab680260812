//! Unified diffs, with or without git's further headers.

use super::{FileMode, FilePatch, Hunk, Mark, NO_MARK, Reader, binary, envelope, names};
use crate::workspace::WriteRefusal;

const GIT: &str = "diff --git ";
const FENCE: &str = "```";
/// Ends a mail from `git format-patch`.
const SIGNATURE: &str = "-- ";

pub fn opens(line: &str) -> bool {
    line.starts_with(GIT) || line.starts_with("--- ")
}

/// How many old and new lines a hunk claims to have left.
type Counts = Option<(isize, isize)>;

pub(super) fn read(reader: &mut Reader) -> Result<Vec<FilePatch>, WriteRefusal> {
    let (mut files, mut is_git) = (Vec::<FilePatch>::new(), false);
    // The line at which the last hunk broke off. Counts may be wrong, so no later change is passed over as prose.
    let mut broken_off = None;
    while let Some(line) = reader.peek(0) {
        if line.starts_with(GIT) || is_file_header(reader) {
            is_git = line.starts_with(GIT);
            files.push(if is_git { git_header(reader)? } else { file_header(reader, None)? });
            broken_off = Some(reader.next);
        } else if let Some(ranges) = line.strip_prefix("@@") {
            reader.advance();
            let no_file = "has no `--- a/PATH` and `+++ b/PATH` lines before it";
            let file = files.last_mut().ok_or_else(|| reader.fault(no_file))?;
            let mut hunk = hunk(reader, ranges, is_git)?;
            if file.from.is_none() {
                hunk.lines.iter_mut().filter(|it| it.1.is_empty()).for_each(|it| it.0 = Mark::Added);
            }
            let only_adds = hunk.old_lines().next().is_none();
            if (hunk.lacks_additions || hunk.is_short && only_adds) && !is_at_a_boundary(reader) {
                reader.advance();
                return Err(reader.fault(NO_MARK));
            }
            file.hunks.extend((!hunk.lines.is_empty()).then_some(hunk));
            broken_off = Some(reader.next);
        } else {
            reader.advance();
            let is_whole = files.last().and_then(|it| it.hunks.last()).is_some_and(|it| !it.is_short);
            pass_over(reader, line, &mut broken_off, is_whole)?;
        }
    }
    match files.iter().find(|it| it.is_idle()) {
        Some(file) => Err(super::mismatch("the patch names the file, but has no hunk for it").at_path(file.path())),
        None => Ok(files),
    }
}

/// Refuses a line outside any file's part, if passing it over would leave some of the change unmade.
fn pass_over(
    reader: &mut Reader,
    line: &str,
    broken_off: &mut Option<usize>,
    is_whole: bool,
) -> Result<(), WriteRefusal> {
    match *broken_off {
        _ if line == SIGNATURE || starts_a_commit(line) => *broken_off = None,
        // An item of a list, in the prose after a block of code.
        Some(at) if is_whole && reader.lines[at].starts_with(FENCE) && (line.starts_with("- ") || line == "---") => {}
        Some(_) if line.trim_start().starts_with("@@ ") => return Err(reader.fault("starts a hunk, but is indented")),
        Some(at) if line.starts_with(['-', '+']) && at + 1 == reader.next => {
            return Err(reader.fault("has no `@@` line before it"));
        }
        Some(at) if line.starts_with(['-', '+']) => {
            reader.next = at + 1;
            return Err(reader.fault(NO_MARK));
        }
        _ if envelope::opens(line) => {
            return Err(reader.fault("is of another form; give each form a change of its own"));
        }
        _ if line.starts_with("Binary files ") && line.ends_with(" differ") => {
            return Err(reader.fault("has no content; make the patch with `git diff --binary`"));
        }
        _ if line.starts_with("Only in ") && line.contains(": ") => {
            return Err(reader.fault("has no content; make the patch with `diff -N`, or with git"));
        }
        _ => {}
    }
    Ok(())
}

/// Whether what comes next plainly is no part of a file's content.
fn is_at_a_boundary(reader: &Reader) -> bool {
    let is_start = |line: &str| ["@@", "diff ", "Index: ", "*** ", FENCE].iter().any(|it| line.starts_with(it));
    is_file_header(reader) || reader.peek(0).is_none_or(is_start)
}

fn starts_a_commit(line: &str) -> bool {
    let id = line.strip_prefix("From ").or(line.strip_prefix("commit ")).and_then(|it| it.get(..7));
    id.is_some_and(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn is_file_header(reader: &Reader) -> bool {
    let starts = |ahead, prefix| reader.peek(ahead).is_some_and(|it| it.starts_with(prefix));
    starts(0, "--- ") && starts(1, "+++ ")
}

/// The `---` and `+++` lines. `known` is the path, if git's own line has told it.
fn file_header(reader: &mut Reader, known: Option<String>) -> Result<FilePatch, WriteRefusal> {
    let fields = [reader.take("--- "), reader.take("+++ ")].map(Option::unwrap_or_default);
    // `diff -N` shows a deleted file as an empty one from the start of 1970, in the local time zone.
    let is_deleted = ["\t1970-01-01 ", "\t1969-12-31 "].iter().any(|it| fields[1].contains(it))
        && reader.peek(0).is_some_and(|it| it.contains(" +0,0 @@"));
    let sides = fields.map(names::of_side);
    let (from, to) = match (sides, known) {
        ([None, _] | [_, None], _) => return Err(reader.fault("or the line before it has a name that is not UTF-8")),
        ([Some(None), Some(None)], _) => return Err(reader.fault("names no file")),
        ([Some(old), Some(new)], Some(path)) => (old.map(|_| path.clone()), new.map(|_| path)),
        ([Some(old), Some(new)], None) => names::without_prefixes(old, new),
    };
    Ok(FilePatch { from, to: to.filter(|_| !is_deleted), ..FilePatch::default() })
}

fn git_header(reader: &mut Reader) -> Result<FilePatch, WriteRefusal> {
    let path = names::of_git_line(reader.take(GIT).unwrap_or_default());
    let nameless = reader.fault("does not tell which file is meant");
    let mut file = FilePatch { from: path.clone(), to: path.clone(), ..FilePatch::default() };
    let mut is_moved = false;
    while let Some(line) = reader.advance() {
        let words: Vec<_> = line.splitn(4, ' ').collect();
        let name = |skipped: &str| names::unquoted(&line[skipped.len()..]).ok_or_else(|| reader.fault("is not UTF-8"));
        match words[..] {
            ["old", "mode", bits] => file.old_mode = Some(mode(reader, bits)?),
            ["new", "mode", bits] => file.new_mode = Some(mode(reader, bits)?),
            ["new", "file", "mode", bits] => (file.from, file.new_mode) = (None, Some(mode(reader, bits)?)),
            ["deleted", "file", "mode", bits] => (file.to, file.old_mode) = (None, Some(mode(reader, bits)?)),
            [how @ ("rename" | "copy"), "from", _, ..] => {
                (file.from, file.is_copy, is_moved) = (Some(name(&format!("{how} from "))?), how == "copy", true);
            }
            [how @ ("rename" | "copy"), "to", _, ..] => file.to = Some(name(&format!("{how} to "))?),
            ["index", ids, ref bits @ ..] => {
                (file.old_id, file.new_id) = ids.split_once("..").map(|(old, new)| (old.into(), new.into())).unzip();
                file.old_mode = bits.first().map(|it| mode(reader, it)).transpose()?.or(file.old_mode);
            }
            ["similarity" | "dissimilarity", "index", _] => {}
            ["Binary", "files", ..] => file.binary = Some(binary::Data::Withheld),
            ["GIT", "binary", "patch"] => file.binary = Some(binary::read(reader)?),
            _ => {
                reader.next -= 1;
                break;
            }
        }
    }
    if is_file_header(reader) {
        let named = file_header(reader, path.clone())?;
        if !is_moved {
            let keep = |said: Option<String>, named: Option<String>| named.filter(|_| said.is_some() || path.is_none());
            (file.from, file.to) = (keep(file.from, named.from), keep(file.to, named.to));
        }
    }
    if file.from.is_none() && file.to.is_none() { Err(nameless) } else { Ok(file) }
}

fn mode(reader: &Reader, bits: &str) -> Result<FileMode, WriteRefusal> {
    match u32::from_str_radix(bits.trim(), 8) {
        Ok(0o120_000) => Ok(FileMode::Link),
        Ok(bits @ 0o100_000..=0o107_777) if bits & 0o100 != 0 => Ok(FileMode::Executable),
        Ok(0o100_000..=0o107_777) => Ok(FileMode::Plain),
        _ => Err(reader.fault("has the mode of neither a file nor a link; a patch cannot change a submodule")),
    }
}

fn hunk(reader: &mut Reader, header: &str, is_git: bool) -> Result<Hunk, WriteRefusal> {
    if header.starts_with('@') {
        return Err(reader.fault("is of a merge; make the patch against one parent"));
    }
    let mut hunk = Hunk::default();
    let mut left = read_hunk_header(header, &mut hunk);
    let is_spent = |left: Counts| left.is_some_and(|(old, new)| old <= 0 && new <= 0);
    while let Some(line) = reader.peek(0) {
        // A removed `-- x` and an added `++ y` look like a header. In git's diffs, a real one has a line before it.
        let may_be_header = !is_git || left.is_none() || is_spent(left);
        let is_header =
            may_be_header && is_file_header(reader) && reader.peek(2).is_some_and(|it| it.starts_with("@@"));
        let is_signature = line == SIGNATURE && is_spent(left) && reader.peek(1).is_some_and(starts_with_digit);
        if line.starts_with('\\') {
            hunk.note_missing_newline();
        } else if let Some(mark) = (!is_header && !is_signature).then(|| hunk.take(line)).flatten() {
            left = left
                .map(|(old, new)| (old - isize::from(mark != Mark::Added), new - isize::from(mark != Mark::Removed)));
        } else {
            break;
        }
        reader.advance();
    }
    reader.trim(&mut hunk);
    hunk.is_short = left.is_some_and(|(old, new)| old >= 0 && new >= 0 && old + new > 0);
    hunk.lacks_additions = hunk.is_short && left.is_some_and(|(old, new)| new > old);
    if hunk.lacks_additions && reader.peek(0).is_none() && hunk.lines.last().is_some_and(|it| it.0 == Mark::Removed) {
        return Err(reader.fault("is its last, but its hunk promises new lines; was the patch cut short?"));
    }
    Ok(hunk)
}

fn starts_with_digit(line: &str) -> bool {
    line.starts_with(|it: char| it.is_ascii_digit())
}

/// `header` is what follows the first `@@`. Where it has no numbers, it may name a line that comes before the hunk.
pub(super) fn read_hunk_header(header: &str, hunk: &mut Hunk) -> Counts {
    let range = |word: Option<&str>, sign| {
        let word = word?.strip_prefix(sign)?.trim_end_matches('@');
        let (start, count) = word.split_once(',').unwrap_or((word, "1"));
        Some((start.parse::<usize>().ok()?, isize::try_from(count.parse::<u32>().ok()?).ok()?))
    };
    let mut words = header.split_whitespace();
    let Some(((start, old), (_, new))) = range(words.next(), '-').zip(range(words.next(), '+')) else {
        let heading = header.split("@@").map(str::trim).filter(|it| !it.trim_matches('.').is_empty()).last();
        hunk.headings.extend(heading.map(String::from));
        return None;
    };
    hunk.label = header.split_once("@@").map(|it| it.1.trim().to_owned()).filter(|it| !it.is_empty());
    hunk.offset = Some(start.saturating_sub(usize::from(old > 0)));
    Some((old, new))
}
