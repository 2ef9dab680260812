//! The forms that a source may take.

use serde_json::{Value, json};

use super::{Cells, check_results};
use crate::harness::expect;

#[track_caller]
fn all_give_seven(sources: &[&str]) {
    check_results(sources.iter().map(|&source| (source, json!(7))));
}

#[test]
fn what_surrounds_the_code_is_ignored() {
    all_give_seven(&[
        "```js\nreturn 7\n```",
        "\n```typescript title=\"a.ts\"\r\nconst n: number = 7\r\nn\r\n```\n",
        "````\nreturn '```'.length + 4\n````",
        "~~~js\n7\n~~~",
        "```js\nreturn 7",
        "```return 7```",
        "\u{feff}const n = 7;\r\nreturn n\r\n",
        "#!/usr/bin/env node\nreturn 7",
        "\u{feff}```js\n#!/usr/bin/env -S cellgate run\n7 // the end\n```",
    ]);
}

#[test]
fn the_entry_point_is_found() {
    all_give_seven(&[
        "async () => 7;",
        "(async function () { return 7 })",
        "const n = 7\nasync () => n",
        "async function anything() { return 7 }",
        "const run = async () => 7",
        "const n = 7; function helper() { return n } async function main() { return helper() }",
        "function main(n = 0) { return typeof n === 'object' ? main(6) + 1 : n }",
        "export default async function () { return 7 }",
        "export default async function main() { return n }\nconst n = 7",
        "export default () => 7",
        "async function go() { return 7 }\nexport default go",
        "export default 7",
        "export const n = 7; export function twice() {} export {}; n",
        "async (input) => input.n",
        "async ({ n }) => n",
        "async ({ tools }) => Object.keys(tools).includes('read_files') && 7",
        "const n = 3;\nn + 4",
        "sleep(1).then(() => 7)",
        "(async () => { await sleep(1); return 7 })()",
        "main()\nasync function main() { await sleep(1); return 7 }",
    ]);
    check_results([("'seven'", json!("seven")), ("// nothing", Value::Null)]);
}

#[test]
fn nothing_runs_twice_and_nothing_runs_unasked() {
    let cells = Cells::new();
    for (source, content) in [
        ("async function main() { text('ran') }", vec!["ran"]),
        ("async function main() { text('ran') }\nmain()", vec!["ran"]),
        ("async function main() { await sleep(1); text('ran') }\nmain().catch(console.error);", vec!["ran"]),
        ("async function main() { text('ran') }\nconst done = await main()", vec!["ran"]),
        ("export default async function main() { text('ran') }\nawait main()", vec!["ran"]),
        ("function main() { text('ran') }\nmain()\nexport default main", vec!["ran"]),
        ("const n = 1; function unused() { text('ran') }", vec![]),
        ("text('top'); function main() { text('ran') }", vec!["top"]),
    ] {
        expect(&cells.run(source), json!({"verdict": "ok", "content": content}));
    }
}

#[test]
fn types_are_erased() {
    all_give_seven(&[
        "interface P { n: number }\nconst p: P = {n: 7} as P;\nreturn true ? p!.n : 0",
        "import type { A } from 'a'\nimport { type B } from 'b'\ntype C = A | B\ndeclare const d: C\n7",
        "function f(a: string): 1\nfunction f(this: void, a?: any, b: number = 7, ...c: 1[]): number { return b }\nf()",
        "const f = async <T,>(x: T): Promise<{\n  x: T\n}> => ({x})\nreturn (await f<number>(7)).x satisfies number",
        "let n!: number\n;(n as any) = 7\nconst m = n as number\n(() => {})\nm",
        "class A<T> extends Array<T> {}\nnew A<number>(7).length",
        "const f = () => <any>{n: 7}; f().n",
        "new Set<string>(['a']).size + new Map<string, number>().size + 6",
        "new Set<string>(['a']).size + 6",
        "new Map<string, Set<string>>([['a', new Set()]]).size + 6",
        "['a'].reduce<Record<string, number>>((all, key) => ({...all, [key]: 7}), {}).a",
        "return +await Promise.resolve<Date>(new Date(7))",
        "class Item {}; const same = x => x; return same<Item>(7)",
        "new Set<'a' | 'b'>(['a']).size + 6",
        "const a = 1, B = 2, c = 3; return Math.max(a<B, c>(a)) + 6",
        "class A { b = 1; constructor(public a: number) {} }\nObject.keys(new A(0)).join() == 'a,b' && 7",
        "namespace N { export interface I {} }\nconst N = 7; type N = 1; type F = (N: 1) => void; N",
        "try { throw 7 } catch (e: unknown) { return e }",
        "const a: {b?: {c(): number}} = {}; a.b?.c()!.toFixed() ?? 7",
        "abstract class A<T> implements I, J<T> { [k: string]: any; abstract x: T; declare y: 1; abstract f(): void
           private static readonly z?: number = 3; protected g?<U>(): number { return A.z } }
         class B extends A<number> { override f() { return this.g() + 4 + Object.keys(this).length } }
         new B().f()",
        "class A { constructor(public a: number, b: number) {} }
         class B extends A { constructor(private readonly c = 4) { super(3, 0)
           this.c += 0 } }
         Object.values(new B()).reduce((a, b) => a + b)",
    ]);
}

#[test]
fn enums_are_objects() {
    check_results([
        (
            "enum E { A, B = 4, C, D = B | 2, S = 'text', 'a-b' = E.A - 1, delete }\nE",
            json!({"A": 0, "B": 4, "C": 5, "D": 6, "S": "text", "a-b": -1, "delete": 0,
                   "0": "delete", "4": "B", "5": "C", "6": "D", "-1": "a-b"}),
        ),
        ("export const enum E { A = 'a'.toUpperCase() }\nenum Empty {}\n[E.A, Empty]", json!(["A", {}])),
    ]);
}

#[test]
fn valid_javascript_keeps_its_meaning() {
    check_results([
        ("const [a, b, c] = [1, 2, 0]; a < b > (c)", json!(true)),
        ("const [a, string] = [1, 2]; a < string > (0)", json!(true)),
        ("~~~7", json!(-8)),
        ("const a = [1, 2]; 8/a.at(1)*a.at(0)", json!(4)),
        ("const a = []; String(() => a.at(0))", json!("() => a.at(0)")),
        ("({require() { return 'import x from \"y\"' }}).require()", json!("import x from \"y\"")),
        ("const s = `\n\\`\\`\\`\n}})()`; s", json!("\n```\n}})()")),
        ("'use strict'\nreturn (function () { return typeof this })()", json!("undefined")),
        (
            "const list = []\nlist.push(1)\nlist.push(2)\nif (list) list.push(3)\nelse list.pop()\nlist",
            json!([1, 2, 3]),
        ),
        (
            "const o = {n: 1, f() { return this.n }}; [o?.f(), (o?.f)(), o.g?.().h.i(), delete o?.n, o.n]",
            json!([1, 1, null, true, null]),
        ),
        (
            "class A { x = [1].map(n => n)\n static y = 2\n #z = 3\n z() { return #z in this } }\nnew A().z()",
            json!(true),
        ),
        ("let reads = 0; const {a: {b}} = {get a() { reads++; return {b: 1} }}; [b, reads]", json!([1, 1])),
        ("const o = {*g() { const [a] = [yield 1]; return a }}; const g = o.g(); g.next(); g.next(5).value", json!(5)),
        ("var f = 1; function f() {} const g = function g() {}; const A = class A {}; f", json!(1)),
        ("const input = 1, text = 2, tools = 3; input + text + tools", json!(6)),
        ("function f(n) { return n && f(n - 1) + 1 }\nf(5000)", json!(5000)),
        ("Math.max(...Array.from({length: 50000}, (_, i) => i))", json!(49999)),
        (
            "function f(a) { for (const b of a) b.c(f)\n}\nString(f)",
            json!("function f(a) { for (const b of a) b.c(f)\n}"),
        ),
    ]);
}
