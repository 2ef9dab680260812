//! `cellgate serve`.

use std::io::{IsTerminal, Write};
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use super::global::Global;
use super::global::scope;
use super::{signals, terminal};
use crate::cell::Scope;
use crate::mcp::http::tokens::Tokens;
use crate::mcp::{http, stdio};
use crate::report::inert;
use crate::runtime::Runtime;

#[derive(Args)]
pub struct Serve {
    /// Grant only these, of project:read, project:write, job:run and command:run. No token gets more
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = scope)]
    scopes: Option<Vec<Scope>>,
    /// Give brief results, unless a call says `brief: false`
    #[arg(long)]
    brief: bool,
    /// Serve streamable HTTP in place of stdio, on a loopback PORT or on HOST:PORT
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Also accept this Host header, such as the name of a proxy
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Also accept this Origin header, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN", requires = "http", value_parser = origin)]
    allow_origin: Vec<String>,
}

impl Serve {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let runtime = global.builder().scopes(self.scopes.as_deref().unwrap_or(Scope::ALL)).build()?;
        let stop = CancellationToken::new();
        signals::cancel_on_signal(&stop)?;
        runtime.host().notices.iter().for_each(|notice| terminal::print_warning(notice));
        if let Some(address) = &self.http {
            let listener = listen(address, &runtime, global).await?;
            let allowed = http::Allowed { hosts: self.allow_host, origins: self.allow_origin };
            http::serve(runtime, self.brief, listener, allowed, stop).await?;
        } else {
            if std::io::stdin().is_terminal() {
                note("serving MCP on standard input and output, for a client to start; Ctrl-D ends it");
            }
            stdio::serve(runtime, self.brief, stop).await?;
        }
        Ok(Exit::Ok)
    }
}

/// The program's first message says what the command line otherwise would.
pub async fn embed() -> Result<Exit> {
    let stop = CancellationToken::new();
    signals::cancel_on_signal(&stop)?;
    // On one of the runtime's own threads, a message and the cell that it wakes need no change of thread.
    crate::base::joined(tokio::spawn(crate::embed::serve(stop))).await?;
    Ok(Exit::Ok)
}

async fn listen(address: &str, runtime: &Runtime, global: &Global) -> Result<TcpListener> {
    let bound = match address.strip_prefix(':').unwrap_or(address).parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    let listener = bound.with_context(|| format!("cannot listen on `{address}`; give a free PORT or HOST:PORT"))?;
    let (address, has_tokens) = (listener.local_addr()?, !Tokens::of(runtime.project()).list()?.is_empty());
    note(&format!("listening on {}", http::url(address)));
    if !address.ip().is_loopback() {
        note("other machines can connect and nothing is encrypted; put TLS in front, and name it with --allow-host");
    }
    if !has_tokens {
        note("every request needs a token, and there is none yet; run `cellgate token create NAME --scopes A,B`");
    }
    if global.json {
        terminal::print_json(&json!({"url": http::url(address)}));
    }
    Ok(listener)
}

/// Standard output is the protocol's.
fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "cellgate: {}", inert(text));
}

/// With its port spelt out, so that it stands for that port alone.
fn origin(text: &str) -> Result<String, &'static str> {
    let spell = |url: url::Url| {
        let port = url.port_or_known_default().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{}://{}{port}", url.scheme(), url.host()?))
    };
    text.parse().ok().and_then(spell).ok_or("an origin is a scheme and a host, such as https://app.example.com")
}
