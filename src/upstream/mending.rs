//! Mending a server's message before the library reads it, which would refuse all of it for one odd part.

use rmcp::model::{ContentBlock, Tool};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::base::json_text::mend_surrogates;

/// The longest message that is read.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub fn mend(message: &[u8]) -> String {
    let text = mend_surrogates(&String::from_utf8_lossy(message));
    let Ok(mut message) = serde_json::from_str::<Value>(&text) else { return text };
    let Some(result) = message.get_mut("result").and_then(Value::as_object_mut) else { return text };
    if let Some(Value::Array(tools)) = result.get_mut("tools") {
        *tools = std::mem::take(tools).into_iter().filter_map(usable_tool).collect();
        // The library sends a cursor back only as a string.
        result.retain(|name, value| name != "nextCursor" || value.is_string() || value.is_number());
        if let Some(cursor @ Value::Number(_)) = result.get_mut("nextCursor") {
            *cursor = cursor.to_string().into();
        }
    } else if let Some(Value::Array(blocks)) = result.get_mut("content") {
        *blocks = std::mem::take(blocks).into_iter().map(usable_block).collect();
    } else {
        return text;
    }
    result.retain(|name, value| name != "_meta" || value.is_object());
    message.to_string()
}

fn usable_tool(mut tool: Value) -> Option<Value> {
    let schema = tool.as_object_mut()?.entry("inputSchema").or_insert(Value::Null);
    if !schema.is_object() {
        *schema = json!({"type": "object"});
    }
    without_odd_fields(tool, &["name", "inputSchema"], |it| Tool::deserialize(it).is_ok())
}

/// A block of no known kind is passed on as text.
fn usable_block(block: Value) -> Value {
    let needed = ["type", "text", "data", "mimeType", "resource", "uri", "name"];
    without_odd_fields(block.clone(), &needed, |it| ContentBlock::deserialize(it).is_ok())
        .unwrap_or_else(|| json!({"type": "text", "text": format!("[a block that is not MCP] {block}")}))
}

/// `value` with those of its fields that leave it `readable`. `None` if even the `needed` ones do not.
fn without_odd_fields(value: Value, needed: &[&str], readable: fn(&Value) -> bool) -> Option<Value> {
    if readable(&value) {
        return Some(value);
    }
    let Value::Object(fields) = value else { return None };
    let (kept, others): (Map<_, _>, Map<_, _>) = fields.into_iter().partition(|it| needed.contains(&&*it.0));
    let bare = Some(Value::Object(kept)).filter(readable)?;
    let fits = |(name, field): &(String, Value)| {
        let mut with_it = bare.clone();
        with_it[name] = field.clone();
        readable(&with_it)
    };
    let fitting: Vec<_> = others.into_iter().take(32).filter(fits).collect();
    Some(bare.as_object()?.clone().into_iter().chain(fitting).collect())
}
