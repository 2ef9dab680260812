//! The command line's grammar.

use clap::{Parser, Subcommand};

use super::global::Global;
use super::{
    approve, call, draft, gc, jobs, log, reconcile, replay, run, serve, setup, show, store, token, undo, validate,
};

/// Runs a short script, a cell, against a project, and gives a receipt for every effect.
#[derive(Parser)]
#[command(
    name = "cellgate",
    version,
    after_help = "Exit status: 0 ok, 1 failed or stale, 2 bad usage, 3 unknown, 4 pending, 130 cancelled."
)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a cell
    Run(run::Run),
    /// Run validators on the workspace as it is, and wait for them
    Validate(validate::Validate),
    /// Call one tool, as a served client would
    Call(call::CallTool),
    /// Serve agents over MCP, on stdio or HTTP
    Serve(serve::Serve),
    /// Serve the program that started this one, as the Python and Node packages need
    Embed,
    /// Make, list or revoke the bearer tokens of `serve --http`
    #[command(subcommand)]
    Token(token::Token),
    /// List the cells of this workspace or of a shared store, newest first
    Log(log::Log),
    /// Show one cell: its source, calls, diff, diagnostics and receipt
    Show(show::Show),
    /// Run a recorded cell again against its record, with no effect
    Replay(replay::Replay),
    /// List, show, land or drop drafts
    #[command(subcommand)]
    Draft(draft::Draft),
    /// Take a cell's edit back
    Undo(undo::Undo),
    /// Recover interrupted edits, and list or settle what stays unknown
    Reconcile(reconcile::Reconcile),
    /// List, follow or stop validators
    Jobs(jobs::Jobs),
    /// Drop old history and give its space back
    Gc(gc::Gc),
    /// Let a held cell make its change and go on
    Approve(approve::Decision),
    /// End a held cell without its change
    Reject(approve::Decision),
    /// Rebuild a snapshot in an empty folder
    Restore(undo::Restore),
    /// Save cells and their snapshots to a folder or a bucket
    Push(store::Push),
    /// Fetch pushed cells, to show, replay and restore them here
    Pull(store::Pull),
    /// Write a commented cellgate.toml for this project
    Init,
    /// Check the sandbox, the toolchains, the configuration and the state folder
    Doctor,
    /// Let this cellgate.toml, as it is now, widen the sandbox and start other servers
    Trust,
    /// Print TypeScript declarations of all that a cell can use
    Types,
    /// Print completions for a shell
    Completions(setup::Completions),
}
