//! Subset tokens for other programs, as a safetensors file. docs/reference/formats.md describes it.

use std::path::Path;

use burn::tensor::Tensor;
use serde_json::{Value, json};
use worldflow_core::output::require_replaceable;
use worldflow_core::{Error, Event, Progress, Result};
use worldflow_data::dataset::{Dataset, Split};
use worldflow_nn::tensors::{pad, vector};
use worldflow_nn::weights::{Archive, Weight, Weights};
use worldflow_reason::evidence::{Category, ViewSet};

use super::generator::Generator;
use super::language::Language;
use super::{Model, Observation, View};
use crate::checkpoint::Checkpoint;
use crate::model::Members;

/// The format version of the file's metadata.
const VERSION: u32 = 1;

const TOKENS: &str = "subset_tokens";

struct Exporter<'a> {
    model: &'a Model,
    checkpoint: &'a Checkpoint,
    language: &'a Language,
    generator: Generator,
    out: &'a Path,
}

/// The tokens of one list of views, a row for each subset.
struct Rows {
    tokens: Tensor<3>,
    projected: Tensor<3>,
    members: Tensor<2>,
    about: Value,
}

impl Model {
    /// Writes the lattice of `views` as a safetensors file: `subset_tokens` `[subsets, 4, width]`, `projected_tokens`
    /// `[subsets, 4, language width]`, and `members` `[subsets, views]`, one or zero. Its metadata has the labels, the
    /// subsets and the checkpoint.
    pub fn export_tokens(&self, views: &[View], out: impl AsRef<Path>) -> Result<()> {
        let exporter = Exporter::new(self, out.as_ref(), &|_| ())?;
        self.0.options.admit(views.iter().filter(|view| view.is_evidence()).count())?;
        exporter.write(vec![exporter.rows(views, &|_| ())?], Weights::default(), json!({}))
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
        let (exporter, dataset) = (Exporter::new(self, out.as_ref(), progress)?, Dataset::open(data)?);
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
            let (mut rows, lattice) = (exporter.rows(&views, progress)?, record.scene.lattice(&group.views));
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
        exporter.write(all, more, json!({"split": split, "categories": dataset.category_names()}))
    }
}

impl<'a> Exporter<'a> {
    fn new(model: &'a Model, out: &'a Path, progress: Progress) -> Result<Self> {
        let Some(checkpoint) = &model.0.checkpoint else {
            return Err(Error::Request("a backbone alone has no subset tokens; load a checkpoint".into()));
        };
        let holds_tokens = |path: &Path| Archive::open(path).is_ok_and(|old| old.0.contains_key(TOKENS));
        require_replaceable(out, "file of subset tokens", holds_tokens)?;
        let language = model.0.language(progress)?;
        Ok(Self {
            model,
            checkpoint,
            language,
            generator: Generator::open(checkpoint, &*language.backbone.model)?,
            out,
        })
    }

    fn rows(&self, views: &[View], progress: Progress) -> Result<Rows> {
        let (observation, backbone) =
            (Observation::of(&self.model.0, views, progress)?, &*self.language.backbone.model);
        let sight = observation.sight(self.language, Some(&self.generator))?;
        let (tokens, subsets) = (self.generator.subset_tokens(backbone, &sight)?, ViewSet::nodes(sight.labels.len()));
        let labelled = |subset: &ViewSet| Vec::from_iter(subset.iter().map(|view| &sight.labels[view]));
        Ok(Rows {
            projected: self.generator.core.project(tokens.clone(), backbone.embed_phrases(&sight.labels)?),
            members: Members::new(&subsets, sight.labels.len(), backbone.device()).0,
            about: json!({"labels": sight.labels, "subsets": Vec::from_iter(subsets.iter().map(labelled))}),
            tokens,
        })
    }

    fn write(&self, all: Vec<Rows>, mut tensors: Weights, mut about: Value) -> Result<()> {
        let views = all.iter().map(|rows| rows.members.dims()[1]).fold(0, usize::max);
        let joined =
            |part: fn(&Rows) -> &Tensor<3>| Weight::new(Tensor::cat(all.iter().map(part).cloned().collect(), 0));
        let members = Tensor::cat(all.iter().map(|rows| pad(rows.members.clone(), 1, views)).collect(), 0);
        let own = [
            (TOKENS, joined(|rows| &rows.tokens)),
            ("projected_tokens", joined(|rows| &rows.projected)),
            ("members", Weight::new(members)),
        ];
        tensors.0.extend(own.map(|(name, weight)| (name.to_owned(), weight)));

        let description = &self.checkpoint.description;
        about["version"] = VERSION.into();
        about["checkpoint"] = json!({"hash": self.checkpoint.place.hash()?, "updates": description.all_updates()});
        about["groups"] = all.into_iter().map(|rows| rows.about).collect();
        tensors.write(self.out, Some(&about.to_string()))
    }
}
