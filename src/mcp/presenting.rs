//! A result as a client gets it.

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;

use super::brief::Brevity;
use super::fit;
use crate::cell::Image;
use crate::runtime::entry::Served;

/// Some clients show a model only the structured form and some only the text, so both hold it all.
pub fn present(served: &Served, brevity: Brevity) -> CallToolResult {
    let mut result = serde_json::to_value(served).expect("a result has string keys and no failing serializer");
    let output = result["output"].as_object_mut().filter(|it| it.contains_key("verdict"));
    let images = output.and_then(|it| Vec::<Image>::deserialize(it.shift_remove("images")?).ok());
    let mut presented = match brevity.apply(served, result) {
        result if served.success() => CallToolResult::structured(result),
        error => CallToolResult::structured_error(fit::within(served, error, fit::ERROR_BYTES)),
    };
    presented.content.extend(images.into_iter().flatten().map(|it| ContentBlock::image(it.data, it.mime_type)));
    presented
}
