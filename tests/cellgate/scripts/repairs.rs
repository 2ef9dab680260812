//! Valid JavaScript that Boa alone gets wrong. Each expected value is what Node gives.

use serde_json::json;

use super::check_results;

#[test]
fn a_variable_is_read_in_its_turn() {
    check_results([
        ("let s = 'aaaa'; while (s !== (s = s.replace('aa', 'a'))); return s", json!("a")),
        ("let a = 1; return [a + (a = 2), a * ++a, a < a++ + 1, a - ([a] = [1])]", json!([3, 6, true, 3])),
        ("let a: number = 1\nconst b = 0\na! + ({a} = {a: 5}).a", json!(6)),
        ("let n = '12'; n++", json!(12)),
        ("let n = '12', big = 1n; return [n++, n, typeof big--]", json!([12, 13, "bigint"])),
    ]);
}

#[test]
fn a_loop_keeps_its_own_iterator_however_an_inner_one_ends() {
    let inner = [
        "out: for (const x of [1, 2]) for (const y of [3, 4]) break out;",
        "out: while (true) { own: for (const y in {p: 1, q: 2}) { if (y == 'p') continue own; break out } throw 1 }",
        "out: { for (const y of [3, 4]) try { break out } finally { y } throw 1 }",
        "far: do { near: do { for (const y of [3]) if (name == 'a') break far; else break near\n } while (1) } while (0)",
        "out: for (;;) for await (const y of [3, 4]) for (const z of [5]) break out;",
        "try { for (const key in {p: 1, q: 2}) throw key } catch {}",
        "for (var key in <any>null) throw key",
        "out: for (;;) if (name) for (const y of [3, 4]) if (y == 4) break out; else y.toString()\nelse throw 1",
    ];
    let sources =
        inner.map(|it| format!("let seen = ''; for (const name of 'abc') {{ {it}\nseen += name }} return seen"));
    check_results(sources.iter().map(|source| (&**source, json!("abc"))));
}

#[test]
fn a_labelled_break_closes_the_iterators_that_it_passes() {
    let source = "const closed = []; function* from(name) { try { yield } finally { closed.push(name) } }
        out: for (const a of from('a')) for (const b of from('b')) for (const c of from('c')) break out
        return closed";
    check_results([(source, json!(["c", "b", "a"]))]);
}

#[test]
fn a_function_s_text_shows_no_repair() {
    let function = "(a) => { out: for (const x of a) for (const k in x) if (a != (a = a++)) break out }";
    check_results([(&*format!("return String({function})"), json!(function))]);
}

#[test]
fn a_regex_may_hold_a_slash() {
    check_results([
        (r#""src/a/b.ts".replace(/\//g, ".")"#, json!("src.a.b.ts")),
        (r#"["a/b//c".split(/\/+/), "a/b".match(/\/./g)]"#, json!([["a", "b", "c"], ["/b"]])),
        (r#""a\\n/b".replace(/[\/]/g, "_")"#, json!(r"a\n_b")),
        (r#"[/\//, /[/]/, RegExp("\\\\/")].map(it => structuredClone(it).source)"#, json!([r"\/", "[/]", r"\\\/"])),
    ]);
}
