//! `text += piece` in time that is proportional to the piece.
//!
//! A long text becomes a slice of a string with room to spare. To append to the slice that ends where that room
//! begins, the piece is written into the room, and the result is a longer slice. No string that a script holds changes.

use std::cell::RefCell;
use std::ops::Range;

use boa_engine::string::{JsStr, JsStrVariant};
use boa_engine::value::PreferredType;
use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue};

/// Copying a shorter text costs less than keeping room for it.
const LONG_TEXT: usize = 512;
/// How many texts can grow by turns.
const KEPT_BUFFERS: usize = 16;

/// The one that was used last is at the end.
#[derive(Default)]
struct Buffers(RefCell<Vec<Buffer>>);

struct Buffer {
    /// Only slices of its first `used` units are given out.
    whole: JsString,
    used: usize,
}

pub fn install(context: &mut Context) {
    context.insert_data(Buffers::default());
}

pub fn append(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (left, right) = (arguments.get_or_undefined(0), arguments.get_or_undefined(1));
    let Some(text) = left.as_string().filter(|text| text.len() >= LONG_TEXT) else { return left.add(right, context) };
    let piece = right.to_primitive(context, PreferredType::Default)?.to_string(context)?;

    let mut buffers = context.get_data::<Buffers>().expect("installed with the engine").0.borrow_mut();
    let known = buffers.iter().rposition(|buffer| buffer.ends_with(&text)).map(|index| buffers.remove(index));
    let extended = known.and_then(|mut buffer| buffer.push(piece.as_str()).then_some(buffer));
    let buffer = extended.unwrap_or_else(|| {
        buffers.retain(|buffer| buffer.whole.refcount() > Some(1));
        if buffers.len() == KEPT_BUFFERS {
            buffers.remove(0);
        }
        Buffer::of(text.as_str(), piece.as_str())
    });
    let joined = buffer.whole.slice(buffer.used - piece.len() - text.len(), buffer.used);
    buffers.push(buffer);
    Ok(joined.into())
}

fn addresses(text: JsStr) -> Range<usize> {
    match text.variant() {
        JsStrVariant::Latin1(bytes) => bytes.as_ptr().addr()..bytes.as_ptr_range().end.addr(),
        JsStrVariant::Utf16(units) => units.as_ptr().addr()..units.as_ptr_range().end.addr(),
    }
}

impl Buffer {
    fn of(text: JsStr, piece: JsStr) -> Self {
        // What the room holds does not matter.
        let room = text.get_expect(0..text.len() / 2);
        Self { whole: JsString::concat_array(&[text, piece, room]), used: text.len() + piece.len() }
    }

    fn ends_with(&self, text: &JsString) -> bool {
        let (used, text) = (addresses(self.whole.as_str().get_expect(0..self.used)), addresses(text.as_str()));
        used.start <= text.start && used.end == text.end
    }

    /// `false` if the piece does not fit.
    fn push(&mut self, piece: JsStr) -> bool {
        let is_narrow = self.whole.as_str().is_latin1();
        let Some(room) = self.whole.as_str().get(self.used..self.used + piece.len()).map(addresses) else {
            return false;
        };
        if is_narrow && !piece.is_latin1() && piece.iter().any(|unit| unit > 0xff) {
            return false;
        }
        let allocation = std::mem::take(&mut self.whole).into_raw();
        let start = allocation.as_ptr().with_addr(room.start);
        // SAFETY: `whole` was made by `concat_array`, and is too long to be a static string, so its units lie in the
        // allocation that `into_raw` points to. The room is within them and past `used`, where no slice reaches, and
        // `whole` itself is never given out. The pointer is taken back exactly once.
        unsafe {
            for (index, unit) in piece.iter().enumerate() {
                if is_narrow {
                    start.cast::<u8>().add(index).write(unit as u8);
                } else {
                    start.cast::<u16>().add(index).write(unit);
                }
            }
            self.whole = JsString::from_raw(allocation);
        }
        self.used += piece.len();
        true
    }
}
