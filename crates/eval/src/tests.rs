use std::fs;
use std::sync::Mutex;

use worldflow_data::dataset::export::{export_questions, export_questions_with_geometry};
use worldflow_data::dataset::testing::small_data;
use worldflow_geometry::{Camera, DepthMap};

use super::*;

/// Gives the gold answer to each question, until it has given `patience` of them.
struct Oracle<'a> {
    set: &'a EvaluationSet,
    name: &'static str,
    patience: Mutex<usize>,
    /// The views of each batch.
    shown: Mutex<Vec<Vec<LabelledView>>>,
}

impl<'a> Oracle<'a> {
    fn new(evaluation: &'a Evaluation, name: &'static str, patience: usize) -> Self {
        Self { set: &evaluation.set, name, patience: patience.into(), shown: Mutex::default() }
    }
}

impl Predictor for Oracle<'_> {
    fn describe(&self) -> Result<Value> {
        Ok(json!({"config": self.name, "surface": {}}))
    }

    fn replies<'a>(&'a self, Batch { views, questions, .. }: &'a Batch) -> Result<Replies<'a>> {
        self.shown.lock().unwrap().push(views.clone());
        Ok(Box::new(questions.iter().map(|(id, _)| {
            let mut patience = self.patience.lock().unwrap();
            let Some(left) = patience.checked_sub(1) else { return Some(Reply::Failed("out of patience".into())) };
            *patience = left;
            let (_, item) = self.set.items().find(|(_, item)| item.id == *id)?;
            Some(Reply::Answered { text: item.answer.clone(), answerer: "oracle".into() })
        })))
    }
}

fn questions(evaluation: &Evaluation) -> impl Iterator<Item = &Item> {
    evaluation.set.items().map(|(_, item)| item)
}

/// The dev split of a small data set, which writes its replies to the path.
fn journalled() -> (tempfile::TempDir, Evaluation, PathBuf) {
    let data = small_data();
    let out = data.path().join("results/replies.jsonl");
    let evaluation = Evaluation::open(&data, Split::Dev).unwrap().out(&out);
    (data, evaluation, out)
}

fn score(evaluation: &Evaluation, name: &'static str, patience: usize) -> Result<Scores> {
    evaluation.score(&Oracle::new(evaluation, name, patience), &|_| ())
}

#[test]
fn gold_answers_score_in_full_and_each_group_is_shown_once() {
    let (_data, evaluation, _) = journalled();
    let oracle = Oracle::new(&evaluation, "gold", usize::MAX);
    let scores = evaluation.score(&oracle, &|_| ()).unwrap();
    assert_eq!((scores.n, scores.accuracies.overall), (questions(&evaluation).count(), 1.0));
    assert_eq!((scores.unparsed, scores.overclaim, scores.missing, scores.failed), (0.0, 0.0, 0, 0));
    assert!(scores.set_f1.values().chain(scores.components.values()).all(|&rate| rate == 1.0));
    assert_eq!(
        *oracle.shown.lock().unwrap(),
        evaluation.set.groups.iter().map(|group| group.views.clone()).collect::<Vec<_>>()
    );
}

#[test]
fn missing_and_unparsed_predictions_are_wrong_and_told_apart() {
    let data = small_data();
    let (evaluation, file) = (Evaluation::open(&data, Split::Dev).unwrap(), data.path().join("predictions.jsonl"));
    let row = |(place, question): (usize, &Item)| {
        let answer = if place < 3 { question.answer.as_str() } else { "bananas are yellow" };
        format!("{}\n", json!({"id": question.id, "answer": answer}))
    };
    fs::write(&file, questions(&evaluation).enumerate().take(5).map(row).collect::<String>()).unwrap();
    let (scores, all) = (evaluation.score_predictions(&file, &|_| ()).unwrap(), questions(&evaluation).count());
    assert_eq!((scores.n, scores.missing), (all, all - 5));
    assert_eq!((scores.accuracies.overall, scores.unparsed), (3.0 / all as f64, 2.0 / all as f64));
}

#[test]
fn no_answer_to_a_task_is_more_frequent_than_its_majority_answer() {
    let (_data, evaluation, _) = journalled();
    let majority = evaluation.majority_answers();
    let count = |task: &TaskName, answer: &str| {
        questions(&evaluation).filter(|one| one.task == *task && one.answer == answer).count()
    };
    for Item { task, answer, .. } in questions(&evaluation) {
        assert!(count(task, answer) <= count(task, majority[task]));
    }
}

#[test]
fn a_failed_question_is_not_scored_and_is_asked_again() {
    let (_data, evaluation, out) = journalled();
    let all = questions(&evaluation).count();
    assert!(score(&evaluation, "gold", 0).unwrap_err().to_string().contains("out of patience"));
    let first = score(&evaluation, "gold", 3).unwrap();
    assert_eq!((first.n, first.failed, first.accuracies.overall), (3, all - 3, 1.0));

    let second = score(&evaluation, "gold", all - 3).unwrap();
    assert_eq!((second.n, second.failed), (all, 0));
    let rescored = Evaluation { out: None, ..evaluation }.score_predictions(&out, &|_| ()).unwrap();
    assert_eq!((rescored.accuracies, rescored.answerers), (second.accuracies, second.answerers));
}

#[test]
fn a_file_cut_at_any_byte_is_resumed_to_the_same_bytes() {
    let (_data, evaluation, out) = journalled();
    let evaluation = evaluation.limit(2);
    score(&evaluation, "gold", 2).unwrap();
    let whole = fs::read(&out).unwrap();
    let first_row = whole.iter().position(|&byte| byte == b'\n').unwrap();
    for length in (0..whole.len()).step_by(13).chain([3, first_row, first_row + 1, whole.len() - 1]) {
        fs::write(&out, &whole[..length]).unwrap();
        let rows_left = whole[..length].iter().filter(|&&byte| byte == b'}').count();
        assert_eq!(score(&evaluation, "gold", 2 - rows_left).unwrap().failed, 0);
        assert_eq!(fs::read(&out).unwrap(), whole, "{length}");
    }
}

#[test]
fn a_file_of_another_model_other_data_or_something_else_is_refused_and_kept() {
    let (data, evaluation, out) = journalled();
    score(&evaluation, "one", 2).unwrap();
    let refusal = |evaluation: &Evaluation, name| {
        let before = fs::read(&out).unwrap();
        let error = score(evaluation, name, usize::MAX).unwrap_err().to_string();
        assert_eq!(fs::read(&out).unwrap(), before);
        error
    };
    assert!(refusal(&evaluation, "two").contains("line 1: it is another model's"));
    assert!(refusal(&Evaluation::open(&data, Split::Test).unwrap().out(&out), "one").contains("other data"));
    fs::write(&out, "a shopping list").unwrap();
    assert!(refusal(&evaluation, "one").contains("line 1: bad JSON"));
}

/// The camera and depth of each view that a model is shown, but for reference pictures, which must have none.
fn geometry_shown(evaluation: Evaluation) -> Vec<(Option<Camera>, Option<DepthMap>)> {
    let oracle = Oracle::new(&evaluation, "gold", usize::MAX);
    evaluation.score(&oracle, &|_| ()).unwrap();
    let mut batches = oracle.shown.into_inner().unwrap();
    batches.dedup();
    let (views, references): (Vec<_>, Vec<_>) = batches.concat().into_iter().partition(LabelledView::is_evidence);
    assert!(references.iter().all(|view| view.geometry().unwrap() == (None, None)));
    views.iter().map(|view| view.geometry().unwrap()).collect()
}

#[test]
fn a_split_and_its_export_give_the_same_geometry_but_only_when_asked_and_with_the_pictures() {
    let data = small_data();
    let (split, out) = (|| Evaluation::open(&data, Split::Dev).unwrap(), data.path().join("export"));
    export_questions_with_geometry(&data, Split::Dev, &out, &|_| ()).unwrap();
    let file = || QuestionFile::new(out.join("questions.jsonl")).open().unwrap();
    let stored = geometry_shown(split().geometry().unwrap());
    assert!(!stored.is_empty() && stored.iter().all(|(camera, depth)| camera.is_some() && depth.is_some()));
    assert!(stored == geometry_shown(file().geometry().unwrap()));
    for without in [split(), file(), split().geometry().unwrap().control(Control::NoImage)] {
        assert!(geometry_shown(without).iter().all(|geometry| *geometry == (None, None)));
    }
}

#[test]
fn geometry_is_refused_for_replies_without_it_for_predictions_and_for_rows_that_have_none() {
    let (data, evaluation, out) = journalled();
    assert!(!score(&evaluation, "gold", 2).unwrap().provenance.geometry);
    let evaluation = evaluation.geometry().unwrap();
    assert!(score(&evaluation, "gold", 2).unwrap_err().to_string().contains("another model's"));
    assert!(evaluation.score_predictions(&out, &|_| ()).unwrap_err().to_string().contains("leave out --geometry"));
    export_questions(&data, Split::Dev, data.path().join("export"), &|_| ()).unwrap();
    let file = QuestionFile::new(data.path().join("export/questions.jsonl")).open().unwrap();
    assert!(file.geometry().unwrap_err().to_string().contains("has no `cameras`"));
}

#[test]
fn two_evaluations_cannot_write_one_file() {
    let (_data, evaluation, out) = journalled();
    let _first = Journal::resume(&out, &evaluation.question_index(), "model").unwrap();
    assert!(score(&evaluation, "gold", 1).unwrap_err().to_string().contains("another evaluation"));
}
