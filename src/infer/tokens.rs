//! Subset tokens for other programs, as a safetensors file. docs/reference/formats.md describes it.

use std::collections::BTreeMap;
use std::path::Path;

use burn::tensor::Tensor;
use serde_json::{Value, json};
use worldflow_core::output::require_replaceable;
use worldflow_core::{Error, Event, Progress, Result};
use worldflow_data::dataset::{Dataset, Split};
use worldflow_nn::tensors::{pad, values, vector};
use worldflow_nn::weights::{Archive, Weight, Weights};
use worldflow_reason::evidence::{Category, ViewSet};

use super::generator::Generator;
use super::language::Language;
use super::{Model, Observation, Parts, View};
use crate::checkpoint::Checkpoint;
use crate::model::Members;

/// The format version of the file's metadata.
const VERSION: u32 = 1;

const TOKENS: &str = "subset_tokens";
const PROJECTED: &str = "projected_tokens";
const MEMBERS: &str = "members";

/// The subset tokens of one table, as [`Model::export_tokens`] writes them. Arrays are row by row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SubsetTokens {
    /// The shape and values of `subset_tokens`, `projected_tokens` and `members`.
    pub arrays: BTreeMap<&'static str, (Vec<usize>, Vec<f32>)>,
    /// One for each column of `members`.
    pub labels: Vec<String>,
}

struct Exporter<'a> {
    checkpoint: &'a Checkpoint,
    language: &'a Language,
    generator: Generator,
}

/// The tokens of one list of views, a row for each subset.
struct Rows {
    tokens: Tensor<3>,
    projected: Tensor<3>,
    members: Tensor<2>,
    labels: Vec<String>,
    about: Value,
}

impl Observation {
    /// The tokens of each subset of its views. It loads the language model, whose words the labels are.
    pub fn subset_tokens(&self, progress: Progress) -> Result<SubsetTokens> {
        self.require_evidence(self.views())?;
        let Rows { tokens, projected, members, labels, .. } = Exporter::new(&self.model, progress)?.rows(self)?;
        let arrays = [
            (TOKENS, (tokens.dims().into(), values(&tokens))),
            (PROJECTED, (projected.dims().into(), values(&projected))),
            (MEMBERS, (members.dims().into(), values(&members))),
        ];
        Ok(SubsetTokens { arrays: arrays.into(), labels })
    }
}

impl Model {
    /// Writes the lattice of `views` as a safetensors file: `subset_tokens` `[subsets, 4, width]`, `projected_tokens`
    /// `[subsets, 4, language width]`, and `members` `[subsets, views]`, one or zero. Its metadata has the labels, the
    /// subsets and the checkpoint.
    pub fn export_tokens(&self, views: &[View], out: impl AsRef<Path>) -> Result<()> {
        let exporter = Exporter::to(out.as_ref(), &self.0, &|_| ())?;
        self.0.options.admit(views.iter().filter(|view| view.is_evidence()).count())?;
        let rows = exporter.rows(&Observation::of(&self.0, views, &|_| ())?)?;
        exporter.write(out.as_ref(), vec![rows], Weights::default(), json!({}))
    }

    /// The same for each group of questions in a split of generated `data`, one after another, with each row's `group`
    /// and its gold evidence.
    pub fn export_split_tokens(
        &self,
        data: impl AsRef<Path>,
        split: Split,
        out: impl AsRef<Path>,
        progress: Progress,
    ) -> Result<()> {
        let (exporter, dataset) = (Exporter::to(out.as_ref(), &self.0, progress)?, Dataset::open(data)?);
        let (mut all, mut groups, mut gold, count) = (Vec::new(), Vec::new(), Vec::new(), dataset.group_count(split));
        if count == 0 {
            return Err(Error::file(dataset.folder(), format!("has no generated questions in its {split} split")));
        }
        for index in 0..count {
            let group = dataset.group(split, index)?;
            let (record, shown) = (dataset.scene_of(&group)?, group.images.iter().zip(&group.labels));
            // The record does not measure a picture that was taken after an edit.
            if group.images.iter().any(|key| !record.images.contains(key)) {
                continue;
            }
            let views =
                shown.map(|(key, label)| View::new(dataset.image(key)?, label.clone())).collect::<Result<Vec<_>>>()?;
            let (mut rows, lattice) =
                (exporter.rows(&Observation::of(&self.0, &views, progress)?)?, record.scene.lattice(&group.views));
            (rows.about["id"], rows.about["scene"], rows.about["seen"]) =
                (json!(group.id), json!(group.scene), json!(group.seen));
            for subset in ViewSet::nodes(views.len()) {
                groups.push(all.len() as f32);
                let of_category = |category| (lattice.count(subset, category), record.scene.true_count(category));
                gold.extend((0..dataset.nouns().len()).map(Category).map(of_category));
            }
            all.push(rows);
            progress(Event::advanced("exporting tokens", index + 1, count));
        }
        let (device, shape) = (exporter.language.backbone.model.device(), [groups.len(), dataset.nouns().len()]);
        let columns = gold.iter().map(|(count, truth)| [count.lower as f32, count.is_exact().into(), *truth as f32]);
        let of_gold = ["confirmed", "closed", "true_counts"].into_iter().enumerate().map(|(at, name)| {
            (name.to_owned(), Weight::new(vector(columns.clone().map(|row| row[at]), device).reshape(shape)))
        });
        let more = of_gold.chain([("group".to_owned(), Weight::new(vector(groups, device)))]).collect();
        exporter.write(out.as_ref(), all, more, json!({"split": split, "categories": dataset.category_names()}))
    }
}

impl<'a> Exporter<'a> {
    fn to(out: &Path, model: &'a Parts, progress: Progress) -> Result<Self> {
        let holds_tokens = |path: &Path| Archive::open(path).is_ok_and(|old| old.0.contains_key(TOKENS));
        require_replaceable(out, "file of subset tokens", holds_tokens).and_then(|()| Self::new(model, progress))
    }

    fn new(model: &'a Parts, progress: Progress) -> Result<Self> {
        let Some(checkpoint) = &model.checkpoint else {
            return Err(Error::Request("a backbone alone has no subset tokens; load a checkpoint".into()));
        };
        let language = model.language(progress)?;
        Ok(Self { checkpoint, language, generator: Generator::open(checkpoint, &*language.backbone.model)? })
    }

    fn rows(&self, observation: &Observation) -> Result<Rows> {
        let backbone = &*self.language.backbone.model;
        let sight = observation.sight(self.language, Some(&self.generator))?;
        let (tokens, subsets) = (self.generator.subset_tokens(backbone, &sight)?, ViewSet::nodes(sight.labels.len()));
        let labelled = |subset: &ViewSet| Vec::from_iter(subset.iter().map(|view| &sight.labels[view]));
        Ok(Rows {
            projected: self.generator.core.project(tokens.clone(), backbone.embed_phrases(&sight.labels)?),
            members: Members::new(&subsets, sight.labels.len(), backbone.device()).0,
            about: json!({"labels": sight.labels, "subsets": Vec::from_iter(subsets.iter().map(labelled))}),
            labels: sight.labels,
            tokens,
        })
    }

    fn write(&self, out: &Path, all: Vec<Rows>, mut tensors: Weights, mut about: Value) -> Result<()> {
        let views = all.iter().map(|rows| rows.members.dims()[1]).fold(0, usize::max);
        let joined =
            |part: fn(&Rows) -> &Tensor<3>| Weight::new(Tensor::cat(all.iter().map(part).cloned().collect(), 0));
        let members = Tensor::cat(all.iter().map(|rows| pad(rows.members.clone(), 1, views)).collect(), 0);
        let own = [
            (TOKENS, joined(|rows| &rows.tokens)),
            (PROJECTED, joined(|rows| &rows.projected)),
            (MEMBERS, Weight::new(members)),
        ];
        tensors.0.extend(own.map(|(name, weight)| (name.to_owned(), weight)));

        let description = &self.checkpoint.description;
        about["version"] = VERSION.into();
        about["checkpoint"] = json!({"hash": self.checkpoint.place.hash()?, "updates": description.all_updates()});
        about["groups"] = all.into_iter().map(|rows| rows.about).collect();
        tensors.write(out, Some(&about.to_string()))
    }
}
