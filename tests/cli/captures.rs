//! Views with cameras and depth: `infer --capture`, rows of `--batch`, and streams.

use serde_json::{Value, json};
use worldflow::{Model, ModelOptions, SimulatorOptions};

use crate::{Desk, json_lines};

/// A desk with the exported dev scenes of `tiny` in `export`, and the first of them as `export/capture.json`.
fn desk_with_capture() -> (Desk, Value) {
    let desk = Desk::with_run();
    desk.succeed(
        "generate --config tiny --splits dev --out data --set data.scene.width=320 --set data.scene.height=240",
    );
    desk.succeed("export questions --data data --split dev --out export --geometry");
    let scene = json_lines(&desk.read("export/scenes.jsonl")).remove(0);
    let capture = json!({"images": scene["images"], "cameras": scene["cameras"], "depths": scene["depths"]});
    desk.write("export/capture.json", capture.to_string());
    (desk, capture)
}

#[test]
fn a_capture_and_its_row_get_one_answer_with_the_table_and_bad_geometry_gets_none() {
    let (desk, capture) = desk_with_capture();
    let infer = "infer --checkpoint run --capture export --question 'How many mugs?'";
    let answer = desk.json(&format!("{infer} --report page.html"));
    assert!(answer["table"]["bounded"] == true && answer["table"]["outline"].as_array().unwrap().len() >= 4);
    assert!(desk.read_text("page.html").contains("All its edges are known"));
    assert_eq!(desk.json(&format!("{infer} --max-views 2"))["labels"], json!(["View 1", "View 2"]));

    let row = |change: &dyn Fn(&mut Value)| {
        let mut row = capture.clone();
        row["question"] = "How many mugs?".into();
        change(&mut row);
        desk.write("export/rows.jsonl", row.to_string());
        json_lines(desk.run("infer --checkpoint run --batch export/rows.jsonl").stdout.as_bytes()).remove(0)
    };
    let same = row(&|_| ());
    assert!(["answer", "counts", "table", "next_view"].iter().all(|&key| same[key] == answer[key]));
    let unscaled = row(&|row| row["metric"] = false.into());
    assert_eq!((&unscaled["table"], &unscaled["counts"]["mug"]["upper"]), (&Value::Null, &Value::Null));
    assert!(unscaled["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == "no_depth"));

    let refused = |change: &dyn Fn(&mut Value), cause: &str| {
        let reply = row(change);
        assert!(reply["error"].as_str().is_some_and(|error| error.contains(cause)), "{cause}: {reply}");
    };
    let flip = |row: &mut Value| {
        for line in
            row["cameras"].as_array_mut().unwrap().iter_mut().flat_map(|one| one["pose"].as_array_mut().unwrap())
        {
            (1..3).for_each(|column| line[column] = (-line[column].as_f64().unwrap()).into());
        }
    };
    refused(&flip, "OpenGL's axes");
    refused(&|row| row["depth_scale"] = 1.into(), "`depth_scale`");
    refused(&|row| row["depths"].as_array_mut().unwrap().reverse(), "does not match its picture");
    refused(&|row| row["cameras"][0]["dist_coeffs"] = json!([0.1]), "unknown field `dist_coeffs`");
}

fn builtin() -> Model {
    ModelOptions::builtin().load(&|_| ()).unwrap()
}

#[test]
fn following_the_next_view_closes_true_counts_and_a_picture_is_never_closed() {
    let mut simulator = SimulatorOptions::new(0, 1).freestanding(true).fixed_lens().build().unwrap();
    let (mut table, mut view) = (builtin().begin(), simulator.random_view(0).unwrap());
    let grounds = loop {
        table.add(view).unwrap();
        let grounds = table.ask("How many mugs are on the table?").unwrap().grounds.unwrap();
        let Some(next) = &grounds.next_view else { break grounds };
        assert!(grounds.labels.len() < 5, "the count stays open");
        view = simulator.view_from(next.pose.unwrap()).unwrap();
    };
    let closed = Vec::from_iter(grounds.counts.iter().filter(|(_, count)| count.upper.is_some()));
    assert!(grounds.counts["mug"].upper.is_some() && closed.iter().any(|(_, count)| count.lower > 0));
    closed.iter().for_each(|(name, count)| assert_eq!(count.lower, simulator.truth()[*name], "{name}"));
    assert!(!table.ask("How many mugs are in the picture?").unwrap().answer.starts_with("exactly"));
}

#[test]
fn a_stream_keeps_sixteen_keyframes_and_outlives_a_bad_frame() {
    let desk = Desk::with_run();
    let mut table = ModelOptions::checkpoint(desk.path("run")).load(&|_| ()).unwrap().begin();
    let simulator = |index| SimulatorOptions::new(0, index).freestanding(true).picture(160, 120).build().unwrap();
    let mut own = simulator(0);
    (0..40).for_each(|number| table.add(own.random_view(number).unwrap()).unwrap());
    let answer = table.describe().unwrap();
    let grounds = answer.grounds.as_ref().unwrap();
    assert!(grounds.labels.len() == 16 && grounds.table.as_ref().unwrap().bounded);
    assert!(grounds.labels.iter().any(|label| label["View ".len()..].parse::<usize>().unwrap() > 16));

    let plain = worldflow::View::open(desk.path("1.png"), "No camera").unwrap();
    assert!(table.add(plain).unwrap_err().to_string().contains("at most 16"));
    assert_eq!(table.describe().unwrap(), answer);
}

#[test]
fn bench_times_each_frame_of_a_stream() {
    let timings = Desk::new().json("bench --frames 2");
    assert!(["perception", "geometry", "question"].iter().all(|key| timings[key].as_array().unwrap().len() == 2));
}
