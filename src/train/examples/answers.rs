//! A group of questions on the same views: the example of answer learning.

use burn::tensor::Tensor;

use super::{Corpus, question_texts, subset_targets};
use crate::backbone::{Adapter, Past, Prefix};
use crate::dataset::QuestionGroup;
use crate::error::Result;
use crate::evidence::ViewSet;
use crate::model::{Core, pool};
use crate::tensors::{rows, vector};
use crate::train::losses::basic::{cross_entropy, mean_cross_entropy};
use crate::train::losses::evidence::status_classes;
use crate::train::losses::{Losses, Term};

/// The language loss, and the claim-status loss on the whole lattice.
pub fn answer_losses(
    corpus: &Corpus,
    group: &QuestionGroup,
    core: &Core,
    adapter: &Adapter,
    recompute: bool,
) -> Result<Losses> {
    let (prefix, subset_tokens) = prefix(corpus, group, core, adapter)?;
    let status =
        core.auxiliary.forward(pool(subset_tokens), corpus.backbone.embed_phrases(&question_texts(group))?).status;
    let targets = subset_targets(&corpus.dataset.scene_of(group)?, group, &ViewSet::lattice(group.views.len()));
    Ok(vec![
        (Term::Answer, language_loss(corpus, group, &prefix, adapter, recompute)?),
        (Term::AnswerStatus, mean_cross_entropy(status, &status_classes(&targets))),
    ])
}

/// What the language model reads before each question of `group`, and the subset tokens that are projected into it.
pub fn prefix(corpus: &Corpus, group: &QuestionGroup, core: &Core, adapter: &Adapter) -> Result<(Prefix, Tensor<3>)> {
    let (labels, images): (Vec<_>, Vec<_>) =
        group.shown().into_iter().map(|(label, key)| (label.to_owned(), key.clone())).unzip();
    let (backbone, shown) = (corpus.backbone, corpus.features(&images, adapter)?);
    // The reference picture comes last, and is no evidence.
    let subset_tokens = core.lattice_tokens(&shown[..group.images.len()], backbone.embed_phrases(&group.labels)?);
    let projected = core.projector.forward(subset_tokens.clone()).flatten(0, 1);
    Ok((Prefix::new(backbone, &labels, &shown, Some(projected))?, subset_tokens))
}

/// The mean over questions of each one's source weight times the mean cross-entropy of its answer's tokens. All the
/// questions follow one prefix in one pass, and the output head runs at answer positions only.
fn language_loss(
    corpus: &Corpus,
    group: &QuestionGroup,
    prefix: &Prefix,
    adapter: &Adapter,
    recompute: bool,
) -> Result<Tensor<1>> {
    let (backbone, chat) = (corpus.backbone, corpus.backbone.chat());
    let (mut branches, mut predicting, mut targets, mut weights) = (vec![], vec![], vec![], vec![]);
    let mut end = prefix.length();
    for question in &group.questions {
        let answer = chat.answer(&prefix.labels, &question.text, &question.answer)?;
        // The stop token is predicted and never read.
        let branch = [&chat.question(&prefix.labels, &question.text)?, &answer[..answer.len() - 1]].concat();
        end += branch.len();
        predicting.extend(end - answer.len()..end);
        targets.extend(answer.iter().map(|&token| token as usize));
        weights.extend(vec![question.weight / (answer.len() * group.questions.len()) as f32; answer.len()]);
        branches.push(branch);
    }
    let (decoder, tokens) = (backbone.decoder(), prefix.followed_by(backbone, &branches));
    let loss = |hidden| {
        (cross_entropy(decoder.logits(rows(hidden, predicting)), targets) * vector(weights, backbone.device())).sum()
    };
    Ok(if recompute {
        decoder.recomputed_loss(&tokens, adapter, loss)
    } else {
        loss(decoder.forward(&tokens, &Past::default(), adapter).0)
    })
}
