use std::path::{Path, PathBuf};

use image::Rgb;
use worldflow_core::{Dtype, Seed};

use super::*;
use crate::hub::TINY;
use crate::kernels::Compute;
use crate::tensors::leaf;
use crate::tensors::testing::{assert_close, noise};
use crate::weights::{Weight, Weights};

const LORA: LoraConfig = LoraConfig { rank: 2, alpha: 6.0, dropout: 0.5 };

fn tiny() -> LoadedBackbone {
    LoadedBackbone::open(TINY, None, &Compute::cpu(Dtype::F32), &|_| ()).unwrap()
}

/// `scripts/qwen_reference.py` writes these files.
fn reference(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/reference").join(name)
}

fn qwen(family: &str) -> LoadedBackbone {
    LoadedBackbone::open(reference(family).to_str().unwrap(), None, &Compute::cpu(Dtype::F32), &|_| ()).unwrap()
}

/// A toy of each family.
fn toys() -> [LoadedBackbone; 3] {
    [tiny(), qwen("qwen3_5"), qwen("qwen3_vl")]
}

fn picture(seed: u32) -> RgbImage {
    RgbImage::from_fn(128, 64, |x, y| Rgb([(x * seed) as u8, (y * 3) as u8, (x ^ y) as u8]))
}

fn prefix(backbone: &dyn Backbone) -> Prefix {
    let views = [1, 2].map(|seed| backbone.see(&picture(seed), Optics::default(), &Adapter::default()));
    Prefix::new(
        backbone,
        &["Left".into(), "Right".into()],
        &views,
        Some(noise(0, [3, backbone.dimensions().language_width])),
    )
    .unwrap()
}

/// An adapter as after training, with no matrix left at zero.
fn adapter_weights(backbone: &dyn Backbone) -> Weights {
    let fresh = Weights::random(Seed::new(0), backbone.device(), |scope| Adapter::new(scope, LORA, backbone));
    let weights = fresh.0.into_iter().zip(0..);
    weights
        .map(|((name, weight), seed)| (name, Weight { values: noise(seed, weight.values.dims()) * 0.2, ..weight }))
        .collect()
}

fn adapter(backbone: &dyn Backbone, weights: &Weights) -> Adapter {
    weights.build(backbone.device(), |scope| Adapter::new(scope, LORA, backbone)).unwrap()
}

fn hidden(backbone: &dyn Backbone, adapter: &Adapter, branches: &[Vec<TokenId>]) -> Tensor<2> {
    let prefix = prefix(backbone);
    let (hidden, _) = backbone.decoder().forward(&prefix.followed_by(backbone, branches), Past::default(), adapter);
    hidden.narrow(0, prefix.length(), branches.concat().len())
}

#[test]
fn branches_of_one_trunk_equal_separate_sequences() {
    for toy in toys() {
        let backbone = &*toy.model;
        let adapter = adapter(backbone, &adapter_weights(backbone));
        let branches = [vec![5, 6, 7], vec![8], vec![9, 10]];
        let apart =
            branches.iter().flat_map(|branch| values(&hidden(backbone, &adapter, std::slice::from_ref(branch))));
        assert_close(&values(&hidden(backbone, &adapter, &branches)), &apart.collect::<Vec<_>>(), 1e-4);
    }
}

#[test]
fn cached_decoding_equals_reading_the_whole_sequence() {
    for toy in toys() {
        let backbone = &*toy.model;
        let adapter = adapter(backbone, &adapter_weights(backbone));
        let prefilled = Prefilled::new(backbone, &adapter, &prefix(backbone)).unwrap();
        prefilled.reply((backbone, &adapter), &[1, 2], None, 3).unwrap();
        let reply = prefilled.reply((backbone, &adapter), &[5, 6, 7], None, 6).unwrap();
        let whole = hidden(backbone, &adapter, &[[&[5, 6, 7], &reply.token_ids[..]].concat()]);
        for (step, (&token, &logprob)) in reply.token_ids.iter().zip(&reply.logprobs).enumerate() {
            let expected = backbone.next_token_logprobs(whole.clone().narrow(0, 2 + step, 1));
            assert_eq!(token as usize, crate::tensors::argmax(&expected));
            assert_close(&[logprob], &[expected[token as usize]], 1e-4);
        }
    }
}

#[test]
fn prefill_in_pieces_equals_prefill_at_once() {
    for toy in toys() {
        let (decoder, adapter) = (toy.model.decoder(), Adapter::default());
        let whole = prefix(&*toy.model).followed_by(&*toy.model, &[(0..150).collect()]);
        let read = |start: usize, end: usize, past: Past| {
            let part = |all: &Tensor<2>| all.clone().narrow(0, start, end - start);
            let (embeddings, additions) = (part(&whole.embeddings), whole.additions.iter().map(part).collect());
            let tokens =
                Tokens { embeddings, additions, positions: whole.positions[start..end].into(), branches: vec![] };
            decoder.forward(&tokens, past, &adapter)
        };
        let (mut pieces, mut past) = (Vec::new(), Past::default());
        for end in [2, 3, 20, 100, whole.positions.len()] {
            let hidden;
            (hidden, past) = read(past.length, end, past);
            pieces.extend(values(&hidden));
        }
        assert_close(&pieces, &values(&read(0, past.length, Past::default()).0), 1e-4);
    }
}

/// The value of `loss`, and then its gradient for each tensor of `weights`.
fn differentiate(weights: &Weights, loss: impl FnOnce(&Weights) -> Tensor<1>) -> Vec<f32> {
    let mut leaves = weights.clone();
    leaves.0.values_mut().for_each(|weight| weight.values = leaf(&weight.values));
    let loss = loss(&leaves);
    let gradients = loss.backward();
    let gradients = leaves.0.values().flat_map(|weight| values(&weight.values.grad(&gradients).unwrap()));
    values(&loss).into_iter().chain(gradients).collect()
}

#[test]
fn adapter_gradients_match_pytorch_in_both_qwens() {
    for family in ["qwen3_5", "qwen3_vl"] {
        let (backbone, labels) = (&*qwen(family).model, ["View 1", "View 2"].map(String::from));
        let stored = Weights::read(&reference(&format!("{family}-lora.safetensors")), backbone.device()).unwrap();
        let pictures =
            ["fitting-1.png", "fitting-2.png"].map(|name| worldflow_core::picture::open(&reference(name)).unwrap());
        let views = pictures.map(|picture| backbone.see(&picture, Optics::default(), &Adapter::default()));
        let question = "Describe the objects and their colours in a few sentences.";
        let answer = backbone.chat().answer(&labels, question, "at least 2").unwrap();
        let text = [backbone.chat().question(&labels, question).unwrap(), answer.clone()].concat();
        let tokens = Prefix::new(backbone, &labels, &views, None).unwrap().followed_by(backbone, &[text]);

        let ours = differentiate(&stored.under("adapter"), |weights| {
            let (hidden, _) = backbone.decoder().forward(&tokens, Past::default(), &adapter(backbone, weights));
            let predicting = hidden.narrow(0, tokens.positions.len() - answer.len() - 1, answer.len());
            let targets = crate::tensors::indices(answer.iter().map(|&id| id as usize), backbone.device());
            let logprobs = burn::tensor::activation::log_softmax(backbone.decoder().logits(predicting), 1);
            -logprobs.gather(1, targets.unsqueeze_dim(1)).mean()
        });
        let theirs = [stored.0["loss"].clone()].into_iter().chain(stored.under("gradient").0.into_values());
        // Gradients reach 2.7, and PyTorch's own move by 1e-4 when the weights move by a rounding error.
        assert_close(&ours, &theirs.flat_map(|weight| values(&weight.values)).collect::<Vec<_>>(), 1e-3);
    }
}

#[test]
fn recomputation_changes_neither_the_loss_nor_any_gradient() {
    for toy in toys() {
        let (backbone, decoder) = (&*toy.model, toy.model.decoder());
        let tokens = prefix(backbone).followed_by(backbone, &[vec![5, 6, 7], vec![8]]);
        let inputs = std::iter::once(&tokens.embeddings).chain(&tokens.additions).enumerate();
        let inputs: Weights = inputs.map(|(place, input)| (place.to_string(), Weight::new(input.clone()))).collect();
        let (shape, weights) = (tokens.embeddings.dims(), inputs.with("adapter", adapter_weights(backbone)));
        let outcome = |recompute: bool| {
            differentiate(&weights, |weights| {
                let input = |place: usize| weights.0[&place.to_string()].values.clone().reshape(shape);
                let additions = (1..=tokens.additions.len()).map(input).collect();
                let tokens = Tokens { embeddings: input(0), additions, ..tokens.clone() };
                let adapter = adapter(backbone, &weights.under("adapter")).with_dropout(Seed::new(1));
                let loss = |hidden: Tensor<2>| (hidden * noise(3, shape)).sum() / 10.0;
                match recompute {
                    true => decoder.recomputed_loss(&tokens, &adapter, loss) * 0.5,
                    false => loss(decoder.forward(&tokens, Past::default(), &adapter).0) * 0.5,
                }
            })
        };
        assert_close(&outcome(true), &outcome(false), 1e-5);
    }
}

#[test]
fn unfrozen_vision_blocks_start_as_published_and_their_gradient_matches_finite_differences() {
    for toy in toys() {
        let backbone = &*toy.model;
        let (lora, blocks) = (adapter_weights(backbone), toy.last_vision_blocks(2));
        let see = |blocks: &Weights| {
            let weights = lora.0.clone().into_iter().chain(blocks.0.clone()).collect();
            backbone.see(&picture(1), Optics::default(), &adapter(backbone, &weights)).tokens
        };
        assert_close(&values(&see(&blocks)), &values(&see(&Weights::default())), 1e-4);

        let loss = |blocks: &Weights| (see(blocks) * noise(1, see(blocks).dims())).sum();
        let step = |weight: &Weight| noise(2, weight.values.dims()) * 1e-3;
        let moved = |sign: f32| {
            let mut moved = blocks.clone();
            moved.0.values_mut().for_each(|weight| weight.values = weight.values.clone() + step(weight) * sign);
            values(&loss(&moved))[0]
        };
        let steps = blocks.0.values().flat_map(|weight| values(&step(weight)));
        let predicted: f32 =
            differentiate(&blocks, loss)[1..].iter().zip(steps).map(|(slope, step)| slope * step).sum();
        let measured = (moved(1.0) - moved(-1.0)) / 2.0;
        assert!((predicted / measured - 1.0).abs() < 0.02, "{predicted} against {measured}");
    }
}

#[test]
fn the_cache_keeps_deepstack_features() {
    let (backbone, folder) = (qwen("qwen3_vl"), tempfile::tempdir().unwrap());
    let cache = FeatureCache::new(&backbone, Optics::default(), folder.path().into());
    let [computed, read] = [(); 2]
        .map(|()| cache.get(&picture(1), &Adapter::default()).unwrap().deep.iter().map(values).collect::<Vec<_>>());
    assert_eq!((computed.len(), &computed), (2, &read));
}

#[test]
fn a_fresh_adapter_changes_nothing_and_dropout_replays() {
    let backbone = &*tiny().model;
    let run = |adapter: Adapter| values(&hidden(backbone, &adapter, &[vec![5, 6]]));
    let fresh = Weights::random(Seed::new(0), backbone.device(), |scope| Adapter::new(scope, LORA, backbone));
    assert_eq!(run(adapter(backbone, &fresh)), run(Adapter::default()));
    let noisy = |seed| run(adapter(backbone, &adapter_weights(backbone)).with_dropout(Seed::new(seed)));
    assert_eq!(noisy(1), noisy(1));
    assert_ne!(noisy(1), noisy(2));
}

#[test]
fn adapter_gradients_match_finite_differences() {
    let backbone = &*tiny().model;
    let weights = adapter_weights(backbone);
    for name in ["layers.0.self_attn.k_proj.lora_A.weight", "layers.0.mlp.gate_proj.lora_B.weight"] {
        let name = format!("model.text_model.{name}");
        let loss = |values: Tensor<1>| {
            let mut weights = weights.clone();
            weights.0.get_mut(&name).unwrap().values = values;
            let adapter = adapter(backbone, &weights).with_dropout(Seed::new(1));
            (hidden(backbone, &adapter, &[vec![5, 6], vec![7]]) * noise(3, [3, 64])).sum()
        };
        let start = weights.0[&name].values.clone();
        let (leaf, step) = (start.clone().autodiff().require_grad(), noise(4, start.dims()) * 3e-3);
        let gradient = leaf.grad(&loss(leaf.clone()).backward()).unwrap();
        let predicted = values(&(gradient * step.clone()).sum())[0];
        let measured = values(&(loss(start.clone() + step.clone()) - loss(start - step)))[0] / 2.0;
        assert!((predicted / measured - 1.0).abs() < 0.02, "{name}: {predicted} against {measured}");
    }
}

#[test]
fn an_answer_continues_the_inference_prompt_and_ends_in_a_stop_token() {
    let (backbone, labels) = (tiny().model, ["View 1".to_owned()]);
    let chat = backbone.chat();
    assert_eq!(chat.decode(&chat.before_images(&labels).unwrap()[0]).unwrap(), "user:View 1:");
    assert_eq!(chat.question(&labels, "Mugs?").unwrap(), chat.encode("Mugs?<end>assistant:").unwrap());
    assert_eq!(chat.answer(&labels, "Mugs?", "exactly 2").unwrap(), chat.encode("exactly 2<end>").unwrap());
    assert!(
        chat.question(&labels, "What is <image>?").unwrap_err().to_string().contains("<image>, which the backbone")
    );
}

#[test]
fn a_token_that_has_no_embedding_is_named() {
    let files =
        crate::hub::ModelFiles::find(super::load::ROLE, reference("qwen3_5").to_str().unwrap(), None, &|_| ()).unwrap();
    let markup = super::chat::Markup { placeholder: "", opening: "", closing: "", stops: &[] };
    let chat = super::load::read_chat(&files, markup, 264).unwrap();
    assert_eq!(chat.encode("<think>").unwrap(), [263]);
    assert!(chat.encode("</think>").unwrap_err().to_string().contains("no embedding for token 264, </think>"));
}

#[test]
fn the_cache_gives_the_features_of_inference_and_mends_a_damaged_entry() {
    let (backbone, folder) = (tiny(), tempfile::tempdir().unwrap());
    let optics = |layer| Optics { pixels: Some(128 * 64), layer: Some(layer) };
    let cached = |layer, seed| {
        values(
            &FeatureCache::new(&backbone, optics(layer), folder.path().into())
                .get(&picture(seed), &Adapter::default())
                .unwrap()
                .patches,
        )
    };
    let expected = values(&see_rounded(&*backbone.model, &picture(1), optics(1), &Adapter::default()).patches);
    assert_eq!([cached(1, 1), cached(1, 1)], [expected.clone(), expected.clone()]);

    let first = |folder: &Path| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(first(&first(folder.path())), "damaged").unwrap();
    assert_eq!(cached(1, 1), expected);
    assert_ne!(cached(2, 1), expected);
    assert_ne!(cached(1, 2), expected);
}
