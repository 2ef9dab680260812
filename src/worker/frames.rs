//! Messages as bytes: a tag, the length of the body, and the body.
//!
//! Large texts travel as they are, with no second layer of escaping.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::protocol::{Death, FromWorker, ToWorker};

pub const HEADER_BYTES: usize = 9;
/// The largest body that the host reads.
const MAX_BODY_BYTES: u64 = 64 << 20;

/// A worker's first bytes, sent once it is confined.
pub const GREETING: &[u8] = b"cellgate worker 1\n";
/// Sent instead, followed by the reason, when it cannot confine itself.
pub const REFUSAL: &[u8] = b"cellgate refusal:\n";
/// Last words, ready-made because a signal handler cannot allocate.
pub const OUT_OF_MEMORY: [u8; HEADER_BYTES] = header(tag::OUT_OF_MEMORY, 0);
pub const OUT_OF_TIME: [u8; HEADER_BYTES] = header(tag::OUT_OF_TIME, 0);
pub const OUT_OF_STACK: [u8; HEADER_BYTES] = header(tag::OUT_OF_STACK, 0);

mod tag {
    pub const START: u8 = 1;
    pub const RESOLVE: u8 = 2;
    pub const REJECT: u8 = 3;
    pub const TIMER: u8 = 4;
    pub const CLOCK: u8 = 5;

    pub const CALL: u8 = 16;
    pub const TEXT: u8 = 17;
    pub const WARNING: u8 = 18;
    pub const SET_TIMER: u8 = 19;
    pub const CLEAR_TIMER: u8 = 20;
    pub const READ_CLOCK: u8 = 21;
    pub const IDLE: u8 = 22;
    pub const RETURNED: u8 = 23;
    pub const THREW: u8 = 24;
    pub const IMAGE: u8 = 25;

    pub const OUT_OF_MEMORY: u8 = 32;
    pub const OUT_OF_TIME: u8 = 33;
    pub const OUT_OF_STACK: u8 = 34;
    pub const CRASHED: u8 = 35;
}

const fn header(tag: u8, length: u64) -> [u8; HEADER_BYTES] {
    let [a, b, c, d, e, f, g, h] = length.to_le_bytes();
    [tag, a, b, c, d, e, f, g, h]
}

/// The tag, and the length of the body.
pub fn read_header([tag, length @ ..]: [u8; HEADER_BYTES]) -> (u8, u64) {
    (tag, u64::from_le_bytes(length))
}

fn put(out: &mut Vec<u8>, tag: u8, parts: &[&[u8]]) {
    out.extend(header(tag, parts.iter().map(|part| part.len() as u64).sum()));
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

fn put_json(out: &mut Vec<u8>, tag: u8, body: &impl Serialize) {
    put(out, tag, &[&serde_json::to_vec(body).expect("messages are plain data")]);
}

fn json<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    serde_json::from_slice(body).ok()
}

fn text(body: &[u8]) -> Option<String> {
    str::from_utf8(body).ok().map(str::to_owned)
}

pub fn encode_to_worker(message: &ToWorker, out: &mut Vec<u8>) {
    match message {
        ToWorker::Start(start) => put_json(out, tag::START, start),
        ToWorker::Resolve { ordinal, reply } => {
            put(out, tag::RESOLVE, &[&ordinal.to_le_bytes(), reply.get().as_bytes()]);
        }
        ToWorker::Reject(failure) => put_json(out, tag::REJECT, failure),
        ToWorker::Timer { id } => put_json(out, tag::TIMER, id),
        ToWorker::Clock { unix_ms } => put_json(out, tag::CLOCK, unix_ms),
    }
}

pub fn decode_to_worker(tag: u8, body: &[u8]) -> Option<ToWorker> {
    Some(match tag {
        tag::START => ToWorker::Start(json(body)?),
        tag::RESOLVE => {
            let (ordinal, reply) = body.split_first_chunk()?;
            ToWorker::Resolve { ordinal: u32::from_le_bytes(*ordinal), reply: Arc::from(json::<Box<RawValue>>(reply)?) }
        }
        tag::REJECT => ToWorker::Reject(json(body)?),
        tag::TIMER => ToWorker::Timer { id: json(body)? },
        tag::CLOCK => ToWorker::Clock { unix_ms: json(body)? },
        _ => return None,
    })
}

pub fn encode_from_worker(message: &FromWorker, out: &mut Vec<u8>) {
    match message {
        FromWorker::Call { tool, arguments } => {
            put(out, tag::CALL, &[&(tool.len() as u64).to_le_bytes(), tool.as_bytes(), arguments.as_bytes()]);
        }
        FromWorker::Text(text) => put(out, tag::TEXT, &[text.as_bytes()]),
        FromWorker::Image(image) => put_json(out, tag::IMAGE, image),
        FromWorker::Warning(text) => put(out, tag::WARNING, &[text.as_bytes()]),
        FromWorker::SetTimer { id, delay_ms } => put_json(out, tag::SET_TIMER, &(id, delay_ms)),
        FromWorker::ClearTimer { id } => put_json(out, tag::CLEAR_TIMER, id),
        FromWorker::ReadClock => put(out, tag::READ_CLOCK, &[]),
        FromWorker::Idle { events } => put_json(out, tag::IDLE, events),
        // No JSON is empty, which leaves the empty body for `undefined`.
        FromWorker::Returned(value) => put(out, tag::RETURNED, &[value.as_deref().unwrap_or_default().as_bytes()]),
        FromWorker::Threw { message, location, rejected_call } => {
            put_json(out, tag::THREW, &(message, location, rejected_call));
        }
    }
}

pub fn encode_crash(reason: &str, out: &mut Vec<u8>) {
    put(out, tag::CRASHED, &[reason.as_bytes()]);
}

/// The first message in `bytes` and how many bytes it took, or `None` until all of it has come.
pub fn decode_from_worker(bytes: &[u8]) -> Result<Option<(FromWorker, usize)>, Death> {
    let Some((header, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let (tag, length) = read_header(*header);
    if length > MAX_BODY_BYTES {
        return Err(Death::Oversized { bytes: length, allowed: MAX_BODY_BYTES });
    }
    let Some(body) = rest.get(..length as usize) else { return Ok(None) };
    match message(tag, body) {
        Some(message) => Ok(Some((message, HEADER_BYTES + body.len()))),
        None => Err(death(tag, body)),
    }
}

fn message(tag: u8, body: &[u8]) -> Option<FromWorker> {
    Some(match tag {
        tag::CALL => {
            let (length, rest) = body.split_first_chunk()?;
            let (tool, arguments) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            FromWorker::Call { tool: text(tool)?, arguments: text(arguments)? }
        }
        tag::TEXT => FromWorker::Text(text(body)?),
        tag::IMAGE => FromWorker::Image(json(body)?),
        tag::WARNING => FromWorker::Warning(text(body)?),
        tag::SET_TIMER => json(body).map(|(id, delay_ms)| FromWorker::SetTimer { id, delay_ms })?,
        tag::CLEAR_TIMER => FromWorker::ClearTimer { id: json(body)? },
        tag::READ_CLOCK => FromWorker::ReadClock,
        tag::IDLE => FromWorker::Idle { events: json(body)? },
        tag::RETURNED => FromWorker::Returned(Some(text(body)?).filter(|value| !value.is_empty())),
        tag::THREW => {
            let (message, location, rejected_call) = json(body)?;
            FromWorker::Threw { message, location, rejected_call }
        }
        _ => return None,
    })
}

fn death(tag: u8, body: &[u8]) -> Death {
    Death::Crashed(match tag {
        tag::OUT_OF_MEMORY => return Death::OutOfMemory,
        tag::OUT_OF_TIME => return Death::OutOfTime,
        tag::OUT_OF_STACK => "The script overflowed the stack: its code or its data nests too deeply. \
                              Flatten the nesting, or use a loop instead of recursion."
            .to_owned(),
        tag::CRASHED => format!(
            "The JavaScript engine failed ({}). Write that step of the script in another way.",
            crate::base::shorten(&String::from_utf8_lossy(body), 500)
        ),
        _ => "The script's process sent a malformed message and was stopped.".to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::cell::Location;

    #[test]
    fn a_message_is_decoded_only_when_it_is_whole() {
        let location = Some(Location { line: 3, column: 4 });
        for message in [
            FromWorker::Call { tool: "notes.é\0".into(), arguments: "{}".into() },
            FromWorker::Text(String::new()),
            FromWorker::Warning("await".into()),
            FromWorker::SetTimer { id: 1, delay_ms: u64::MAX },
            FromWorker::ClearTimer { id: 1 },
            FromWorker::ReadClock,
            FromWorker::Idle { events: 2 },
            FromWorker::Returned(None),
            FromWorker::Returned(Some("null".into())),
            FromWorker::Threw { message: "no".into(), location, rejected_call: Some(1) },
        ] {
            let mut bytes = Vec::new();
            encode_from_worker(&message, &mut bytes);
            let length = bytes.len();
            assert!((0..length).all(|cut| decode_from_worker(&bytes[..cut]) == Ok(None)), "{message:?}");
            bytes.extend(OUT_OF_TIME);
            assert_eq!(decode_from_worker(&bytes), Ok(Some((message, length))));
            assert_eq!(decode_from_worker(&bytes[length..]), Err(Death::OutOfTime));
        }
    }

    #[test]
    fn an_oversized_message_is_refused_by_its_header() {
        let (bytes, allowed) = (MAX_BODY_BYTES + 1, MAX_BODY_BYTES);
        assert_eq!(decode_from_worker(&header(tag::TEXT, bytes)), Err(Death::Oversized { bytes, allowed }));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn a_whole_frame_of_any_bytes_is_a_message_or_a_death(tag in 0..40u8, body: Vec<u8>) {
            let mut bytes = Vec::new();
            put(&mut bytes, tag, &[&body]);
            if let Ok(decoded) = decode_from_worker(&bytes) {
                prop_assert_eq!(decoded.map(|(_, length)| length), Some(bytes.len()));
            }
        }
    }
}
