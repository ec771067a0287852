//! Times the four kinds of work that a backbone does, as `scripts/benchmark.py` does in transformers, and a detector.

mod stream;

use std::time::Instant;

use serde::Serialize;
pub use stream::StreamTimings;
use worldflow_core::{Device, Dtype, Progress, Result, Seed};
use worldflow_nn::backbone::{Adapter, Backbone, LoraConfig, Optics, Past, Prefilled, Prefix, TokenId, Tokens};
use worldflow_nn::detector;
use worldflow_nn::kernels::{Compute, run_on};
use worldflow_nn::tensors::{argmax, leaf, values};
use worldflow_nn::weights::Weights;

use crate::infer::{Model, View};
use crate::train::losses::basic::cross_entropy;
use crate::train::optimiser::{AdamW, Gradients};

const QUESTION: &str = "Describe the objects and their colours in a few sentences.";
const NEW_TOKENS: usize = 16;
const LORA: LoraConfig = LoraConfig { rank: 16, alpha: 32.0, dropout: 0.05 };

/// The seconds that each run of [`Model::benchmark`] took.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timings {
    /// `cpu`, or the GPU's name.
    pub device: String,
    /// The type that the backbone was multiplied in.
    pub dtype: String,
    /// The length of the prompt, with its image tokens.
    pub prompt_tokens: usize,
    /// Preprocessing and the vision tower, for one view.
    pub vision: Vec<f64>,
    /// Reading the prompt, up to the first token's probabilities.
    pub prefill: Vec<f64>,
    /// Each of 16 further tokens.
    pub decode: Vec<f64>,
    /// An AdamW update of a rank-16 LoRA with dropout, on the prompt and those 16 tokens.
    pub lora_step: Vec<f64>,
}

impl Model {
    /// Times the backbone alone on `views`, `runs` times after once to warm up.
    pub fn benchmark(&self, views: &[View], runs: usize) -> Result<Timings> {
        crate::infer::check_views(views)?;
        let (loaded, none) = (self.0.backbone()?, Adapter::default());
        let (backbone, compute) = (&*loaded.model, &loaded.compute);
        let see = || {
            let features: Vec<_> =
                views.iter().map(|view| backbone.see(&view.image, Optics::default(), &none)).collect();
            features.iter().for_each(|view| drop(values(&view.tokens.clone().sum())));
            features
        };
        let (features, vision) = time(backbone.device(), runs, views.len(), see);

        let labels: Vec<String> = views.iter().map(|view| view.label().to_owned()).collect();
        let (prefix, question) =
            (Prefix::new(backbone, &labels, &features, None)?, backbone.chat().question(&labels, QUESTION)?);
        let (prefilled, prefill) = time(backbone.device(), runs, 1, || {
            let mut reader = Prefilled::new(backbone, &none, &prefix)?;
            Ok::<_, worldflow_core::Error>((argmax(&reader.read((backbone, &none), &question)) as TokenId, reader))
        });
        let (first, prefilled) = prefilled?;
        let (answer, decode) = time(backbone.device(), runs, NEW_TOKENS, || {
            let (mut reader, mut answer) = (prefilled.clone(), vec![first]);
            (0..NEW_TOKENS)
                .for_each(|step| answer.push(argmax(&reader.read((backbone, &none), &[answer[step]])) as TokenId));
            answer[..NEW_TOKENS].to_vec()
        });

        let tokens = prefix.followed_by(backbone, &[[&question[..], &answer].concat()]);
        let mut weights = Weights::random(Seed::new(0), backbone.device(), |scope| Adapter::new(scope, LORA, backbone));
        let mut optimiser = AdamW::default();
        let ((), lora_step) =
            time(backbone.device(), runs, 1, || train(backbone, &tokens, &answer, &mut weights, &mut optimiser));
        let (device, dtype, prompt_tokens) =
            (compute.name().into(), compute.dtype.to_string(), prefix.length() + question.len());
        Ok(Timings { device, dtype, prompt_tokens, vision, prefill, decode, lora_step })
    }
}

/// The seconds that a detector takes for one of `views`, in each of `runs` after one to warm up.
pub fn benchmark_detector(
    name: &str,
    views: &[View],
    runs: usize,
    device: Device,
    dtype: Dtype,
    progress: Progress,
) -> Result<Vec<f64>> {
    crate::infer::check_views(views)?;
    let compute = Compute::open(device, dtype, progress)?;
    let detector = detector::open(name, &compute, progress)?;
    let look = || views.iter().for_each(|view| drop(detector.propose(&view.image)));
    Ok(time(&compute.device, runs, views.len(), look).1)
}

/// The result of `work`, and the seconds that each of its `units` took in each run.
fn time<R: Send>(
    device: &burn::tensor::Device,
    runs: usize,
    units: usize,
    mut work: impl FnMut() -> R + Send,
) -> (R, Vec<f64>) {
    let result = run_on(device, &mut work);
    let seconds = (0..runs).map(|_| {
        let start = Instant::now();
        run_on(device, &mut work);
        start.elapsed().as_secs_f64() / units as f64
    });
    (result, seconds.collect())
}

fn train(backbone: &dyn Backbone, tokens: &Tokens, answer: &[TokenId], weights: &mut Weights, optimiser: &mut AdamW) {
    let mut leaves = weights.clone();
    leaves.0.values_mut().for_each(|weight| weight.values = leaf(&weight.values));
    let adapter = leaves.build(backbone.device(), |scope| Adapter::new(scope, LORA, backbone));
    let adapter = adapter.expect("the weights were drawn for it").with_dropout(Seed::new(0));
    let (hidden, _) = backbone.decoder().forward(tokens, Past::default(), &adapter);
    let logits = backbone.decoder().logits(hidden.narrow(0, tokens.positions.len() - answer.len() - 1, answer.len()));
    let gradients = Gradients::of(leaves, cross_entropy(logits, answer.iter().map(|&token| token as usize)).mean());
    drop(adapter);
    optimiser.step(weights, gradients, 0.01, |_| 1e-5);
    // Reading a result makes a GPU finish.
    weights.0.values().last().map(|last| values(&last.values));
}
