//! `delete` and `clear` on a `Map` or a `Set`.
//!
//! Boa closes the gap that an entry leaves, which takes time in proportion to the whole, unless an iterator exists.
//! Then it leaves a mark, and closes all the gaps at once when the last iterator is collected.

use boa_engine::builtins::map::ordered_map::OrderedMap;
use boa_engine::builtins::set::ordered_set::OrderedSet;
use boa_engine::object::builtins::{JsMap, JsSet};
use boa_engine::{Context, JsObject, JsResult, JsValue, js_string};

use crate::worker::engine::patching::{self, Attempt};
use crate::worker::engine::session::Session;

/// Closing a gap among fewer entries costs less than an iterator.
const MANY_ENTRIES: usize = 64;
/// About what a mark takes.
const MARK_BYTES: usize = 64;

pub fn install(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    for prototype in [classes.map().prototype(), classes.set().prototype()] {
        patching::wrap(&prototype, js_string!("delete"), context, before_delete)?;
        patching::wrap(&prototype, js_string!("clear"), context, clear)?;
    }
    Ok(())
}

/// How many entries there are, and how many marks.
fn counts(collection: &JsObject) -> Option<(usize, usize)> {
    let of_map = collection.downcast_ref::<OrderedMap<JsValue>>().map(|it| (it.len(), it.full_len() - it.len()));
    of_map.or_else(|| collection.downcast_ref::<OrderedSet>().map(|it| (it.len(), it.full_len() - it.len())))
}

/// Makes an iterator and drops it, so that it lasts until the next collection.
fn keep_gaps(collection: JsObject, context: &mut Context) -> JsResult<()> {
    match JsSet::from_object(collection) {
        Ok(set) => set.keys(context).map(drop),
        Err(map) => JsMap::from_object(map)?.keys(context).map(drop),
    }
}

fn before_delete(this: &JsValue, _: &[JsValue], context: &mut Context) -> Attempt {
    let Some(collection) = this.as_object() else { return Ok(None) };
    match counts(&collection) {
        Some((MANY_ENTRIES.., 0)) => keep_gaps(collection, context)?,
        Some((_, 1..)) => Session::of(context).note_hidden_bytes(MARK_BYTES),
        _ => {}
    }
    Ok(None)
}

/// Boa's own leaves an iterator at its old index, past what is added next. Deleting each entry does not.
fn clear(this: &JsValue, _: &[JsValue], context: &mut Context) -> Attempt {
    let Some(collection) = this.as_object() else { return Ok(None) };
    let Some((entries, _)) = counts(&collection) else { return Ok(None) };
    if let Some(mut map) = collection.downcast_mut::<OrderedMap<JsValue>>() {
        let keys: Vec<_> = map.iter().map(|(key, _)| key.clone()).collect();
        keys.iter().rev().for_each(|key| drop(map.remove(key)));
    } else if let Some(mut set) = collection.downcast_mut::<OrderedSet>() {
        let items: Vec<_> = set.iter().cloned().collect();
        items.iter().rev().for_each(|item| _ = set.delete(item));
    }
    if let Some((_, 1..)) = counts(&collection) {
        Session::of(context).note_hidden_bytes(entries * MARK_BYTES);
    }
    Ok(Some(JsValue::undefined()))
}
