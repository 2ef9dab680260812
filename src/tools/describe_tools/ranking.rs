//! Which tools a few words may mean.

use std::collections::BTreeSet;

use crate::tools::Spec;

const MOST_WORDS: usize = 32;
const NAME_WEIGHT: f64 = 3.0;
/// A tool with less than this share of the best score is left out.
const LEAST_SHARE: f64 = 0.35;
/// The best tool is clearly meant if the next has no more than this share of its score.
const CLEAR_SHARE: f64 = 0.7;
const EMPTY_WORDS: &str = "a all an and any are as at be by can do does for from get how i in into is it its me my \
    of on one or our some that the their them this to tool use want we what which with you";

pub struct Ranked {
    /// Places in the list that was ranked, best first.
    pub order: Vec<usize>,
    /// How many of the first ones were named or are clearly meant.
    pub meant: usize,
}

/// A word counts for more in a name than in a description, and for more the fewer tools have it.
pub fn rank(tools: &[&Spec], query: &str) -> Ranked {
    let spelt: Vec<_> = query.split(|it: char| !it.is_alphanumeric() && !"_.-".contains(it)).collect();
    let is_named =
        |tool: &Spec| spelt.iter().any(|it| it.trim_end_matches('.').trim_start_matches("tools.") == tool.name);
    let named: Vec<_> = (0..tools.len()).filter(|index| is_named(tools[*index])).collect();
    if !named.is_empty() {
        return Ranked { meant: named.len(), order: named };
    }
    let texts: Vec<_> = tools.iter().map(|it| (stems(&it.name), stems(&it.description))).collect();
    let (words, mut scores) = (stems(query), vec![(0.0, 0); tools.len()]);
    for word in words.iter().take(MOST_WORDS) {
        let weight = |(name, description): &(BTreeSet<_>, BTreeSet<_>)| {
            if name.contains(word) { Some(NAME_WEIGHT) } else { description.contains(word).then_some(1.0) }
        };
        let rarity = (1.0 + tools.len() as f64 / texts.iter().filter_map(weight).count() as f64).ln();
        for (weight, (score, hits)) in
            texts.iter().zip(&mut scores).filter_map(|(it, score)| Some((weight(it)?, score)))
        {
            (*score, *hits) = (*score + weight * rarity, *hits + 1);
        }
    }
    // One chance word of many is no fit.
    let fits = |index: &usize| scores[*index].1 > 0 && scores[*index].1 * 3 >= words.len().min(6);
    let mut order: Vec<_> = (0..tools.len()).filter(fits).collect();
    order.sort_by(|a, b| scores[*b].0.total_cmp(&scores[*a].0));
    let best = order.first().map_or(0.0, |it| scores[*it].0);
    order.retain(|it| scores[*it].0 >= best * LEAST_SHARE);
    let covers_most = order.first().is_some_and(|it| scores[*it].1 * 2 >= words.len().min(6));
    let is_clear = covers_most && order.get(1).is_none_or(|next| scores[*next].0 <= best * CLEAR_SHARE);
    Ranked { meant: is_clear.into(), order }
}

fn stems(text: &str) -> BTreeSet<String> {
    let mut parted = String::new();
    for character in text.chars() {
        let starts_a_word = character.is_uppercase() && parted.ends_with(char::is_lowercase);
        parted.extend(starts_a_word.then_some(' ').into_iter().chain([character]));
    }
    let stem = |word: &str| {
        let stems = ["ing", "ed", "es", "s", "e"].into_iter().filter_map(|ending| word.strip_suffix(ending));
        stems.into_iter().find(|it| it.len() > 2).unwrap_or(word).to_owned()
    };
    let has_meaning = |word: &&str| !word.is_empty() && !EMPTY_WORDS.split(' ').any(|it| it == *word);
    parted.to_lowercase().split(|it: char| !it.is_alphanumeric()).filter(has_meaning).map(stem).collect()
}
