//! The views of one table, and the choice of who answers a question about them.

use std::sync::{Arc, OnceLock};

use worldflow_core::{Error, Progress, Result};
use worldflow_nn::backbone::ViewFeatures;
use worldflow_reason::language::{Noun, Refusal};

use super::language::{Language, PrefixCache};
use super::perception::PerceivedView;
use super::{Answer, Answerer, Parts, TableEvidence, View, Warning, WarningKind, check_views};

pub(super) const QUESTION_CHARACTERS: usize = 20_000;

/// The views of one table that a model has read. No view is encoded twice. It keeps its model alive.
pub struct Observation {
    model: Arc<Parts>,
    views: Vec<View>,
    /// For each view that is evidence.
    perceived_views: Vec<Arc<PerceivedView>>,
    /// The vision tower's, for each view, once the language model needs them.
    features: Vec<OnceLock<ViewFeatures>>,
    /// These two follow from all the views together.
    table: OnceLock<TableEvidence>,
    prefix_cache: OnceLock<PrefixCache>,
}

impl Observation {
    pub(super) fn new(model: Arc<Parts>) -> Self {
        let (views, perceived_views, features, table, prefix_cache) = Default::default();
        Self { model, views, perceived_views, features, table, prefix_cache }
    }

    /// Reads one more view. After an error, the observation is as it was.
    pub fn add(&mut self, view: View) -> Result<()> {
        self.add_with(view, &|_| ())
    }

    /// As [`Self::add`], with the progress of any download that the view calls for.
    pub fn add_with(&mut self, view: View, progress: Progress) -> Result<()> {
        self.check(std::slice::from_ref(&view))?;
        let perception = self.model.perception.as_ref().filter(|_| view.is_evidence());
        self.perceived_views.extend(perception.map(|perception| perception.read(&view.image, progress)).transpose()?);
        self.views.push(view);
        self.features.push(OnceLock::new());
        (self.table, self.prefix_cache) = Default::default();
        Ok(())
    }

    /// Answers one question. Earlier questions have no bearing on it.
    pub fn ask(&self, question: &str) -> Result<Answer> {
        self.ask_with(question, &|_| ())
    }

    /// As [`Self::ask`], with the progress of any download that the question calls for.
    pub fn ask_with(&self, question: &str, progress: Progress) -> Result<Answer> {
        if question.trim().is_empty() {
            return Err(Error::Request("the question is empty".into()));
        }
        if question.chars().nth(QUESTION_CHARACTERS).is_some() {
            let message = format!("the question is longer than the limit of {QUESTION_CHARACTERS} characters");
            return Err(Error::Request(message));
        }
        let mut warning = None;
        if let Some(table) = self.evidence()? {
            let widened = match table.understand(question) {
                Ok(understood) => return Ok(table.answer(&understood)),
                Err(Refusal::UnknownCategory(noun)) => self.table_with(noun)?,
                Err(_) => None,
            };
            let table = widened.as_ref().unwrap_or(table);
            match table.understand(question) {
                Ok(understood) => return Ok(table.answer(&understood)),
                Err(refusal) => warning = Some(self.pass_on(&refusal, table)?),
            }
        }
        let mut answer =
            self.model.language(progress)?.ask(self.prefill(progress)?, question, self.model.options.max_new_tokens)?;
        answer.warnings.splice(0..0, warning);
        Ok(answer)
    }

    /// Lists what the views confirm.
    pub fn describe(&self) -> Result<Answer> {
        if let Some(table) = self.evidence()? {
            return Ok(table.describe());
        }
        self.ask(&match &self.model.checkpoint {
            Some(checkpoint) => format!(
                "Which of these are on the table: {}? List the confirmed, possible and excluded ones.",
                checkpoint.description.origin.categories.join(", ")
            ),
            None => "Which objects are on the table?".to_owned(),
        })
    }

    /// Has `act` look at the views, and at their evidence with any category that `question` adds.
    pub(crate) fn inspect<T>(
        &self,
        question: Option<&str>,
        act: impl FnOnce(&[View], Option<&TableEvidence>) -> Result<T>,
    ) -> Result<T> {
        let widened = match self.evidence()?.zip(question).map(|(table, question)| table.understand(question)) {
            Some(Err(Refusal::UnknownCategory(noun))) => self.table_with(noun)?,
            _ => None,
        };
        act(&self.views, widened.as_ref().or(self.table()))
    }

    /// Checks the views before any is encoded. A language model that must answer reads them now.
    pub(super) fn add_all(&mut self, views: &[View], progress: Progress) -> Result<()> {
        self.check(views)?;
        self.require_evidence(views)?;
        views.iter().try_for_each(|view| self.add_with(view.clone(), progress))?;
        if self.model.weighs_evidence() { Ok(()) } else { self.prefill(progress).map(drop) }
    }

    pub(super) fn table(&self) -> Option<&TableEvidence> {
        let perception = self.model.perception.as_ref()?;
        let predictions: Vec<_> = self.perceived_views.iter().map(|perceived| &perceived.prediction).collect();
        let merge = || TableEvidence::new(perception, perception.nouns.clone(), &predictions, &self.views);
        Some(self.table.get_or_init(merge))
    }

    /// The evidence with one more category, which is looked for by its name. `None` if the detector cannot read that.
    fn table_with(&self, noun: Noun) -> Result<Option<TableEvidence>> {
        let Some(perception) = &self.model.perception else { return Ok(None) };
        let predictions = self.perceived_views.iter().map(|perceived| perception.look_for(&noun, perceived));
        match predictions.collect::<Result<Vec<_>>>() {
            Ok(predictions) => {
                let nouns = perception.nouns.iter().cloned().chain([noun]).collect();
                Ok(Some(TableEvidence::new(perception, nouns, &Vec::from_iter(&predictions), &self.views)))
            }
            Err(Error::Request(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }

    /// The warning with which a language model may take a question that the evidence answerer refuses.
    fn pass_on(&self, refusal: &Refusal, table: &TableEvidence) -> Result<Warning> {
        let (kind, options) = (WarningKind::UnparsedQuestion, &self.model.options);
        let reason = match refusal {
            Refusal::Unparsed | Refusal::UnknownCategory(_) => "cannot parse this question",
            Refusal::Ambiguous => "can read this question in more than one way",
            Refusal::TooInvolved => "takes no question so long or involved",
        };
        let obstacle = match (options.answerer, options.risk) {
            (Some(Answerer::Evidence), _) => "",
            (_, Some(_)) => ", and a language model cannot keep to a --risk",
            _ => {
                let message =
                    format!("this answer is a language model's guess, with no grounds: the evidence answerer {reason}");
                return Ok(Warning::new(kind, message));
            }
        };
        Err(Error::question(kind.code(), format!("the evidence answerer {reason}{obstacle}. {}", table.abilities())))
    }

    fn features(&self, language: &Language) -> Vec<ViewFeatures> {
        let of_view = |(view, kept): (&View, &OnceLock<ViewFeatures>)| {
            let features = kept.get().cloned().unwrap_or_else(|| language.see(&view.image));
            kept.get_or_init(|| features).clone()
        };
        self.views.iter().zip(&self.features).map(of_view).collect()
    }

    /// The evidence, if the evidence answerer speaks first.
    fn evidence(&self) -> Result<Option<&TableEvidence>> {
        self.require_evidence(&self.views)?;
        Ok(self.model.weighs_evidence().then(|| self.table()).flatten())
    }

    fn prefill(&self, progress: Progress) -> Result<&PrefixCache> {
        if let Some(prefix_cache) = self.prefix_cache.get() {
            return Ok(prefix_cache);
        }
        let (language, evidence) = (self.model.language(progress)?, self.table().map(TableEvidence::lattice));
        let prefix_cache = language.prefill(&self.views, &self.features(language), evidence.as_ref())?;
        Ok(self.prefix_cache.get_or_init(|| prefix_cache))
    }

    fn check(&self, more: &[View]) -> Result<()> {
        let views = [&self.views, more].concat();
        check_views(&views)?;
        self.model.options.admit(views.iter().filter(|view| view.is_evidence()).count())
    }

    pub(super) fn require_evidence(&self, views: &[View]) -> Result<()> {
        check_views(views)?;
        if self.model.checkpoint.is_some() && !views.iter().any(View::is_evidence) {
            return Err(Error::Request("the Reference picture is no evidence; give at least one other view".into()));
        }
        Ok(())
    }
}
