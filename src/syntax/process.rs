//! A parser's own side: it confines itself, and then answers requests until its input ends.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};

use super::outline;
use super::protocol::{Request, Task};
use super::search::Searcher;
use crate::worker;

pub fn main(arguments: &[OsString]) -> i32 {
    let Some(memory_mib) = arguments.first().and_then(|it| it.to_str()?.parse().ok()) else { return 2 };
    worker::run_confined(memory_mib, serve)
}

fn serve() -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let (mut searchers, mut line) = (BTreeMap::new(), String::new());
    while input.read_line(&mut line)? > 0 {
        let Request { language, task, text_bytes } = serde_json::from_str(&std::mem::take(&mut line))?;
        let text = io::read_to_string(input.by_ref().take(text_bytes as u64))?;
        let mut reply = match task {
            Task::Prepare(query) => serde_json::to_vec(&Searcher::new(&query, language).map(|searcher| {
                let needle = searcher.needle().to_owned();
                searchers.insert(language, searcher);
                needle
            })),
            Task::Search(most) => {
                let searcher = searchers.get(&language).ok_or("no search was prepared");
                serde_json::to_vec(&searcher.map(|it| it.search(&text, most)))
            }
            Task::Outline => serde_json::to_vec(&Ok::<_, String>(outline::symbols(language, &text))),
        }?;
        reply.push(b'\n');
        output.write_all(&reply).and_then(|()| output.flush())?;
    }
    Ok(())
}
