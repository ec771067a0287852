//! Questions and replies that are nearly right.

use rand::RngExt;
use rand::seq::IndexedRandom;
use worldflow_core::{Rng, fuzz};

use super::*;
use crate::evidence::Lattice;

const ODDITIES: [&str; 24] = [
    "(",
    ")",
    "((((((((((",
    "not",
    "and",
    "or",
    ",",
    ";",
    ".",
    "?",
    "+",
    "-1",
    "0",
    "99",
    "4294967296",
    "18446744073709551615",
    "99999999999999999999999",
    "2.5",
    "İß",
    "½",
    "\u{202e}\u{0}",
    "🫖",
    "\n",
    "'s",
];

fn programs() -> Vec<Program> {
    let joint = [Joint::Count(MUG), Joint::Consistent, Joint::Closer { anchor: MUG, others: [APPLE, TIN] }];
    let plain = [status_program(), count_program(), views_program(), inventory_program(), regions_program()];
    plain.into_iter().chain(choice_programs()).chain(joint.map(Program::Joint)).collect()
}

/// Mostly word by word, and sometimes letter by letter.
fn garbled(texts: &[String], rng: &mut Rng) -> String {
    if rng.random_bool(0.2) {
        let letters: Vec<Vec<char>> = texts.sample(rng, 2).map(|text| text.chars().collect()).collect();
        return String::from_iter(fuzz::mutated(&letters, &Vec::from_iter(ODDITIES.concat().chars()), rng));
    }
    let words: Vec<Vec<&str>> = texts.sample(rng, 3).map(|text| text.split(' ').collect()).collect();
    fuzz::mutated(&words, &ODDITIES, rng).join(" ")
}

fn executed(program: &Program) -> Answer {
    let counts = |views: ViewSet, category: Category| {
        let count =
            |region: usize| CountInterval::new((views.len() + category.0 + region) / 5, views.len() + region < 4);
        [0, 1, 2, 3].map(count)
    };
    program.run(&Lattice::new(4, counts))
}

#[test]
fn fuzzed_questions_are_refused_or_give_a_program_that_runs() {
    let worded = programs().into_iter().flat_map(|program| wordings(&program, Style::Plain).into_iter().take(8));
    let nested = "Is it true that (there is a mug or (no apples and not (at least 2 tin cans))) and 3 mugs?";
    let texts: Vec<String> = worded.chain(QUESTION_FORMS.into_iter().chain([nested]).map(String::from)).collect();
    let mut parsed = 0;
    let check = |question: &String| {
        with_names(|names| {
            let program = match names.parse_question(question) {
                Ok(program) => program,
                Err(Refusal::UnknownCategory(noun)) => {
                    return assert!(Noun::is_name(&noun.singular) && Noun::is_name(&noun.plural));
                }
                Err(_) => return,
            };
            assert!(program.fits(names.nouns.len(), names.labels.len()));
            assert!(!names.answer(&program, &executed(&program)).is_empty());
            parsed += 1;
        })
    };
    fuzz::run(1500, |rng| garbled(&texts, rng), check);
    assert!(parsed > 20, "the mutations leave only {parsed} that parse");
}

#[test]
fn fuzzed_replies_give_no_answer_or_one_whose_own_text_gives_it_again() {
    let programs = programs();
    let questions = Vec::from_iter(programs.iter().filter_map(|program| wordings(program, Style::Plain).pop_first()));
    let typed = [
        "<think>3</think>\\boxed{2}",
        "{\"answer\": [\"A\", 1]}",
        "Image 1 has a mug, so the answer is B",
        "Yes, there are two.",
        "between 2 and 4",
        "A and B, because C is hidden",
        "option (2)",
        "3 or more",
    ];
    let texts = programs.iter().map(|program| with_names(|names| names.answer(program, &executed(program))));
    let (texts, mut parsed): (Vec<String>, _) = (texts.chain(typed.map(String::from)).collect(), 0);
    let check = |reply: &String| {
        for (program, question) in programs.iter().zip(&questions) {
            with_names(|names| {
                let Some(answer) = names.parse_reply(program, question, reply) else { return };
                assert_eq!(names.parse_reply(program, question, &names.answer(program, &answer)), Some(answer));
                parsed += 1;
            });
        }
    };
    fuzz::run(1500, |rng| garbled(&texts, rng), check);
    assert!(parsed > 100, "the mutations leave only {parsed} that parse");
}

#[test]
fn a_reply_that_repeats_itself_at_length_is_read_in_linear_time() {
    let pieces =
        ["2 mugs, ", "A\n", "so true ", "\\boxed{2 ", "{\"a\":", "<a b", "1 + ", "1. a\n", "confirmed: mug, ", "é: "];
    for program in [count_program(), status_program(), views_program(), inventory_program()] {
        for piece in pieces {
            let start = std::time::Instant::now();
            with_names(|names| names.parse_reply(&program, "", &piece.repeat(10_000)));
            assert!(start.elapsed().as_secs() < 10, "{piece:?}");
        }
    }
}
