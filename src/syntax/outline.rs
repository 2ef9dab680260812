//! What a file declares, by ast-grep's own rules for outlines.

use ast_grep_config::GlobalRules;
use ast_grep_language::{LanguageExt, SupportLang};
use ast_grep_outline::DEFAULT_OUTLINE_RULES;
use ast_grep_outline::combined_extractor::CombinedExtractors;
use ast_grep_outline::extractor::parse_outline_rules;
use ast_grep_outline::model::{OutlineEntry, SymbolType};

use super::{Language, Symbol};

pub struct Outliner {
    grammar: SupportLang,
    extractors: CombinedExtractors<SupportLang>,
}

impl Outliner {
    pub fn new(language: Language) -> Result<Self, String> {
        let grammar = language.grammar();
        let mut rules = parse_outline_rules::<SupportLang>(DEFAULT_OUTLINE_RULES).map_err(|it| it.to_string())?;
        rules.retain(|it| it.common().language == grammar);
        let extractors = CombinedExtractors::try_from(rules, &GlobalRules::default()).map_err(|it| it.to_string())?;
        Ok(Self { grammar, extractors })
    }

    /// Each is followed by its members. Imports are left out.
    pub fn symbols(&self, text: &str) -> Vec<Symbol> {
        let (tree, mut symbols) = (self.grammar.ast_grep(text), Vec::new());
        for item in self.extractors.extract(tree.root()).filter(|it| !it.is_import) {
            symbols.push(symbol(&item.entry, None));
            symbols.extend(item.members.iter().map(|member| symbol(&member.entry, Some(&item.entry.name))));
        }
        symbols
    }
}

fn symbol(entry: &OutlineEntry, parent: Option<&str>) -> Symbol {
    let kind = match entry.symbol_type {
        _ if entry.ast_kind == "impl_item" => "impl".into(),
        _ if entry.ast_kind == "trait_item" => "trait".into(),
        SymbolType::EnumMember => "enum_member".into(),
        SymbolType::TypeParameter => "type".into(),
        other => format!("{other:?}").to_lowercase(),
    };
    let (start, end) = (&entry.range.start, &entry.range.end);
    let end_line = end.line + usize::from(end.column > 0 || end.line == start.line);
    Symbol { name: entry.name.to_string(), kind, start_line: start.line + 1, end_line, parent: parent.map(Into::into) }
}
