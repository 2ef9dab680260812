//! `cellgate draft`.

use anyhow::Result;
use clap::Subcommand;
use serde::Deserialize;
use serde_json::{Value, json};

use super::attend::{attend, mutate};
use super::exit::Exit;
use super::global::Global;
use super::show::print_patch;
use super::terminal::{self, BOLD, DIM, GREEN, PLAIN, Page, YELLOW};
use super::view::count;
use crate::base::name_some;
use crate::drafts;
use crate::tools::drafts::{DraftDetail, DraftList, DraftSummary};

#[derive(Subcommand)]
pub enum Draft {
    /// List the drafts that have not landed
    List,
    /// Show a draft's diff, and what has passed on it
    Show {
        name: String,
        /// Print only its change, as a patch for `git apply`
        #[arg(long)]
        patch: bool,
    },
    /// Make a draft's changes in the workspace, all or none
    Land {
        name: String,
        /// Refuse unless these actions have passed on exactly what would land
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        require: Vec<String>,
    },
    /// Throw a draft away
    Drop { name: String },
}

impl Draft {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        let (tool, arguments, lay_out): (_, _, fn(&Value) -> serde_json::Result<Page>) = match self {
            Self::Land { name, require } => {
                return mutate(&runtime, global, "land_draft", json!({"draft": name, "require": require})).await;
            }
            Self::List => ("list_drafts", json!({}), |it| DraftList::deserialize(it).map(list)),
            Self::Show { name, patch: true } => {
                return print_patch(global, &runtime.project().patch_of(&drafts::changes(runtime.project(), &name)?));
            }
            Self::Show { name, .. } => {
                ("read_draft", json!({"draft": name}), |it| DraftDetail::deserialize(it).map(show))
            }
            Self::Drop { name } => {
                ("drop_draft", json!({"draft": name}), |it| DraftSummary::deserialize(it).map(dropped))
            }
        };
        let (answer, _) =
            attend(&runtime, global, async |caller| runtime.call_as(tool, arguments, caller).await).await?;
        match &answer.error {
            _ if global.json => terminal::print_json(&answer),
            Some(error) => terminal::print_error(error),
            None => lay_out(&answer.output)?.print(),
        }
        Ok(Exit::by_success(answer.success))
    }
}

fn list(DraftList { drafts }: DraftList) -> Page {
    let mut page = Page::default();
    for DraftSummary { name, changed_paths: paths } in &drafts {
        let paths = if paths.is_empty() { "no change".into() } else { name_some(paths.iter(), paths.len()) };
        page.put(BOLD, format_args!("{name:<20} ")).line(PLAIN, paths);
    }
    if drafts.is_empty() {
        page.line(DIM, "no drafts; `cellgate run --draft NAME` makes one");
    }
    page
}

fn show(draft: DraftDetail) -> Page {
    let mut page = Page::default();
    page.diff(&draft.diff);
    page.gap()
        .put(BOLD, format_args!("draft {}: ", draft.name))
        .line(PLAIN, format_args!("{} changed", count(draft.changed_paths.len(), "path")));
    for check in &draft.validation {
        page.put(BOLD, format_args!("{:<8} ", check.status.to_string())).put(PLAIN, &check.command_summary);
        page.line(DIM, format_args!(" (job {})", check.job_id));
    }
    if draft.validation.is_empty() {
        page.line(DIM, "no validator has run on what it would land now");
    }
    for path in &draft.stale_paths {
        page.put(YELLOW.bold(), "warning: ")
            .line(PLAIN, format_args!("{path} has changed in the workspace too, so the draft cannot land"));
    }
    page
}

fn dropped(DraftSummary { name, changed_paths }: DraftSummary) -> Page {
    let mut page = Page::default();
    page.put(GREEN, "dropped ")
        .line(PLAIN, format_args!("{name}, which changed {}", count(changed_paths.len(), "path")));
    page
}
