//! `cellgate approve` and `cellgate reject`.

use anyhow::Result;
use clap::Args;

use super::arguments::Global;
use super::exit::{Exit, Refused};
use super::run;
use crate::approval::{self, ApprovalError};

#[derive(Args)]
pub struct Decision {
    /// The held cell: its id, a unique prefix, or `last`
    cell: String,
}

impl Decision {
    pub async fn approve(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        let approve = async |caller| runtime.approve_as(&self.cell, &person(), caller).await;
        let (result, cancelled) = run::attend(&runtime, global, approve).await?;
        let result = result.map_err(refusal)?;
        run::present(global, &result, run::recording_of(&runtime, &result).as_ref());
        Ok(if cancelled && !result.success { Exit::Cancelled } else { Exit::of(&result) })
    }

    pub fn reject(self, global: &Global) -> Result<Exit> {
        let result = approval::reject(global.runtime()?.project(), &self.cell, &person()).map_err(refusal)?;
        run::present(global, &result, None);
        Ok(Exit::Ok)
    }
}

fn refusal(error: ApprovalError) -> anyhow::Error {
    match error {
        ApprovalError::Lookup(unknown_cell) => unknown_cell.into(),
        other => Refused(other.to_string()).into(),
    }
}

/// Who is at the terminal, for the record.
pub fn person() -> String {
    let uid = rustix::process::getuid().as_raw();
    match std::env::var("USER").or_else(|_| std::env::var("LOGNAME")) {
        Ok(name) if !name.is_empty() => format!("{name} (uid {uid})"),
        _ => format!("uid {uid}"),
    }
}
