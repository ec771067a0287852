//! One scene that is looked at a view at a time, from wherever its user chooses.

use std::ops::RangeInclusive;

use glam::Affine3A;
use image::RgbImage;
use rand::RngExt;
use worldflow_core::{Error, Result, Seed};
use worldflow_geometry::DepthMap;
use worldflow_reason::evidence::{Category, CountInterval, ViewSet};

use super::camera::Camera;
use super::record::TableTop;
use super::sensor_noise::{SensorNoise, rigid_motion};
use super::{
    Catalogue, Density, HiddenSpace, Renderer, RoomPool, RoomSetup, SceneConfig, SceneSpec, Structure, Style,
    TableLayout, rig,
};

/// The sizes of table that the rooms have space for, with cameras on every side.
const WIDTHS: RangeInclusive<f32> = 0.6..=1.8;
const DEPTHS: RangeInclusive<f32> = 0.5..=1.0;
/// As crowded as the benchmark's densest tables.
const OBJECTS_PER_SQUARE_METRE: f32 = 20.0;
/// The side of a cell of the placement grid on the benchmark's tables, in metres.
const CELL: f32 = 0.02;

/// All that decides a simulator.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SimulatorSpec {
    pub seed: u64,
    pub index: usize,
    pub freestanding: bool,
    /// Its width and depth, in place of the room's own.
    pub table: Option<[f32; 2]>,
    /// The width and height of its pictures, in place of the benchmark's.
    pub picture: Option<[u32; 2]>,
    /// Whether random views have the usual lens, where the benchmark's each zoom to the table.
    pub fixed_lens: bool,
    pub noise: SensorNoise,
}

/// A picture, with the camera and depth that the sensor reports for it.
pub type SensedView = (RgbImage, worldflow_geometry::Camera, DepthMap);

/// A scene in a held-out room, and the views taken of it so far.
pub struct Simulator {
    spec: SimulatorSpec,
    seed: Seed,
    config: SceneConfig,
    structure: Structure,
    layout: TableLayout<'static>,
    /// From the table's frame to that of the poses which go in and out, so that they do not tell where the table is.
    to_world: Affine3A,
    /// As they truly stood, in the table's frame.
    cameras: Vec<Camera>,
}

impl Simulator {
    pub fn new(spec: SimulatorSpec) -> Result<Self> {
        spec.noise.validate()?;
        let mut config = SceneConfig::default();
        if let Some([width, depth]) = spec.table {
            if !(WIDTHS.contains(&width) && DEPTHS.contains(&depth)) {
                let rule = format!("the width must be in {WIDTHS:?} and the depth in {DEPTHS:?}");
                return Err(Error::Config(format!("there is no table of {width} by {depth} m; {rule}")));
            }
            config.grid_cells = [width, depth].map(|side| 4 * (side / CELL / 4.0).round() as usize);
        }
        [config.width, config.height] = spec.picture.unwrap_or([config.width, config.height]);
        config.validate()?;
        let seed = Seed::new(spec.seed).child("simulator").at(spec.index);
        let table = spec.table.map(|[width, depth]| TableTop { width, depth });
        let structure = Structure::with_table(RoomPool::HeldOut, spec.index, table, seed);

        let room = (structure.table.width * structure.table.depth * OBJECTS_PER_SQUARE_METRE).round() as usize;
        let densities = Density::ALL.iter().filter(|density| density.objects() <= room).count();
        let scene = SceneSpec {
            shapes: Default::default(),
            style: Style::Benchmark,
            density: Density::ALL[spec.index % densities],
            has_new: false,
        };
        let layout = TableLayout::draw(Catalogue::builtin(), &structure, scene, seed.child("layout"))?;
        let rng = &mut seed.child("world").rng();
        let to_world = rigid_motion(rng.random_range(1.0..3.0), rng.random_range(30.0..180.0), rng);
        Ok(Self { spec, seed, config, structure, layout, to_world, cameras: Vec::new() })
    }

    pub fn view_count(&self) -> usize {
        self.cameras.len()
    }

    /// For each category, in the singular.
    pub fn truth(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let count = |category| self.layout.objects.iter().filter(|(own, _)| *own == category).count();
        categories().map(move |(name, category)| (name, count(category)))
    }

    pub fn plural(&self, category: &str) -> Option<&'static str> {
        Catalogue::builtin().categories.iter().find(|kind| kind.name == category).map(|kind| kind.plural.as_str())
    }

    /// A view of the whole table, from a place that `number` decides.
    pub fn random_view(&mut self, number: usize) -> Result<SensedView> {
        let (rng, table) = (&mut self.seed.child("cameras").at(number).rng(), self.structure.table);
        let viewpoint = rig::anywhere(table, self.spec.freestanding, rng);
        self.take(match self.spec.fixed_lens {
            true => viewpoint.with_usual_lens(&self.config, table),
            false => viewpoint.camera(&self.config, table),
        })
    }

    /// A view through the usual lens. The pose is from camera to world, row by row.
    pub fn view_from(&mut self, pose: [[f32; 4]; 4]) -> Result<SensedView> {
        let pose = worldflow_geometry::Camera::new(Default::default(), pose).pose();
        let pose = pose.map_err(|fault| Error::Request(format!("the view cannot be taken: {fault}")))?;
        let rng = &mut self.seed.child("optics").at(self.cameras.len()).rng();
        self.take(rig::posed(&self.config, self.to_world.inverse() * pose, rng))
    }

    /// What the views so far prove of each category, by their true poses and depth.
    pub fn gold(&self) -> Result<impl Iterator<Item = (&'static str, CountInterval)>> {
        let (count, most) = (self.cameras.len(), ViewSet::CAPACITY);
        if count > most {
            return Err(Error::Request(format!("{count} views were taken, and gold is measured for at most {most}")));
        }
        let scene = self.with_renderer(|renderer| renderer.render_and_measure(&self.layout, &self.cameras)).scene;
        Ok(categories().map(move |(name, category)| {
            let tallies = scene.tallies((0..count).collect(), category);
            (name, tallies.iter().map(|tally| tally.interval(HiddenSpace::RealPoseOnly)).sum())
        }))
    }

    fn take(&mut self, camera: Camera) -> Result<SensedView> {
        let frame = self.with_renderer(|renderer| renderer.frame(&self.layout, &camera));
        if frame.depth.iter().all(|&millimetres| millimetres == 0) {
            return Err(Error::Request(
                "the view would show nothing of the room; aim the pose's z at the table".into(),
            ));
        }
        let (noise, rng) = (self.spec.noise, &mut self.seed.child("noise").at(self.cameras.len()).rng());
        let pose = noise.reported_pose(self.to_world * camera.pose(), rng);
        let depth = noise.reported_depth(&frame.depth, rng)?;
        self.cameras.push(camera);
        Ok((frame.colour, camera.opencv(pose), depth))
    }

    fn with_renderer<T>(&self, work: impl FnOnce(Renderer) -> T) -> T {
        let rng = &mut self.seed.child("stage").rng();
        let setup = RoomSetup::new(&self.structure, Style::Benchmark, self.spec.freestanding, rng);
        work(Renderer { catalogue: Catalogue::builtin(), config: &self.config, setup: &setup })
    }
}

fn categories() -> impl Iterator<Item = (&'static str, Category)> {
    Catalogue::builtin().categories.iter().enumerate().map(|(index, kind)| (kind.name.as_str(), Category(index)))
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec2, Vec3A};
    use worldflow_geometry::{Projection, pose_rows};

    use super::*;

    fn simulator(table: [f32; 2], noise: SensorNoise) -> Simulator {
        let spec = SimulatorSpec {
            seed: 1,
            index: 1,
            freestanding: true,
            table: Some(table),
            picture: None,
            fixed_lens: true,
            noise,
        };
        Simulator::new(spec).unwrap()
    }

    fn projection((image, camera, _): &SensedView) -> Projection {
        camera.projection(image.width(), image.height()).unwrap()
    }

    #[test]
    fn random_views_frame_tables_of_any_size_and_gold_holds_the_truth() {
        for table in [[0.6, 0.5], [1.8, 1.0]] {
            let mut simulator = simulator(table, SensorNoise::default());
            assert!(simulator.gold().unwrap().all(|(_, count)| count == CountInterval::at_least(0)));
            for number in 0..3 {
                let projection = projection(&simulator.random_view(number).unwrap());
                for corner in simulator.structure.table.corners() {
                    let corner = simulator.to_world.transform_point3a(corner.extend(0.0).into());
                    assert!(projection.framed(projection.local(corner)).is_some());
                }
            }
            for ((_, gold), (_, truth)) in simulator.gold().unwrap().zip(simulator.truth()) {
                assert!(gold.lower <= truth && gold.upper.is_none_or(|upper| upper == truth));
            }
            assert!(simulator.gold().unwrap().any(|(_, count)| count.lower > 0));
        }
    }

    #[test]
    fn a_reported_pose_gives_the_same_view_again_in_a_world_that_is_not_the_tables() {
        let mut simulator = simulator([1.0, 0.6], SensorNoise::default());
        let first = simulator.random_view(0).unwrap();
        let again = simulator.view_from(pose_rows(projection(&first).pose())).unwrap();
        let differing = first.2.metres().iter().zip(again.2.metres().iter()).filter(|(a, b)| (*a - *b).abs() > 0.002);
        assert!(differing.count() < 100);
        assert!((projection(&first).focal - projection(&again).focal).abs().cmplt(Vec2::splat(1e-5)).all());
        assert!(simulator.to_world.translation.length() > 0.9 && simulator.to_world.matrix3.z_axis != Vec3A::Z);
        assert!(simulator.view_from([[0.0; 4]; 4]).is_err() && simulator.view_count() == 2);
    }

    #[test]
    fn noise_is_as_large_as_asked_and_leaves_the_picture_alone() {
        let noise = SensorNoise { depth: 0.01, missing: 0.1, shift: 0.02, turn: 1.0 };
        let [clean, noisy] =
            [SensorNoise::default(), noise].map(|one| simulator([1.0, 0.6], one).random_view(0).unwrap());
        let error = projection(&clean).pose().inverse() * projection(&noisy).pose();
        assert!(clean.0 == noisy.0 && (error.translation.length() - 0.02).abs() < 1e-4);
        assert!((2.0 * Quat::from_mat3a(&error.matrix3).xyz().length().asin().to_degrees() - 1.0).abs() < 0.01);

        let known = Vec::from_iter(clean.2.metres().iter().zip(noisy.2.metres().iter()).filter(|pair| *pair.0 > 0.0));
        let errors = Vec::from_iter(known.iter().filter(|pair| *pair.1 > 0.0).map(|&(clean, noisy)| noisy - clean));
        assert!((errors.len() as f32 / known.len() as f32 - 0.9).abs() < 0.015);
        assert!(
            ((errors.iter().map(|error| error * error).sum::<f32>() / errors.len() as f32).sqrt() - 0.01).abs() < 5e-4
        );
    }
}
