//! Many cells in one line.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::count;
use crate::cell::Verdict;

pub const WORST_FIRST: [Verdict; 5] =
    [Verdict::Unknown, Verdict::Failed, Verdict::Pending, Verdict::Stale, Verdict::Ok];

#[derive(Serialize)]
pub struct Totals {
    cells: usize,
    /// Cells that have no workspace's name count as being from one.
    workspaces: usize,
    /// Worst first, and only those that some cell has.
    #[serde(serialize_with = "as_map")]
    verdicts: Vec<(Verdict, usize)>,
}

fn as_map<S: serde::Serializer>(pairs: &[(Verdict, usize)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

impl Totals {
    /// Takes each cell's workspace and verdict.
    pub fn of<'a>(cells: impl Iterator<Item = (Option<&'a str>, Verdict)>) -> Self {
        let (workspaces, verdicts): (BTreeSet<_>, Vec<_>) = cells.unzip();
        let counts = WORST_FIRST.map(|verdict| (verdict, verdicts.iter().filter(|it| **it == verdict).count()));
        Self {
            cells: verdicts.len(),
            workspaces: workspaces.len(),
            verdicts: counts.into_iter().filter(|it| it.1 > 0).collect(),
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.cells == 0 {
            return formatter.write_str("no cell matches");
        }
        let verdicts: Vec<_> = self.verdicts.iter().map(|(verdict, cells)| format!("{cells} {verdict}")).collect();
        write!(
            formatter,
            "{} in {}: {}",
            count(self.cells, "cell"),
            count(self.workspaces, "workspace"),
            verdicts.join(", ")
        )
    }
}
