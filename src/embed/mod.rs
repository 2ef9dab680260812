//! Serving the program that started this process, as the Python and Node packages do. docs/protocol.md has the messages.

mod guide;
mod link;
mod opening;
mod program_tools;
mod requests;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::link::{Incoming, Kind, Link};
use self::program_tools::ProgramTools;
use crate::host::Caller;
use crate::runtime::Runtime;

/// Returns once the program has left, or `stop` is cancelled, and every cell has been drained and recorded.
pub async fn serve(stop: CancellationToken) -> std::io::Result<()> {
    let (link, mut incoming) = Link::over_standard_streams()?;
    let mut next = async || stop.run_until_cancelled(incoming.recv()).await.flatten();
    let tools = Arc::new(ProgramTools::new(link.clone()));
    let Some(first) = next().await else { return Ok(()) };
    let opened = opening::open(&first, &tools);
    link.reply(first.id, opened.as_ref().map(opening::greeting).map_err(String::clone));
    if let Ok(runtime) = opened {
        let mut session =
            Session { runtime, link: link.clone(), tools, callers: HashMap::new(), tasks: JoinSet::new() };
        while let Some(message) = next().await {
            session.hear(message);
        }
        session.end().await;
    }
    link.flush().await;
    Ok(())
}

/// Takes a message as far as it can go without a runtime.
#[cfg(fuzzing)]
pub fn read_without_acting(line: &[u8]) {
    let Ok(message) = serde_json::from_slice::<Incoming>(line) else { return };
    let tools = Arc::new(ProgramTools::new(Link::unconnected().0));
    match message.kind {
        Kind::Open => {
            let declared = opening::read(&message).map(|it| it.tools).unwrap_or_default();
            declared.into_iter().for_each(|it| drop(tools.tool(it).into_callable()));
        }
        Kind::Answer => {
            drop(program_tools::Ending::of(&message).into_answer("tool", crate::cell::Class::Mutation).settle())
        }
        _ => drop(message.body().and_then(requests::Run::into_request).map(|it| (it.check(1 << 20), it.fingerprint()))),
    }
}

struct Session {
    runtime: Runtime,
    link: Link,
    tools: Arc<ProgramTools>,
    /// By the id of each request that may still be running.
    callers: HashMap<u64, Caller>,
    tasks: JoinSet<u64>,
}

impl Session {
    fn hear(&mut self, message: Incoming) {
        while let Some(ended) = self.tasks.try_join_next() {
            ended.iter().for_each(|id| drop(self.callers.remove(id)));
        }
        match message.kind {
            Kind::Answer => self.tools.hear_answer(&message),
            Kind::Cancel => self.callers.get(&message.id).into_iter().for_each(|caller| caller.cancel.cancel()),
            _ => self.start(message),
        }
    }

    fn start(&mut self, request: Incoming) {
        let (id, runtime, link) = (request.id, self.runtime.clone(), self.link.clone());
        let mut caller = runtime.caller();
        if request.progress {
            let link = link.clone();
            caller.progress = Some(Arc::new(move |it| {
                link.send_if_idle(id, "progress", &json!({"command": it.command_summary, "line": it.line}));
            }));
        }
        self.callers.insert(id, caller.clone());
        self.tasks.spawn(async move {
            link.reply(id, requests::answer(&runtime, &request, caller).await);
            id
        });
    }

    /// Scripts stop, started edits finish, and validators go on as jobs.
    async fn end(mut self) {
        for caller in self.callers.values() {
            caller.gone.cancel();
            caller.cancel.cancel();
        }
        self.tools.lose_program();
        while self.tasks.join_next().await.is_some() {}
        self.runtime.drain().await;
    }
}
