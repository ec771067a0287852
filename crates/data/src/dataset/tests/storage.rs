use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Mutex;

use worldflow_core::Event;
use worldflow_reason::evidence::Task;

use super::*;

fn open_error(folder: &Path) -> String {
    Dataset::open(folder).unwrap_err().to_string()
}

/// Runs `generate` with the settings of [`FILES`], and returns the jobs that it reported.
fn jobs_of_generating(folder: &Path, splits: &[Split]) -> BTreeSet<String> {
    let jobs = Mutex::new(BTreeSet::new());
    let progress = |event| {
        if let Event::Advanced { job, .. } = event {
            jobs.lock().unwrap().insert(job);
        }
    };
    generate(&small_config(), 7, folder, splits, &progress).unwrap();
    jobs.into_inner().unwrap()
}

#[test]
fn one_thread_and_split_by_split_give_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for split in [Split::Test, Split::Train, Split::Dev] {
        pool.install(|| jobs_of_generating(folder.path(), &[split]));
    }
    assert!(files_of(folder.path()) == *FILES);
}

#[test]
fn parts_copied_together_give_the_same_bytes_and_one_alone_is_unfinished() {
    let (config, mut together) = (small_config(), Files::new());
    let write = |out: &Path, index| {
        let (catalogue, part) = (Catalogue::builtin(), Part { index, of: 2 });
        Job { config: &config, seed: 7, catalogue, out, splits: &Split::ALL, part, progress: &|_| () }.run()
    };
    for index in 0..2 {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), index).unwrap();
        assert!(open_error(folder.path()).contains("--shard"));
        assert!(write(folder.path(), 2).unwrap_err().to_string().contains("2/2"));
        for (name, content) in files_of(folder.path()) {
            let earlier = together.insert(name.clone(), content.clone());
            assert!(earlier.is_none_or(|earlier| name == "manifest.json" && earlier == content), "{name}");
        }
    }
    assert!(together == *FILES);
}

#[test]
fn parts_of_two_seeds_are_refused_whether_they_are_written_or_copied_together() {
    let (config, catalogue, splits) = (&small_config(), Catalogue::builtin(), &[Split::Train]);
    let write = |out: &Path, seed, index| {
        Job { config, seed, catalogue, out, splits, part: Part { index, of: 2 }, progress: &|_| () }.run()
    };
    let [one, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [first, second] = std::thread::scope(|threads| {
        let out = one.path();
        [0, 1].map(|index| threads.spawn(move || write(out, 7 + index as u64, index))).map(|job| job.join().unwrap())
    });
    assert_ne!(first.is_ok(), second.is_ok());

    let late = usize::from(first.is_ok());
    write(other.path(), 7 + late as u64, late).unwrap();
    files_of(other.path()).iter().for_each(|(name, content)| fs::write(one.path().join(name), content).unwrap());
    let refusal = open_error(one.path());
    assert!(refusal.contains("seed 7") && refusal.contains("seed 8"), "{refusal}");
    assert!(write(one.path(), 7 + late as u64, 1 - late).unwrap_err().to_string().contains("every --shard"));
}

#[test]
fn a_shard_of_the_users_own_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("train-scenes-000000.tar"), "mine").unwrap();
    let refusal = generate(&small_config(), 7, folder.path(), &Split::ALL, &|_| ()).unwrap_err();
    assert!(refusal.to_string().contains("would be replaced"), "{refusal}");
    assert_eq!(Vec::from_iter(files_of(folder.path()).into_values()), [b"mine"]);
}

#[test]
fn another_seed_gives_other_data() {
    let (ours, other) = (small_data(), tempfile::tempdir().unwrap());
    generate(&small_config(), 8, other.path(), &[Split::Test], &|_| ()).unwrap();
    let [ours, other] = [&ours, &other].map(|folder| Dataset::open(folder).unwrap());
    assert_eq!(Split::ALL.map(|split| other.scene_count(split)), [0, 0, 1]);
    assert_ne!(ours.scene(Split::Test, 0).unwrap().scene.objects, other.scene(Split::Test, 0).unwrap().scene.objects);
    assert_ne!(ours.digest(Split::Test), other.digest(Split::Test));
}

#[test]
fn an_interrupted_run_is_refused_by_the_reader_and_then_carries_on() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("manifest.json"), &FILES["manifest.json"]).unwrap();
    // A folder in the place of a shard stops the run there.
    let obstacle = folder.path().join("train-counterworlds-000000.tar");
    fs::create_dir(&obstacle).unwrap();
    generate(&small_config(), 7, folder.path(), &Split::ALL, &|_| ()).unwrap_err();
    fs::remove_dir(&obstacle).unwrap();
    assert!(open_error(folder.path()).contains("train split is unfinished"));

    let jobs = jobs_of_generating(folder.path(), &Split::ALL);
    assert!(jobs.contains("rendering train counterworlds") && !jobs.contains("rendering train scenes"), "{jobs:?}");
    assert!(files_of(folder.path()) == *FILES);
    assert!(jobs_of_generating(folder.path(), &Split::ALL).is_empty(), "nothing is left to do");
}

#[test]
fn a_data_set_whose_manifest_lacks_settings_that_have_their_defaults_carries_on() {
    let folder = tempfile::tempdir().unwrap();
    let mut manifest: serde_json::Value = serde_json::from_slice(&FILES["manifest.json"]).unwrap();
    manifest["config"].as_object_mut().unwrap().remove("new_share").unwrap();
    manifest["config"]["scene"].as_object_mut().unwrap().remove("panned_share").unwrap();
    fs::write(folder.path().join("manifest.json"), manifest.to_string()).unwrap();

    jobs_of_generating(folder.path(), &[Split::Test]);
    // The reader refuses a shard whose stamp is not the stored manifest's.
    assert_eq!(Dataset::open(folder.path()).unwrap().scene_count(Split::Test), 1);
    let other = DataConfig { new_share: 0.5, ..small_config() };
    let refusal = generate(&other, 7, folder.path(), &[Split::Test], &|_| ()).unwrap_err().to_string();
    assert!(refusal.contains("data.new_share = 0.0, not 0.5"), "{refusal}");
}

#[test]
fn a_folder_of_other_settings_is_refused_and_left_alone() {
    let folder = small_data();
    let refusal = |config: &DataConfig, seed| generate(config, seed, folder.path(), &Split::ALL, &|_| ()).unwrap_err();
    assert!(refusal(&small_config(), 8).to_string().contains("seed = 7, not 8"));
    let mut wider = small_config();
    wider.scene.width = 128;
    assert!(refusal(&wider, 7).to_string().contains("data.scene.width = 64, not 128"));
    assert!(refusal(&DataConfig { shard_size: 0, ..small_config() }, 7).to_string().contains("data.shard_size"));
    assert!(files_of(folder.path()) == *FILES);
}

#[test]
fn a_damaged_shard_is_named_and_can_be_made_again() {
    let (folder, name) = (small_data(), "train-scenes-000001.tar");
    let mut bytes = FILES[name].clone();
    bytes[1000] ^= 1;
    fs::write(folder.path().join(name), bytes).unwrap();
    assert!(open_error(folder.path()).contains(&format!("{name}: is damaged")));
    fs::remove_file(folder.path().join("test-questions-000000.tar")).unwrap();
    assert!(open_error(folder.path()).contains(name));

    jobs_of_generating(folder.path(), &[Split::Train]);
    assert!(open_error(folder.path()).contains("test-questions-000000.tar"));
    jobs_of_generating(folder.path(), &[Split::Test]);
    assert!(files_of(folder.path()) == *FILES);
}

#[test]
fn a_newer_format_and_a_missing_manifest_say_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    assert!(open_error(folder.path()).contains("worldflow generate"));
    fs::write(folder.path().join("manifest.json"), r#"{"version": 999}"#).unwrap();
    assert!(open_error(folder.path()).contains("upgrade"));
}

#[test]
fn the_samples_of_a_shard_are_adjacent_and_have_the_same_fields() {
    for (name, bytes) in FILES.iter().filter(|(name, _)| name.ends_with(".tar")) {
        let mut archive = tar::Archive::new(bytes.as_slice());
        let paths = archive.entries().unwrap().map(|file| file.unwrap().path().unwrap().display().to_string());
        let paths: Vec<_> = paths.collect();
        let files: Vec<_> = paths.iter().map(|path| path.split_once('.').unwrap()).collect();
        let mut fields = BTreeMap::new();
        for sample in files.chunk_by(|one, other| one.0 == other.0) {
            let repeated = fields.insert(sample[0].0, sample.iter().map(|file| file.1).collect::<Vec<_>>());
            assert_eq!(repeated, None, "{name}");
        }
        assert!(fields.values().collect::<BTreeSet<_>>().len() <= 1, "{name}");
    }
}

#[test]
fn unseen_scenes_stand_in_rooms_that_no_other_split_has() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    let rooms = |split, seen| -> BTreeSet<String> {
        let records = scenes(&dataset, split).into_iter().filter(|record| record.seen == seen);
        records.map(|record| record.scene.structure).collect()
    };
    let (train, dev, test) = (rooms(Split::Train, true), rooms(Split::Dev, false), rooms(Split::Test, false));
    assert_eq!([train.len(), dev.len(), test.len(), rooms(Split::Dev, true).len()], [3, 1, 1, 1]);
    assert_eq!((&(&train | &dev) | &test).len(), 5);
    assert!(rooms(Split::Dev, true).is_subset(&train));
    let layout = |split| dataset.scene(split, 0).unwrap().scene.objects;
    assert_ne!(layout(Split::Dev), layout(Split::Train), "a seen room has a new layout");
    assert!(dataset.scene(Split::Test, 1).unwrap_err().to_string().contains("test split has 1"));
}

/// Reads every sample and picture, and checks them against one another.
fn assert_sound(dataset: &Dataset, split: Split) {
    for record in scenes(dataset, split) {
        for (key, view) in record.images.iter().zip(&record.scene.views) {
            let mask = dataset.mask(key).unwrap();
            assert_eq!(dataset.image(key).unwrap().dimensions(), mask.dimensions());
            for (id, visibility) in (1..).zip(&view.visibilities) {
                assert_eq!(mask.iter().filter(|&&pixel| pixel == id).count(), visibility.visible as usize, "{key}");
            }
        }
    }
    for group in groups(dataset, split) {
        assert_gold(dataset, &group);
        assert!(group.shown().iter().all(|(_, key)| dataset.image(key).is_ok()));
    }
    for index in 0..dataset.counterworld_count(split) {
        let CounterworldRecord { images, compatible, .. } = dataset.counterworlds(split, index).unwrap();
        assert!(images.iter().all(|world| world[0] == images[0][0]));
        let pictures = images.map(|world| world.map(|key| dataset.image(&key).unwrap()));
        for (observed, hypothesis) in [(0, 1), (0, 2), (1, 2), (2, 2)] {
            let alike: Vec<_> = (0..6).map(|view| pictures[observed][view] == pictures[hypothesis][view]).collect();
            assert_eq!(alike, compatible[observed].map(|view| view[hypothesis]));
        }
    }
}

#[test]
fn what_is_read_agrees_with_itself() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    assert_eq!(Split::ALL.map(|split| dataset.scene_count(split)), [3, 2, 1]);
    let assets = dataset.assets().unwrap();
    let pictured: Vec<_> = assets.iter().filter(|asset| asset.counted).map(|asset| asset.name.clone()).collect();
    assert!(pictured == dataset.category_names() && dataset.image(&assets[0].image).is_ok());
    assert_eq!(Split::ALL.map(|split| dataset.counterworld_count(split)), [1, 0, 0]);
    Split::ALL.into_iter().for_each(|split| assert_sound(&dataset, split));
}

#[test]
fn a_data_set_of_format_version_1_still_opens() {
    let dataset = Dataset::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples/data-v1")).unwrap();
    assert_eq!([dataset.scene_count(Split::Train), dataset.counterworld_count(Split::Train)], [1, 1]);
    assert!(dataset.category_names().contains(&"mug".to_owned()));
    let questions = groups(&dataset, Split::Train).into_iter().flat_map(|group| group.questions);
    let tasks: BTreeSet<_> = questions.map(|question| question.task).collect();
    assert_eq!(tasks, Task::ALL.into());
    assert_sound(&dataset, Split::Train);
}
