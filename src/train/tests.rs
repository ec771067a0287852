use std::collections::{BTreeMap, BTreeSet};

use burn::tensor::Tensor;
use tempfile::TempDir;
use worldflow_data::dataset::{Dialogue, Question, QuestionGroup};
use worldflow_nn::backbone::{FeatureCache, LoadedBackbone, Prefilled};
use worldflow_nn::detector::OwlVit;
use worldflow_nn::tensors::testing::assert_close;
use worldflow_nn::tensors::values;
use worldflow_nn::weights::Weights;

use super::dev::Measuring;
use super::examples::EncodedSet;
use super::examples::answers::{Prompt, answer_losses};
use super::networks::{Architecture, Networks};
use super::objective::ModelObjective;
use super::perceiver::Perceiver;
use super::state::State;
use super::trainer::{Metrics, Objective};
use super::*;
use crate::config::Term;

/// The modules as the paper has them.
const PAPER: (&str, &str) = ("model.anchored", "false");

/// The `tiny` preset on a handful of examples.
pub(super) struct Fixture {
    config: Config,
    folder: TempDir,
    dataset: Dataset,
    backbone: LoadedBackbone,
    detector: OwlVit,
}

impl Fixture {
    pub fn new(changes: &[(&str, &str)]) -> Self {
        Self::on("tiny", Dtype::F32, changes)
    }

    fn on(backbone: &str, dtype: Dtype, changes: &[(&str, &str)]) -> Self {
        let handful = [("data.train_scenes", "2"), ("data.train_counterworlds", "1"), ("data.train_questions", "1")];
        let config = Config::load("tiny").unwrap();
        let config = handful.iter().chain(changes).fold(config, |config, (key, value)| config.set(key, value).unwrap());
        let (mut config, folder) = (config, tempfile::tempdir().unwrap());
        config.settle(&|_| ());
        let dataset = Training::new(config.clone(), folder.path()).generate(&config, &|_| ()).unwrap();
        let backbone = LoadedBackbone::open(backbone, None, &Compute::cpu(dtype), &|_| ()).unwrap();
        let detector = OwlVit::open("tiny", None, &Compute::cpu(dtype), &|_| ()).unwrap();
        Self { config, folder, dataset, backbone, detector }
    }

    pub fn networks(&self) -> Networks {
        self.architecture().networks(&self.architecture().initial_weights()).unwrap()
    }

    fn architecture(&self) -> Architecture<'_> {
        Architecture { config: &self.config, backbone: &*self.backbone.model, categories: self.dataset.nouns().len() }
    }

    fn initial_weights(&self) -> Weights {
        self.architecture().initial_weights()
    }

    fn trainer(&self) -> Trainer<'_> {
        let sets = vec![TrainingSet::new(&self.dataset, &self.dataset.category_names(), false)];
        let workers = Workers::new(self.config.train.workers).unwrap();
        Trainer { config: &self.config, sets, workers, ranks: Ranks::default(), signals: None }
    }

    /// Anchored modules read gold detections, since untrained perception finds nothing.
    fn with_set<T>(&self, work: impl FnOnce(&Trainer, EncodedSet) -> T) -> T {
        let (trainer, perception) = (self.trainer(), self.perception());
        let heads = perception.exported(&perception.initial_weights(&trainer, 0).unwrap()).unwrap();
        let perceiver = Perceiver::new(&perception.detector, heads, Default::default(), true);
        let cache = FeatureCache::new(&self.backbone, self.config.model.optics(), self.folder.path().join(FEATURES));
        let perceiver = self.config.model.anchored.then_some(&perceiver);
        work(&trainer, EncodedSet::new(&trainer.sets[0], &*self.backbone.model, cache, perceiver).unwrap())
    }

    /// The heads' figures on the very scenes that they were trained on.
    fn measures(&self, weights: &Weights, has_worlds: bool) -> BTreeMap<&'static str, Measure> {
        let (networks, config) = (&self.architecture().networks(weights).unwrap(), &self.config.train);
        let all = self.with_set(|trainer, set| {
            Measuring { set: &set, split: Split::Train, networks, config, has_worlds }.run(
                99,
                &trainer.workers,
                "",
                &|_| (),
            )
        });
        all.unwrap().into_iter().map(|measure| (measure.name, measure)).collect()
    }

    fn perception(&self) -> PerceptionObjective<'_> {
        let (input, folder) = (self.config.perception.input(), self.folder.path().join(FEATURES));
        let (categories, others) = (self.dataset.category_names(), vec!["shoe".into()]);
        let detector = CachedDetector { detector: &self.detector, input, folder, categories, others };
        PerceptionObjective { config: &self.config, detector }
    }

    fn train(&self, stage: Stage, steps: usize) -> (Weights, Vec<Metrics>) {
        self.with_set(|trainer, set| {
            let (perception, model) =
                (self.perception(), ModelObjective { architecture: self.architecture(), sets: vec![set] });
            let (objective, weights): (&dyn Objective, _) = match stage {
                Stage::Perception => (&perception, perception.initial_weights(trainer, 0).unwrap()),
                _ => (&model, self.initial_weights()),
            };
            let mut state = State::new(stage, steps, weights);
            let log = (0..steps).map(|_| trainer.update(objective, &mut state).unwrap()).collect();
            (state.weights, log)
        })
    }

    /// The parts of the student, such as `core.coverage` or `adapter`, in which any number has moved.
    fn changed_parts(&self, trained: &Weights) -> Vec<String> {
        let initial = self.initial_weights();
        let changed =
            trained.0.iter().filter(|(name, weight)| values(&weight.values) != values(&initial.0[*name].values));
        let part = |name: &str| {
            name.split('.').take(if name.starts_with("core.") { 2 } else { 1 }).collect::<Vec<_>>().join(".")
        };
        changed.map(|(name, _)| part(name)).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// For each term, its mean over the last tenth of its updates as a share of its mean over the first tenth.
fn remaining(log: &[Metrics]) -> BTreeMap<Term, f64> {
    let mut curves: BTreeMap<Term, Vec<f64>> = BTreeMap::new();
    log.iter().flat_map(|row| &row.terms).for_each(|(term, value)| curves.entry(*term).or_default().push(*value));
    let share = |curve: &[f64]| {
        let tenth = curve.len().div_ceil(10);
        curve[curve.len() - tenth..].iter().sum::<f64>() / curve[..tenth].iter().sum::<f64>()
    };
    curves.into_iter().map(|(term, curve)| (term, share(&curve))).collect()
}

#[test]
fn stage_1_fits_two_scenes_in_all_thirteen_terms_and_trains_only_the_evidence_modules() {
    let fixture = Fixture::new(&[("train.stage1.learning_rate", "5e-3"), PAPER]);
    let (weights, log) = fixture.train(Stage::Grounding, 400);
    let remaining = remaining(&log);
    assert_eq!(remaining.len(), 13);
    assert!(remaining.values().all(|&share| share < 0.85), "{remaining:?}");
    let trained = ["auxiliary", "coverage", "entities", "entity_heads", "resampler", "subsets"];
    assert_eq!(fixture.changed_parts(&weights), trained.map(|part| format!("core.{part}")));
}

#[test]
fn perception_fits_ten_views_in_all_ten_terms_and_keeps_its_names() {
    let fixture = Fixture::new(&[("surface.steps", "300"), ("surface.learning_rate", "1e-2")]);
    let (weights, log) = fixture.train(Stage::Perception, 300);
    let mean =
        |rows: &[Metrics], term| rows.iter().filter_map(|row| row.terms.get(term)).sum::<f64>() / rows.len() as f64;
    assert_eq!(log[0].terms.len(), 10);
    for term in log[0].terms.keys() {
        let (first, last) = (mean(&log[..10], term), mean(&log[280..299], term));
        assert!(last < first - 0.3 * first.abs(), "{term} went from {first} to {last}");
    }
    let names = |weights: &Weights| values(&weights.0["surface.correction.names"].values);
    assert_eq!(names(&weights), names(&fixture.train(Stage::Perception, 0).0));
}

#[test]
fn anchored_modules_fit_eight_scenes_and_their_subset_tokens_hold_the_counts() {
    let changes =
        [("data.train_scenes", "8"), ("data.train_questions", "4"), ("model.width", "80"), ("queries.steps", "0")];
    let fixture = Fixture::new(&changes);
    let (weights, _) = fixture.train(Stage::Grounding, 200);
    let (before, after) = (fixture.measures(&fixture.initial_weights(), false), fixture.measures(&weights, false));
    for name in ["slot_count", "lower_bound"] {
        assert!(after[name].model > 0.98 && before[name].model < 0.9, "{:?} after {:?}", after[name], before[name]);
    }
    assert!(after["coverage_brier"].model < 0.02 && after["finite_upper"].model > 0.9, "{after:?}");
    let trained = ["auxiliary", "coverage", "entities", "entity_heads", "resampler", "subsets"];
    assert_eq!(fixture.changed_parts(&weights), trained.map(|part| format!("core.{part}")));
}

#[test]
fn the_reader_learns_in_all_five_terms_and_changes_no_module() {
    let changes = [
        ("queries.steps", "2000"),
        ("queries.width", "32"),
        ("queries.learning_rate", "1e-2"),
        ("train.stage1.steps", "1"),
    ];
    let fixture = Fixture::new(&changes);
    let (weights, log) = fixture.train(Stage::Grounding, 300);
    assert!(remaining(&log).len() == 5 && remaining(&log).values().all(|&share| share < 0.97), "{:?}", remaining(&log));
    assert_eq!(fixture.changed_parts(&weights), ["queries"]);
}

#[test]
fn a_question_is_read_the_same_alone_and_among_others() {
    let fixture = Fixture::new(&[]);
    let (reader, group) = (fixture.networks().queries.unwrap().reader, fixture.dataset.group(Split::Train, 0).unwrap());
    let (record, texts) = (fixture.dataset.scene_of(&group).unwrap(), examples::question_texts(&group));
    let subsets = worldflow_reason::evidence::ViewSet::nodes(group.views.len());
    let device = fixture.backbone.model.device();
    let facts = crate::model::Facts::new(&record.scene.lattice(&group.views), &subsets, record.categories(), device);
    let states = |texts: &[&str]| values(&reader.forward(texts, &group.labels, &facts).states);
    assert!(texts.len() > 1);
    assert_close(&states(&texts), &Vec::from_iter(texts.chunks(1).flat_map(states)), 1e-3);
}

#[test]
fn perception_and_anchored_modules_share_no_training_scene() {
    let fixture = Fixture::new(&[("data.train_scenes", "5"), ("surface.held_out", "0.4")]);
    let (dataset, config) = (&fixture.dataset, &fixture.config);
    let span = |update| {
        (sources::first_example(dataset, config, update), sources::examples(dataset, config, Split::Train, update))
    };
    use curriculum::Update::{Queries, Scenes, Views};
    assert_eq!([Views, Scenes, Queries].map(span), [(0, 3 * 5), (3, 2), (3, 2)]);
}

#[test]
fn stage_2_fits_a_group_and_leaves_the_earlier_modules_as_they_were() {
    // The paper's modules see the worlds only through a random tower.
    for (modules, steps, most) in [(PAPER, 1500, 0.9), (("model.width", "80"), 150, 0.8)] {
        let fixture = Fixture::new(&[("train.stage2.learning_rate", "3e-3"), ("train.stage2.batch", "1"), modules]);
        let (weights, log) = fixture.train(Stage::Compatibility, steps);
        let remaining = remaining(&log);
        let fallen = [Term::Compatibility, Term::Ranking, Term::Transition].map(|term| remaining[&term] < most);
        assert_eq!(fallen, [true; 3], "{remaining:?}");
        assert_eq!(fixture.changed_parts(&weights), ["compatibility", "core.subsets", "teacher"]);
    }
}

/// An untrained head gives all states much the same score, so beside the other terms this one starts at its lowest.
#[test]
fn the_preservation_term_falls_under_its_own_gradient() {
    let others = ["train.loss.compatibility", "train.loss.ranking", "train.loss.transition"].map(|key| (key, "0"));
    let (_, log) = Fixture::new(&[&others[..], &[PAPER]].concat()).train(Stage::Compatibility, 30);
    assert!(remaining(&log)[&Term::Preservation] < 0.2);
}

#[test]
fn stage_3_learns_to_give_the_answers_of_ten_questions() {
    let changes =
        [("train.lora_learning_rate", "1e-2"), ("lora.rank", "16"), ("lora.alpha", "32"), ("lora.dropout", "0")];
    let fixture = Fixture::new(&changes);
    let (weights, log) = fixture.train(Stage::Joint, 240);
    let remaining = remaining(&log);
    assert!(remaining[&Term::Answer] < 0.5 && remaining[&Term::AnswerStatus] < 0.9, "{remaining:?}");
    assert_eq!(fixture.changed_parts(&weights).len(), 12, "all train: {:?}", fixture.changed_parts(&weights));

    // Decoding, which shares no indexing with the loss, gives back what was taught.
    let (backbone, networks) = (&*fixture.backbone.model, fixture.architecture().networks(&weights).unwrap());
    let group = fixture.dataset.group(Split::Train, 0).unwrap();
    let (record, dialogue) = (fixture.dataset.scene_of(&group).unwrap(), Dialogue::from(&group));
    let Prompt { prefix, queries, .. } = fixture
        .with_set(|_, set| Prompt::new(&set, &dialogue, Some((&record.scene, &group.views)), &networks).unwrap());
    let prefilled = Prefilled::new(backbone, &networks.adapter, &prefix).unwrap();
    let is_learned = |(question, queries): &(&Question, Tensor<2>)| {
        let reply = prefilled
            .reply(
                (backbone, &networks.adapter),
                &backbone.chat().question(&prefix.labels, &question.text).unwrap(),
                Some(queries.clone()),
                80,
            )
            .unwrap();
        backbone.chat().decode(&reply.token_ids).unwrap() == question.answer
    };
    assert!(2 * group.questions.iter().zip(queries).filter(is_learned).count() >= group.questions.len());
}

#[test]
fn the_answer_loss_of_a_group_is_the_source_weighted_mean_of_its_questions_alone() {
    let fixture = Fixture::new(&[]);
    let networks = fixture.networks();
    let mut group = fixture.dataset.group(Split::Train, 0).unwrap();
    group.questions.iter_mut().zip(1_u8..).for_each(|(question, weight)| question.weight = weight.into());
    let loss = |group: &QuestionGroup| {
        fixture.with_set(|_, set| values(&answer_losses(&set, group, &networks, false).unwrap()[0].1)[0])
    };
    let alone = |question: &Question| {
        question.weight
            * loss(&QuestionGroup { questions: vec![Question { weight: 1.0, ..question.clone() }], ..group.clone() })
    };
    let mean = group.questions.iter().map(alone).sum::<f32>() / group.questions.len() as f32;
    assert_close(&[loss(&group)], &[mean], 1e-3);
}

#[test]
fn an_update_on_groups_of_mixed_views_has_the_mean_loss_of_its_questions_one_at_a_time() {
    let qwen = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference/qwen3_5");
    let changes = [("lora.dropout", "0"), ("data.train_questions", "3")];
    for (backbone, dtype) in [("tiny", Dtype::F32), (qwen, Dtype::F32), (qwen, Dtype::I16)] {
        let mut fixture = Fixture::on(backbone, dtype, &changes);
        let count = fixture.dataset.group_count(Split::Train);
        fixture.config.train.answer_groups = count;
        let groups: Vec<_> = (0..count).map(|index| fixture.dataset.group(Split::Train, index).unwrap()).collect();
        assert!(groups.iter().any(|group| group.views.len() != groups[0].views.len()));

        let networks = fixture.networks();
        let mut alone = Vec::new();
        for (group, question) in groups.iter().flat_map(|group| group.questions.iter().map(move |one| (group, one))) {
            let single = QuestionGroup { questions: vec![question.clone()], ..group.clone() };
            alone.extend(
                fixture.with_set(|_, set| values(&answer_losses(&set, &single, &networks, false).unwrap()[0].1)),
            );
        }
        let together = fixture.train(Stage::Joint, 1).1[0].terms[&Term::Answer] as f32;
        assert_close(&[together], &[alone.iter().sum::<f32>() / alone.len() as f32], 2e-4);
    }
}

#[test]
fn the_teacher_moves_a_two_hundredth_of_the_way_to_the_student() {
    let fixture = Fixture::new(&[("train.stage2.learning_rate", "0.5")]);
    let (before, (after, _)) = (fixture.initial_weights(), fixture.train(Stage::Compatibility, 1));
    let queries = |weights: &Weights, part: &str| weights.0[&format!("{part}.subsets.queries")].values.clone();
    let expected = queries(&before, "teacher") * 0.995 + queries(&after, "core") * 0.005;
    assert_close(&values(&queries(&after, "teacher")), &values(&expected), 1e-6);
}

#[test]
fn the_number_of_workers_changes_no_weight() {
    let trained = |workers| {
        let (weights, _) =
            Fixture::new(&[("train.workers", workers), ("train.stage3.batch", "3")]).train(Stage::Joint, 8);
        weights.0.values().flat_map(|weight| values(&weight.values)).collect::<Vec<_>>()
    };
    assert!(trained("1") == trained("2"));
}
