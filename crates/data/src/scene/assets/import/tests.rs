//! Small meshes of every format, written here and read back through the catalogue.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{Affine3A, Vec3, Vec3A};
use image::{Rgb, RgbImage};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tempfile::TempDir;
use worldflow_core::{Result, Seed};
use worldflow_reason::evidence::{Category, ViewSet};

use crate::scene::assets::{Asset, Catalogue};
use crate::scene::layout::TableLayout;
use crate::scene::render::Ray;
use crate::scene::{Density, HiddenSpace, RenderedScene, RoomPool, SceneConfig, SceneSpec, Structure, Style};

/// A pyramid along y, four long, on a base of two by one.
const PYRAMID: &str = "v 0 0 0\nv 2 0 0\nv 2 0 1\nv 0 0 1\nv 1 4 0.5\nf 1 2 3 4\nf 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\n";
/// A unit square in the x-y plane, with a texture the right way up.
const CARD: &str = "mtllib card.mtl\nusemtl skin\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n\
                    vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

fn entry(file: &str, rest: &str) -> String {
    format!("[[meshes]]\nfile = '{file}'\n{}\n", rest.replace("; ", "\n"))
}

fn catalogue(entries: &str, files: &[(&str, &[u8])]) -> Result<Catalogue> {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("assets.toml"), format!("version = 1\n{entries}")).unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    Catalogue::with_assets(folder.path())
}

/// The first of the files, as a new category that is 20 cm long and has y up.
fn asset(files: &[(&str, &[u8])]) -> Result<Asset> {
    let catalogue = catalogue(&entry(files[0].0, "category = 'widget'; size = 0.2; up = 'y'"), files)?;
    Ok(catalogue.categories.last().unwrap().asset(0))
}

fn problem<T>(result: Result<T>) -> String {
    result.err().expect("an error").to_string()
}

/// White above on the left, red above on the right, and blue below.
fn texture() -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let texel = |x, y| Rgb([[[255, 255, 255], [255, 0, 0]], [[0, 0, 255]; 2]][y as usize][x as usize]);
    RgbImage::from_fn(2, 2, texel).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// The colour of an upright card's top left, top right and bottom, from the front.
fn colours(asset: &Asset) -> [Vec3; 3] {
    let body = asset.body(Affine3A::IDENTITY);
    [(-0.3, 0.7), (0.3, 0.7), (0.1, 0.2)].map(|(x, z)| {
        let ray = Ray::new(Vec3A::new(x * asset.size.x, -1.0, z * asset.size.z), Vec3A::Y);
        body.hit(&ray).unwrap().surface(&ray).1.into()
    })
}

/// The card at half its red, lying on its side in a node whose parent stands it up and makes it twice as tall.
fn gltf_card() -> (Value, Vec<u8>) {
    let positions = [0.0, 0.0, 0.0, 0.0, -1.0, 0.0, 1.0, -1.0, 0.0, 1.0, 0.0, 0.0_f32];
    let uvs = [0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0_f32];
    let mut buffer: Vec<u8> = positions.iter().chain(&uvs).flat_map(|value| value.to_le_bytes()).collect();
    buffer.extend([0, 1, 2, 0, 2, 3, 0, 0]);
    buffer.extend(texture());
    let view = |start: usize, end: usize| json!({"buffer": 0, "byteOffset": start, "byteLength": end - start});
    let half = 0.5_f32.sqrt();
    let document = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"scale": [1, 2, 1], "translation": [5, 5, 5], "children": [1]}, {"rotation": [0, 0, half, half], "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [0.5, 1, 1, 1], "baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 3, "mimeType": "image/png"}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, -1, 0], "max": [1, 0, 0]},
            {"bufferView": 1, "componentType": 5126, "count": 4, "type": "VEC2"},
            {"bufferView": 2, "componentType": 5121, "count": 6, "type": "SCALAR"},
        ],
        "bufferViews": [view(0, 48), view(48, 80), view(80, 86), view(88, buffer.len())],
        "buffers": [{"byteLength": buffer.len()}],
    });
    (document, buffer)
}

fn glb(document: &Value, buffer: &[u8]) -> Vec<u8> {
    let chunk = |kind: &[u8], bytes: &[u8], padding: u8| {
        let mut bytes = bytes.to_vec();
        bytes.resize(bytes.len().next_multiple_of(4), padding);
        [&(bytes.len() as u32).to_le_bytes(), kind, &bytes].concat()
    };
    let chunks = [chunk(b"JSON", document.to_string().as_bytes(), b' '), chunk(b"BIN\0", buffer, 0)].concat();
    [&b"glTF"[..], &2_u32.to_le_bytes(), &(chunks.len() as u32 + 12).to_le_bytes(), &chunks].concat()
}

#[test]
fn gltf_in_every_packaging_keeps_node_transforms_colours_and_textures() {
    let (document, buffer) = gltf_card();
    let with_uri = |uri: String| {
        let mut document = document.clone();
        document["buffers"][0]["uri"] = uri.into();
        document.to_string().into_bytes()
    };
    let embedded = with_uri(format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&buffer)));
    for card in [
        asset(&[("card.glb", &glb(&document, &buffer))]),
        asset(&[("card.gltf", &with_uri("my%20card.bin".into())), ("my card.bin", &buffer)]),
        asset(&[("card.GLTF", &embedded)]),
    ] {
        let card = card.unwrap();
        assert!(card.size.abs_diff_eq(Vec3::new(0.1, 0.0, 0.2), 1e-5), "{}", card.size);
        assert_eq!(colours(&card), [Vec3::new(0.5, 1.0, 1.0), Vec3::X * 0.5, Vec3::Z]);
    }
}

#[test]
fn obj_keeps_its_texture_or_its_colour() {
    let card = |library: &str| {
        asset(&[("card.obj", CARD.as_bytes()), ("card.mtl", library.as_bytes()), ("skin.png", &texture())])
    };
    assert_eq!(colours(&card("newmtl skin\nKd 0.6 0.6 0.6\nmap_Kd skin.png").unwrap()), [Vec3::ONE, Vec3::X, Vec3::Z]);
    assert_eq!(colours(&card("newmtl skin\nKd 0 0.5 0").unwrap()), [Vec3::Y * 0.5; 3]);
}

#[test]
fn a_mesh_stands_on_the_table_with_its_listed_axis_up() {
    for (up, apex_height, height) in
        [("'y'", 0.2, 0.2), ("'-y'", 0.0, 0.2), ("'z'", 0.025, 0.05), ("[3, 0, 0]", 0.05, 0.1)]
    {
        let entry = entry("a.obj", &format!("category = 'widget'; size = 0.2; up = {up}"));
        let catalogue = catalogue(&entry, &[("a.obj", PYRAMID.as_bytes())]).unwrap();
        let mesh = catalogue.categories.last().unwrap().asset(0).mesh;
        let ((low, high), apex) = (mesh.bounds(), mesh.faces.last().unwrap().corners[2]);
        assert!(low.z.abs() < 1e-6 && (high.z - height).abs() < 1e-5 && (apex.z - apex_height).abs() < 1e-5, "{up}");
    }
}

#[test]
fn meshes_join_old_categories_new_ones_and_the_occluders() {
    let entries = [
        "category = 'apple'; size = 0.03",
        "category = 'glass tooth'; plural = 'glass teeth'; size = 0.1",
        "category = 'glass tooth'; size = 0.12",
        "occluder = 'obelisk'; size = 0.3",
        "category = 'plant'; size = 0.15",
    ];
    let entries = entries.map(|rest| entry("a.obj", &format!("{rest}; up = 'y'"))).concat();
    let (mine, builtin) = (catalogue(&entries, &[("a.obj", PYRAMID.as_bytes())]).unwrap(), Catalogue::builtin());
    let (old, new) = mine.categories.split_at(builtin.categories.len());
    assert!(old.iter().zip(&builtin.categories).all(|(kind, same)| kind.name == same.name));
    assert_eq!(new.iter().map(|kind| &kind.plural).collect::<Vec<_>>(), ["glass teeth", "plants"]);
    assert!(mine.occluders.last().unwrap().name == "obelisk" && mine.occluders.iter().all(|kind| kind.name != "plant"));

    let apple = old.iter().find(|kind| kind.name == "apple").unwrap();
    assert_eq!((0..8).filter(|&variant| apple.asset(variant).size.z < 0.031).count(), 4);
    assert!(apple.probe().asset.size.z < 0.031 && (new[0].probe().asset.size.z - 0.1).abs() < 1e-5);
}

#[test]
fn a_new_category_is_rendered_counted_and_pictured() {
    let entries = entry("a.obj", "category = 'widget'; size = 0.15; up = 'y'");
    let mut catalogue = catalogue(&entries, &[("a.obj", PYRAMID.as_bytes())]).unwrap();
    catalogue.categories.drain(..catalogue.categories.len() - 1);
    catalogue.occluders.truncate(1);
    let config = SceneConfig { width: 128, height: 96, views: 3, grid_cells: [16, 12], ..SceneConfig::default() };
    let (structure, seed) = (Structure::new(RoomPool::Training, 0, Seed::new(1)), Seed::new(2));
    let spec =
        SceneSpec { shapes: Default::default(), style: Style::Benchmark, density: Density::Sparse, has_new: false };
    let scene = RenderedScene::generate(&catalogue, &config, &structure, spec, seed).unwrap().scene;
    let tallies = scene.tallies(ViewSet::all(3), Category(0));
    let confirmed: usize = tallies.iter().map(|tally| tally.confirmed).sum();
    assert!(
        confirmed == 3 || (confirmed > 0 && tallies.iter().any(|tally| tally.hidden_space != HiddenSpace::Nowhere))
    );

    let [widget, occluder] = &catalogue.thumbnails(false)[..] else { panic!("one portrait of each") };
    assert!(widget.file.as_deref() == Some("a.obj") && !widget.is_occluder && (widget.size[2] - 0.15).abs() < 1e-5);
    assert!(occluder.is_occluder && occluder.file.is_none() && occluder.picture != widget.picture);
}

#[test]
fn a_layout_holds_the_new_category_whenever_its_brief_asks_and_otherwise_seldom() {
    let entries = entry("a.obj", "category = 'widget'; size = 0.1; up = 'y'");
    let catalogue = catalogue(&entries, &[("a.obj", PYRAMID.as_bytes())]).unwrap();
    let (structure, new) =
        (Structure::new(RoomPool::Training, 0, Seed::new(1)), Category(catalogue.categories.len() - 1));
    let holding = |has_new| {
        let spec = SceneSpec { shapes: Default::default(), style: Style::Benchmark, density: Density::Sparse, has_new };
        let layouts = (0..8).map(|seed| TableLayout::draw(&catalogue, &structure, spec, Seed::new(seed)).unwrap());
        layouts.filter(|layout| layout.objects.iter().any(|object| object.0 == new)).count()
    };
    assert!(holding(true) == 8 && holding(false) < 4);
}

#[test]
fn the_digest_follows_every_file_but_not_the_folder() {
    let digest = |size: f32, library: &str| {
        let files = [("card.obj", CARD.as_bytes()), ("card.mtl", library.as_bytes())];
        let entry = entry("card.obj", &format!("category = 'card'; size = {size}; up = 'z'"));
        catalogue(&entry, &files).unwrap().assets_digest.as_deref().unwrap().to_owned()
    };
    let first = digest(0.1, "newmtl skin\nKd 1 0 0");
    assert_eq!(first, digest(0.1, "newmtl skin\nKd 1 0 0"));
    assert!(first != digest(0.1, "newmtl skin\nKd 0 1 0") && first != digest(0.2, "newmtl skin\nKd 1 0 0"));
    assert_eq!(Catalogue::builtin().assets_digest.as_deref(), None);
}

#[test]
fn a_bad_list_is_named_with_its_fault() {
    for (rest, fault) in [
        ("category = 'cube'; size = 12; up = 'y'", "metres"),
        ("category = 'cube'; size = nan; up = 'y'", "metres"),
        ("category = 'cube'; size = 0.1; up = 'w'", "`up`"),
        ("category = 'cube'; size = 0.1; up = [0, 0, 0]", "`up`"),
        ("category = 'cube'; size = 0.1", "`up`"),
        ("category = 'cube'; size = 0.1; up = 'y'; colour = 1", "colour"),
        ("categroy = 'cube'; size = 0.1; up = 'y'", "mean `category`?"),
        ("category = 'Cube 2'; size = 0.1; up = 'y'", "letters"),
        ("size = 0.1; up = 'y'", "either"),
        ("occluder = 'apple'; size = 0.1; up = 'y'", "both"),
        ("category = 'apple'; plural = 'applez'; size = 0.1; up = 'y'", "\"apples\""),
    ] {
        let problem = problem(catalogue(&entry("a.obj", rest), &[("a.obj", PYRAMID.as_bytes())]));
        assert!(problem.contains("assets.toml") && problem.contains(fault), "{problem}");
    }
    assert!(problem(catalogue("", &[("assets.toml", b"version = 2\nshapes = []")])).contains("version 2"));
    assert!(problem(Catalogue::with_assets(TempDir::new().unwrap().path())).contains("assets.toml"));
}

#[test]
fn a_bad_mesh_is_named_with_its_fault() {
    let (document, buffer) = gltf_card();
    let changed = |key: &str, value: Value| {
        let mut document = document.clone();
        document[key] = value;
        glb(&document, &buffer)
    };
    let cases: [(&str, &[u8], &str); 9] = [
        ("a.stl", b"solid", "convert"),
        ("a.obj", b"", "no triangles"),
        ("a.obj", b"v 0 0 0\nf 1 2 3", "not valid OBJ"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 inf 0\nf 1 2 3", "finite"),
        ("a.obj", CARD.as_bytes(), "card.mtl"),
        ("a.gltf", b"{", "not valid glTF"),
        ("a.glb", &glb(&document, &buffer)[..100], "cut short"),
        ("a.glb", &changed("nodes", json!([{"children": [0]}])), "twice"),
        ("a.glb", &changed("extensionsRequired", json!(["KHR_draco_mesh_compression"])), "draco"),
    ];
    for (file, bytes, fault) in cases {
        let problem = problem(asset(&[(file, bytes)]));
        assert!(problem.contains(file) && problem.contains(fault), "{problem}");
    }
}

#[test]
fn a_mesh_past_a_limit_is_refused() {
    let degenerate = format!("{PYRAMID}f{}", " 1".repeat(1_000_000));
    assert!(problem(asset(&[("a.obj", degenerate.as_bytes())])).contains("more than 1000000 triangles"));

    let folder = TempDir::new().unwrap();
    let list = format!("version = 1\n{}", entry("a.glb", "category = 'widget'; size = 0.2; up = 'y'"));
    std::fs::write(folder.path().join("assets.toml"), list).unwrap();
    std::fs::File::create(folder.path().join("a.glb")).unwrap().set_len(257 << 20).unwrap();
    assert!(problem(Catalogue::with_assets(folder.path())).contains("a.glb: is larger than the limit of 256 MB"));
}

#[test]
fn a_mesh_reads_nothing_outside_the_folder_of_assets() {
    let root = TempDir::new().unwrap();
    let put = |name: &str, content: &str| {
        worldflow_core::files::write_atomically(&root.path().join(name), content.as_bytes()).unwrap()
    };
    let list = entry("meshes/a.obj", "category = 'widget'; size = 0.2; up = 'y'");
    put("assets/assets.toml", &format!("\u{feff}version = 1\r\n{list}"));
    ["assets/inside.mtl", "outside.mtl"].into_iter().for_each(|name| put(name, "newmtl skin"));
    let with = |library: &str| {
        put("assets/meshes/a.obj", &format!("mtllib {library}\n{PYRAMID}"));
        Catalogue::with_assets(&root.path().join("assets"))
    };
    assert!(with("../inside.mtl").is_ok());
    let outside = root.path().join("outside.mtl");
    for library in ["../../outside.mtl", "..\\..\\outside.mtl", outside.to_str().unwrap()] {
        assert!(problem(with(library)).contains("outside its folder"), "{library}");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, root.path().join("assets/meshes/link.mtl")).unwrap();
        assert!(problem(with("link.mtl")).contains("outside its folder"));
    }
}

#[test]
fn a_damaged_mesh_loads_or_is_refused_but_never_panics() {
    let ((document, buffer), mut rng) = (gltf_card(), Seed::new(1).rng());
    let originals = [("a.glb", glb(&document, &buffer)), ("a.obj", PYRAMID.into())];
    let mut refused = 0;
    for (file, original) in originals.iter().cycle().take(600) {
        let mut bytes = original.clone();
        let digits: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        match rng.random_range(0..4) {
            0 => bytes[rng.random_range(0..original.len())] = rng.random(),
            _ => bytes[*digits.choose(&mut rng).unwrap()] = rng.random_range(b'0'..=b'9'),
        }
        match asset(&[(file, &bytes)]) {
            Ok(asset) => assert!((asset.size.max_element() - 0.2).abs() < 1e-4),
            Err(error) => refused += usize::from(error.to_string().contains(file)),
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn a_colour_of_one_number_is_a_grey_and_statements_that_are_not_drawn_do_no_harm() {
    let card = |library: &str| asset(&[("card.obj", CARD.as_bytes()), ("card.mtl", library.as_bytes())]);
    let terse = card("\u{feff}newmtl skin\r\nKa 0\nKs spectral a.rfl\nKe 1 1\nd -halo 0.5\n\tKd 0.25 # grey\n");
    assert_eq!(colours(&terse.unwrap()), [Vec3::splat(0.25); 3]);
    assert!(problem(card("newmtl skin\nKd 1 0")).contains("material library that is not valid"));
}

#[test]
fn a_material_of_specular_and_glossiness_has_its_diffuse_colour_and_texture() {
    let (mut document, buffer) = gltf_card();
    let metallic = colours(&asset(&[("card.glb", &glb(&document, &buffer))]).unwrap());
    let diffuse = json!({"diffuseFactor": [0.5, 1, 1, 1], "diffuseTexture": {"index": 0}});
    document["materials"][0] = json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": diffuse}});
    assert_eq!(colours(&asset(&[("card.glb", &glb(&document, &buffer))]).unwrap()), metallic);
}
