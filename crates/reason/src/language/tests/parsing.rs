use super::*;
use crate::evidence::Joint;
use crate::evidence::Relation::{AtLeast, AtMost, Exactly, Fewer, More};

const CLOSER: Joint = Joint::Closer { anchor: MUG, others: [APPLE, TIN] };

fn parse(question: &str) -> Result<Program, Refusal> {
    with_names(|names| names.parse_question(question))
}

#[test]
fn every_wording_of_every_kind_of_program_is_read_back() {
    let (some, none) = (Claim::Count(TIN.into(), AtLeast, 1), Claim::Count(Category(3).into(), Exactly, 0));
    let both = Claim::And(vec![some.clone(), none.clone()]);
    let mut claims =
        vec![Claim::Not(both.clone().into()), Claim::Or(vec![both.clone(), Claim::Not(none.into()), some]), both];
    for relation in Relation::ALL {
        claims.push(Claim::Compare(MUG.at(Region::BackLeft), relation, MUG.at(Region::FrontRight)));
        claims.push(Claim::And(vec![
            Claim::Compare(MUG.into(), relation, APPLE.into()),
            Claim::Count(TIN.into(), relation, 1),
        ]));
        claims.extend((0..3).map(|number| Claim::Count(Category(3).at(Region::FrontLeft), relation, number)));
    }
    let mut programs = vec![count_program(), views_program(), inventory_program(), regions_program()];
    programs.push(Program::MaximalAnswer(Query::Count(MUG.at(Region::BackRight))));
    programs.extend(choice_programs());
    programs.extend([Joint::Count(MUG), Joint::Consistent, CLOSER].map(Program::Joint));
    programs.extend(
        claims.chunks(4).map(|claims| Program::ClaimSelection { claims: claims.into(), status: Status::False }),
    );
    programs.extend(claims.into_iter().map(Program::ClaimStatus));
    for program in programs {
        for text in (&wordings(&program, Style::Explicit) | &wordings(&program, Style::Plain)).iter().take(60) {
            let question = Question { asks: Asks::Program(program.clone()), scope: Scope::Table };
            assert_eq!(with_names(|names| names.understand(text)), Ok(question), "{text}");
        }
    }
}

#[test]
fn questions_about_joined_views_are_read_and_so_are_their_replies() {
    let cases = [
        ("how many unique cups", Joint::Count(MUG), "I can see 3 distinct mugs across the two images.", "3"),
        ("How many mugs do you see?", Joint::Count(MUG), "exactly two", "2"),
        ("do these photos show the same scene", Joint::Consistent, "NO, a mug has moved.", "no"),
        ("Are the views consistent? Answer yes or no.", Joint::Consistent, "They are consistent.", "yes"),
        (
            "is the mug closer to the apple or the tin can",
            CLOSER,
            "The mug is closer to the apple than to the tin can.",
            "apple",
        ),
    ];
    for (question, joint, reply, answer) in cases {
        let program = Program::Joint(joint);
        assert_eq!(parse(question).as_ref(), Ok(&program), "{question}");
        with_names(|names| {
            assert_eq!(names.answer(&program, &names.parse_reply(&program, question, reply).expect(reply)), answer);
            for hedge in ["at least 2", "yes or no", "the apple and the tin can"] {
                assert_eq!(names.parse_reply(&program, question, hedge), None, "{hedge}");
            }
        });
    }
    for question in ["is the mug closer to the apple or the apple", "how many distinct mugs in the front-left quarter"]
    {
        assert!(parse(question).is_err(), "{question}");
    }
}

#[test]
fn questions_are_read_as_people_type_them() {
    let count = |relation, number| Program::ClaimStatus(Claim::Count(MUG.into(), relation, number));
    let compare = |relation| Program::ClaimStatus(Claim::Compare(TIN.into(), relation, APPLE.into()));
    let some = [MUG, APPLE].map(|category| Claim::Count(category.into(), AtLeast, 1));
    let cases: [(&[&str], Program); 12] = [
        (
            &[
                "how many mugs?",
                "HOW MANY MUGS ARE THERE",
                " How many cups are on the table ?",
                "how many mug",
                "number of coffee mugs",
                "Please count all the mugs.",
                "Can you tell me how many mugs there are?",
                "What's the total number of mugs on my desk?",
            ],
            count_program(),
        ),
        (
            &[
                "Any mugs?",
                "are there any mugs on the table",
                "Is there a mug?",
                "are there mugs",
                "is a cup on the table?",
                "at least one mug?",
            ],
            count(AtLeast, 1),
        ),
        (
            &["Are there at least two mugs?", "two or more mugs?", "2+ mugs?", "are there no fewer than 2 cups"],
            count(AtLeast, 2),
        ),
        (&["are there three mugs?", "Are there exactly 3 mugs?", "are there only three mugs"], count(Exactly, 3)),
        (&["Are there no mugs?", "is it true that there is no mug"], count(Exactly, 0)),
        (&["at most twelve mugs?", "are there 12 mugs or fewer"], count(AtMost, 12)),
        (&["are there more tin cans than apples", "More tin cans than apples on the table?"], compare(More)),
        (&["are there less tin cans than apples?"], compare(Fewer)),
        (&["Is there the same number of tin cans and apples?"], compare(Exactly)),
        (&["Is there a mug or an apple?", "any mugs or apples?"], Program::ClaimStatus(Claim::Or(some.into()))),
        (
            &["how many mugs are in the back left", "How many mugs at the back-left of the table?"],
            Program::MaximalAnswer(Query::Count(MUG.at(Region::BackLeft))),
        ),
        (&["Where are the mugs?"], regions_program()),
    ];
    for (questions, program) in cases {
        questions.iter().for_each(|question| assert_eq!(parse(question).as_ref(), Ok(&program), "{question}"));
    }
}

#[test]
fn another_question_is_never_taken_for_one_that_is_known() {
    let others = [
        "How many red mugs are on the table?",
        "How many mugs are on the shelf?",
        "How many mugs are not on the table?",
        "How many mugs are on the left?",
        "How many mugs were on the table?",
        "How many mugs and apples?",
        "How many mug handles?",
        "How many mugs are in A?",
        "How many more mugs than apples?",
        "How many mugs are full?",
        "Are there no mugs or apples?",
        "Are there at least 2.5 mugs?",
        "Are there at least -1 mugs?",
        "Are there > 2 mugs?",
        "Aren't there any mugs?",
        "Is there a mug and an apple or a tin can?",
        "It is not the case that there is a mug and there is an apple",
        "Is there a mug on the apple?",
        "Any mugs? Any apples?",
        "Mugs?",
        "",
    ];
    others.iter().for_each(|question| assert_eq!(parse(question), Err(Refusal::Unparsed), "{question}"));
    assert_eq!(parse("Are there more mugs than apples in the front-left quarter?"), Err(Refusal::Ambiguous));
    for (question, name) in [("How many shoes are on the table?", "shoe"), ("more mugs than toy trains?", "toy train")]
    {
        assert_eq!(parse(question), Err(Refusal::UnknownCategory(Noun::regular(name))));
    }
    let labels = ["Base", "a", "A"].map(String::from);
    let alike = with_names(|names| {
        Names { labels: &labels, ..names }.parse_question("Which of A adds the most mugs to those in Base?")
    });
    assert_eq!(alike, Err(Refusal::Ambiguous));
}

#[test]
fn a_question_too_long_deep_or_costly_is_refused() {
    let costly = "at least 9000 mugs and more mugs than apples and more apples than tin cans";
    for question in ["a mug and ".repeat(200), format!("{}a mug{}", "(".repeat(99), ")".repeat(99)), costly.into()] {
        assert_eq!(parse(&question), Err(Refusal::TooInvolved));
    }
}

#[test]
fn every_example_of_a_form_is_read() {
    let nouns = ["mug", "apple", "can", "bottle", "pen", "knife", "book", "phone"]
        .map(|name| Noun { singular: name.into(), plural: format!("{}s", name.replace("fe", "ve")) });
    let names = Names { nouns: &nouns, labels: &["Base", "A", "B"].map(String::from) };
    let task = |form: &&str| match names.understand(form).expect(form).asks {
        Asks::Program(program) => Some(program.task()),
        Asks::Counts(_) | Asks::Contents => None,
    };
    let tasks: BTreeSet<_> = QUESTION_FORMS.iter().filter_map(task).collect();
    assert_eq!(tasks.len(), 13);
}
