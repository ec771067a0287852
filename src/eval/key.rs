//! What a reply is marked against.

use std::sync::Arc;

use crate::evidence::{Answer, Category, Grade, Joint, Program};
use crate::language::{Names, Noun, words};

#[derive(Debug)]
pub(super) enum Key {
    /// A reply is right if it commits to `gold`, in any wording.
    Program { program: Program, gold: Answer, nouns: Arc<[Noun]>, labels: Vec<String> },
    /// A reply is right if it has the words of one of these.
    Texts(Vec<String>),
}

impl Key {
    /// For a question that comes as text, with each of its right `answers`. One that cannot be parsed is known by the
    /// form of its answer. `counted` is the name of what it counts, if it gives one.
    pub fn of_text(question: &str, answers: &[String], names: Names, counted: Option<&str>) -> Self {
        let name = counted.unwrap_or_default();
        let own = [Noun { singular: name.into(), plural: format!("{name}s") }];
        let parsed = names.parse_question(question).ok().map(|program| (program, names));
        let by_form = [Joint::Count(Category(0)), Joint::Consistent]
            .map(|joint| (Program::Joint(joint), Names { nouns: &own, ..names }));
        // "No" and "none" read as a count of zero, but are not written as one.
        let is_number = answers.iter().all(|answer| answer.trim().parse::<usize>().is_ok());
        let key =
            parsed.into_iter().chain(by_form.into_iter().skip(usize::from(!is_number))).find_map(|(program, names)| {
                let golds = answers.iter().map(|answer| names.parse_reply(&program, question, answer));
                let gold = Answer::tied(golds.collect::<Option<_>>()?)?;
                Some(Self::Program { program, gold, nouns: names.nouns.into(), labels: names.labels.into() })
            });
        key.unwrap_or_else(|| Self::Texts(answers.into()))
    }

    pub fn grade(&self, question: &str, reply: &str) -> Grade {
        match self {
            Self::Program { program, gold, .. } => program.grade(gold, self.read(question, reply).as_ref()),
            Self::Texts(answers) => {
                let essence = |text| words(text).into_iter().filter(|word| word != "the").collect::<Vec<_>>();
                let said = essence(conclusion(reply));
                let exact = !said.is_empty() && answers.iter().any(|answer| essence(answer) == said);
                Grade { parsed: !said.is_empty(), exact, ..Grade::default() }
            }
        }
    }

    /// How many objects the gold answer says are seen, if it is a count.
    pub fn count(&self) -> Option<usize> {
        if let Self::Program { gold, .. } = self { seen(gold) } else { None }
    }

    /// The same for a reply.
    pub fn count_in(&self, question: &str, reply: &str) -> Option<usize> {
        seen(&self.read(question, reply)?)
    }

    fn read(&self, question: &str, reply: &str) -> Option<Answer> {
        let Self::Program { program, nouns, labels, .. } = self else { return None };
        Names { nouns, labels }.parse_reply(program, question, conclusion(reply))
    }
}

fn seen(answer: &Answer) -> Option<usize> {
    match answer {
        Answer::Number(number) => Some(*number),
        Answer::Count(count) => Some(count.lower),
        _ => None,
    }
}

/// Without the thinking that a reasoning model writes first.
pub(super) fn conclusion(reply: &str) -> &str {
    reply.rsplit_once("</think>").map_or(reply, |(_, conclusion)| conclusion)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_that_is_not_ours_is_marked_by_the_form_of_its_answer() {
        let cases: [(_, &[_], &[_]); 4] = [
            (
                "3",
                &["3", "Three.", "There are 3 chairs.", "<think>2 or 4</think> **3**"],
                &["4", "at least 3", "3 or 4", ""],
            ),
            ("NO", &["no", "No, the lamp has moved.", "Inconsistent."], &["yes", "0", "maybe not"]),
            ("0", &["0", "none"], &["1"]),
            ("the red lamp", &["Red lamp.", "the red lamp"], &["lamp", "the red lamp or the sofa", ""]),
        ];
        for (answer, right, wrong) in cases {
            let key = Key::of_text("Well?", &[answer.into()], Names { nouns: &[], labels: &[] }, Some("chair"));
            assert!(right.iter().all(|reply| key.grade("Well?", reply).exact), "{answer}");
            assert!(!wrong.iter().any(|reply| key.grade("Well?", reply).exact), "{answer}");
        }
    }
}
