use std::collections::BTreeSet;

use super::*;
use crate::evidence::{
    Answer, Claim, CountInterval, Inventory, Program, Quantity, Query, Region, Relation, Status, ViewSet,
};
use crate::random::Seed;

const APPLE: Category = Category(0);
const MUG: Category = Category(1);
const TIN: Category = Category(2);

fn with_names<T>(act: impl FnOnce(Names) -> T) -> T {
    let nouns = [("apple", "apples"), ("mug", "mugs"), ("tin can", "tin cans"), ("soap", "bars of soap")]
        .map(|(singular, plural)| Noun { singular: singular.into(), plural: plural.into() });
    act(Names { nouns: &nouns, labels: &["Base", "A", "B", "C"].map(String::from) })
}

fn status_program() -> Program {
    Program::ClaimStatus(Claim::Count(MUG.into(), Relation::AtLeast, 2))
}

fn count_program() -> Program {
    Program::MaximalAnswer(Query::Count(MUG.into()))
}

fn views_program() -> Program {
    let claim = Claim::Count(MUG.into(), Relation::AtLeast, 2);
    Program::ResolvingView { claim, base: ViewSet::single(0), candidates: (1..4).collect() }
}

fn inventory_program() -> Program {
    Program::MaximalAnswer(Query::Inventory(vec![TIN, APPLE, MUG]))
}

fn inventory(confirmed: &[Category], possible: &[Category], excluded: &[Category]) -> Answer {
    let [confirmed, possible, excluded] = [confirmed, possible, excluded].map(|part| part.iter().copied().collect());
    Answer::Inventory(Inventory { confirmed, possible, excluded })
}

fn wordings(program: &Program, style: Style) -> BTreeSet<String> {
    let rng = &mut Seed::new(0).rng();
    with_names(|names| (0..200).map(|_| names.question(program, style, rng)).collect())
}

fn assert_parsed(program: &Program, replies: &[&str], expected: Option<Answer>) {
    for reply in replies {
        assert_eq!(with_names(|names| names.parse_reply(program, reply)), expected, "{reply:?}");
    }
}

#[test]
fn different_programs_never_share_a_wording_and_no_slot_stays_empty() {
    let places = [None].into_iter().chain(Region::ALL.map(Some));
    let mut programs = vec![views_program(), inventory_program()];
    for mugs in places.map(|region| Quantity { category: MUG, region }) {
        programs.push(Program::MaximalAnswer(Query::Count(mugs)));
        for relation in Relation::ALL {
            programs.push(Program::ClaimStatus(Claim::Compare(mugs, relation, APPLE.into())));
            programs.extend((0..3).map(|number| Program::ClaimStatus(Claim::Count(mugs, relation, number))));
        }
    }
    let mut met = BTreeSet::new();
    for program in programs {
        let texts = &wordings(&program, Style::Explicit) | &wordings(&program, Style::Plain);
        assert!(texts.len() >= 6, "{texts:?}");
        for text in texts {
            assert!(!text.contains(['{', '}']), "{text}");
            assert!(met.insert(text.clone()), "{text}");
        }
    }
}

#[test]
fn claims_agree_in_number_and_bracket_their_connectives() {
    let says = |claim, text: &str| {
        let texts = wordings(&Program::ClaimStatus(claim), Style::Plain);
        assert!(texts.contains(&format!("Is it true that {text}?")), "{texts:#?}");
    };
    let some_apple = Claim::Count(APPLE.into(), Relation::AtLeast, 1);
    let no_mugs = Claim::Count(MUG.into(), Relation::Exactly, 0);
    says(Claim::Count(MUG.into(), Relation::Exactly, 1), "there is exactly 1 mug");
    says(Claim::Count(MUG.into(), Relation::Fewer, 3), "there are fewer than 3 mugs");
    says(Claim::Count(Category(3).into(), Relation::AtLeast, 1), "there is a bar of soap");
    let either = Claim::Or(vec![some_apple, no_mugs]);
    says(Claim::Not(Box::new(either)), "it is not the case that (there is an apple or there are no mugs)");
}

#[test]
fn only_plain_questions_leave_the_form_of_the_answer_unsaid() {
    assert!(wordings(&count_program(), Style::Explicit).iter().all(|text| text.contains("exactly N, at least N")));
    assert!(wordings(&count_program(), Style::Plain).contains("How many mugs are on the table?"));
}

#[test]
fn answers_have_one_canonical_text_which_parses_back() {
    let cases = [
        (status_program(), Answer::Status(Status::True), "true"),
        (status_program(), Answer::Status(Status::False), "false"),
        (status_program(), Answer::Status(Status::Undetermined), "cannot be determined"),
        (count_program(), Answer::Count(CountInterval::exactly(0)), "exactly 0"),
        (count_program(), Answer::Count(CountInterval::at_least(2)), "at least 2"),
        (count_program(), Answer::Count(CountInterval::at_least(0)), "cannot be determined"),
        (count_program(), Answer::Count(CountInterval { lower: 1, upper: Some(3) }), "between 1 and 3"),
        (views_program(), Answer::Views(ViewSet::single(3).with(1)), "A, C"),
        (views_program(), Answer::Views(ViewSet::default()), "none"),
        (
            inventory_program(),
            inventory(&[APPLE, TIN], &[], &[MUG]),
            "confirmed: tin can, apple; possible: none; excluded: mug",
        ),
    ];
    for (program, answer, text) in cases {
        assert_eq!(with_names(|names| names.answer(&program, &answer)), text);
        assert_parsed(&program, &[text], Some(answer));
    }
}

#[test]
fn equivalent_wording_is_accepted() {
    let replies = [" True.", "**Yes**", "The claim is true because no view disagrees.", "Yes, there are 2 or more."];
    assert_parsed(&status_program(), &replies, Some(Answer::Status(Status::True)));
    assert_parsed(
        &status_program(),
        &["No", "That is not true.", "Answer:\nFALSE"],
        Some(Answer::Status(Status::False)),
    );
    let replies = ["It can’t be determined.", "Non-identifiable", "Unknown. Maybe a mug is behind the box."];
    assert_parsed(&status_program(), &replies, Some(Answer::Status(Status::Undetermined)));

    let replies = ["2", "Two.", "There are exactly two mugs on the table.", "Exactly 2. There are 2 mugs."];
    assert_parsed(&count_program(), &replies, Some(Answer::Count(CountInterval::exactly(2))));
    let replies = ["2 or more", "2+", ">= 2", "more than one mug", "2, possibly more", "At least 2. Maybe more."];
    assert_parsed(&count_program(), &replies, Some(Answer::Count(CountInterval::at_least(2))));
    assert_parsed(&count_program(), &["none", "There are no mugs."], Some(Answer::Count(CountInterval::exactly(0))));

    let replies = ["C and A", "views a, c.", "- A\n- C", "Base with A, and Base with C"];
    assert_parsed(&views_program(), &replies, Some(Answer::Views(ViewSet::single(1).with(3))));
    let replies = ["Excluded: mugs.\nConfirmed: apples and tin cans.", "present: apple, tin can; ruled out: mug"];
    assert_parsed(&inventory_program(), &replies, Some(inventory(&[APPLE, TIN], &[], &[MUG])));
}

#[test]
fn hedging_and_other_subjects_give_no_answer() {
    let replies = ["", "true or false", "probably true", "True. False.", "True, or maybe not", "not false", "Yes, no"];
    assert_parsed(&status_program(), &replies, None);
    assert_parsed(
        &status_program(),
        &["Unknown, but probably true", "Answer true, false or cannot be determined."],
        None,
    );
    let replies = ["2 or 3", "about 2", "2. Maybe more.", "exactly 2, at least 2", "2 apples", "2.5", "fewer than 0"];
    assert_parsed(&count_program(), &replies, None);
    assert_parsed(&count_program(), &["99999999999999999999999", "more than 18446744073709551615"], None);
    assert_parsed(&views_program(), &["A or B", "A, D", "not A", "A. Perhaps B.", "none, A", "Base"], None);
    let replies = ["confirmed: mug; possible: mug", "mug, apple", "confirmed: none, mug", "confirmed: mug or apple"];
    assert_parsed(&inventory_program(), &replies, None);
}
