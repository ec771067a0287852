//! From a reply in free text to the answer that it commits to.
//!
//! The reply is taken out of its `markup` and cut into clauses, whose words the `lexicon` looks up. `count`, `status`
//! or `choice` says what each clause states, and `statement` weighs those against each other. To credit a wrong reply
//! is worse than to miss a right one, so whatever is in doubt gives no answer.

mod choice;
mod clause;
mod count;
mod free_text;
mod lexicon;
mod markup;
mod sense;
mod sentence;
mod statement;
mod status;
mod term;

pub use free_text::{counted_noun, says_text};
use lexicon::Lexicon;
pub use markup::conclusion;
pub use sentence::words;
use statement::{AnswerValue, Items};
use term::AnswerForm;
pub(super) use term::Cue;

use super::Names;
use crate::evidence::{Answer, Category, Joint, Presence, Program, Query, Region, Status};

impl Names<'_> {
    /// The answer that `reply` commits to, or `None` if it hedges or cannot be understood. `question` is the text in
    /// which `program` was put.
    pub fn parse_reply(&self, program: &Program, question: &str, reply: &str) -> Option<Answer> {
        answer(program, Lexicon::new(self, program, question).read(reply)?)
    }
}

impl Lexicon {
    fn read(&self, reply: &str) -> Option<AnswerValue> {
        let clauses = self.clauses(&markup::plain(reply));
        let statements = match self.form {
            AnswerForm::Count => count::statements(clauses),
            AnswerForm::Status | AnswerForm::Consistency => status::statements(&clauses, self.form),
            AnswerForm::One | AnswerForm::Several | AnswerForm::Lists | AnswerForm::Text => {
                choice::statements(clauses, self.form)
            }
        };
        // To name two where one is asked for is to hedge.
        let is_hedge = |value: &AnswerValue| {
            self.form == AnswerForm::One && matches!(value, AnswerValue::Items(items) if items.len() > 1)
        };
        statement::commitment(&statements, self.form).filter(|value| !is_hedge(value))
    }
}

fn answer(program: &Program, value: AnswerValue) -> Option<Answer> {
    Some(match (program, value) {
        (Program::ClaimStatus(_) | Program::Joint(Joint::Consistent), AnswerValue::Status(status)) => {
            Answer::Status(status)
        }
        (Program::ClaimSelection { .. } | Program::MinimalSet { .. }, AnswerValue::Items(items)) => {
            Answer::Options(items)
        }
        (Program::StrongestClaim(_) | Program::ShortestSequence { .. }, AnswerValue::Items(items)) => {
            Answer::OneOption(items)
        }
        (Program::ResolvingView { .. }, AnswerValue::Items(items)) => Answer::Views(items.into_iter().collect()),
        (Program::BestCountView { .. } | Program::FirstGainView { .. }, AnswerValue::Items(items)) => {
            Answer::OneView(items.into_iter().collect())
        }
        (Program::Necessity { .. }, AnswerValue::Lists(lists)) => {
            let [necessary, redundant, _] = lists.map(|views| views.into_iter().collect());
            Answer::Necessity { necessary, redundant }
        }
        (Program::MaximalAnswer(Query::Count(_)), AnswerValue::Count(count)) => Answer::Count(count),
        (Program::MaximalAnswer(Query::Inventory(_)), AnswerValue::Lists(lists)) => {
            Answer::Inventory(presence(lists, Category))
        }
        (Program::MaximalAnswer(Query::Regions(_)), AnswerValue::Lists(lists)) => {
            Answer::Regions(presence(lists, |index| Region::ALL[index]))
        }
        (Program::Joint(Joint::Count(_)), AnswerValue::Count(count)) if count.is_exact() => Answer::Number(count.lower),
        (Program::Joint(Joint::Closer { .. }), AnswerValue::Items(items)) => {
            Answer::Category(Some(Category(*items.first()?)))
        }
        (Program::Joint(Joint::Closer { .. }), AnswerValue::Status(Status::Undetermined)) => Answer::Category(None),
        _ => return None,
    })
}

fn presence<T: Ord>(lists: [Items; 3], item: fn(usize) -> T) -> Presence<T> {
    lists.map(|list| list.into_iter().map(item).collect()).into()
}
