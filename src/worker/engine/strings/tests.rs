//! The replaced built-ins against Boa's own, on the same seeded cases.

use boa_engine::{Context, Source};

use crate::worker::engine::Engine;

#[test]
fn the_replaced_built_ins_agree_with_boas_own() {
    let outcomes = |context: &mut Context| {
        let lines = context.eval(Source::from_bytes(include_str!("differential.js"))).unwrap();
        lines.as_string().unwrap().to_std_string_escaped()
    };
    let (ours, boas) = (outcomes(&mut Engine::new().unwrap().context), outcomes(&mut Context::default()));
    assert!(ours.lines().count() > 3000 && ours.lines().count() == boas.lines().count());
    for (ours, boas) in ours.lines().zip(boas.lines()) {
        assert_eq!(ours, boas);
    }
}
