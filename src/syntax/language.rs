//! The languages whose grammars are built in.

use std::path::Path;

use ast_grep_core::Language as _;
use ast_grep_language::SupportLang;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Language {
    #[serde(alias = "rs", alias = "Rust")]
    Rust,
    #[serde(alias = "py", alias = "Python")]
    Python,
    #[serde(alias = "golang", alias = "Go")]
    Go,
    #[serde(alias = "js", alias = "jsx", alias = "JavaScript")]
    JavaScript,
    #[serde(alias = "ts", alias = "TypeScript")]
    TypeScript,
    #[serde(alias = "Tsx", alias = "TSX")]
    Tsx,
    #[serde(alias = "Java")]
    Java,
    #[serde(alias = "C")]
    C,
}

crate::base::display_as_wire_name!(Language);

impl Language {
    const ALL: [Self; 8] =
        [Self::Rust, Self::Python, Self::Go, Self::JavaScript, Self::TypeScript, Self::Tsx, Self::Java, Self::C];
    pub const NAMES: &str = "Rust, Python, Go, JavaScript, TypeScript, TSX, Java or C";

    /// By the ending of its name.
    pub fn of(path: &Path) -> Option<Self> {
        let grammar = SupportLang::from_path(path)?;
        Self::ALL.into_iter().find(|it| it.grammar() == grammar)
    }

    /// Whoever asks for TypeScript would not expect its TSX files to be passed over.
    pub fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::TypeScript, Self::Tsx)
    }

    /// Any other of the library's languages would panic, since its grammar is left out.
    pub(super) fn grammar(self) -> SupportLang {
        match self {
            Self::Rust => SupportLang::Rust,
            Self::Python => SupportLang::Python,
            Self::Go => SupportLang::Go,
            Self::JavaScript => SupportLang::JavaScript,
            Self::TypeScript => SupportLang::TypeScript,
            Self::Tsx => SupportLang::Tsx,
            Self::Java => SupportLang::Java,
            Self::C => SupportLang::C,
        }
    }
}
