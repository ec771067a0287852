//! Lays out the multimodal sequence of section 4.6: labelled images, subset tokens, then a question.

use burn::tensor::Tensor;
use worldflow_core::Result;

use super::{Backbone, Grid, Position, Span, TokenId, Tokens, ViewFeatures};
use crate::tensors::pad;

/// All that comes before the question, and so is shared by every question about the same views.
pub struct Prefix {
    pub labels: Vec<String>,
    embeddings: Tensor<2>,
    /// Each of DeepStack's additions, with zeros at text, up to the end of the last image.
    additions: Vec<Tensor<2>>,
    positions: Vec<Position>,
}

impl Prefix {
    /// `subset_tokens` is `[tokens, language width]`. It follows the last image, and takes positions as text does.
    pub fn new(
        backbone: &dyn Backbone,
        labels: &[String],
        views: &[ViewFeatures],
        subset_tokens: Option<Tensor<2>>,
    ) -> Result<Self> {
        let (mut parts, mut spans) = (Vec::new(), Vec::new());
        let mut additions = vec![Vec::new(); views.first().map_or(0, |view| view.deep.len())];
        for (text, view) in backbone.chat().before_images(labels)?.iter().zip(views) {
            let embedded = backbone.decoder().embed(text);
            for (addition, deep) in additions.iter_mut().zip(&view.deep) {
                addition.extend([embedded.zeros_like(), deep.clone().flatten(0, 1)]);
            }
            parts.extend([embedded, view.tokens.clone().flatten(0, 1)]);
            spans.extend([Span::Text(text.len()), Span::Image(Grid::of(&view.tokens))]);
        }
        for part in [backbone.decoder().embed(&backbone.chat().after_images()?)].into_iter().chain(subset_tokens) {
            spans.push(Span::Text(part.dims()[0]));
            parts.push(part);
        }
        Ok(Self {
            labels: labels.to_vec(),
            embeddings: Tensor::cat(parts, 0),
            additions: additions.into_iter().map(|parts| Tensor::cat(parts, 0)).collect(),
            positions: backbone.positions(0, &spans),
        })
    }

    pub fn length(&self) -> usize {
        self.positions.len()
    }

    /// Where the text after the prefix starts. With image positions in two dimensions, this is below the length.
    pub fn next_position(&self) -> usize {
        self.positions.iter().flatten().max().map_or(0, |last| last + 1)
    }

    /// The prefix as a trunk, with each of `branches` following it independently.
    pub fn followed_by(&self, backbone: &dyn Backbone, branches: &[Vec<TokenId>]) -> Tokens {
        self.followed_by_embedded(backbone, branches.iter().map(|branch| backbone.decoder().embed(branch)).collect())
    }

    pub fn followed_by_embedded(&self, backbone: &dyn Backbone, branches: Vec<Tensor<2>>) -> Tokens {
        let (lengths, mut positions): (Vec<usize>, _) =
            (branches.iter().map(|branch| branch.dims()[0]).collect(), self.positions.clone());
        positions
            .extend(lengths.iter().flat_map(|&length| backbone.positions(self.next_position(), &[Span::Text(length)])));
        Tokens {
            embeddings: Tensor::cat([self.embeddings.clone()].into_iter().chain(branches).collect(), 0),
            additions: self.additions.iter().map(|addition| pad(addition.clone(), 0, positions.len())).collect(),
            positions,
            branches: lengths,
        }
    }
}
