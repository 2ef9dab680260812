//! The globals. Where Node has the same one, the expected values are Node's.

use serde_json::json;

use super::{Cells, check_results};
use crate::harness::expect;

#[test]
fn text_and_console_print_one_item_a_call() {
    let cells = Cells::new();
    for (source, printed) in [
        ("text('as \"is\"')", "as \"is\""),
        ("text({a: [1, undefined], d: new Date(0)})", r#"{"a":[1,null],"d":"1970-01-01T00:00:00.000Z"}"#),
        ("text(undefined)", "undefined"),
        (
            "text([new Map([['a', new Set([1n])]]), new RangeError('x')])",
            r#"[{"a":["1"]},{"name":"RangeError","message":"x"}]"#,
        ),
        ("text(['😀'.slice(0, 1)])", "[\"\u{fffd}\"]"),
        ("console.log('found', 2, {count: 2, 'a-b': ['x', null]})", "found 2 { count: 2, 'a-b': [ 'x', null ] }"),
        ("console.error('%s has %d%%', 'a', '5', -0, 1n)", "a has 5% -0 1n"),
        ("text([new Map([[1, 'n'], ['1', 's']]), new URLSearchParams('x=1')])", r#"[[[1,"n"],["1","s"]],[["x","1"]]]"#),
        ("console.log(new Map([[1, new Set(['a'])]]))", "Map(1) { 1 => Set(1) { 'a' } }"),
        ("console.log(Object.assign(new TypeError('x'), {code: 1}))", "TypeError: x { code: 1 }"),
        ("const a = {}; a.self = [a]; console.log(a)", "{ self: [ [Circular] ] }"),
        (
            "console.log(new (class P { x = 1 })(), function f() {}, {get g() { throw 1 }})",
            "P { x: 1 } [Function: f] { g: [Getter] }",
        ),
    ] {
        expect(&cells.run(source), json!({"content": [printed]}));
    }
}

#[test]
fn tools_can_be_listed_printed_and_awaited_without_a_call() {
    let source = "console.log(await tools); text(tools);
        ['read_files' in tools, 'edit_project_files' in tools, Object.keys(tools).includes('read_files')]";
    expect(&Cells::new().run(source), json!({"result": [true, false, true], "stats": {"tool_calls": 0}}));
}

#[test]
fn a_promise_among_a_tools_arguments_stops_the_call() {
    let source =
        "try { await tools.read_files({items: Promise.resolve([])}) } catch (e) { return e.message.includes('await') }";
    expect(&Cells::new().run(source), json!({"result": true, "stats": {"tool_calls": 0}}));
}

#[test]
fn timers_run_in_order_after_microtasks() {
    check_results([
        (
            "const seen = []; setTimeout(it => seen.push(it), 0, 'timer'); clearTimeout(setTimeout(() => seen.push('no'), 0));
             queueMicrotask(() => seen.push('microtask')); await sleep(1); seen",
            json!(["microtask", "timer"]),
        ),
        (
            "let n = 0; await new Promise(done => { const id = setInterval(() => ++n == 3 && done(clearInterval(id)), 1) });
             await sleep(5); n",
            json!(3),
        ),
        ("const [a, b] = [Date.now(), performance.now()]; await sleep(5); [Date.now() - a >= 4, performance.now() > b]", json!([true, true])),
    ]);
}

#[test]
fn web_helpers() {
    check_results([
        ("[btoa('hé'), atob(' aO k')]", json!(["aOk=", "hé"])),
        ("try { btoa('€') } catch (e) { return e.name }", json!("InvalidCharacterError")),
        ("[...new TextEncoder().encode('é€')]", json!([195, 169, 226, 130, 172])),
        (
            "const decoder = new TextDecoder(), bytes = new TextEncoder().encode('\\ufeffa😀');
             [decoder.decode(bytes.subarray(0, 6), {stream: true}), decoder.decode(bytes.subarray(6)), decoder.decode(Uint8Array.of(255))]",
            json!(["a", "😀", "\u{fffd}"]),
        ),
        ("new TextDecoder('utf-16le').decode(Uint8Array.of(104, 0, 172, 32))", json!("h€")),
        (
            "const url = new URL('../c?x=1&y=a+b#h', 'https://Example.com:8080/a/b/');
             url.searchParams.append('z', 'é &'); url.searchParams.set('x', 2); url.port = 443; [url, url.searchParams.get('y')]",
            json!(["https://example.com/a/c?x=2&y=a+b&z=%C3%A9+%26#h", "a b"]),
        ),
        ("const p = new URLSearchParams({b: 1, a: 2}); p.sort(); [String(p), p.has('c'), URL.canParse('a')]", json!(["a=2&b=1", false, false])),
        (
            "const a = {m: new Map([[1, {}]]), d: new Date(5)}; a.a = a; const b = structuredClone(a);
             [b.a === b, b.m.get(1) !== a.m.get(1), b.d.getTime()]",
            json!([true, true, 5]),
        ),
        ("try { structuredClone({f() {}}) } catch (e) { return e.name }", json!("DataCloneError")),
        ("Array.fromAsync((async function* () { yield 1; yield 2 })(), async (n, i) => n * 10 + i)", json!([10, 21])),
        ("sleep = 1; globalThis.URL = 2; sleep + URL", json!(3)),
    ]);
}

#[test]
fn text_numbers_and_dates_are_as_in_en_us() {
    check_results([
        ("['b', 'É', 'A', 'f', '_', 'a', '1', 'e'].sort((a, b) => a.localeCompare(b)).join('')", json!("_1aAbeÉf")),
        ("['a10', 'a2', 'A1'].sort(new Intl.Collator('en', {numeric: true}).compare)", json!(["A1", "a2", "a10"])),
        ("'résumé'.localeCompare('RESUME', undefined, {sensitivity: 'base'})", json!(0)),
        ("[-1234567.8915, 1e21, 1234n].map(n => n.toLocaleString())", json!(["-1,234,567.892", "1,000,000,000,000,000,000,000", "1,234"])),
        (
            "[{maximumFractionDigits: 2}, {style: 'percent'}, {style: 'currency', currency: 'USD'}, {notation: 'compact'}]
               .map(options => (1234.005).toLocaleString('en-US', options))",
            json!(["1,234.01", "123,401%", "$1,234.01", "1.2K"]),
        ),
        (
            "const d = new Date(1704207845000); [d.toLocaleString(), d.toLocaleDateString('en-US', {dateStyle: 'full'}), d.getHours()]",
            json!(["1/2/2024, 3:04:05 PM", "Tuesday, January 2, 2024", 15]),
        ),
    ]);
}

#[test]
fn dates_are_read_in_the_common_forms() {
    let forms = [
        ("2024-01-02T03:04:05.123456Z", json!("2024-01-02T03:04:05.123Z")),
        ("2024-01-02 03:04:05", json!("2024-01-02T03:04:05.000Z")),
        ("2024-01-02 03:04:05 +0200", json!("2024-01-02T01:04:05.000Z")),
        ("Tue Jan 2 03:04:05 2024 -0130", json!("2024-01-02T04:34:05.000Z")),
        ("Tue, 2 Jan 2024 03:04:05 EST", json!("2024-01-02T08:04:05.000Z")),
        ("Jan 2, 2024", json!("2024-01-02T00:00:00.000Z")),
        ("1/2/2024, 3:04 PM", json!("2024-01-02T15:04:00.000Z")),
        ("2024-13-01", json!(null)),
        ("soon", json!(null)),
    ];
    let sources = forms.each_ref().map(|(text, _)| format!("[new Date('{text}'), new Date(Date.parse('{text}'))]"));
    check_results(sources.iter().zip(forms).map(|(source, (_, date))| (source.as_str(), json!([date, date]))));
}

/// Boa's own methods would not finish this within the cell's deadline.
#[test]
fn a_megabyte_of_text_can_be_searched_split_and_replaced() {
    let source = r#"const s = "let value = compute(1);\n".repeat(45000), head = s.slice(0, 24 * 2000);
        let lines = 0, tokens = 0;
        for (let at = s.indexOf("\n"); at >= 0; at = s.indexOf("\n", at + 1)) lines++;
        for (const [miss, hit] = [/#/y, /.*\n/y]; !miss.test(s) && hit.lastIndex < head.length && hit.test(s); tokens++);
        [lines, tokens, s.split("\n").length, s.split(/\r?\n/).length, s.replaceAll("value", "v").length,
         s.replace(/c(\w+)/g, "$1").length, s.match(/\d/g).length, s.matchAll(/\d/g).take(2000).toArray().length]"#;
    check_results([(source, json!([45000, 2000, 45001, 45001, 900_000, 1_035_000, 45000, 2000]))]);
}

#[test]
fn each_cell_starts_afresh_with_no_way_out() {
    let cells = Cells::new();
    let source = "const seen = [globalThis.mark, typeof process, typeof fetch, typeof Deno, typeof WeakRef];
        globalThis.mark = 1; text(Math.random()); seen";
    let runs = [(); 4].map(|()| cells.run(source));
    for output in &runs {
        expect(output, json!({"result": [null, "undefined", "undefined", "undefined", "undefined"]}));
    }
    assert_ne!(runs[0]["content"], runs[1]["content"]);
}

#[test]
fn an_iterator_or_a_regex_is_not_written_as_an_empty_object() {
    check_results([(
        "return [new Map([['a', 1]]).keys(), 'ab'.matchAll(/b/g), /x/g]",
        json!([["a"], [["b"]], "/x/g"]),
    )]);
}

#[test]
fn a_promise_s_catch_gets_an_error_that_names_the_thing() {
    let source = "async function main(r) { r.items.map(String) }
        return main({}).catch(error => error.message.startsWith('r.items is undefined'))";
    check_results([(source, json!(true))]);
}
