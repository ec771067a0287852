//! A group of questions on the same views: the example of answer learning.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_data::dataset::{Dialogue, QuestionGroup};
use worldflow_data::scene::Scene;
use worldflow_nn::backbone::{Adapter, Past, Prefix};
use worldflow_nn::tensors::{cat, rows, vector};
use worldflow_reason::evidence::ViewSet;

use super::{EncodedSet, QueryTargets, question_texts, subset_targets};
use crate::config::Term;
use crate::model::{Modules, Part, Views, pool};
use crate::train::losses::Losses;
use crate::train::losses::basic::{cross_entropy, mean_cross_entropy};
use crate::train::losses::evidence::status_classes;
use crate::train::networks::Networks;

/// The language loss, and the claim-status loss on the whole lattice.
pub fn answer_losses(set: &EncodedSet, group: &QuestionGroup, networks: &Networks, recompute: bool) -> Result<Losses> {
    let (record, dialogue) = (set.dataset.scene_of(group)?, Dialogue::from(group));
    let prompt = Prompt::new(set, &dialogue, Some((&record.scene, &group.views)), networks)?;
    let mut losses = vec![(Term::Answer, language_loss(set, &dialogue, &prompt, &networks.adapter, recompute)?)];
    if let Some(status) = prompt.status {
        losses.push((Term::AnswerStatus, QueryTargets::new(set, &record.scene, group).status_loss(status)));
    } else if let Modules::Patches(modules) = &networks.core.modules
        && modules.config.has(Part::Lattice)
    {
        let questions = set.backbone.embed_phrases(&question_texts(group))?;
        let status = modules.auxiliary.forward(pool(prompt.subset_tokens), questions).status;
        let targets = subset_targets(&record, group, &ViewSet::nodes(group.views.len()));
        losses.push((Term::AnswerStatus, mean_cross_entropy(status, &status_classes(&targets))));
    }
    Ok(losses)
}

/// The language loss alone, for imported questions.
pub fn dialogue_losses(set: &EncodedSet, dialogue: &Dialogue, networks: &Networks, recompute: bool) -> Result<Losses> {
    let prompt = Prompt::new(set, dialogue, None, networks)?;
    Ok(vec![(Term::Answer, language_loss(set, dialogue, &prompt, &networks.adapter, recompute)?)])
}

/// What the language model reads around the questions of a group.
pub struct Prompt {
    pub prefix: Prefix,
    /// Those that are projected into the prefix.
    subset_tokens: Tensor<3>,
    /// What follows each question, and the reader's judgments of its claims. Both need query tokens.
    pub queries: Vec<Tensor<2>>,
    status: Option<Tensor<3>>,
}

impl Prompt {
    /// `taken` is the scene and the views that a generated dialogue shows.
    pub fn new(
        set: &EncodedSet,
        dialogue: &Dialogue,
        taken: Option<(&Scene, &[usize])>,
        networks: &Networks,
    ) -> Result<Self> {
        let (backbone, core) = (set.backbone, &networks.core);
        let (shown, labels) = (set.features(&dialogue.images, &networks.adapter)?, dialogue.evidence(&dialogue.labels));
        let predictions = set.predictions(&dialogue.evidence(&dialogue.images), taken)?;
        let (features, predictions) =
            (&dialogue.evidence(&shown), &Vec::from_iter(predictions.iter().map(AsRef::as_ref)));
        let views = Views { features, labels: backbone.embed_phrases(&labels)?, predictions, lattice: None };
        let subset_tokens = core.lattice_tokens(&views);
        let prefix = Prefix::new(backbone, &dialogue.labels, &shown, core.prompt(subset_tokens.clone(), views.labels))?;
        let (mut queries, mut status) = (Vec::new(), None);
        if let Some((own, facts)) =
            networks.queries.as_ref().and_then(|own| Some((own, core.facts(subset_tokens.clone())?)))
        {
            let reading = own.reader.forward(
                &Vec::from_iter(dialogue.exchanges.iter().map(|one| one.text.as_str())),
                &labels,
                &facts,
            );
            (queries, status) = (own.forward(backbone, &labels, &reading)?, Some(reading.judgments.status));
        }
        Ok(Self { prefix, subset_tokens, queries, status })
    }
}

/// The mean over questions of each one's source weight times the mean cross-entropy of its answer's tokens. All the
/// questions follow one prefix in one pass, and the output head runs at answer positions only.
fn language_loss(
    set: &EncodedSet,
    dialogue: &Dialogue,
    Prompt { prefix, queries, .. }: &Prompt,
    adapter: &Adapter,
    recompute: bool,
) -> Result<Tensor<1>> {
    let (backbone, chat) = (set.backbone, set.backbone.chat());
    let (mut branches, mut predicting, mut targets, mut weights) = (vec![], vec![], vec![], vec![]);
    let mut end = prefix.length();
    for (number, question) in dialogue.exchanges.iter().enumerate() {
        let answer = chat.answer(&prefix.labels, &question.text, &question.answer)?;
        let asked = backbone.decoder().embed(&chat.question(&prefix.labels, &question.text)?);
        // The stop token is predicted and never read.
        let read = (answer.len() > 1).then(|| backbone.decoder().embed(&answer[..answer.len() - 1]));
        let branch = cat([asked].into_iter().chain(queries.get(number).cloned()).chain(read).collect(), 0);
        end += branch.dims()[0];
        predicting.extend(end - answer.len()..end);
        targets.extend(answer.iter().map(|&token| token as usize));
        weights.extend(vec![question.weight / (answer.len() * dialogue.exchanges.len()) as f32; answer.len()]);
        branches.push(branch);
    }
    let (decoder, tokens) = (backbone.decoder(), prefix.followed_by_embedded(backbone, branches));
    let loss = |hidden| {
        (cross_entropy(decoder.logits(rows(hidden, predicting)), targets) * vector(weights, backbone.device())).sum()
    };
    Ok(if recompute {
        decoder.recomputed_loss(&tokens, adapter, loss)
    } else {
        loss(decoder.forward(&tokens, Past::default(), adapter).0)
    })
}
