//! Where a question names views.

use worldflow_reason::evidence::{BASE_LABEL, ViewSet};

/// The lists, and the places in one, that are told apart.
const ORDINALS: usize = 5;
pub(super) const POSITION: usize = 2 * ORDINALS + 1;
pub(super) const LOOKED_UP: usize = 4;

/// A view's label in a question. Labels with only a comma or a plus between them make a list.
#[derive(Debug, PartialEq)]
pub(super) struct Mention {
    /// The byte after the label.
    pub end: usize,
    view: usize,
    /// The views before it in its list.
    earlier: ViewSet,
    list: usize,
    is_last: bool,
}

impl Mention {
    /// In the order of the text. The base belongs to every subset, so naming it says nothing.
    pub fn all(question: &str, labels: &[String]) -> Vec<Self> {
        let is_edge = |next: Option<char>| !next.is_some_and(char::is_alphanumeric);
        let mut found = Vec::new();
        for (view, label) in labels.iter().enumerate().filter(|(_, label)| *label != BASE_LABEL) {
            let spans = question.match_indices(label).map(|(start, _)| (start, start + label.len(), view));
            found.extend(spans.filter(|&(start, end, _)| {
                is_edge(question[..start].chars().next_back()) && is_edge(question[end..].chars().next())
            }));
        }
        found.sort_unstable();

        let mut all: Vec<Self> = Vec::new();
        for (start, end, view) in found {
            let (earlier, list) = match all.last_mut() {
                Some(last) if matches!(question.get(last.end..start).map(str::trim), Some("," | "+")) => {
                    last.is_last = false;
                    (last.earlier.with(last.view), last.list)
                }
                last => (ViewSet::default(), last.map_or(0, |last| last.list + 1)),
            };
            all.push(Self { end, view, earlier, list, is_last: true });
        }
        all
    }

    /// What it may stand for: the view alone, its list up to it and before it, and all the other views.
    pub fn subsets(&self, labels: &[String]) -> [ViewSet; LOOKED_UP] {
        let base = labels.iter().position(|label| label == BASE_LABEL);
        let before: ViewSet = self.earlier.iter().chain(base).collect();
        let others = (0..labels.len()).filter(|&view| view != self.view).collect();
        [base.into_iter().chain([self.view]).collect(), before.with(self.view), before, others]
    }

    /// Which list it is in, its place there, and whether it ends it: [`POSITION`] flags.
    pub fn position(&self) -> impl Iterator<Item = bool> {
        let ordinal = |number: usize| (0..ORDINALS).map(move |ordinal| ordinal == number);
        ordinal(self.list).chain(ordinal(self.earlier.len())).chain([self.is_last])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_knows_its_list_and_a_letter_inside_a_word_is_none() {
        let labels = ["B", "Base", "A", "C"].map(String::from);
        let mentions = Mention::all("Add to Base: (1) C+A, B; (2) A. Claim", &labels);
        let found = mentions.iter().map(|one| (one.view, one.list, one.is_last));
        assert_eq!(Vec::from_iter(found), [(3, 0, false), (2, 0, false), (0, 0, true), (2, 1, true)]);
        let subsets = mentions[1].subsets(&labels).map(|subset| Vec::from_iter(subset.iter()));
        assert_eq!(subsets, [vec![1, 2], vec![1, 2, 3], vec![1, 3], vec![0, 1, 3]]);
    }
}
