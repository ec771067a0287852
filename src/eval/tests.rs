use std::cell::{Cell, RefCell};
use std::fs;

use serde_json::json;

use super::*;
use crate::dataset::tests::small_data;

/// Gives the gold answer to each question, until it has given `patience` of them.
struct Oracle {
    name: &'static str,
    patience: Cell<usize>,
    /// The id of each group that it was shown.
    shown: RefCell<Vec<String>>,
}

impl Oracle {
    fn new(name: &'static str, patience: usize) -> Self {
        Self { name, patience: patience.into(), shown: RefCell::default() }
    }
}

impl Respondent for Oracle {
    fn describe(&self) -> Result<Value> {
        Ok(json!({"config": self.name}))
    }

    fn replies<'a>(&'a self, group: &QuestionGroup, questions: &'a [&'a Question]) -> Result<Replies<'a>> {
        self.shown.borrow_mut().push(group.id.clone());
        Ok(Box::new(questions.iter().map(
            |question| match self.patience.replace(self.patience.get().saturating_sub(1)) {
                0 => Some(Reply::Failed("out of patience".into())),
                _ => Some(Reply::Answered { text: question.answer.clone(), answerer: "oracle".into() }),
            },
        )))
    }
}

/// The dev split of a small data set, which writes its replies to the path.
fn journalled() -> (tempfile::TempDir, Evaluation, PathBuf) {
    let data = small_data();
    let out = data.path().join("results/replies.jsonl");
    let evaluation = Evaluation::open(&data, Split::Dev).unwrap().out(&out);
    (data, evaluation, out)
}

fn score(evaluation: &Evaluation, oracle: &Oracle) -> Result<Scores> {
    evaluation.score(oracle, &|_| ())
}

#[test]
fn gold_answers_score_in_full_and_each_group_is_shown_once() {
    let (_data, evaluation, _) = journalled();
    let oracle = Oracle::new("gold", usize::MAX);
    let scores = score(&evaluation, &oracle).unwrap();
    assert_eq!((scores.n, scores.accuracies.overall), (evaluation.questions().count(), 1.0));
    assert_eq!((scores.unparsed, scores.overclaim, scores.missing, scores.failed), (0.0, 0.0, 0, 0));
    assert!(scores.set_f1.values().chain(scores.components.values()).all(|&rate| rate == 1.0));
    assert_eq!(*oracle.shown.borrow(), evaluation.groups.iter().map(|group| group.id.clone()).collect::<Vec<_>>());
}

#[test]
fn missing_and_unparsed_predictions_are_wrong_and_told_apart() {
    let data = small_data();
    let (evaluation, file) = (Evaluation::open(&data, Split::Dev).unwrap(), data.path().join("predictions.jsonl"));
    let row = |(place, question): (usize, &Question)| {
        let answer = if place < 3 { question.answer.as_str() } else { "bananas are yellow" };
        format!("{}\n", json!({"id": question.id, "answer": answer}))
    };
    fs::write(&file, evaluation.questions().enumerate().take(5).map(row).collect::<String>()).unwrap();
    let (scores, all) = (evaluation.score_predictions(&file, &|_| ()).unwrap(), evaluation.questions().count());
    assert_eq!((scores.n, scores.missing), (all, all - 5));
    assert_eq!((scores.accuracies.overall, scores.unparsed), (3.0 / all as f64, 2.0 / all as f64));
}

#[test]
fn no_answer_to_a_task_is_commoner_than_its_commonest() {
    let (_data, evaluation, _) = journalled();
    let commonest = evaluation.commonest_answers();
    let count =
        |task, answer: &str| evaluation.questions().filter(|one| one.task == task && one.answer == answer).count();
    for Question { task, answer, .. } in evaluation.questions() {
        assert!(count(*task, answer) <= count(*task, commonest[task]));
    }
}

#[test]
fn a_failed_question_is_not_scored_and_is_asked_again() {
    let (_data, evaluation, out) = journalled();
    let all = evaluation.questions().count();
    assert!(score(&evaluation, &Oracle::new("gold", 0)).unwrap_err().to_string().contains("out of patience"));
    let first = score(&evaluation, &Oracle::new("gold", 3)).unwrap();
    assert_eq!((first.n, first.failed, first.accuracies.overall), (3, all - 3, 1.0));

    let second = score(&evaluation, &Oracle::new("gold", all - 3)).unwrap();
    assert_eq!((second.n, second.failed), (all, 0));
    let rescored = Evaluation { out: None, ..evaluation }.score_predictions(&out, &|_| ()).unwrap();
    assert_eq!((rescored.accuracies, rescored.answerers), (second.accuracies, second.answerers));
}

#[test]
fn a_file_cut_at_any_byte_is_resumed_to_the_same_bytes() {
    let (_data, evaluation, out) = journalled();
    let evaluation = evaluation.limit(2);
    score(&evaluation, &Oracle::new("gold", 2)).unwrap();
    let whole = fs::read(&out).unwrap();
    let first_row = whole.iter().position(|&byte| byte == b'\n').unwrap();
    for length in (0..whole.len()).step_by(13).chain([3, first_row, first_row + 1, whole.len() - 1]) {
        fs::write(&out, &whole[..length]).unwrap();
        let rows_left = whole[..length].iter().filter(|&&byte| byte == b'}').count();
        assert_eq!(score(&evaluation, &Oracle::new("gold", 2 - rows_left)).unwrap().failed, 0);
        assert_eq!(fs::read(&out).unwrap(), whole, "{length}");
    }
}

#[test]
fn a_file_of_another_model_other_data_or_something_else_is_refused_and_kept() {
    let (data, evaluation, out) = journalled();
    score(&evaluation, &Oracle::new("one", 2)).unwrap();
    let refusal = |evaluation: &Evaluation, name| {
        let before = fs::read(&out).unwrap();
        let error = score(evaluation, &Oracle::new(name, usize::MAX)).unwrap_err().to_string();
        assert_eq!(fs::read(&out).unwrap(), before);
        error
    };
    assert!(refusal(&evaluation, "two").contains("line 1: it is another model's"));
    assert!(refusal(&Evaluation::open(&data, Split::Test).unwrap().out(&out), "one").contains("other data"));
    fs::write(&out, "a shopping list").unwrap();
    assert!(refusal(&evaluation, "one").contains("line 1: bad JSON"));
}

#[test]
fn two_evaluations_cannot_write_one_file() {
    let (_data, evaluation, out) = journalled();
    let _first = Journal::resume(&out, &evaluation.syllabus(), "model").unwrap();
    assert!(score(&evaluation, &Oracle::new("gold", 1)).unwrap_err().to_string().contains("another evaluation"));
}
