//! Turns the submitted text into a program for the engine.

/// A script whose value is the cell's promise.
pub fn prepare(source: &str) -> String {
    format!("(async()=>{{{{\n{source}\n}}}})()")
}
