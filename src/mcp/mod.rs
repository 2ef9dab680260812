//! The MCP server. It translates between the protocol and the runtime, and holds no rule.

mod approval;
mod client;
mod descriptions;
mod fit;
pub mod http;
mod listing;
mod server;
pub mod stdio;
mod wire;
