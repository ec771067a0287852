use serde::Deserialize;
use worldflow_core::Dtype;
use worldflow_core::files::read_json;

use super::*;
use crate::tensors::testing::assert_close;
use crate::tensors::values;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/reference");

fn open(name: &str, dtype: Dtype) -> Result<OwlVit> {
    OwlVit::open(name, None, &Compute::cpu(dtype), &|_| ())
}

fn picture() -> RgbImage {
    worldflow_core::picture::open(format!("{REFERENCE}/shapes-1.png").as_ref()).unwrap()
}

/// `scripts/detector_reference.py` writes what is expected.
#[test]
fn every_box_is_transformers_to_a_pixel_and_every_score_to_a_hundredth_at_two_sizes() {
    #[derive(Deserialize)]
    struct Reference {
        names: Vec<String>,
        cases: [Case; 2],
    }
    #[derive(Deserialize)]
    struct Case {
        size: [u32; 2],
        boxes: Vec<[f32; 4]>,
        scores: Vec<Vec<f32>>,
    }
    let Reference { names, cases } = read_json(format!("{REFERENCE}/owlvit.json").as_ref()).unwrap();
    let detector = open("google/owlvit-base-patch32", Dtype::F32).unwrap();
    let names = detector.embed(&names).unwrap();
    for Case { size, boxes, scores } in cases {
        let proposals = detector.propose_at(&picture(), size, 0);
        let pixels =
            values(&proposals.boxes).into_iter().zip(size.iter().cycle()).map(|(share, &side)| share * side as f32);
        assert_close(&pixels.collect::<Vec<_>>(), boxes.as_flattened(), 1.0);
        assert_close(
            &values(&burn::tensor::activation::sigmoid(proposals.logits(names.clone()))),
            &scores.concat(),
            0.01,
        );
        assert!(scores.concat().iter().any(|&score| score > 0.1), "the reference finds something");
    }
}

#[test]
fn the_cache_gives_what_inference_meets_and_mends_a_damaged_entry() {
    let (detector, folder) = (open(TINY, Dtype::F32).unwrap(), tempfile::tempdir().unwrap());
    let input = DetectorInput { pixels: 8192, layer: 1 };
    let expected = values(&detector.propose_rounded(&picture(), input).tokens);
    let cached = || values(&detector.propose_cached(&picture(), input, folder.path()).unwrap().tokens);
    assert!(cached() == expected && cached() == expected);
    let only = |folder: &std::path::Path| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(only(&only(folder.path())), "damaged").unwrap();
    assert!(cached() == expected);
}

#[test]
fn a_model_of_another_kind_and_a_name_too_long_are_refused() {
    let refusal = open(&format!("{REFERENCE}/qwen3_5"), Dtype::F32).err().unwrap().to_string();
    assert!(refusal.contains("model_type qwen3_5 is not supported as a detector"), "{refusal}");
    assert!(
        open(TINY, Dtype::F32).unwrap().embed(&["mug".repeat(30)]).unwrap_err().to_string().contains("the most is 64")
    );
}
