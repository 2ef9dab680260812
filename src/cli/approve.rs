//! `cellgate approve` and `cellgate reject`.

use anyhow::Result;
use clap::Args;

use super::attend::{attend, person, present, recording_of};
use super::exit::{Exit, Refused};
use super::global::Global;
use crate::history::approval::{self, ApprovalError};

#[derive(Args)]
pub struct Decision {
    /// The held cell: its id, a unique prefix, or `last`
    cell: String,
}

impl Decision {
    pub async fn approve(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        let approve = async |caller| runtime.approve_as(&self.cell, &person(), caller).await;
        let (result, cancelled) = attend(&runtime, global, approve).await?;
        let result = result.map_err(refusal)?;
        present(global, &result, recording_of(&runtime, &result).as_ref());
        Ok(if cancelled && !result.success { Exit::Cancelled } else { Exit::of(&result) })
    }

    pub fn reject(self, global: &Global) -> Result<Exit> {
        let result = approval::reject(global.runtime()?.project(), &self.cell, &person()).map_err(refusal)?;
        present(global, &result, None);
        Ok(Exit::Ok)
    }
}

fn refusal(error: ApprovalError) -> anyhow::Error {
    match error {
        ApprovalError::Lookup(unknown_cell) => unknown_cell.into(),
        other => Refused(other.to_string()).into(),
    }
}
