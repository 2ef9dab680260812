//! Text that looks the same whether or not its accents are composed with their letters.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};

pub fn composed(text: &str) -> Cow<'_, str> {
    ComposingNormalizer::new_nfc().normalize(text)
}

pub fn decomposed(text: &str) -> Cow<'_, str> {
    DecomposingNormalizer::new_nfd().normalize(text)
}

/// `text` itself, and then the other ways in which systems save it.
pub fn spellings(text: &str) -> Vec<Cow<'_, str>> {
    let others = [composed(text), decomposed(text)].into_iter().filter(|it| it != text);
    let mut all: Vec<_> = std::iter::once(text.into()).chain(others).collect();
    all.dedup();
    all
}
