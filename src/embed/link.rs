//! One line of JSON for each message, on standard input and output.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::tools::parse_arguments;

/// How long a program that has closed its end gets to read what is left.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// The body is read later, so that whatever is wrong with it can be told to the right id.
#[derive(Deserialize)]
pub struct Incoming {
    pub id: u64,
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(default)]
    pub progress: bool,
    body: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Open,
    Run,
    Call,
    Approve,
    Reject,
    Describe,
    Cancel,
    Answer,
    #[serde(other)]
    Unknown,
}

impl Incoming {
    pub fn body<T: DeserializeOwned>(&self) -> Result<T, String> {
        parse_arguments(self.body.as_ref().map_or("{}", |it| it.get()))
    }
}

#[derive(Clone)]
pub struct Link {
    lines: UnboundedSender<String>,
    unwritten: Arc<AtomicUsize>,
}

impl Link {
    /// With the lines that are to be written.
    pub fn unconnected() -> (Self, UnboundedReceiver<String>) {
        let (lines, to_write) = mpsc::unbounded_channel();
        (Self { lines, unwritten: Arc::default() }, to_write)
    }

    /// The messages end with the input, or at a line that is no message: nothing after that can be trusted.
    pub fn over_standard_streams() -> io::Result<(Self, UnboundedReceiver<Incoming>)> {
        let ((link, mut to_write), (heard, incoming)) = (Self::unconnected(), mpsc::unbounded_channel());
        let (unwritten, complainer) = (link.unwritten.clone(), link.clone());
        thread::Builder::new().spawn(move || {
            while let Some(line) = to_write.blocking_recv() {
                let _ = io::stdout().write_all(line.as_bytes());
                unwritten.fetch_sub(1, Ordering::SeqCst);
            }
        })?;
        thread::Builder::new().spawn(move || {
            for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
                match serde_json::from_slice(&line) {
                    Ok(message) => drop(heard.send(message)),
                    Err(error) => return complainer.reply(0, Err::<(), _>(format!("a line is no message: {error}"))),
                }
            }
        })?;
        Ok((link, incoming))
    }

    pub fn send(&self, id: u64, kind: &str, body: &impl Serialize) {
        self.unwritten.fetch_add(1, Ordering::SeqCst);
        let _ = self.lines.send(format!("{}\n", json!({"id": id, "type": kind, "body": body})));
    }

    /// For what is soon outdated, so that a slow reader builds up no backlog.
    pub fn send_if_idle(&self, id: u64, kind: &str, body: &impl Serialize) {
        if self.unwritten.load(Ordering::SeqCst) == 0 {
            self.send(id, kind, body);
        }
    }

    pub fn reply(&self, id: u64, outcome: Result<impl Serialize, String>) {
        match outcome {
            Ok(result) => self.send(id, "result", &result),
            Err(message) => self.send(id, "error", &json!({"message": message})),
        }
    }

    pub async fn flush(&self) {
        let written = async {
            while self.unwritten.load(Ordering::SeqCst) > 0 {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        let _ = tokio::time::timeout(LAST_WORDS, written).await;
    }
}
