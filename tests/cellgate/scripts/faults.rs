//! What Boa, as published, runs wrongly. `tests/node/faults.test.js` checks the same table against Node.

use boa_engine::builtins::promise::PromiseState;
use boa_engine::{Context, Script, Source};
use futures_util::FutureExt;
use serde_json::Value;

use super::check_results;

struct Fault {
    name: &'static str,
    source: &'static str,
    right: Value,
}

fn faults() -> Vec<Fault> {
    let entries = include_str!("../../../fixtures/engine/faults.txt").split("\n\n");
    let faults = entries.filter(|entry| !entry.starts_with("## ")).map(|entry| {
        let (name, rest) = entry.split_once('\n').unwrap();
        let (source, right) = rest.rsplit_once("\n=> ").unwrap();
        Fault { name, source, right: serde_json::from_str(right).unwrap() }
    });
    let faults: Vec<_> = faults.collect();
    assert!(!faults.is_empty());
    faults
}

/// `None` if Boa refuses the source, throws, panics or loops for ever.
fn in_bare_boa(source: &'static str) -> Option<Value> {
    let run = move || {
        // Dropping it after a panic may panic again, which would abort.
        let context = Box::leak(Box::new(Context::default()));
        let program = format!("(async () => {{\n{source}\n}})().then(JSON.stringify)");
        let script = Script::parse(Source::from_bytes(&program), None, context).ok()?;
        // Boa's limit on loops does not count a jump to the wrong place.
        let promise = script.evaluate_async_with_budget(context, 1_000_000).now_or_never()?.ok()?.as_promise()?;
        context.run_jobs().ok()?;
        let PromiseState::Fulfilled(json) = promise.state() else { return None };
        serde_json::from_str(&json.as_string()?.to_std_string_lossy()).ok()
    };
    std::thread::spawn(run).join().ok()?
}

#[test]
fn a_cell_has_none_of_boa_s_faults() {
    check_results(faults().into_iter().map(|fault| (fault.source, fault.right)));
}

#[test]
fn boa_still_needs_each_mend() {
    assert_eq!(in_bare_boa("return [await 1]"), Some(serde_json::json!([1])));
    let mended = faults().into_iter().filter(|fault| in_bare_boa(fault.source).as_ref() == Some(&fault.right));
    let mended: Vec<_> = mended.map(|fault| fault.name).collect();
    assert!(mended.is_empty(), "Boa now gets these right, so their mends can go: {mended:#?}");
}
