//! The MCP server, driven with bare JSON-RPC, and other servers as tools.

mod approvals;
mod bad_input;
mod batches;
mod brief;
mod cells;
mod changing_workspace;
mod client;
mod declarations;
mod http;
mod listing;
mod odd_servers;
mod other_servers;
mod other_servers_http;
mod waiting;
pub mod web;

const READ: &str = "execute_code_mode";
const VALIDATE: &str = "execute_effectful_code_mode";
const DRAFT: &str = "execute_draft_code_mode";
const MUTATE: &str = "execute_mutating_code_mode";
