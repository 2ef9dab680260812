//! A job's output on disk, bounded: one log that can be paged, and the end of each stream.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Folder;
use crate::toolchains::Stream;

const LOG: &str = "log";
/// The log keeps this much of the start. What was written never moves, so offsets stay good.
const LOG_HEAD_BYTES: usize = 8 << 20;
/// How much of the end is kept: of the log once it is full, and of each stream.
const END_BYTES: usize = 64 << 10;
const PAGE_BYTES: u64 = 32 << 10;
/// The size of a tail in a validator's result.
const TAIL_LINES: usize = 80;
const TAIL_BYTES: usize = 8 << 10;

fn file_name(stream: Stream) -> &'static str {
    match stream {
        Stream::Stdout => "stdout",
        Stream::Stderr => "stderr",
    }
}

/// The last `lines` lines of `text`.
pub fn last_lines(text: &str, lines: usize) -> &str {
    let Some(skipped) = lines.checked_sub(1) else { return "" };
    let breaks = text.strip_suffix('\n').unwrap_or(text).rmatch_indices('\n');
    &text[breaks.map(|(at, _)| at + 1).nth(skipped).unwrap_or(0)..]
}

/// At most the last `bytes` of `text`, from the start of a line unless one line is all there is.
fn last_bytes(text: &str, bytes: usize) -> &str {
    let Some(start) = text.len().checked_sub(bytes).filter(|start| *start > 0) else { return text };
    let end = &text[text.ceil_char_boundary(start)..];
    end.split_once('\n').map(|(_, whole)| whole).filter(|whole| !whole.is_empty()).unwrap_or(end)
}

/// Text of which only the end is wanted, in memory and perhaps in a file.
#[derive(Default)]
struct End {
    text: String,
    /// How much of `text` the file has.
    saved: usize,
    dropped: u64,
}

impl End {
    fn push(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        if self.text.len() > 2 * END_BYTES {
            let cut = self.text.len() - last_bytes(&self.text, END_BYTES).len();
            self.text.drain(..cut);
            (self.saved, self.dropped) = (0, self.dropped + cut as u64);
        }
    }

    fn save(&mut self, path: &Path) -> io::Result<()> {
        if self.saved == 0 && self.dropped > 0 {
            let next = path.with_extension("next");
            append(&next, &self.text)?;
            fs::rename(next, path)?;
        } else if self.saved < self.text.len() {
            append(path, &self.text[self.saved..])?;
        }
        self.saved = self.text.len();
        Ok(())
    }
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    File::options().append(true).create(true).mode(0o600).open(path)?.write_all(text.as_bytes())
}

/// The supervisor's side. A disk that fails costs the logs, and never the result.
pub(super) struct LogWriter {
    folder: Folder,
    unsaved: String,
    head_bytes: usize,
    overflow: End,
    streams: [End; 2],
    failure: Option<io::Error>,
}

impl LogWriter {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            unsaved: String::new(),
            head_bytes: 0,
            overflow: End::default(),
            streams: Default::default(),
            failure: None,
        }
    }

    pub fn push(&mut self, stream: Stream, line: &str) {
        self.streams[stream as usize].push(line);
        if self.head_bytes < LOG_HEAD_BYTES {
            self.head_bytes += line.len() + 1;
            self.unsaved.extend([line, "\n"]);
        } else {
            self.overflow.push(line);
        }
    }

    pub fn flush(&mut self) {
        let unsaved = std::mem::take(&mut self.unsaved);
        if self.failure.is_none() {
            self.failure = self.save(&unsaved).err();
        }
    }

    fn save(&mut self, unsaved: &str) -> io::Result<()> {
        if !unsaved.is_empty() {
            append(&self.folder.join(LOG), unsaved)?;
        }
        let mut streams = [Stream::Stdout, Stream::Stderr].into_iter();
        streams.try_for_each(|stream| self.streams[stream as usize].save(&self.folder.join(file_name(stream))))
    }

    pub fn tail(&self, stream: Stream) -> String {
        result_tail(&self.streams[stream as usize].text).to_owned()
    }

    /// Gives a warning if the logs are incomplete.
    pub fn close(mut self) -> Option<String> {
        if self.overflow.dropped > 0 {
            self.unsaved += &format!("[{} bytes of output left out]\n", self.overflow.dropped);
        }
        self.unsaved += &self.overflow.text;
        self.flush();
        self.failure.map(|error| format!("the job's log is incomplete ({error}); its result stands"))
    }
}

fn result_tail(text: &str) -> &str {
    last_bytes(last_lines(text, TAIL_LINES), TAIL_BYTES)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct LogPage {
    /// stdout and stderr, in the order that they came.
    pub text: String,
    pub offset: u64,
    /// The `log_offset` of the next page.
    pub next_offset: u64,
    pub total_bytes: u64,
    pub has_more: bool,
}

/// The readers' side. A log that is missing reads as empty.
impl Folder {
    pub fn log_bytes(&self) -> u64 {
        fs::metadata(self.join(LOG)).map_or(0, |metadata| metadata.len())
    }

    pub fn page(&self, offset: u64) -> LogPage {
        let total_bytes = self.log_bytes();
        let offset = offset.min(total_bytes);
        let mut bytes = read_range(self.join(LOG), offset, PAGE_BYTES.min(total_bytes - offset)).unwrap_or_default();
        // A character that the page's end has cut belongs to the next page.
        let cut = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        bytes.truncate(if cut < bytes.len() { bytes.len() - cut } else { bytes.len() });
        let next_offset = offset + bytes.len() as u64;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        LogPage { text, offset, next_offset, total_bytes, has_more: next_offset < total_bytes }
    }

    /// The last `lines` lines of a stream, or as many as a result has. `None` if none were saved.
    pub fn tail(&self, stream: Stream, lines: Option<usize>) -> Option<String> {
        let bytes = fs::read(self.join(file_name(stream))).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        Some(
            lines
                .map_or_else(|| result_tail(&text), |lines| last_bytes(last_lines(&text, lines), END_BYTES))
                .to_owned(),
        )
    }

    pub fn latest_line(&self) -> Option<String> {
        const ENOUGH: u64 = 1000;
        let bytes = read_range(self.join(LOG), self.log_bytes().saturating_sub(ENOUGH), ENOUGH).ok()?;
        String::from_utf8_lossy(&bytes).lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned)
    }
}

fn read_range(path: PathBuf, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_are_whole_lines() {
        assert_eq!([0, 1, 2, 9].map(|lines| last_lines("a\nb\nc\n", lines)), ["", "c\n", "b\nc\n", "a\nb\nc\n"]);
        assert_eq!([3, 6, 9].map(|bytes| last_bytes("one\nééé\n", bytes)), ["é\n", "éé\n", "ééé\n"]);
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end_and_pages_without_cutting_a_character() {
        let state = tempfile::tempdir().unwrap();
        let folder = Folder::of(&crate::base::StateFolder::at(state.path()), &"job".into());
        folder.create().unwrap();
        let mut writer = LogWriter::new(folder.clone());
        for number in 0..1000 {
            writer.push(Stream::Stdout, &format!("{number} {}", "€".repeat(4000)));
            writer.flush();
        }
        assert_eq!(writer.close(), None);
        let (mut text, mut page) = (String::new(), LogPage { has_more: true, ..LogPage::default() });
        while page.has_more {
            page = folder.page(page.next_offset);
            text += &page.text;
        }
        assert_eq!(text, fs::read_to_string(folder.join(LOG)).unwrap());
        assert!(text.len() < LOG_HEAD_BYTES + 3 * END_BYTES);
        assert!(text.starts_with("0 €") && text.contains(" bytes of output left out]\n"));
        assert!(last_lines(&text, 1).starts_with("999 €"));
        assert!(folder.tail(Stream::Stdout, Some(2)).unwrap().starts_with("998 €"));
        assert!(fs::metadata(folder.join("stdout")).unwrap().len() <= 2 * END_BYTES as u64);
    }
}
