//! The views of one table, and the choice of who answers a question about them.

use std::sync::{Arc, OnceLock};

use worldflow_core::error::{Error, Result};
use worldflow_core::progress::Progress;
use worldflow_nn::backbone::ViewFeatures;
use worldflow_reason::language::{Noun, Refusal};

use super::language::{Briefed, Language};
use super::perception::Percept;
use super::{Answer, Answerer, Model, Survey, View, Warning, check_views};

pub(super) const QUESTION_CHARACTERS: usize = 20_000;

/// The views of one table that a model has read. No view is encoded twice.
pub struct Observation<'a> {
    model: &'a Model,
    views: Vec<View>,
    /// For each view that is evidence.
    percepts: Vec<Arc<Percept>>,
    /// The vision tower's, for each view, once the language model needs them.
    features: Vec<OnceLock<ViewFeatures>>,
    /// These two follow from all the views together.
    survey: OnceLock<Survey>,
    briefed: OnceLock<Briefed<'a>>,
}

impl<'a> Observation<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        Self {
            model,
            views: vec![],
            percepts: vec![],
            features: vec![],
            survey: OnceLock::new(),
            briefed: OnceLock::new(),
        }
    }

    /// Reads one more view. After an error, the observation is as it was.
    pub fn add(&mut self, view: View) -> Result<()> {
        self.add_with(view, &|_| ())
    }

    /// As [`Self::add`], with the progress of any download that the view calls for.
    pub fn add_with(&mut self, view: View, progress: Progress) -> Result<()> {
        self.check(std::slice::from_ref(&view))?;
        let perception = self.model.perception.as_ref().filter(|_| view.is_evidence());
        self.percepts.extend(perception.map(|perception| perception.read(&view.image, progress)).transpose()?);
        self.views.push(view);
        self.features.push(OnceLock::new());
        (self.survey, self.briefed) = Default::default();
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
            return Err(Error::Request(format!(
                "the question is longer than the limit of {QUESTION_CHARACTERS} characters"
            )));
        }
        let mut warning = None;
        if let Some(survey) = self.evidence()? {
            let widened = match survey.understand(question) {
                Ok(understood) => return Ok(survey.answer(&understood)),
                Err(Refusal::UnknownCategory(noun)) => self.survey_with(noun)?,
                Err(_) => None,
            };
            let survey = widened.as_ref().unwrap_or(survey);
            match survey.understand(question) {
                Ok(understood) => return Ok(survey.answer(&understood)),
                Err(refusal) => warning = Some(self.pass_on(&refusal, survey)?),
            }
        }
        let mut answer = self.brief(progress)?.ask(question, self.model.options.max_new_tokens)?;
        answer.warnings.splice(0..0, warning);
        Ok(answer)
    }

    /// Lists what the views confirm.
    pub fn describe(&self) -> Result<Answer> {
        if let Some(survey) = self.evidence()? {
            return Ok(survey.describe());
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
        act: impl FnOnce(&[View], Option<&Survey>) -> Result<T>,
    ) -> Result<T> {
        let widened = match self.evidence()?.zip(question).map(|(survey, question)| survey.understand(question)) {
            Some(Err(Refusal::UnknownCategory(noun))) => self.survey_with(noun)?,
            _ => None,
        };
        act(&self.views, widened.as_ref().or(self.survey()))
    }

    /// Checks the views before any is encoded. A language model that must answer reads them now.
    pub(super) fn add_all(&mut self, views: &[View], progress: Progress) -> Result<()> {
        self.check(views)?;
        self.require_evidence(views)?;
        views.iter().try_for_each(|view| self.add_with(view.clone(), progress))?;
        if self.model.weighs_evidence() { Ok(()) } else { self.brief(progress).map(drop) }
    }

    pub(super) fn survey(&self) -> Option<&Survey> {
        let perception = self.model.perception.as_ref()?;
        let readings: Vec<_> = self.percepts.iter().map(|percept| &percept.reading).collect();
        Some(self.survey.get_or_init(|| Survey::new(perception, perception.nouns.clone(), &readings, &self.views)))
    }

    /// The survey with one more category, which is looked for by its name. `None` if the detector cannot read that.
    fn survey_with(&self, noun: Noun) -> Result<Option<Survey>> {
        let Some(perception) = &self.model.perception else { return Ok(None) };
        match self.percepts.iter().map(|percept| perception.look_for(&noun, percept)).collect::<Result<Vec<_>>>() {
            Ok(readings) => {
                let nouns = perception.nouns.iter().cloned().chain([noun]).collect();
                Ok(Some(Survey::new(perception, nouns, &Vec::from_iter(&readings), &self.views)))
            }
            Err(Error::Request(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }

    /// The warning with which a language model may take a question that the evidence answerer refuses.
    fn pass_on(&self, refusal: &Refusal, survey: &Survey) -> Result<Warning> {
        let (code, options) = ("unparsed_question", &self.model.options);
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
                return Ok(Warning { code, message });
            }
        };
        Err(Error::question(code, format!("the evidence answerer {reason}{obstacle}. {}", survey.abilities())))
    }

    fn features(&self, language: &Language) -> Vec<ViewFeatures> {
        let of_view = |(view, kept): (&View, &OnceLock<ViewFeatures>)| {
            let features = kept.get().cloned().unwrap_or_else(|| language.see(&view.image));
            kept.get_or_init(|| features).clone()
        };
        self.views.iter().zip(&self.features).map(of_view).collect()
    }

    /// The survey, if the evidence answerer speaks first.
    fn evidence(&self) -> Result<Option<&Survey>> {
        self.require_evidence(&self.views)?;
        Ok(self.model.weighs_evidence().then(|| self.survey()).flatten())
    }

    fn brief(&self, progress: Progress) -> Result<&Briefed<'a>> {
        if let Some(briefed) = self.briefed.get() {
            return Ok(briefed);
        }
        let (language, evidence) = (self.model.language(progress)?, self.survey().map(Survey::lattice));
        let briefed = language.brief(&self.views, &self.features(language), evidence.as_ref())?;
        Ok(self.briefed.get_or_init(|| briefed))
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
