//! Every name by which a question may call a category.

use super::pattern::tokens;
use super::wording::WORDING;
use super::{Noun, inflection};
use crate::evidence::Category;

pub(super) struct CategoryNames(Vec<(Vec<String>, Category)>);

impl CategoryNames {
    /// A synonym gives way to a category of that very name.
    pub fn new(nouns: &[Noun]) -> Self {
        let all = || (0..).map(Category).zip(nouns);
        let own = all().flat_map(|(category, noun)| {
            [&noun.singular, &noun.plural, &noun.one()].map(|name| (tokens(name), category))
        });
        let mut known = Self(own.collect());
        for (category, noun) in all() {
            let synonyms = WORDING.typed.synonyms.get(&noun.singular).into_iter().flatten();
            let plural = inflection::irregular_plural(&noun.singular);
            known.add_free(synonyms.chain(&plural).map(|name| (tokens(name), category)).collect());
        }
        let compounds = known.0.iter().filter(|(words, _)| words.len() == 2);
        known.add_free(compounds.map(|(words, category)| (vec![words.concat()], *category)).collect());
        known
    }

    fn add_free(&mut self, mut names: Vec<(Vec<String>, Category)>) {
        names.retain(|(words, _)| self.0.iter().all(|(taken, _)| taken != words));
        self.0.extend(names);
    }

    /// The length and the category of each name with which `words` begin.
    pub fn starting(&self, words: &[String]) -> impl Iterator<Item = (usize, Category)> {
        let names = self.0.iter().filter(|(name, _)| !name.is_empty() && words.starts_with(name));
        names.map(|(name, category)| (name.len(), *category))
    }

    /// The words of all the names.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|(words, _)| words)
    }
}
