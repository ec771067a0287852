//! Shards that are damaged or forged, and that have the right checksum all the same.

use std::fs;

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};
use worldflow_core::files::checksum;
use worldflow_core::{Rng, fuzz};
use worldflow_reason::evidence::{Answer, Category, Claim, Program, Relation, Status};

use super::*;
use crate::dataset::shard::checksum_file;

/// A file of the data set, with other content.
struct Forgery(&'static str, Vec<u8>);

impl std::fmt::Debug for Forgery {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

/// Changes one value at any depth, even within the JSON that a string holds.
fn spoil(value: &mut Value, rng: &mut Rng) {
    let goes_deeper = rng.random_bool(0.9);
    match value {
        Value::Object(fields) if !fields.is_empty() => spoil(fields.values_mut().choose(rng).unwrap(), rng),
        Value::Array(items) if goes_deeper && !items.is_empty() => spoil(items.iter_mut().choose(rng).unwrap(), rng),
        Value::Array(items) => *items = fuzz::mutated(&[items.clone(), Vec::new()], &[json!(0)], rng),
        Value::String(text) if text.starts_with('{') => {
            let mut inner = serde_json::from_str(text).unwrap();
            spoil(&mut inner, rng);
            *text = inner.to_string();
        }
        _ => {
            let odd =
                json!([0, 0, 1, 2, 5, 17, 255, 65535, 1_u64 << 31, u64::MAX, -1, 1e30, -0.5, true, null, "", "../x"]);
            *value = odd.as_array().unwrap().choose(rng).unwrap().clone();
        }
    }
}

fn spoiled(json: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut value = serde_json::from_slice(json).unwrap();
    spoil(&mut value, rng);
    value.to_string().into_bytes()
}

fn forged(rng: &mut Rng) -> Forgery {
    let is_read = |name: &&String| name.starts_with("train") && name.ends_with("0.tar") || name.ends_with(".json");
    let name = FILES.keys().filter(is_read).choose(rng).unwrap();
    let garble = |bytes: &[u8], rng: &mut Rng| fuzz::mutated(&[bytes.to_vec()], &[0, b'7', b'/', 0x80, 0xff], rng);
    if rng.random_bool(0.1) {
        return Forgery(name, garble(&FILES[name], rng));
    }
    if name.ends_with(".json") {
        return Forgery(name, spoiled(&FILES[name], rng));
    }
    let (mut sound, mut archive) = (tar::Archive::new(FILES[name].as_slice()), tar::Builder::new(Vec::new()));
    for entry in sound.entries().unwrap().map(Result::unwrap) {
        let (mut header, start) = (entry.header().clone(), entry.raw_file_position() as usize);
        let content = &FILES[name][start..][..entry.size() as usize];
        let content = match entry.path_bytes().ends_with(b".json") {
            true if rng.random() => spoiled(content, rng),
            false if rng.random_bool(0.02) => garble(content, rng),
            _ => content.to_vec(),
        };
        header.set_size(if rng.random_bool(0.005) {
            rng.random::<u64>() >> rng.random_range(0..60)
        } else {
            content.len() as u64
        });
        header.set_cksum();
        archive.append(&header, content.as_slice()).unwrap();
    }
    Forgery(name, archive.into_inner().unwrap())
}

/// Uses each record as training, scoring and exporting do.
fn read_all(folder: &Path) -> Result<()> {
    let (dataset, split) = (Dataset::open(folder)?, Split::Train);
    for index in 0..dataset.scene_count(split) {
        let record = dataset.scene(split, index)?;
        record.evidence(ViewSet::all(record.images.len()));
        dataset.draw_group(&record, 2, &mut Seed::new(0).rng());
        record
            .images
            .iter()
            .try_for_each(|key| dataset.image(key).and(dataset.mask(key)).and(dataset.depth(key)).map(drop))?;
    }
    for index in 0..dataset.group_count(split) {
        let group = dataset.group(split, index)?;
        let (record, names) = (dataset.scene_of(&group)?, Names { nouns: dataset.nouns(), labels: &group.labels });
        for question in &group.questions {
            record.targets(&group, question, ViewSet::all(group.views.len()));
            question.gold.ties().iter().for_each(|tie| drop(names.answer(&question.program, tie)));
            let reply = names.parse_reply(&question.program, &question.text, &question.answer);
            question.program.grade(&question.gold, reply.as_ref());
        }
    }
    (0..dataset.counterworld_count(split)).try_for_each(|index| dataset.counterworlds(split, index).map(drop))
}

#[test]
fn a_question_that_names_what_is_not_offered_or_would_never_be_judged_is_refused() {
    let (folder, name) = (small_data(), "train-questions-000000.tar");
    let mut group = Dataset::open(&folder).unwrap().group(Split::Train, 0).unwrap();
    let at_least = |number| Claim::Count(Category(0).into(), Relation::AtLeast, number);
    let (plain, endless) = (at_least(1), Claim::And(vec![at_least(1), at_least(1 << 40)]));
    let cases = [
        (Program::ClaimStatus(plain.clone()), Answer::Views(ViewSet::single(group.views.len()))),
        (Program::StrongestClaim(vec![plain]), Answer::OneOption([1].into())),
        (Program::ClaimStatus(endless), Answer::Status(Status::True)),
    ];
    for (program, gold) in cases {
        (group.questions[0].program, group.questions[0].gold) = (program, gold);
        shard::write(&folder.path().join(name), &[shard::Sample::new(&group.id, &group).unwrap()], None).unwrap();
        assert!(read_all(folder.path()).unwrap_err().to_string().contains("does not fit its own views"));
    }
}

#[test]
fn fuzzed_shards_are_read_or_refused_by_name() {
    let (folder, mut outcomes) = (small_data(), [0; 2]);
    let put = |name: &str, content: &[u8]| {
        fs::write(folder.path().join(name), content).unwrap();
        fs::write(checksum_file(&folder.path().join(name)), checksum(content)).unwrap();
    };
    let mut last = "manifest.json";
    let check = |&Forgery(name, ref content): &Forgery| {
        put(last, &FILES[last]);
        put(name, content);
        last = name;
        let error = read_all(folder.path()).err().map(|error| error.to_string());
        assert!(error.as_ref().is_none_or(|error| error.contains(folder.path().to_str().unwrap())), "{error:?}");
        outcomes[usize::from(error.is_some())] += 1;
    };
    fuzz::run(400, forged, check);
    assert!(outcomes.iter().all(|&count| count > 40), "{outcomes:?} were read and refused");
}
