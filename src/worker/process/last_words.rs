//! Writing to the host, and telling it why the process dies.
//!
//! A forked worker is not the host's child, so its exit status could not carry the reason.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rustix::io::Errno;

use super::{checked, exit};
use crate::worker::frames;

const SIGNAL_STACK_BYTES: usize = 64 << 10;

/// A frame is partly written, so last words would land inside it.
static WRITING: AtomicBool = AtomicBool::new(false);
static TIME_RAN_OUT: AtomicBool = AtomicBool::new(false);

pub fn write(frame: &[u8]) {
    WRITING.store(true, SeqCst);
    write_all(frame);
    WRITING.store(false, SeqCst);
    if TIME_RAN_OUT.load(SeqCst) {
        die(&frames::OUT_OF_TIME);
    }
}

pub fn crash(reason: &str) -> ! {
    let mut frame = Vec::new();
    frames::encode_crash(reason, &mut frame);
    die(&frame)
}

/// Turns a panic, and each signal that a limit raises, into a last frame.
pub fn prepare() -> io::Result<()> {
    std::panic::set_hook(Box::new(|panic| match panic.payload_as_str().unwrap_or("a panic") {
        // These are how the standard library and Boa refuse a size that no allocator could give.
        reason if reason.contains("capacity overflow") || reason.contains("overflow during string allocation") => {
            die(&frames::OUT_OF_MEMORY)
        }
        reason => crash(reason),
    }));

    let memory = Vec::<u8>::with_capacity(SIGNAL_STACK_BYTES).leak();
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIGNAL_STACK_BYTES };
    // SAFETY: the stack is leaked, so it outlives every signal. Zeroes are a valid `sigaction` and
    // `sigset_t`, and the handler does only what is async-signal-safe.
    unsafe {
        checked(libc::sigaltstack(&stack, std::ptr::null_mut()))?;
        let mut action: libc::sigaction = std::mem::zeroed();
        // The host's thread may have had these blocked, and a mask is inherited.
        checked(libc::sigprocmask(libc::SIG_SETMASK, &action.sa_mask, std::ptr::null_mut()))?;
        action.sa_sigaction = on_signal as extern "C" fn(libc::c_int) as libc::sighandler_t;
        action.sa_flags = libc::SA_ONSTACK;
        for signal in [libc::SIGXCPU, libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS] {
            checked(libc::sigaction(signal, &action, std::ptr::null_mut()))?;
        }
    }
    Ok(())
}

extern "C" fn on_signal(signal: libc::c_int) {
    match signal {
        libc::SIGXCPU if WRITING.load(SeqCst) => TIME_RAN_OUT.store(true, SeqCst),
        libc::SIGXCPU => die(&frames::OUT_OF_TIME),
        // Panics and stack overflows never get as far as `abort`, which leaves a failed allocation.
        libc::SIGABRT => die(&frames::OUT_OF_MEMORY),
        _ => die(&frames::OUT_OF_STACK),
    }
}

fn die(frame: &[u8]) -> ! {
    write_all(frame);
    exit(1)
}

fn write_all(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match rustix::io::write(rustix::stdio::stdout(), bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(Errno::INTR) => {}
            Err(_) => exit(0),
        }
    }
}
