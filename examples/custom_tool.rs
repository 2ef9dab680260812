//! Embeds cellgate with a tool of its own, and shows the policy holding it to one attempt a cell.
//!
//! Run it with `cargo run --example custom_tool`.

use std::sync::Mutex;

use cellgate::{Answer, Call, ChildFailureKind, Class, Mode, Request, Runtime, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

struct Reserve {
    in_stock: Mutex<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Order {
    quantity: u32,
}

#[derive(Serialize, JsonSchema)]
struct Reserved {
    left: u32,
}

impl Tool for Reserve {
    type Arguments = Order;
    type Output = Reserved;

    const NAME: &str = "reserve";
    const DESCRIPTION: &str = "Takes bolts out of stock.";
    const CLASS: Class = Class::Mutation;

    async fn call(&self, order: Order, _: Call) -> Answer<Reserved> {
        let Ok(mut in_stock) = self.in_stock.lock() else {
            return Answer::not_started("closed", "the store is closed");
        };
        let Some(left) = in_stock.checked_sub(order.quantity) else {
            return Answer::not_started("out_of_stock", format!("only {in_stock} are left"));
        };
        *in_stock = left;
        Answer::mutated(Reserved { left }, order.quantity > 0)
    }
}

const CELL: &str = "
    const first = await tools.reserve({quantity: 3});
    text(`${first.output.left} left`);
    await tools.reserve({quantity: 3});
";

fn main() -> anyhow::Result<()> {
    // This program is its own worker executable, so this comes before any thread starts.
    cellgate::run_helper_if_asked();
    tokio::runtime::Runtime::new()?.block_on(run())
}

async fn run() -> anyhow::Result<()> {
    let (workspace, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let reserve = Reserve { in_stock: Mutex::new(10) };
    let runtime = Runtime::builder(workspace.path()).state_folder(state.path()).tool(reserve).build()?;

    let result = runtime.run(Request::new(Mode::Edit, CELL)).await;
    println!("{}", serde_json::to_string_pretty(&result)?);

    assert_eq!(result.output.content, ["7 left"]);
    assert_eq!(result.output.effects().len(), 1);
    assert_eq!(result.output.child_failure.map(|it| it.failure_kind), Some(ChildFailureKind::MutationBudgetExceeded));
    Ok(())
}
