//! The MCP server. It translates between the protocol and the runtime, and holds no rule.

mod approval;
mod batches;
pub mod brief;
mod client;
mod descriptions;
mod fit;
pub mod http;
mod listing;
mod presenting;
mod server;
pub mod stdio;
mod tasks;
mod wire;
