use serde_json::json;
use worldflow_core::Error;
use worldflow_geometry::posed::Input;
use worldflow_geometry::testing::{mug, photograph, registered, unregistered};
use worldflow_geometry::{Thresholds, ViewPrediction};
use worldflow_reason::language::Noun;

use super::*;

pub(crate) fn with_table<T>(
    predictions: &[ViewPrediction],
    labels: &[&str],
    act: impl FnOnce(&TableEvidence, &[View]) -> T,
) -> T {
    let nouns = ["mug", "pen"].map(|name| Noun { singular: name.into(), plural: format!("{name}s") });
    let views: Vec<View> =
        labels.iter().map(|&label| View::from_rgb(200, 100, vec![0; 60_000], label).unwrap()).collect();
    let input = |prediction| Input { prediction, view: None, picture: Some(&*views[0].image) };
    let inputs: Vec<Input> = predictions.iter().map(input).collect();
    let table =
        TableEvidence::of(nouns.into(), 2, (&inputs, None), (&Thresholds::default(), None), &Vec::from_iter(&views));
    act(&table.unwrap(), &views)
}

pub(crate) fn ask(table: &TableEvidence, question: &str) -> Answer {
    table.answer(&table.understand(question).unwrap())
}

/// The first hides the front of the table, the second its back, and the third has a doubt.
pub(crate) fn predictions() -> [ViewPrediction; 3] {
    [
        registered(vec![mug(0.2, 0.1, 5.0)], |grid_cell| -grid_cell.y * 99.0),
        registered(vec![mug(0.21, 0.1, 3.0), mug(-0.2, -0.2, 5.0)], |grid_cell| grid_cell.y * 99.0),
        registered(
            vec![mug(-0.2, -0.2, 0.0)],
            |grid_cell| if grid_cell.x > 0.1 && grid_cell.y > 0.0 { 9.0 } else { -9.0 },
        ),
    ]
}

#[test]
fn the_json_has_the_typed_value_the_lattice_and_boxes_in_pixels() {
    let answer = with_table(&predictions()[..2], &["Base", "A"], |table, _| json!(ask(table, "how many mugs")));
    let (exact, open) = (
        json!({"lower": 2, "upper": 2, "open_because": null}),
        json!({"lower": 1, "upper": null, "open_because": "hidden"}),
    );
    assert_eq!(
        [&answer["answer"], &answer["answerer"], &answer["warnings"]],
        [&json!("exactly 2"), &json!("evidence"), &json!([])]
    );
    assert_eq!(
        [&answer["value"], &answer["counts"]["mug"], &answer["lattice"][0]["counts"]["mug"]],
        [&exact, &exact, &open]
    );
    assert_eq!(answer["lattice"][2]["views"], json!([1, 2]));
    let twice = answer["objects"].as_array().unwrap().iter().find(|object| object["region"] == "back-right").unwrap();
    assert_eq!(
        twice["boxes"],
        json!([{"view": 1, "box": [130.0, 30.0, 150.0, 50.0]}, {"view": 2, "box": [132.0, 30.0, 152.0, 50.0]}])
    );
}

#[test]
fn each_kind_of_answer_has_its_value() {
    let cases = [
        ("Any pens?", "false", json!("false")),
        ("Is there a pen in the picture?", "cannot be determined", json!("undetermined")),
        ("How many mugs are shown?", "at least 2", json!({"lower": 2, "upper": null, "open_because": "unsure"})),
        (
            "How many mugs and pens?",
            "mugs: exactly 2; pens: exactly 0",
            json!({"mug": {"lower": 2, "upper": 2, "open_because": null}, "pen": {"lower": 0, "upper": 0, "open_because": null}}),
        ),
        (
            "Claim: there are at least 2 mugs. Which of A, B, each added to Base, would decide it?",
            "A, B",
            json!(["A", "B"]),
        ),
        ("Which of these claims are proven true: (1) a pen; (2) a mug?", "2", json!([2])),
        ("What is on the table?", "exactly 2 mugs", json!({"confirmed": ["mug"], "possible": [], "excluded": ["pen"]})),
    ];
    let predictions = [
        predictions()[0].clone(),
        predictions()[1].clone(),
        registered(vec![mug(0.2, 0.1, 5.0), mug(-0.2, -0.2, 5.0)], |_| -9.0),
    ];
    for (question, text, value) in cases {
        let answer = with_table(&predictions, &["Base", "A", "B"], |table, _| json!(ask(table, question)));
        assert_eq!((answer["answer"].as_str().unwrap(), &answer["value"]), (text, &value));
    }
}

#[test]
fn doubt_contradiction_and_an_unplaced_view_are_warned_of_apart_from_the_answer() {
    let outcome = |predictions: &[ViewPrediction]| {
        let answer =
            with_table(predictions, &["A", "B", "C"][..predictions.len()], |table, _| ask(table, "How many mugs?"));
        let because = answer.grounds.unwrap().counts["mug"].open_because;
        (answer.answer, because, answer.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>())
    };
    let ([front, back, _], doubting) = (predictions(), registered(vec![mug(-0.2, -0.2, 0.0)], |_| -9.0));
    assert_eq!(outcome(&[doubting]), ("cannot be determined".into(), Some(OpenBecause::Unsure), vec!["unsure"]));
    assert_eq!(outcome(std::slice::from_ref(&front)), ("at least 1".into(), Some(OpenBecause::Hidden), vec![]));
    let crowded = unregistered(vec![mug(0.0, 0.0, 5.0); 3]);
    assert_eq!(
        outcome(&[front, back, crowded]),
        ("at least 3".into(), Some(OpenBecause::Unsure), vec!["view_not_placed", "views_contradict"])
    );
    let photographs = [photograph(&[3.0, 3.0]), photograph(&[3.0])];
    assert_eq!(outcome(&photographs), ("at least 2".into(), Some(OpenBecause::Unsure), vec!["unfamiliar_view"]));
}

#[test]
fn joined_views_are_counted_and_compared_and_a_clash_is_warned_of_on_any_question() {
    let answer = |predictions: &[ViewPrediction], question| {
        let answer = with_table(predictions, &["A", "B"], |table, _| json!(ask(table, question)));
        (answer["answer"].clone(), answer["value"].clone(), answer["warnings"][0]["code"].clone())
    };
    let ([front, back, _], same) = (predictions(), "Do these photos show the same scene?");
    let [joined, loose] = [[front.clone(), back], [front.clone(), unregistered(vec![])]];
    assert_eq!(answer(&joined, "How many distinct mugs?"), (json!("2"), json!(2), json!(null)));
    assert_eq!(answer(&joined, same), (json!("yes"), json!("true"), json!(null)));
    assert_eq!(answer(&loose, same).0, "cannot be determined");

    let emptied = [front, registered(vec![], |grid_cell| -grid_cell.y * 99.0)];
    assert_eq!(answer(&emptied, same), (json!("no"), json!("false"), json!("views_contradict")));
    assert_eq!(answer(&emptied, "Any pens?").2, "views_contradict");

    let faint = [registered(vec![], |_| -9.0), registered(vec![mug(0.2, 0.1, 1.5)], |_| -9.0)];
    assert_eq!(answer(&faint, same), (json!("yes"), json!("true"), json!(null)));

    let is_estimate =
        |question| with_table(&joined, &["A", "B"], |table, _| ask(table, question).grounds.unwrap().estimate);
    assert_eq!(["How many mugs do you see?", "How many mugs?"].map(is_estimate), [true, false]);
}

#[test]
fn views_added_in_turn_on_any_thread_give_what_they_give_together() {
    let run = tempfile::tempdir().unwrap();
    crate::Training::new(crate::Config::load("tiny").unwrap(), run.path()).max_steps(3).run(&|_| ()).unwrap();
    let load = || ModelOptions::checkpoint(run.path()).max_new_tokens(3).load(&|_| ()).unwrap();
    let path = |number| format!("{}/tests/reference/shapes-{number}.png", env!("CARGO_MANIFEST_DIR"));
    let views = View::open_all(&[path(1), path(2)], &[]).unwrap();
    let answers = |table: &Observation| ["How many mugs?", "Is it tidy?"].map(|question| table.ask(question).unwrap());
    let (expected, model) = (answers(&load().observe(&views).unwrap()), load());
    assert_eq!(expected.each_ref().map(|answer| answer.answerer), [Answerer::Evidence, Answerer::Native]);

    let in_turn = || {
        let mut table = model.begin();
        assert!(matches!(table.ask("How many mugs?"), Err(Error::Request(_))));
        table.add(views[0].clone()).unwrap();
        assert_ne!(answers(&table), expected);
        assert!(table.add(views[0].clone()).is_err());
        table.add(views[1].clone()).unwrap();
        assert_eq!(answers(&table), expected);
    };
    std::thread::scope(|threads| {
        [(); 3].map(|()| threads.spawn(in_turn)).into_iter().for_each(|thread| thread.join().unwrap())
    });
}

#[test]
fn a_table_outlives_its_model_on_another_thread_and_takes_encoded_bytes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference/shapes-1.png");
    let view = View::from_bytes(&std::fs::read(path).unwrap(), "A").unwrap();
    assert_eq!(view, View::open(path, "A").unwrap());
    assert!(View::from_bytes(b"no picture", "Left").unwrap_err().to_string().starts_with("Left: "));

    let table =
        Arc::new(ModelOptions::native("tiny").max_new_tokens(1).load(&|_| ()).unwrap()).observe(&[view]).unwrap();
    let asking = std::thread::spawn(move || {
        let answer = table.ask("Tidy?").unwrap();
        (table.report(Some("Tidy?"), &answer).unwrap(), answer.warnings)
    });
    let (page, warnings) = asking.join().unwrap();
    assert_eq!((warnings[0].kind, warnings[0].code), (WarningKind::AnswerCutShort, "answer_cut_short"));
    assert!(page.contains("Tidy?") && page.contains("data:image/jpeg"));
}
