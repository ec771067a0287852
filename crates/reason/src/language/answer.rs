//! From an answer to its one canonical text.

use super::Names;
use super::wording::{Phrases, WORDING};
use crate::evidence::{Answer, CountInterval, Presence, Program, Query, Region, Relation, Status};

impl Names<'_> {
    /// The canonical text of an `answer` to `program`. Of a tie it names the first.
    pub fn answer(&self, program: &Program, answer: &Answer) -> String {
        let replies = &WORDING.replies;
        let numbers = |options: &mut dyn Iterator<Item = &usize>| list(options.map(|option| (option + 1).to_string()));
        match answer {
            Answer::Status(Status::True) if matches!(program, Program::Joint(_)) => replies.consistent[0].clone(),
            Answer::Status(Status::False) if matches!(program, Program::Joint(_)) => replies.inconsistent[0].clone(),
            Answer::Number(number) => number.to_string(),
            Answer::Category(Some(category)) => self.noun(*category).singular.clone(),
            Answer::Category(None) => status_text(Status::Undetermined),
            Answer::Status(status) => status_text(*status),
            Answer::Options(options) => numbers(&mut options.iter()),
            Answer::OneOption(options) => numbers(&mut options.iter().take(1)),
            Answer::Views(views) => list(self.sorted_labels(*views)),
            Answer::OneView(views) => list(self.sorted_labels(*views).into_iter().take(1)),
            Answer::Necessity { necessary, redundant } => headed([
                (&replies.necessary, list(self.sorted_labels(*necessary))),
                (&replies.redundant, list(self.sorted_labels(*redundant))),
            ]),
            Answer::Count(count) => count_text(*count),
            Answer::Inventory(presence) => {
                // Categories keep the question's order, since a reader does not know the order of the category list.
                let asked =
                    if let Program::MaximalAnswer(Query::Inventory(asked)) = program { &asked[..] } else { &[] };
                presence_text(presence, asked, |category| self.noun(category).singular.clone())
            }
            Answer::Regions(presence) => presence_text(presence, &Region::ALL, super::region_name),
        }
    }
}

/// All that a canonical answer may say, besides what its question does.
pub fn answer_words() -> Vec<String> {
    let replies = &WORDING.replies;
    let headings = replies.presence_headings().into_iter().chain([&replies.necessary, &replies.redundant]);
    let words = headings.chain([&replies.nothing]).chain(replies.status.values()).chain(replies.bounds.values());
    let marks = "0123456789,;:".chars().map(String::from);
    words.map(|phrases| phrases[0].clone()).chain(Region::ALL.map(super::region_name)).chain(marks).collect()
}

fn presence_text<T: Ord + Copy>(presence: &Presence<T>, order: &[T], name: impl Fn(T) -> String) -> String {
    let lists = presence.parts().map(|part| list(order.iter().filter(|item| part.contains(item)).map(|&it| name(it))));
    headed(WORDING.replies.presence_headings().into_iter().zip(lists))
}

fn headed<'a>(parts: impl IntoIterator<Item = (&'a Phrases, String)>) -> String {
    parts.into_iter().map(|(heading, list)| format!("{}: {list}", heading[0])).collect::<Vec<_>>().join("; ")
}

fn status_text(status: Status) -> String {
    WORDING.replies.status[&status][0].clone()
}

fn count_text(count: CountInterval) -> String {
    let bound = |relation| &WORDING.replies.bounds[&relation][0];
    match (count.lower, count.upper) {
        (0, None) => status_text(Status::Undetermined),
        (lower, None) => format!("{} {lower}", bound(Relation::AtLeast)),
        (lower, _) if count.is_exact() => format!("{} {lower}", bound(Relation::Exactly)),
        (lower, Some(upper)) => format!("{} {lower} and {upper}", WORDING.replies.between[0]),
    }
}

fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    if items.is_empty() { WORDING.replies.nothing[0].clone() } else { items.join(", ") }
}
