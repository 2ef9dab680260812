//! Lowered code and replaced built-ins keep a script's meaning. Each expected value is what Node gives.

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
fn a_function_s_text_is_as_it_was_written() {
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

#[test]
fn appending_leaves_earlier_strings_as_they_were() {
    let source = "let text = 'x'.repeat(5000); const kept = [];
        for (let n = 0; n < 50; n++) { kept.push(text); let other = text; text += n % 7 ? 'a' : '€'; other += 'b'; kept.push(other) }
        return kept.every((it, n) => it === text.slice(0, 5000 + (n >> 1)) + (n % 2 ? 'b' : ''))";
    check_results([(source, json!(true))]);
}

#[test]
fn a_map_keeps_its_order_through_deletes_and_collections() {
    let source = "const map = new Map(), set = new Set();
        for (let n = 0; n < 6000; n++) {
            map.set(n, {n, garbage: Array(50).fill({})}); set.add(n);
            if (n >= 500 && n % 1000) { map.delete(n - 500); set.delete(n - 500) }
        }
        const keys = [...map.keys()];
        return [map.size, keys.slice(0, 6), String([...set]) === String(keys), keys.every(n => map.get(n).n === n)]";
    check_results([(source, json!([505, [500, 1500, 2500, 3500, 4500, 5500], true, true]))]);
}

#[test]
fn a_long_array_is_shifted_whole() {
    let source = "return [n => n, n => n + 0.5, n => ({n})].map(make => {
            const list = Array.from({length: 1000}, (_, n) => make(n));
            list.unshift('a', 'b');
            const taken = list.splice(3, 2, 'c');
            list.splice(-1, 0, 'd', 'e');
            return [list.length, taken, list.slice(0, 5), list.slice(-3)];
        })";
    let expected = |make: fn(u32) -> serde_json::Value| {
        json!([1003, [make(1), make(2)], ["a", "b", make(0), "c", make(3)], ["d", "e", make(999)]])
    };
    let makers: [fn(u32) -> serde_json::Value; 3] = [|n| json!(n), |n| json!(f64::from(n) + 0.5), |n| json!({"n": n})];
    check_results([(source, json!(makers.map(expected)))]);
}
