//! Keeps a result short enough that no client cuts it, since a cut could take the receipt.

use serde_json::{Map, Value, json};

use crate::runtime::entry::Served;

/// Clients cut an error at about 10,000 characters. The rest is room for those that write the JSON afresh.
pub const ERROR_BYTES: usize = 9_000;
/// They cut any other result at 40,000.
pub const RESULT_BYTES: usize = 36_000;
/// Ids, digests and codes are shorter than this, and so are never cut.
const SMALLEST_SHARE: usize = 160;
const BYTES_PER_ITEM: usize = 16;
/// More than any object of ours has, so only another server's lose fields.
const FEWEST_FIELDS: usize = 40;
const MARK: &str = "…[cut]…";

/// `result` is the JSON of `served`.
pub fn within(served: &Served, result: Value, bytes: usize) -> Value {
    match served {
        Served::Cell(_) => cell(result, bytes),
        Served::Call(_) => call(result, bytes),
    }
}

fn cell(result: Value, bytes: usize) -> Value {
    shrink(result, bytes, |result, share| {
        let mut cut = cut_value(result, share);
        let (whole, output) = (&result["output"], &mut cut["output"]);
        let mut omitted = 0;
        output["content"] = cut_content(&whole["content"], share, &mut omitted);
        if let Some(result) = whole.get("result") {
            let json = result.to_string();
            omitted += json.len().saturating_sub(share);
            output["result"] = if json.len() > share { cut_text(&json, share).into() } else { result.clone() };
        }
        if omitted > 0 {
            let earlier = whole["output_truncated"]["omitted_bytes"].as_u64().unwrap_or(0);
            output["output_truncated"] = json!({"omitted_bytes": earlier + omitted as u64});
        }
        warn(output, "this result was shortened, but not its receipt; read_cell gives all of it, from `page: 1` on");
        cut
    })
}

fn call(result: Value, bytes: usize) -> Value {
    shrink(result, bytes, |result, share| {
        let mut cut = cut_value(result, share);
        warn(&mut cut, "this result's long texts and lists were shortened; ask for less, or for a `page` of read_cell");
        cut
    })
}

/// Gives each part of `result` a smaller and smaller share, until the whole fits.
fn shrink(result: Value, bytes: usize, cut: impl Fn(&Value, usize) -> Value) -> Value {
    let fits = |value: &Value| value.to_string().len() <= bytes;
    if fits(&result) {
        return result;
    }
    let shares = std::iter::successors(Some(bytes), |share| Some(share * 3 / 4));
    let mut attempts = shares.take_while(|&share| share > SMALLEST_SHARE).map(|share| cut(&result, share));
    attempts.find(fits).unwrap_or_else(|| cut(&result, SMALLEST_SHARE))
}

fn cut_value(value: &Value, share: usize) -> Value {
    let most = share / BYTES_PER_ITEM;
    match value {
        Value::String(text) => cut_text(text, share).into(),
        Value::Array(items) => items.iter().take(most).map(|item| cut_value(item, share)).collect(),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| {
                (cut_text(name, share), if name == "effect_receipt" { value.clone() } else { cut_value(value, share) })
            };
            fields.iter().take(most.max(FEWEST_FIELDS)).map(field).collect::<Map<_, _>>().into()
        }
        other => other.clone(),
    }
}

/// The items share one allowance, in order.
fn cut_content(content: &Value, share: usize, omitted: &mut usize) -> Value {
    let (mut kept, mut room) = (Vec::new(), share);
    for text in content.as_array().into_iter().flatten().filter_map(Value::as_str) {
        if room > 0 {
            kept.push(cut_text(text, room));
        }
        *omitted += text.len().saturating_sub(room);
        room = room.saturating_sub(text.len().max(1));
    }
    kept.into()
}

/// Keeps both ends: a message ends with what to do, and a log with what went wrong.
pub fn cut_text(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes.div_ceil(2)));
    [&text[..head], MARK, &text[tail..]].concat()
}

fn warn(holder: &mut Value, warning: &str) {
    match &mut holder["warnings"] {
        Value::Array(warnings) => warnings.push(warning.into()),
        none => *none = json!([warning]),
    }
}
