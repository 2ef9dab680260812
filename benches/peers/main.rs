//! cellgate beside its peers, in one run. Start it with `benches/run.sh [PART...]`.

mod cells;
mod growth;
mod load;
mod measure;
mod projects;
mod text;

fn main() {
    let parts: [(&str, fn()); 11] = [
        ("growth", growth::growth),
        ("limits", growth::limits),
        ("cells", cells::cells),
        ("text", text::text),
        ("collections", text::collections),
        ("search", projects::search),
        ("syntax", projects::syntax),
        ("snapshot", projects::snapshot),
        ("validator", projects::validator),
        ("check", projects::check),
        ("load", load::load),
    ];
    let asked: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = parts.map(|(name, _)| name);
    assert!(asked.iter().all(|name| names.contains(&&**name)), "the parts are {}", names.join(", "));
    for (name, part) in parts {
        if asked.is_empty() || asked.iter().any(|it| it == name) {
            println!("\n## {name}\n");
            part();
        }
    }
}
