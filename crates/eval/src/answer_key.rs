//! What a reply is scored against.

use std::sync::Arc;

use worldflow_reason::evidence::{Answer, Category, Grade, Joint, Program};
use worldflow_reason::language::{Names, Noun, conclusion, counted_noun, says_text, words};

#[derive(Debug)]
pub(super) enum AnswerKey {
    /// A reply is right if it commits to `gold`.
    Program { program: Program, gold: Answer, nouns: Arc<[Noun]>, labels: Vec<String> },
    /// A reply is right if it commits to one of these.
    Texts(Vec<String>),
}

impl AnswerKey {
    /// For a question that comes as text, with each of its right `answers`. One that cannot be parsed is known by the
    /// form of its answer. `counted` is the name of what it counts, if it gives one.
    pub fn of_text(question: &str, answers: &[String], names: Names, counted: Option<&str>) -> Self {
        let own = [counted_noun(question, counted)];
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
                let parsed = !words(conclusion(reply)).is_empty();
                Grade { parsed, exact: parsed && says_text(question, answers, reply), ..Grade::default() }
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
        Names { nouns, labels }.parse_reply(program, question, reply)
    }
}

fn seen(answer: &Answer) -> Option<usize> {
    match answer {
        Answer::Number(number) => Some(*number),
        Answer::Count(count) => Some(count.lower),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Case {
        question: String,
        labels: Option<Vec<String>>,
        gold: String,
        right: Vec<String>,
        wrong: Vec<String>,
        unparsed: Vec<String>,
    }

    #[test]
    fn a_reply_is_credited_only_if_it_commits_to_the_gold_answer() {
        #[derive(Deserialize)]
        struct Table {
            case: Vec<Case>,
        }
        let table: Table = toml::from_str(include_str!("../../reason/src/language/tests/replies.toml")).unwrap();
        let nouns = ["apple", "mug", "tin can", "scissors"].map(|name| counted_noun("", Some(name)));
        let mut faults = Vec::new();
        for Case { question, labels, gold, right, wrong, unparsed } in table.case {
            let labels = labels.unwrap_or_else(|| ["Base", "A", "B", "C"].map(String::from).into());
            let key = AnswerKey::of_text(&question, &[gold], Names { nouns: &nouns, labels: &labels }, None);
            let grade = |reply: &String| key.grade(&question, reply);
            let missed = right.iter().filter(|reply| !grade(reply).exact).map(|reply| ("missed", reply));
            let credited = wrong.iter().filter(|reply| grade(reply).exact).map(|reply| ("credited", reply));
            let parsed = unparsed.iter().filter(|reply| grade(reply).parsed).map(|reply| ("parsed", reply));
            for (fault, reply) in missed.chain(credited).chain(parsed) {
                faults.push(format!("{fault} {reply:?} as {:?}", key.read(&question, reply)));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    #[test]
    fn a_question_that_is_not_ours_is_scored_by_the_form_of_its_answer() {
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
            let key = AnswerKey::of_text("Well?", &[answer.into()], Names { nouns: &[], labels: &[] }, Some("chair"));
            assert!(right.iter().all(|reply| key.grade("Well?", reply).exact), "{answer}");
            assert!(!wrong.iter().any(|reply| key.grade("Well?", reply).exact), "{answer}");
        }
    }
}
