use super::*;

/// Pillow wrote them: see `scripts/photograph_reference.py`.
fn photographs() -> impl Iterator<Item = (String, Vec<u8>)> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/reference/photographs").read_dir().unwrap();
    files.map(Result::unwrap).map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap()))
}

#[test]
fn every_way_of_saving_a_photograph_gives_its_pixels_upright_and_avif_gets_advice() {
    let files: std::collections::BTreeMap<_, _> = photographs().collect();
    let read = |name: &str| decode(name.as_ref(), &files[name]).map_err(|error| error.to_string());
    assert!(read("refused.avif").unwrap_err().starts_with("refused.avif: is AVIF, which cannot be read; convert it"));
    let is_right = |name: &str| {
        let clean = read(if name.starts_with("grey") { "grey.png" } else { "clean.png" }).unwrap();
        let tolerance = if ["jp", "lossy", "heic"].iter().any(|kind| name.contains(kind)) { 3 } else { 0 };
        let is_near = |own: &RgbImage| own.iter().zip(&*clean).all(|(own, clean)| own.abs_diff(*clean) <= tolerance);
        read(name).is_ok_and(|own| own.dimensions() == (24, 16) && is_near(&own))
    };
    assert_eq!(Vec::from_iter(files.keys().filter(|name| !is_right(name))), ["refused.avif"]);
    assert_eq!((files.len(), read("clean.png").unwrap()[(0, 15)]), (38, Rgb([30, 60, 210])));
}

#[test]
fn a_file_that_is_cut_short_is_refused_by_name_unless_it_has_lost_no_pixel() {
    for (name, content) in photographs().filter(|(name, _)| !name.starts_with("turned")) {
        let whole = decode(name.as_ref(), &content).ok();
        for length in 0..content.len() {
            match decode(name.as_ref(), &content[..length]) {
                Ok(picture) => assert!(Some(picture) == whole, "{name} at {length} bytes"),
                Err(error) => assert!(error.to_string().starts_with(&name)),
            }
        }
    }
}

#[test]
fn a_jpeg_may_have_a_film_after_it_and_the_end_of_its_thumbnail_is_not_its_own() {
    let (_, jpeg) = photographs().find(|(name, _)| name == "baseline.jpg").unwrap();
    let with_thumbnail = [&jpeg[..2], b"\xff\xe5\x00\x06\xff\xd8\xff\xd9", &jpeg[2..]].concat();
    assert!(decode("a".as_ref(), &[&with_thumbnail[..], b"\0\0\0\x18ftypmp42"].concat()).is_ok());
    let error = decode("a".as_ref(), &with_thumbnail[..with_thumbnail.len() - 9]).unwrap_err();
    assert!(error.to_string().contains("cut short"));
}

#[test]
fn a_header_that_claims_too_many_pixels_is_refused() {
    let (_, mut bitmap) = photographs().find(|(name, _)| name == "plain.bmp").unwrap();
    bitmap[18..26].copy_from_slice(&[20_000_u32.to_le_bytes(); 2].concat());
    assert!(decode("a".as_ref(), &bitmap).unwrap_err().to_string().contains("20000 by 20000 pixels, past the limit"));
}

#[test]
fn a_jpeg_with_a_hole_of_zeros_is_refused_and_one_whose_even_areas_are_zeros_is_not() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/reference/jpegs");
    for name in ["baseline.jpg", "optimised.jpg", "restarts.jpg", "progressive.jpg"] {
        let jpeg = read(&folder.join(name)).unwrap();
        let whole = decode(name.as_ref(), &jpeg).unwrap();
        assert_eq!(name == "optimised.jpg" || name == "progressive.jpg", jpeg.windows(24).any(|run| run == [0; 24]));
        for start in (jpeg.len() / 4..jpeg.len() - 600).step_by(97) {
            let holed = [&jpeg[..start], &[0; 512], &jpeg[start + 512..]].concat();
            match decode(name.as_ref(), &holed) {
                Err(error) => assert!(error.to_string().contains("is damaged"), "{name} at {start}: {error}"),
                // A hole that takes a scan's header with it only leaves a progressive JPEG less refined.
                Ok(picture) => {
                    let error = picture.iter().zip(&*whole).map(|(one, other)| usize::from(one.abs_diff(*other)));
                    assert!(name == "progressive.jpg" && error.sum::<usize>() < 2 * whole.len(), "{name} at {start}");
                }
            }
        }
    }
}
