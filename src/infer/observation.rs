//! The views of one table, and the choice of who answers a question about them.

use std::sync::{Arc, OnceLock};

use glam::Vec3;
use worldflow_core::{Error, Progress, Result};
use worldflow_geometry::ViewPrediction;
use worldflow_geometry::posed::PosedView;
use worldflow_nn::backbone::ViewFeatures;
use worldflow_reason::language::{Noun, Refusal};

use super::generator::{Generator, Sight};
use super::language::{Language, PrefixCache};
use super::perception::Perception;
use super::stream::{Frame, MOST_STREAMED, Stream};
use super::view::{check_count, check_labels};
use super::{Answer, Answerer, Parts, TableEvidence, View, Warning, WarningKind, check_views};

pub(super) const QUESTION_CHARACTERS: usize = 20_000;

/// The views of one table that a model has read. No view is encoded twice. It keeps its model alive.
pub struct Observation {
    pub(super) model: Arc<Parts>,
    stream: Stream,
    /// The corners of the table, if they were given.
    area: Option<[Vec3; 4]>,
    /// These two follow from all the views together.
    table: OnceLock<Result<TableEvidence, String>>,
    prefix_cache: OnceLock<PrefixCache>,
}

/// A clone shares the views so far, and each of the two may then get others.
impl Clone for Observation {
    fn clone(&self) -> Self {
        Self { stream: self.stream.clone(), area: self.area, ..Self::new(self.model.clone()) }
    }
}

impl Observation {
    pub(super) fn new(model: Arc<Parts>) -> Self {
        let (stream, area, table, prefix_cache) = Default::default();
        Self { model, stream, area, table, prefix_cache }
    }

    /// Reads one more view. After an error, the observation is as it was.
    ///
    /// A table takes 16 views, or up to 100,000 if each has a camera. Past 16 it keeps the pixels of 16 keyframes and
    /// the evidence of 16 more views, chosen to differ most, so the order of views may then matter.
    pub fn add(&mut self, view: View) -> Result<()> {
        self.add_with(view, &|_| ())
    }

    /// As [`Self::add`], with the progress of any download that the view calls for.
    pub fn add_with(&mut self, view: View, progress: Progress) -> Result<()> {
        self.check(std::slice::from_ref(&view))?;
        let frame = |perception: &Perception| {
            let anchor = view.projection(self.area)?;
            let posed = anchor.map(|projection| {
                let posed = PosedView::new(projection, view.depth.as_ref(), &view.image)?;
                posed.check_against(&self.stream.posed()).map(|()| Arc::new(posed))
            });
            let posed = posed.transpose().map_err(|fault| view.fault(&fault))?;
            Ok(Frame { perceived: perception.read(&view.image, progress)?, posed, anchor })
        };
        let frame = self.model.perception.as_ref().filter(|_| view.is_evidence()).map(frame).transpose()?;
        self.stream.push(view, frame);
        (self.table, self.prefix_cache) = Default::default();
        Ok(())
    }

    /// The views whose pixels it keeps.
    pub fn views(&self) -> &[View] {
        &self.stream.views
    }

    /// A label for a view that has none: `View 3` after two views, or the next such label that is free.
    pub fn next_label(&self) -> String {
        let added = self.stream.length - self.views().iter().filter(|view| !view.is_evidence()).count();
        let mut labels = (added + 1..).map(|number| format!("View {number}"));
        labels.find(|label| self.views().iter().all(|view| view.label != *label)).unwrap_or_default()
    }

    /// Makes questions be about an area, such as a tray, and not the whole surface. Its corners are in the cameras'
    /// world: front left, front right, back right, back left.
    pub fn restrict_to(&mut self, corners: [[f32; 3]; 4]) -> Result<()> {
        let corners @ [front_left, front_right, back_right, back_left] = corners.map(Vec3::from);
        if (back_right - front_left).cross(back_left - front_right).try_normalize().is_none() {
            return Err(Error::Request("the corners of `table` enclose nothing; list them in turn around it".into()));
        }
        self.stream.views.iter().try_for_each(|view| view.projection(Some(corners)).map(drop))?;
        (self.area, (self.table, self.prefix_cache)) = (Some(corners), Default::default());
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
        act(&self.stream.views, widened.as_ref().or(self.table()?))
    }

    /// Checks the views before any is encoded.
    pub(super) fn of(model: &Arc<Parts>, views: &[View], progress: Progress) -> Result<Self> {
        let mut observation = Self::new(model.clone());
        observation.check(views).and(observation.require_evidence(views))?;
        views.iter().try_for_each(|view| observation.add_with(view.clone(), progress)).map(|()| observation)
    }

    pub(super) fn table(&self) -> Result<Option<&TableEvidence>> {
        let Some(perception) = &self.model.perception else { return Ok(None) };
        let predictions = self.stream.frames.iter().map(|frame| &frame.perceived.prediction);
        let fuse = || self.fuse(perception, perception.nouns.clone(), predictions.collect());
        self.table.get_or_init(fuse).as_ref().map(Some).map_err(|fault| Error::Request(fault.clone()))
    }

    /// The evidence with one more category, which is looked for by its name. `None` if the detector cannot read that.
    fn table_with(&self, noun: Noun) -> Result<Option<TableEvidence>> {
        let Some(perception) = &self.model.perception else { return Ok(None) };
        let predictions = self.stream.frames.iter().map(|frame| perception.look_for(&noun, &frame.perceived));
        match predictions.collect::<Result<Vec<_>>>() {
            Ok(predictions) => {
                let nouns = perception.nouns.iter().cloned().chain([noun]).collect();
                self.fuse(perception, nouns, predictions.iter().collect()).map(Some).map_err(Error::Request)
            }
            Err(Error::Request(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }

    fn fuse(
        &self,
        perception: &Perception,
        nouns: Vec<Noun>,
        predictions: Vec<&ViewPrediction>,
    ) -> Result<TableEvidence, String> {
        TableEvidence::new(perception, nouns, &self.stream.inputs(predictions), self.area, &self.stream.views)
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

    fn features(&self, language: &Language) -> Result<Vec<ViewFeatures>> {
        let of_view = |(view, kept): (&View, &OnceLock<ViewFeatures>)| {
            let features = kept
                .get()
                .cloned()
                .map_or_else(|| language.see(&view.image, self.model.options.cache.as_deref()), Ok)?;
            Ok(kept.get_or_init(|| features).clone())
        };
        self.stream.views.iter().zip(&self.stream.features).map(of_view).collect()
    }

    /// Only what `generator` reads is worked out.
    pub(super) fn sight(&self, language: &Language, generator: Option<&Generator>) -> Result<Sight<'_>> {
        let views = || self.stream.views.iter().map(View::is_evidence);
        let features = match generator.filter(|own| !own.core.config.anchored) {
            Some(_) if language.generator.is_some() => self.features(language)?,
            Some(own) => self.stream.views.iter().map(|view| language.see_as(own, &view.image)).collect(),
            None => Vec::new(),
        };
        let table = if generator.is_some_and(|own| own.reads_lattice) { self.table()? } else { None };
        let labels =
            Vec::from_iter(self.stream.views.iter().filter(|view| view.is_evidence()).map(|view| view.label.clone()));
        Ok(Sight {
            features: features
                .into_iter()
                .zip(views())
                .filter_map(|(own, is_evidence)| is_evidence.then_some(own))
                .collect(),
            predictions: self
                .stream
                .frames
                .iter()
                .take(labels.len())
                .map(|frame| &frame.perceived.prediction)
                .collect(),
            lattice: table.map(TableEvidence::lattice),
            labels,
        })
    }

    /// Has the language model read its own pictures with the subset tokens of `other`.
    pub(super) fn prefill_from(&self, other: &Self, progress: Progress) -> Result<&PrefixCache> {
        let language = self.model.language(progress)?;
        let sight = other.sight(language, language.generator.as_ref())?;
        let prefix_cache = language.prefill(&self.stream.views, &self.features(language)?, &sight)?;
        Ok(self.prefix_cache.get_or_init(|| prefix_cache))
    }

    /// The evidence, if the evidence answerer speaks first.
    fn evidence(&self) -> Result<Option<&TableEvidence>> {
        self.require_evidence(&self.stream.views)?;
        if self.model.weighs_evidence() { self.table() } else { Ok(None) }
    }

    pub(super) fn prefill(&self, progress: Progress) -> Result<&PrefixCache> {
        self.prefix_cache.get().map_or_else(|| self.prefill_from(self, progress), Ok)
    }

    fn check(&self, more: &[View]) -> Result<()> {
        let views = [&self.stream.views, more].concat();
        let evidence = || views.iter().filter(|view| view.is_evidence());
        if self.model.perception.is_some() && evidence().all(|view| view.camera.is_some()) {
            return check_labels(&views).and(check_count(self.stream.length + more.len(), MOST_STREAMED, "a table"));
        }
        check_views(&views)?;
        self.model.options.admit(evidence().count())
    }

    pub(super) fn require_evidence(&self, views: &[View]) -> Result<()> {
        check_labels(views)?;
        if self.model.checkpoint.is_some() && !views.iter().any(View::is_evidence) {
            return Err(Error::Request("the Reference picture is no evidence; give at least one other view".into()));
        }
        Ok(())
    }
}
