//! The worker's own side: it sheds what it inherited, confines itself, and runs one script.

pub mod fork_server;
mod last_words;
#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux.rs")]
#[cfg_attr(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))), path = "portable.rs")]
mod platform;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::fd::{FromRawFd, OwnedFd};

use rustix::process::{Resource, Rlimit};

use super::engine::{Engine, Link};
use super::frames;
use super::protocol::{FromWorker, Start, ToWorker};

/// Boa's parser takes about 28 KB for each level of nesting.
const STACK_BYTES: u64 = 64 << 20;
/// What the engine holds before the script allocates anything.
const ENGINE_BYTES: u64 = 8 << 20;

/// One side's ends of the pipes between a host and a worker: the worker's descriptors 0, 1 and 2.
pub struct Pipes {
    pub to_worker: OwnedFd,
    pub from_worker: OwnedFd,
    pub lifeline: OwnedFd,
}

impl Pipes {
    /// The host's ends, which never block, and the worker's.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (to_worker, from_worker, lifeline) = (io::pipe()?, io::pipe()?, io::pipe()?);
        rustix::io::ioctl_fionbio(&to_worker.1, true)?;
        rustix::io::ioctl_fionbio(&from_worker.0, true)?;
        Ok((
            Self { to_worker: to_worker.1.into(), from_worker: from_worker.0.into(), lifeline: lifeline.1.into() },
            Self { to_worker: to_worker.0.into(), from_worker: from_worker.1.into(), lifeline: lifeline.0.into() },
        ))
    }
}

/// Each layer of a worker's confinement, and whether this platform has it.
/// The memory limit counts only if the caller has seen it hold.
pub fn protections(memory_limit_held: bool) -> Vec<(&'static str, bool)> {
    vec![
        ("a process for each cell", true),
        ("no environment or inherited descriptors", true),
        ("computing-time limit", true),
        ("memory limit", memory_limit_held),
        ("system call filter", platform::filters_system_calls()),
    ]
}

/// The helper process: one worker, or a server that forks them.
pub fn main(arguments: &[OsString]) -> i32 {
    let serves = arguments.first().is_some_and(|first| first == fork_server::ARGUMENT);
    platform::on_large_stack(move || {
        let ready = isolate().and_then(|()| Engine::new().map_err(|error| io::Error::other(error.to_string())));
        match ready {
            Ok(engine) if serves => fork_server::serve(engine),
            Ok(engine) => work(engine),
            Err(error) => refuse(&error),
        }
    })
}

/// Runs other `work` on untrusted input under a worker's confinement, with the same three descriptors.
pub fn run_confined(memory_mib: u64, work: fn() -> io::Result<()>) -> i32 {
    platform::on_large_stack(move || {
        let limits = Limits::inherited();
        let confined = isolate().and_then(|()| platform::confine()).and_then(|()| limits.bound_memory(memory_mib));
        exit(confined.and_then(|()| work()).is_err().into())
    })
}

/// What a fork server and its workers have in common.
fn isolate() -> io::Result<()> {
    platform::isolate()?;
    std::env::set_current_dir("/")?;
    lower(Resource::Core, 0, 0)?;
    last_words::prepare()
}

/// Runs one script over the standard descriptors.
fn work(mut engine: Engine) -> ! {
    let limits = Limits::inherited();
    if let Err(error) = platform::confine() {
        refuse(&error);
    }
    // SAFETY: descriptor 0 is open, and nothing else in this process reads or closes it.
    let mut link = PipeLink { input: BufReader::new(unsafe { File::from_raw_fd(0) }), buffer: Vec::new() };
    last_words::write(frames::GREETING);
    let ToWorker::Start(start) = link.receive() else { exit(2) };
    if let Err(error) = limits.impose(&start) {
        last_words::crash(&format!("its limits could not be set: {error}"));
    }
    engine.run(&start, Box::new(link));
    // Exiting now would compete with the host for a core just as it reads the result.
    while rustix::io::read(rustix::stdio::stdin(), &mut [0; 512]).is_ok_and(|length| length > 0) {}
    exit(0)
}

/// The hard limits that the host ran under, which a cell's own cannot exceed.
struct Limits {
    seconds: u64,
    bytes: u64,
}

impl Limits {
    fn inherited() -> Self {
        let hard = |resource| rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX);
        // The kernel multiplies seconds into nanoseconds, and must not overflow.
        Self { seconds: hard(Resource::Cpu).min(u32::MAX.into()), bytes: hard(Resource::Data) }
    }

    fn impose(&self, start: &Start) -> io::Result<()> {
        // The soft limit lets the worker say why it dies. The hard one needs no help from it.
        let seconds = start.script_seconds.clamp(1, self.seconds.max(1));
        lower(Resource::Cpu, seconds, (seconds + 1).min(self.seconds))?;
        self.bound_memory(start.memory_mib)
    }

    fn bound_memory(&self, memory_mib: u64) -> io::Result<()> {
        if platform::LIMITS_MEMORY {
            let bytes = memory_mib.saturating_mul(1 << 20).saturating_add(ENGINE_BYTES).min(self.bytes);
            lower(Resource::Data, bytes, bytes)?;
        }
        Ok(())
    }
}

fn lower(resource: Resource, soft: u64, hard: u64) -> io::Result<()> {
    Ok(rustix::process::setrlimit(resource, Rlimit { current: Some(soft), maximum: Some(hard) })?)
}

/// Closes all but the standard descriptors, on any system.
fn close_listed_descriptors() -> io::Result<()> {
    let names = std::fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: the process has just started, so no object owns these.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

fn refuse(error: &io::Error) -> ! {
    last_words::write(&[frames::REFUSAL, error.to_string().as_bytes()].concat());
    exit(1)
}

fn exit(code: i32) -> ! {
    // SAFETY: ends the process at once, which is allowed anywhere, a signal handler included.
    unsafe { libc::_exit(code) }
}

/// The result of a C function that returns -1 and sets `errno`.
fn checked(result: impl Into<i64>) -> io::Result<()> {
    if result.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

struct PipeLink {
    input: BufReader<File>,
    buffer: Vec<u8>,
}

impl PipeLink {
    fn read(&mut self) -> Option<ToWorker> {
        let mut header = [0; frames::HEADER_BYTES];
        self.input.read_exact(&mut header).ok()?;
        let (tag, length) = frames::read_header(header);
        self.buffer.clear();
        self.buffer.resize(length.try_into().ok()?, 0);
        self.input.read_exact(&mut self.buffer).ok()?;
        frames::decode_to_worker(tag, &self.buffer)
    }
}

impl Link for PipeLink {
    fn send(&mut self, message: FromWorker) {
        self.buffer.clear();
        frames::encode_from_worker(&message, &mut self.buffer);
        last_words::write(&self.buffer);
    }

    fn receive(&mut self) -> ToWorker {
        self.read().unwrap_or_else(|| exit(0))
    }
}
