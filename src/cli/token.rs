//! `cellgate token`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::exit::Exit;
use super::global::Global;
use super::terminal::{self, BOLD, DIM, GREEN, PLAIN, Page};
use crate::cell::Scope;
use crate::mcp::http::tokens::Tokens;

#[derive(Subcommand)]
pub enum Token {
    /// Make a token and print it. It cannot be shown again
    Create {
        /// Names it in the list and in the record of an approval
        name: String,
        /// Of project:read, project:write, job:run and command:run
        #[arg(long, required = true, value_name = "A,B", value_delimiter = ',', value_parser = super::global::scope)]
        scopes: Vec<Scope>,
    },
    /// List this workspace's tokens
    List,
    /// Stop a token from working, in running servers too
    Revoke { name: String },
}

impl Token {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let (tokens, mut page) = (Tokens::of(global.runtime()?.project()), Page::default());
        let document = match self {
            Self::Create { name, scopes } => {
                let secret = tokens.create(&name, scopes.clone())?;
                page.line(PLAIN, &secret);
                json!({"name": name, "scopes": scopes, "token": secret})
            }
            Self::List => {
                let mut listed = Vec::new();
                for token in tokens.list()? {
                    let scopes: Vec<_> = token.scopes.iter().map(Scope::to_string).collect();
                    page.put(BOLD, format_args!("{:<20} ", token.name)).line(PLAIN, scopes.join(","));
                    listed.push(json!({"name": token.name, "scopes": scopes, "created_ms": token.created_ms}));
                }
                if listed.is_empty() {
                    page.line(DIM, "no tokens; `cellgate token create NAME --scopes A,B` makes one");
                }
                json!({"tokens": listed})
            }
            Self::Revoke { name } => {
                tokens.revoke(&name)?;
                page.put(GREEN, "revoked ").line(PLAIN, &name);
                json!({"revoked": name})
            }
        };
        if global.json {
            terminal::print_json(&document);
        } else {
            page.print();
        }
        Ok(Exit::Ok)
    }
}
