use std::collections::BTreeSet;
use std::fs;

use image::Rgb;
use worldflow_data::dataset::testing::small_data;
use worldflow_data::scene::CellState;
use worldflow_reason::evidence::{Category, Task, ViewSet};

use super::*;

fn page_of(data: &Path) -> String {
    let out = data.join("pages/data.html");
    inspect(data, &out, &|_| ()).unwrap();
    fs::read_to_string(out).unwrap()
}

/// What follows each `start` in `page`, up to the next quotation mark.
fn values<'a>(page: &'a str, start: &str) -> Vec<&'a str> {
    page.split(start).skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

#[test]
fn the_page_holds_every_picture_that_it_shows_and_links_to_nothing_else() {
    let page = page_of(small_data().path());
    let ids: BTreeSet<&str> = values(&page, " id=\"").into_iter().collect();
    let links = values(&page, "href=\"");
    let is_inside = |link: &str| link.strip_prefix('#').is_some_and(|id| id.is_empty() || ids.contains(id));
    assert!(links.len() > 100 && links.iter().all(|link| link.starts_with("data:image/") || is_inside(link)));
    assert!(!page.contains("src=") && !page.contains("url("));
}

#[test]
fn every_family_and_task_is_shown_with_its_answers_folded_away() {
    let data = small_data();
    let (dataset, page) = (Dataset::open(&data).unwrap(), page_of(data.path()));
    let shown = sample::groups(&dataset).unwrap();
    let shown = || shown.iter().flat_map(|group| &group.questions);
    for split in Split::ALL {
        for index in 0..dataset.scene_count(split) {
            let structure = dataset.scene(split, index).unwrap().scene.structure;
            assert!(page.contains(&format!(" · {}-", sample::family(&structure))), "{structure}");
        }
        for index in 0..dataset.group_count(split) {
            let group = dataset.group(split, index).unwrap();
            assert!(group.questions.iter().all(|question| shown().any(|other| other.task == question.task)));
        }
    }
    assert!(Task::ALL.iter().all(|&task| shown().filter(|question| question.task == task).count() <= 3));
    assert_eq!(page.matches("<details><summary>Gold answer</summary>").count(), shown().count());
}

#[test]
fn any_one_split_makes_a_page() {
    for split in ["train", "dev", "test"] {
        let data = small_data();
        for file in fs::read_dir(&data).unwrap().map(Result::unwrap) {
            if ![split, "manifest", "assets"].iter().any(|kept| file.file_name().to_string_lossy().starts_with(kept)) {
                fs::remove_file(file.path()).unwrap();
            }
        }
        let page = page_of(data.path());
        let splits: BTreeSet<&str> = page.split("<h3><code>").skip(1).filter_map(|id| id.split('-').next()).collect();
        assert_eq!(splits, [split].into());
    }
}

#[test]
fn no_text_of_the_data_becomes_markup() {
    fn spoil(value: &mut Value) {
        match value {
            Value::String(text) if !text.starts_with("data:image/") => text.push_str("\"><script>"),
            Value::Array(items) => items.iter_mut().for_each(spoil),
            Value::Object(fields) => fields.values_mut().for_each(spoil),
            _ => {}
        }
    }
    let data = small_data();
    let mut page = describe(&Dataset::open(&data).unwrap(), "data", &|_| ()).unwrap();
    spoil(&mut page);
    let page = render("data.html", include_str!("data.html"), &page).unwrap();
    assert!(!page.contains("<script") && page.contains("data&quot;&gt;&lt;script&gt;"));
}

#[test]
fn an_occluders_outline_lies_over_the_sites_that_it_blocks() {
    let data = small_data();
    let dataset = Dataset::open(&data).unwrap();
    for scene in (0..dataset.scene_count(Split::Dev)).map(|index| dataset.scene(Split::Dev, index).unwrap().scene) {
        let (views, category) = (ViewSet::single(0), Category(0));
        let (map, outlines) = (plan::hidden_space(&scene, views, category), plan::outlines(&scene));
        let blocked = scene.hidden_map(views, category).iter().filter(|&&state| state == CellState::Blocked).count();
        for occluder in outlines["uncounted"].as_array().unwrap() {
            let share =
                |axis: &str, side: &str| 0.5 + occluder[axis].as_f64().unwrap() / outlines[side].as_f64().unwrap();
            let (x, y) = (share("x", "width") * f64::from(map.width()), share("y", "depth") * f64::from(map.height()));
            let colour: &Rgb<u8> = map.get_pixel(x as u32, y as u32);
            assert_eq!(map.pixels().filter(|&pixel| pixel == colour).count(), blocked);
        }
    }
}
