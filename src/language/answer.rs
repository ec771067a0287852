//! From an answer to its one canonical text.

use std::collections::BTreeSet;

use super::Names;
use super::wording::{Phrases, WORDING};
use crate::evidence::{Answer, Category, CountInterval, Inventory, Program, Query, Relation, Status};

impl Names<'_> {
    /// The canonical text of an `answer` to `program`.
    pub fn answer(&self, program: &Program, answer: &Answer) -> String {
        match answer {
            Answer::Status(status) => status_text(*status),
            Answer::Views(views) => or_none(self.label_list(views.iter())),
            Answer::Count(count) => count_text(*count),
            Answer::Inventory(inventory) => self.inventory_text(program, inventory),
        }
    }

    fn inventory_text(&self, program: &Program, inventory: &Inventory) -> String {
        // Categories keep the question's order, since a reader does not know the order of the category list.
        let asked = match program {
            Program::MaximalAnswer(Query::Inventory(asked)) => asked.as_slice(),
            _ => &[],
        };
        let part = |heading: &Phrases, members: &BTreeSet<Category>| {
            let list = self.category_list(asked.iter().filter(|category| members.contains(category)));
            format!("{}: {}", heading[0], or_none(list))
        };
        let replies = &WORDING.replies;
        let parts = [
            part(&replies.confirmed, &inventory.confirmed),
            part(&replies.possible, &inventory.possible),
            part(&replies.excluded, &inventory.excluded),
        ];
        parts.join("; ")
    }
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

fn or_none(list: String) -> String {
    if list.is_empty() { WORDING.replies.nothing[0].clone() } else { list }
}
