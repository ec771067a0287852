//! What the template shows of each kind of sample.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};
use worldflow_core::Result;
use worldflow_core::page::{Embedded, Gallery, Picture};
use worldflow_data::dataset::{AssetRecord, CounterworldRecord, Dataset, ImageKey, QuestionGroup, SceneRecord};
use worldflow_reason::evidence::{Category, Evidence, ViewSet};

use super::{all, plan, sample};

const MAX_VIEWS: usize = 10;

pub(super) struct Cards<'a> {
    dataset: &'a Dataset,
    categories: Vec<String>,
    gallery: Gallery,
}

impl<'a> Cards<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        Self { dataset, categories: dataset.category_names(), gallery: Gallery::default() }
    }

    pub fn into_pictures(self) -> Vec<Embedded> {
        self.gallery.into_pictures()
    }

    pub fn asset(&mut self, asset: &AssetRecord) -> Result<Value> {
        Ok(json!({"record": asset, "picture": self.photograph(&asset.image)?}))
    }

    pub fn scene(&mut self, record: &SceneRecord) -> Result<Value> {
        let scene = &record.scene;
        let subsets = ViewSet::lattice(scene.views.len().min(ViewSet::WHOLE_LATTICE));
        let lattice: Vec<(ViewSet, Evidence)> =
            subsets.into_iter().map(|views| (views, record.evidence(views))).collect();
        let present: BTreeSet<Category> = scene.objects.iter().map(|object| object.category).collect();
        // The maps can show one category, and the one whose count changes most has the most to show.
        let answers =
            |&category: &Category| lattice.iter().map(|node| node.1.count(category)).collect::<HashSet<_>>().len();
        let focus = present.iter().copied().max_by_key(answers).unwrap_or(Category(0));

        let views = all(record.images.iter().take(MAX_VIEWS).enumerate().map(|(view, key)| {
            let mask = plan::coloured_mask(&self.dataset.mask(key)?, scene, view);
            let node = self.node(record, ViewSet::single(view), focus)?;
            Ok(json!({"picture": self.photograph(key)?, "mask": self.gallery.diagram(mask)?, "node": node}))
        }))?;
        let nodes = all(lattice.iter().map(|(views, evidence)| {
            let mut node = self.node(record, *views, focus)?;
            node["counts"] = present.iter().map(|&category| json!(evidence.count(category))).collect();
            Ok(node)
        }))?;
        let names = scene.objects.iter().map(|object| self.name(object.category)).enumerate();
        let objects = names.map(|(index, name)| json!({"name": name, "colour": plan::object_colour(index)}));
        let truth =
            present.iter().map(|&category| json!({"name": self.name(category), "count": scene.true_count(category)}));
        let kinds = [&scene.occluders, &scene.distractors, &scene.bystanders];
        let [occluders, distractors, bystanders] =
            kinds.map(|things| things.iter().map(|thing| &thing.kind).collect::<Vec<_>>());
        Ok(json!({
            "id": record.id,
            "family": sample::family(&scene.structure),
            "structure": scene.structure,
            "style": scene.style,
            "seen": record.seen,
            "objects": objects.collect::<Vec<_>>(),
            "occluders": occluders,
            "distractors": distractors,
            "bystanders": bystanders,
            "truth": truth.collect::<Vec<_>>(),
            "focus": self.name(focus),
            "plan": plan::outlines(scene),
            "views": views,
            "lattice": nodes,
        }))
    }

    pub fn counterworlds(&mut self, record: &CounterworldRecord) -> Result<Value> {
        let worlds =
            all(record.images.iter().zip(record.compatible).zip(record.answers).map(|((keys, compatible), count)| {
                let view = |(key, compatible)| Ok(json!({"picture": self.photograph(key)?, "compatible": compatible}));
                Ok(json!({"count": count, "views": all(keys.iter().zip(compatible).map(view))?}))
            }))?;
        Ok(json!({"id": record.id, "category": self.name(record.category), "worlds": worlds}))
    }

    pub fn questions(&mut self, group: &QuestionGroup) -> Result<Value> {
        let view = |(label, key)| Ok(json!({"label": label, "picture": self.photograph(key)?}));
        let questions = group.questions.iter().map(
            |one| json!({"id": one.id, "task": one.task, "family": one.family, "text": one.text, "answer": one.answer}),
        );
        let (views, questions) = (all(group.shown().into_iter().map(view))?, Vec::from_iter(questions));
        Ok(json!({"id": group.id, "structure": group.structure, "views": views, "questions": questions}))
    }

    /// What a view set establishes about one category.
    fn node(&mut self, record: &SceneRecord, views: ViewSet, category: Category) -> Result<Value> {
        let scene = &record.scene;
        let confirmed = (0..scene.objects.len()).map(|object| views.iter().any(|view| scene.confirms(view, object)));
        Ok(json!({
            "views": views.iter().map(|view| view + 1).collect::<Vec<_>>(),
            "size": views.len(),
            "confirmed": confirmed.collect::<Vec<_>>(),
            "count": record.evidence(views).count(category),
            "hidden": self.gallery.diagram(plan::hidden_space(scene, views, category))?,
        }))
    }

    fn photograph(&mut self, key: &ImageKey) -> Result<Picture> {
        self.gallery.photograph(self.dataset.image(key)?)
    }

    fn name(&self, category: Category) -> &str {
        self.categories.get(category.0).map_or("unknown", String::as_str)
    }
}
