//! Watching one command: its output line by line, its deadline, a request to stop, and its end.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use crate::base::poll::{is_readable, readable};
use crate::jobs::command::Capture;
use crate::jobs::logs::LogWriter;
use crate::sandbox::Confined;
use crate::toolchains::{Reader, Stream, printable};

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// A longer line is taken as several. A compiler's message is one line of JSON, and can be long.
const LINE_BYTES: usize = 4 << 20;
const CHUNK_BYTES: usize = 64 << 10;
/// More than a pipe can hold, so that a process that escaped and still writes cannot delay the end.
const DRAINED_CHUNKS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    Deadline,
    Stop,
    Flood,
}

/// What becomes of the output, besides the log.
pub enum Sink<'a> {
    Parsed(&'a mut Reader),
    Captured(&'a mut Capture),
}

struct Pipe {
    stream: Stream,
    /// `None` once it has closed.
    source: Option<PipeReader>,
    unfinished_line: Vec<u8>,
}

pub struct Pump<'a> {
    pipes: [Pipe; 2],
    sink: Sink<'a>,
    logs: &'a mut LogWriter,
    chunk: Vec<u8>,
}

impl<'a> Pump<'a> {
    pub fn new(stdout: PipeReader, stderr: PipeReader, sink: Sink<'a>, logs: &'a mut LogWriter) -> Self {
        let pipe = |stream, source| Pipe { stream, source: Some(source), unfinished_line: Vec::new() };
        Self {
            pipes: [pipe(Stream::Stdout, stdout), pipe(Stream::Stderr, stderr)],
            sink,
            logs,
            chunk: vec![0; CHUNK_BYTES],
        }
    }

    /// Returns when `process` has ended, and says whether we ended it.
    pub fn run(mut self, process: &Confined, stop: &File, deadline: Instant) -> Option<Interruption> {
        let (mut interruption, mut alarm) = (None, deadline);
        loop {
            let open: Vec<_> = (0..2).filter(|index| self.pipes[*index].source.is_some()).collect();
            let mut watched = vec![process.as_fd()];
            watched.extend(self.pipes.iter().filter_map(|pipe| pipe.source.as_ref()).map(AsFd::as_fd));
            watched.extend(interruption.is_none().then(|| stop.as_fd()));
            let ready = readable(&watched, alarm.saturating_duration_since(Instant::now()));
            if ready[0] {
                break;
            }
            open.iter().zip(&ready[1..]).filter(|(_, ready)| **ready).for_each(|(index, _)| self.read(*index));
            self.logs.flush();
            let asked_to_stop = ready.get(1 + open.len()) == Some(&true);
            let has_flooded = interruption.is_none() && matches!(&self.sink, Sink::Captured(it) if it.is_flooded());
            if asked_to_stop || has_flooded || Instant::now() >= alarm {
                if interruption.is_some() {
                    process.kill()
                } else {
                    process.terminate()
                }
                interruption.get_or_insert(match (asked_to_stop, has_flooded) {
                    (true, _) => Interruption::Stop,
                    (_, true) => Interruption::Flood,
                    _ => Interruption::Deadline,
                });
                alarm = Instant::now() + GRACE;
            }
        }
        self.drain();
        interruption
    }

    /// Takes what is in the pipes, without waiting for a process that may still hold them.
    fn drain(&mut self) {
        for index in 0..2 {
            for _ in 0..DRAINED_CHUNKS {
                match &self.pipes[index].source {
                    Some(source) if is_readable(source, Duration::ZERO) => self.read(index),
                    _ => break,
                }
            }
            let pipe = &mut self.pipes[index];
            if !pipe.unfinished_line.is_empty() {
                pipe.deliver(&mut self.sink, self.logs);
            }
        }
        self.logs.flush();
    }

    fn read(&mut self, index: usize) {
        let pipe = &mut self.pipes[index];
        let length = match pipe.source.as_mut().map(|source| source.read(&mut self.chunk)) {
            Some(Ok(length @ 1..)) => length,
            Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => return,
            _ => return pipe.source = None,
        };
        let bytes = match &mut self.sink {
            Sink::Parsed(_) => &self.chunk[..length],
            Sink::Captured(capture) => capture.take(pipe.stream, &self.chunk[..length]),
        };
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let whole = piece.strip_suffix(b"\n");
            pipe.unfinished_line.extend_from_slice(whole.unwrap_or(piece));
            if whole.is_some() || pipe.unfinished_line.len() >= LINE_BYTES {
                pipe.deliver(&mut self.sink, self.logs);
            }
        }
    }
}

impl Pipe {
    fn deliver(&mut self, sink: &mut Sink, logs: &mut LogWriter) {
        let line = String::from_utf8_lossy(&self.unfinished_line);
        let shown = match sink {
            Sink::Parsed(reader) => reader.line(self.stream, &line),
            Sink::Captured(_) => Some((self.stream, printable(&line))),
        };
        if let Some((stream, shown)) = shown {
            logs.push(stream, &shown);
        }
        self.unfinished_line.clear();
    }
}
