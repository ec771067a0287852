//! Questions as people put them, about the categories that scenes are made of.

use std::sync::LazyLock;

use super::*;
use crate::evidence::Joint;
use crate::language::grammar::GRAMMAR;
use crate::language::pattern::{Piece, tokens};
use crate::language::wording::WORDING;

static NOUNS: LazyLock<Vec<Noun>> = LazyLock::new(|| {
    let file: toml::Table = toml::from_str(include_str!("../../../../data/data/categories.toml")).unwrap();
    let text = |entry: &toml::Value, key: &str| entry[key].as_str().unwrap().to_owned();
    let noun = |entry| Noun { singular: text(entry, "name"), plural: text(entry, "plural") };
    file["categories"].as_array().unwrap().iter().map(noun).collect()
});

fn understand(question: &str) -> Result<Question, Refusal> {
    Names { nouns: &NOUNS, labels: &[] }.understand(question)
}

fn category(name: &str) -> Category {
    Category(NOUNS.iter().position(|noun| noun.singular == name).expect(name))
}

fn count(name: &str) -> Asks {
    Asks::Program(Program::MaximalAnswer(Query::Count(category(name).into())))
}

fn some(name: &str) -> Claim {
    Claim::Count(category(name).into(), Relation::AtLeast, 1)
}

fn whether(claim: Claim) -> Asks {
    Asks::Program(Program::ClaimStatus(claim))
}

fn assert_asks(asks: Asks, scope: Scope, questions: &[&str]) {
    let expected = Ok(Question { asks, scope });
    questions.iter().for_each(|question| assert_eq!(understand(question), expected, "{question}"));
}

fn assert_unparsed(questions: &[&str]) {
    questions.iter().for_each(|question| assert_eq!(understand(question), Err(Refusal::Unparsed), "{question}"));
}

#[test]
fn a_count_is_of_the_table_unless_it_names_only_the_picture() {
    let of_table = [
        "how many mugs do i have",
        "How many mugs are there in total?",
        "Hi, could you please tell me how many mugs are sitting on my desk right now? Thanks!",
        "How many mugs did I leave on the desk?",
        "How many mugs are visible on the table?",
        "In this photo, how many mugs are on the table?",
        "How many mugs are on the table in these pictures?",
        "How many of my mugs are on the desk?",
        "how many mug’s on table",
        "mug count?",
    ];
    assert_asks(count("mug"), Scope::Table, &of_table);
    let of_picture = [
        "How many mugs are in the picture?",
        "How many mugs are shown?",
        "How many mugs are visible?",
        "how many mugs pictured",
        "How many mugs can be seen in this shot?",
        "How many mugs do you count?",
        "How many mugs does the photo show?",
        "In this scene, how many mugs are there altogether?",
        "number of mugs in the image",
    ];
    assert_asks(count("mug"), Scope::Picture, &of_picture);
}

#[test]
fn what_is_seen_is_an_estimate() {
    let questions = [
        "How many cans can you see?",
        "How many cans do you see in this photo?",
        "Tell me how many cans you see on the desk.",
        "How many cans are in the pictures?",
        "How many cans are visible? Answer with one integer.",
    ];
    assert_asks(Asks::Program(Program::Joint(Joint::Count(category("can")))), Scope::Table, &questions);
    assert_unparsed(&["How many can you see?", "How many can be seen?"]);
}

#[test]
fn presence_is_asked_in_many_ways() {
    let of_table = [
        "is my phone on the desk",
        "Did I leave my phone on the desk?",
        "Is the cellphone still there?",
        "do I have a phone",
        "Is there a phone here?",
        "Can you see a phone on the table?",
        "Check whether my phone is lying on the desk, please.",
        "Does the desk have a phone on it?",
    ];
    assert_asks(whether(some("phone")), Scope::Table, &of_table);
    let of_picture = [
        "Can you see my phone?",
        "Is there a phone anywhere in these photos?",
        "any phones shown?",
        "Does this image contain a phone?",
        "Can a phone be seen?",
    ];
    assert_asks(whether(some("phone")), Scope::Picture, &of_picture);
    let two = Claim::Count(category("pen").into(), Relation::AtLeast, 2);
    assert_asks(whether(two.clone()), Scope::Picture, &["Do you see at least two pens?"]);
    assert_asks(whether(two), Scope::Table, &["Are there at least two pens on the table in the picture?"]);
}

#[test]
fn several_categories_are_asked_about_at_once() {
    let all = ["orange", "mug", "pen"];
    let counts = |names: &[&str]| Asks::Counts(names.iter().map(|name| category(name).into()).collect());
    let two = ["How many oranges and mugs?", "how many oranges are there, and how many mugs", "count oranges & mugs"];
    assert_asks(counts(&all[..2]), Scope::Table, &two);
    assert_asks(counts(&all), Scope::Picture, &["How many oranges, mugs, and pens can you see?"]);
    let placed = Asks::Counts(["mug", "pen"].map(|name| category(name).at(Region::BackLeft)).into());
    assert_asks(placed, Scope::Table, &["How many mugs and pens are in the back-left quarter?"]);
    assert_asks(whether(Claim::And(all.map(some).into())), Scope::Table, &["Is there an orange, a mug and a pen?"]);
    assert_asks(whether(Claim::Or(all.map(some).into())), Scope::Picture, &["Do you see an orange, mug or pen?"]);
    assert_unparsed(&["How many orange mugs and pens?", "How many mugs or pens?", "How many apple and cherry pies?"]);
}

#[test]
fn the_contents_of_the_table_are_asked_for() {
    let questions = ["what's on my desk", "Whats on the table?", "What’s on my desk?", "What do I have on my desk?"];
    assert_asks(Asks::Contents, Scope::Table, &questions);
    assert_asks(Asks::Contents, Scope::Picture, &["Which objects are in the photo?"]);
    with_names(|names| assert_eq!(names.parse_question(questions[0]), Ok(names.everything())));
    assert_unparsed(&["What is on the plate?", "What is on the table in the back-left quarter?"]);
}

#[test]
fn a_category_has_other_names() {
    let names = [
        ("scissors", "pairs of scissors"),
        ("pizza slice", "pieces of pizza"),
        ("phone", "smartphones"),
        ("computer mouse", "mice"),
        ("remote control", "TV remotes"),
        ("burger", "hamburgers"),
        ("teddy bear", "teddybears"),
        ("laptop", "lap tops"),
    ];
    for (name, other) in names {
        assert_asks(count(name), Scope::Table, &[&format!("How many {other} have I got?")]);
    }
}

#[test]
fn a_narrower_or_different_question_is_never_the_plain_one() {
    let things = [
        "red mugs",
        "empty bottles",
        "different mugs",
        "kinds of bottles",
        "slices of orange",
        "banana peppers",
        "apple logos",
        "laptop bags",
        "bottle caps",
        "phone chargers",
        "cups of coffee",
        "pairs of mugs",
    ];
    for things in things {
        assert_unparsed(&[&format!("How many {things} are in the picture?"), &format!("Are there any {things}?")]);
    }
    let ends = [
        "on the shelf",
        "in the bowl",
        "on the tablet",
        "on the deck",
        "on the other table",
        "under the table",
        "not on the table",
        "in the room",
        "in the back of the picture",
        "in the back-left in the front-right",
        "lying on the table",
        "fully visible",
        "lit",
        "new",
        "left",
        "missing",
    ];
    ends.iter().for_each(|end| assert_unparsed(&[&format!("How many candles are {end}?")]));
    assert_unparsed(&[
        "Is the table clear?",
        "Which bottle is the tallest?",
        "How many are lit?",
        "How many mugs do I need?",
        "Is the laptop on?",
        "Is this a mug?",
        "Is the mug orange?",
        "Is there orange in the picture?",
        "Are all the mugs on the table?",
        "Is there another mug?",
        "Is my phone on the desk or in my bag?",
    ]);
}

#[test]
fn small_misspellings_are_corrected() {
    let questions = ["hwo many botles are on teh tabel", "how may bottels r there", "How many bottls are their?"];
    assert_asks(count("bottle"), Scope::Table, &questions);
    let typos = [("mug", "mgus"), ("mug", "muggs"), ("scissors", "sissors"), ("calculator", "calculaters")];
    for (name, typo) in typos.into_iter().chain([("banana", "bannanas"), ("keyboard", "keyboatds")]) {
        assert_asks(count(name), Scope::Picture, &[&format!("how many {typo} are in the pictrue")]);
    }
    assert_eq!(understand("is there a jug visble"), Err(Refusal::UnknownCategory(Noun::regular("jug"))));
}

#[test]
fn a_typo_with_two_corrections_is_refused() {
    let nouns = ["stamp", "stump"].map(Noun::regular);
    assert_eq!(Names { nouns: &nouns, labels: &[] }.understand("how many stomps"), Err(Refusal::Ambiguous));
}

#[test]
fn another_word_is_never_corrected_into_a_category() {
    let words = "rugs jugs bugs cats caps fans pans boots hooks planes plants places battles candies handles cables \
        forms spools photos knights carts parrots ranges bandanas palates blocks cloaks mousse pizzas bowels burghers";
    for word in words.split_whitespace() {
        match understand(&format!("How many {word} are there?")) {
            Err(Refusal::UnknownCategory(noun)) => assert!(noun.plural.starts_with(word), "{word}"),
            other => assert_eq!(other, Err(Refusal::Unparsed), "{word}"),
        }
    }
}

#[test]
fn an_unknown_noun_is_named_in_both_numbers_and_then_understood() {
    let cases = [
        ("How many people can be seen?", "person", "people"),
        ("Is there a person in view?", "person", "people"),
        ("how many glasses", "glass", "glasses"),
        ("How many lunch boxes do you see?", "lunch box", "lunch boxes"),
        ("How many leaves are on the desk?", "leaf", "leaves"),
        ("any cookies?", "cookie", "cookies"),
        ("Are there more batteries than pens?", "battery", "batteries"),
        ("how many vases and mugs", "vase", "vases"),
        ("How many rolls of tape are there?", "roll of tape", "rolls of tape"),
        ("Are my keys on the desk?", "key", "keys"),
        ("Do I have pliers?", "pliers", "pairs of pliers"),
        ("hwo many hot dogs", "hot dog", "hot dogs"),
    ];
    for (question, singular, plural) in cases {
        let noun = Noun { singular: singular.into(), plural: plural.into() };
        assert_eq!(understand(question), Err(Refusal::UnknownCategory(noun.clone())), "{question}");
        let nouns = [&NOUNS[..], &[noun]].concat();
        assert!(Names { nouns: &nouns, labels: &[] }.understand(question).is_ok(), "{question}");
    }
}

#[test]
fn only_a_thing_is_looked_for_by_name() {
    let others = ["things", "items", "colors", "calories", "times", "of them", "slices", "kinds of cheese"];
    let phrases = ["people eating", "people wear hats", "red shoes", "folded napkins", "jugs and vases", "cafés"];
    others.iter().chain(&phrases).for_each(|words| assert_unparsed(&[&format!("How many {words}?")]));
    assert_unparsed(&[
        "How many jugs are on the shelf?",
        "Is there a cat asleep?",
        "Is the dog sleepy in this picture?",
        "Is there room on the table?",
        "Is there anything on the table?",
        "Tell me a riddle.",
        "Where are the jugs?",
    ]);
}

#[test]
fn every_named_phrase_exists_and_every_typo_is_as_long_as_its_correction() {
    fn check(pattern: &[Piece]) {
        for piece in pattern {
            match piece {
                Piece::Phrase(name) => assert!(GRAMMAR.phrases.contains_key(name.as_str()), "{name}"),
                Piece::Choice(all) => all.iter().for_each(|pattern| check(pattern)),
                Piece::Word(_) | Piece::Slot(_) => {}
            }
        }
    }
    let questions = GRAMMAR.questions.iter().map(|(_, pattern)| pattern);
    questions.chain(GRAMMAR.phrases.values()).chain([&GRAMMAR.table, &GRAMMAR.region]).for_each(|all| check(all));
    assert!(WORDING.spelling.typos.iter().all(|(typo, meant)| tokens(typo).len() == tokens(meant).len()));
}
