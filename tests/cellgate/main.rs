//! Drives the real binary from outside. One test binary, so that it links once.

mod docs;
mod drafts;
mod files;
mod harness;
mod host;
mod layers;
mod mcp;
mod model;
mod reports;
mod sandbox;
mod scripts;
mod validators;
