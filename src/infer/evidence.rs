//! The evidence answerer: it parses a question, and runs the executor of the gold answers on predicted evidence.

use worldflow_reason::evidence::{self, Category, Presence, Program, Quantity, Query, Region};
use worldflow_reason::language::{Asks, Names, QUESTION_FORMS, Question, Refusal, Scope, region_name};

use super::{Answer, Answerer, Front, Grounds, Hiding, OpenBecause, Status, TableEvidence, Value, Warning};

impl TableEvidence {
    pub(super) fn understand(&self, question: &str) -> Result<Question, Refusal> {
        self.names().understand(question)
    }

    /// What it does know, for someone whose question it refuses.
    pub(super) fn abilities(&self) -> String {
        let names: Vec<&str> = self.nouns.iter().map(|noun| noun.singular.as_str()).collect();
        format!("It takes questions such as {:?}, about these categories: {}", &QUESTION_FORMS[..3], names.join(", "))
    }

    pub(super) fn answer(&self, Question { asks, scope }: &Question) -> Answer {
        let mut answer = self.answer_within(asks, *scope);
        if *scope == Scope::Picture && answer.answer != self.answer_within(asks, Scope::Table).answer {
            answer.warnings.push(Warning::about_the_picture());
        }
        answer
    }

    pub(crate) fn describe(&self) -> Answer {
        self.answer_within(&Asks::Contents, Scope::Table)
    }

    fn answer_within(&self, asks: &Asks, scope: Scope) -> Answer {
        let lattice = self.lattice_within(scope);
        let run = |program: &Program| {
            let result = program.run(&lattice);
            (self.names().answer(program, &result), self.value(program, result))
        };
        let count = |quantity: Quantity| self.explained(self.all(), quantity, lattice.count(self.all(), quantity));
        let (text, value, quantities) = match asks {
            Asks::Program(program) => {
                let (text, value) = run(program);
                (text, value, program.quantities())
            }
            Asks::Counts(quantities) => {
                let phrase = |&one: &Quantity| {
                    let (text, _) = run(&Program::MaximalAnswer(Query::Count(one)));
                    format!("{}: {text}", self.nouns[one.category.0].plural)
                };
                let counts = quantities.iter().map(|&one| (self.name(one.category), count(one))).collect();
                (Vec::from_iter(quantities.iter().map(phrase)).join("; "), Value::Counts(counts), quantities.clone())
            }
            Asks::Contents => {
                let confirmed: Vec<_> =
                    self.categories().map(Quantity::from).filter(|&one| count(one).lower > 0).collect();
                let noun = |one: Quantity| self.nouns[one.category.0].counted(count(one).lower);
                let phrases = confirmed.iter().map(|&one| format!("{} {}", count(one), noun(one)));
                let text = phrases.reduce(|all, next| format!("{all}, {next}"));
                (text.unwrap_or_else(|| "nothing is confirmed".into()), run(&self.names().everything()).1, confirmed)
            }
        };
        let mut categories: Vec<Category> = quantities.iter().map(|quantity| quantity.category).collect();
        categories.dedup();
        let grounds = self.grounds(value, matches!(asks, Asks::Program(Program::Joint(_))), &categories);
        let is_assumed = grounds.table.as_ref().is_some_and(|table| table.front == Front::FirstView);
        let front = (is_assumed && quantities.iter().any(|one| one.region.is_some()))
            .then(|| Warning::front_assumed(&self.labels[0]));
        let warnings = self.warnings.iter().cloned().chain(self.doubts(&categories)).chain(front).collect();
        Answer { answer: text, answerer: Answerer::Evidence, warnings, generation: None, grounds: Some(grounds) }
    }

    fn grounds(&self, value: Value, estimate: bool, categories: &[Category]) -> Grounds {
        let hiding = |&category: &Category| {
            let census = self.fusion.census(self.all(), category);
            let open = Region::ALL.into_iter().filter(|&region| !census.regions[region as usize].is_exact());
            let (causes, share) = self.fusion.open_space(category);
            let hiding =
                Hiding { category: self.name(category), regions: open.map(region_name).collect(), share, causes };
            (!census.total().is_exact()).then_some(hiding)
        };
        let ([objects, unmatched], lattice) = (self.objects.clone(), self.lattice.clone());
        Grounds {
            value,
            estimate,
            counts: lattice.last().map(|node| node.counts.clone()).unwrap_or_default(),
            lattice,
            objects,
            unmatched,
            labels: self.labels.clone(),
            categories: categories.iter().map(|&category| self.name(category)).collect(),
            hiding: categories.iter().filter_map(hiding).collect(),
            next_view: self.next_view(categories),
            table: self.outline(),
        }
    }

    /// What may be amiss with the counts of `categories` in particular.
    fn doubts(&self, categories: &[Category]) -> impl Iterator<Item = Warning> {
        let untrained: Vec<&str> = self.nouns[self.trained..].iter().map(|noun| &*noun.singular).collect();
        // With no view registered, or views that contradict each other, another warning gives the cause.
        let is_unsure = |category: &&Category| {
            self.fusion.open_space(**category).1 < 1.0
                && self.count(self.all(), **category).open_because == Some(OpenBecause::Unsure)
        };
        let unsure: Vec<&str> = categories.iter().filter(is_unsure).map(|one| &*self.nouns[one.0].plural).collect();
        let untrained = (!untrained.is_empty()).then(|| Warning::untrained_category(&untrained));
        untrained.into_iter().chain((!unsure.is_empty()).then(|| Warning::unsure(&unsure)))
    }

    fn value(&self, program: &Program, result: evidence::Answer) -> Value {
        use evidence::Answer::*;
        fn presence<T: Ord + Copy>(presence: &Presence<T>, name: impl Fn(T) -> String) -> Value {
            let [confirmed, possible, excluded] =
                presence.parts().map(|part| part.iter().copied().map(&name).collect());
            Value::Presence { confirmed, possible, excluded }
        }
        match (result, program) {
            (Count(count), Program::MaximalAnswer(Query::Count(quantity))) => {
                Value::Count(self.explained(self.all(), *quantity, count))
            }
            (Count(_), _) => unreachable!("only a count's query gives a count"),
            (Status(status), _) => {
                Value::Status([self::Status::True, self::Status::False, self::Status::Undetermined][status as usize])
            }
            (Options(right) | OneOption(right), _) => Value::Options(right.iter().map(|option| option + 1).collect()),
            (Views(views) | OneView(views), _) => Value::Views(self.labelled(views)),
            (Necessity { necessary, redundant }, _) => {
                Value::Necessity { necessary: self.labelled(necessary), redundant: self.labelled(redundant) }
            }
            (Number(number), _) => Value::Number(number),
            (Category(category), _) => Value::Category(category.map(|category| self.name(category))),
            (Inventory(found), _) => presence(&found, |category| self.name(category)),
            (Regions(found), _) => presence(&found, region_name),
        }
    }

    fn names(&self) -> Names<'_> {
        Names { nouns: &self.nouns, labels: &self.labels }
    }
}
