// Writes a failing test, tries two fixes, formats, and lands the fix that passes.
// Run it with `--mode draft`. It fits fixtures/inventory.
const test = () => tools.project_validate({ action: "test" });
const edit = (change) => tools.edit_project_files({ changes: [change] });

await edit({
  kind: "create",
  path: "tests/overflow.rs",
  content: `use inventory::{Item, price::total_cents};

#[test]
fn a_huge_order_costs_the_most_that_can_be_counted() {
    assert_eq!(total_cents(&[Item { name: "bolt", unit_cents: 2, quantity: u64::MAX }]), u64::MAX);
}
`,
});
if ((await test()).success) throw new Error("the new test shows no fault");
text("The new test fails, as it should.");

for (const method of ["wrapping_mul", "saturating_mul"]) {
  await tools.reset_draft({ paths: ["src"] });
  await edit({
    path: "src/price.rs",
    edits: [{ old_text: "item.unit_cents * item.quantity", new_text: `item.unit_cents.${method}(item.quantity)` }],
  });
  await tools.run_command({ argv: ["cargo", "fmt"], apply: true });
  const { success } = await test();
  text(`${method} ${success ? "passes" : "does not pass"}.`);
  // Until this call, the project is as it was.
  if (success) return tools.land_draft({ require: ["test"] });
}
