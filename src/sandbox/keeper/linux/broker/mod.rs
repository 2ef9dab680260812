//! Doing a few narrow things on a command's behalf.
//!
//! The kernel pauses the command at certain system calls and asks the broker. The broker either does the work itself,
//! on its own copy of the arguments, or passes the call back. Passing grants nothing, since the mounts and Landlock
//! still judge that call. So a command that changes the arguments meanwhile gains nothing by it.

mod call;
mod files;
mod lender;
mod listener;
mod ports;
mod programs;
mod seams;
mod terminals;

use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use call::{Call, Kind};
use files::Files;
pub use listener::Invitation;
use listener::{Listener, Reply, Request};
use ports::Ports;
use seams::Seams;

use crate::base::lock;
use crate::config::SandboxLevel;
use crate::sandbox::protocol::Blueprint;

pub struct Broker {
    /// The command's process sends the listener over this.
    socket: UnixStream,
    desk: Arc<Mutex<Desk>>,
}

enum Desk {
    Closed,
    WithMounts(Seams),
    WithoutMounts(Box<Files>, Ports),
}

impl Broker {
    pub fn new(plan: &Blueprint, level: SandboxLevel, brokers_ports: bool) -> io::Result<(Self, Invitation)> {
        let (desk, mut kinds) = match level {
            SandboxLevel::Full => (Desk::WithMounts(Seams::new(&plan.rules)), Seams::SERVES.to_vec()),
            SandboxLevel::Landlock => {
                (Desk::WithoutMounts(Box::new(Files::new(plan)?), Ports::default()), Files::SERVES.to_vec())
            }
            SandboxLevel::None => (Desk::Closed, Vec::new()),
        };
        if brokers_ports {
            kinds.extend(Ports::SERVES);
        }
        let (socket, invitation) = Invitation::new(&call::numbers(&kinds))?;
        Ok((Self { socket, desk: Arc::new(Mutex::new(desk)) }, invitation))
    }

    /// Files that the command must be allowed to run, wherever the broker puts them.
    pub fn blank_programs(&self) -> Vec<PathBuf> {
        match &*lock(&self.desk) {
            Desk::WithoutMounts(files, _) => files.programs.blanks().to_vec(),
            _ => Vec::new(),
        }
    }

    /// Call it before the command starts, since even that is a question.
    pub fn start(&self) -> io::Result<()> {
        let (socket, desk) = (self.socket.try_clone()?, self.desk.clone());
        let attend = move || {
            let Some(listener) = Listener::receive(&socket) else { return };
            while let Some(request) = listener.next() {
                let reply = lock(&desk).serve(&request);
                request.answer(reply);
            }
        };
        crate::base::detach(attend)
    }

    /// Call it once all of the command's processes have ended.
    pub fn finish(self) {
        if let Desk::WithoutMounts(files, _) = std::mem::replace(&mut *lock(&self.desk), Desk::Closed) {
            files.finish();
        }
    }
}

impl Desk {
    fn serve(&mut self, request: &Request) -> Reply {
        if matches!(self, Self::WithoutMounts(files, _) if files.is_idle_for(Kind::of(request))) {
            return Reply::Pass;
        }
        let served = Call::read(request).and_then(|call| match (self, call) {
            (Self::Closed, _) => Ok(Reply::Pass),
            (Self::WithMounts(seams), Call::File(call)) => seams.serve(call),
            (Self::WithMounts(_), Call::Socket(_)) => Ok(Reply::Pass),
            (Self::WithoutMounts(files, _), Call::File(call)) => files.serve(&call),
            (Self::WithoutMounts(_, ports), Call::Socket(call)) => ports.serve(request, call),
        });
        served.unwrap_or_else(|error| match Kind::of(request) {
            // Nothing else guards these two, so they are never passed back.
            Some(Kind::ChangeMode | Kind::Socket) => Reply::of(Err(error)),
            // The kernel says better than we can what is wrong with the arguments.
            _ => Reply::Pass,
        })
    }
}
