mod everyday;
mod fuzzing;
mod parsing;

use std::collections::BTreeSet;

use worldflow_core::Seed;

use super::*;
use crate::evidence::{
    Answer, Claim, CountInterval, Joint, Presence, Program, Quantity, Query, Region, Relation, Status, ViewSet,
    numbered_labels,
};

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

fn regions_program() -> Program {
    Program::MaximalAnswer(Query::Regions(MUG))
}

fn choice_programs() -> [Program; 7] {
    let claims: Vec<_> = (1..4).map(|number| Claim::Count(MUG.into(), Relation::Exactly, number)).collect();
    let (claim, base, candidates) = (claims[0].clone(), ViewSet::single(0), (1..4).collect());
    [
        Program::ClaimSelection { claims: claims.clone(), status: Status::Undetermined },
        Program::StrongestClaim(claims),
        Program::Necessity { claim: claim.clone(), base, candidates },
        Program::ShortestSequence { claim: claim.clone(), base, orders: vec![vec![1, 2, 3], vec![3, 1, 2]] },
        Program::MinimalSet { claim, base, sets: vec![ViewSet::single(1), ViewSet::single(1).with(3)] },
        Program::BestCountView { quantity: MUG.into(), base, candidates },
        Program::FirstGainView { quantity: MUG.into(), base, order: vec![2, 3, 1] },
    ]
}

fn inventory(confirmed: &[Category], possible: &[Category], excluded: &[Category]) -> Answer {
    let [confirmed, possible, excluded] = [confirmed, possible, excluded].map(|part| part.iter().copied().collect());
    Answer::Inventory(Presence { confirmed, possible, excluded })
}

fn possible_answers(program: &Program) -> Vec<Answer> {
    let subsets = |all: Vec<usize>| {
        (0..1 << all.len())
            .map(move |bits| Vec::from_iter(all.iter().copied().filter(|one| bits >> (one - all[0]) & 1 == 1)))
    };
    let (options, views) = (Vec::from_iter(0..program.options()), || 1..4);
    match program {
        Program::ClaimStatus(_) => Status::ALL.map(Answer::Status).into(),
        Program::ClaimSelection { .. } | Program::MinimalSet { .. } => {
            subsets(options).map(|some| Answer::Options(some.into_iter().collect())).collect()
        }
        Program::StrongestClaim(_) | Program::ShortestSequence { .. } => {
            options.into_iter().map(|one| Answer::OneOption([one].into())).collect()
        }
        Program::ResolvingView { .. } => {
            subsets(views().collect()).map(|some| Answer::Views(some.into_iter().collect())).collect()
        }
        Program::BestCountView { .. } | Program::FirstGainView { .. } => {
            views().map(ViewSet::single).map(Answer::OneView).collect()
        }
        Program::Necessity { .. } => {
            let rest = |some: &[usize]| views().filter(|view| !some.contains(view)).collect();
            subsets(views().collect())
                .map(|some| Answer::Necessity { redundant: rest(&some), necessary: some.into_iter().collect() })
                .collect()
        }
        Program::MaximalAnswer(Query::Count(_)) => {
            (0..12).flat_map(|n| [CountInterval::exactly(n), CountInterval::at_least(n)]).map(Answer::Count).collect()
        }
        Program::MaximalAnswer(Query::Inventory(_)) => {
            vec![inventory(&[APPLE], &[MUG], &[TIN]), inventory(&[], &[TIN, APPLE, MUG], &[])]
        }
        Program::MaximalAnswer(Query::Regions(_)) => {
            vec![Answer::Regions([[].into(), [].into(), Region::ALL.into()].into())]
        }
        Program::Joint(Joint::Closer { .. }) => [Some(APPLE), Some(MUG), None].map(Answer::Category).into(),
        Program::Joint(_) => (0..12).map(Answer::Number).collect(),
    }
}

fn wordings(program: &Program, style: Style) -> BTreeSet<String> {
    let rng = &mut Seed::new(0).rng();
    with_names(|names| (0..200).map(|_| names.question(program, style, rng)).collect())
}

fn assert_parsed(program: &Program, replies: &[&str], expected: Option<Answer>) {
    for reply in replies {
        assert_eq!(with_names(|names| names.parse_reply(program, "", reply)), expected, "{reply:?}");
    }
}

#[test]
fn different_programs_never_share_a_wording_and_no_slot_stays_empty() {
    let places = [None].into_iter().chain(Region::ALL.map(Some));
    let mut programs = vec![views_program(), inventory_program(), regions_program()];
    programs.extend(choice_programs());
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
    let [selection, strongest, necessity, _, _, best, _] = choice_programs();
    let [confirmed, possible] = [[Region::BackLeft].into(), [Region::FrontLeft, Region::BackRight].into()];
    let cases = [
        (selection, Answer::Options([0, 2].into()), "1, 3"),
        (strongest, Answer::OneOption([1].into()), "2"),
        (best, Answer::OneView(ViewSet::single(2)), "B"),
        (
            necessity,
            Answer::Necessity { necessary: ViewSet::default(), redundant: (1..4).collect() },
            "necessary: none; redundant: A, B, C",
        ),
        (
            regions_program(),
            Answer::Regions(Presence { confirmed, possible, excluded: [Region::FrontRight].into() }),
            "confirmed: back-left; possible: front-left, back-right; excluded: front-right",
        ),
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
fn canonical_answers_parse_back_whatever_the_names_and_labels() {
    let nouns = ["can", "orange", "scissors", "computer mouse"].map(|name| counted_noun("", Some(name)));
    let joint = [Joint::Count(APPLE), Joint::Closer { anchor: TIN, others: [APPLE, MUG] }];
    let plain = [status_program(), count_program(), views_program(), inventory_program(), regions_program()];
    let programs = Vec::from_iter(plain.into_iter().chain(choice_programs()).chain(joint.map(Program::Joint)));
    let rng = &mut Seed::new(0).rng();
    for labels in [["Base", "C", "A", "B"].map(String::from).into(), numbered_labels(4)] {
        let names = Names { nouns: &nouns, labels: &labels };
        for program in programs.iter().flat_map(|program| [program; 12]) {
            let question = names.question(program, Style::Explicit, rng);
            for answer in possible_answers(program) {
                let text = names.answer(program, &answer);
                assert_eq!(names.parse_reply(program, &question, &text), Some(answer), "{text:?} to {question}");
            }
        }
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

#[test]
fn an_option_is_named_by_its_number_or_its_text_and_two_for_one_is_a_hedge() {
    let [selection, strongest, necessity, sequence, minimal, best, _] = choice_programs();
    let read = |program: &Program, replies: &[&str], expected: Option<Answer>| {
        for question in wordings(program, Style::Explicit) {
            for reply in replies {
                let parsed = with_names(|names| names.parse_reply(program, &question, reply));
                assert_eq!(parsed, expected, "{reply:?} to {question}");
            }
        }
    };
    let replies = ["(3) and (1)", "Claims 1 and 3 cannot be determined.", "1. exactly 1 mug\n3. exactly 3 mugs"];
    read(&selection, &replies, Some(Answer::Options([0, 2].into())));
    read(&strongest, &["Option 2.", "There are exactly 2 mugs."], Some(Answer::OneOption([1].into())));
    read(&strongest, &["1, 2", "1 or 2", "(1) exactly 2 mugs", "4"], None);
    read(&sequence, &["(2) C, A, B", "C, A, B"], Some(Answer::OneOption([1].into())));
    read(&minimal, &["A+C", "Set 2"], Some(Answer::Options([1].into())));
    read(&best, &["A, B", "A or B", "Base"], None);
    let partition = Answer::Necessity { necessary: ViewSet::single(2), redundant: ViewSet::single(1).with(3) };
    read(&necessity, &["Redundant: A and C. Needed: B.", "B is necessary; A and C are not needed"], Some(partition));
    read(&necessity, &["B", "necessary: A; redundant: A, B, C"], None);
}

#[test]
fn a_regular_plural_follows_english_spelling() {
    let plurals = ["shoe", "lunch box", "cherry", "key", "roll of tape"].map(|name| Noun::regular(name).plural);
    assert_eq!(plurals, ["shoes", "lunch boxes", "cherries", "keys", "rolls of tape"]);
}
