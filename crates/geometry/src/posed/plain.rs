//! Where a picture shows plain table: its own colour, with no mark. That stands in where depth cannot tell.

use glam::{Vec2, Vec3};
use image::RgbImage;
use worldflow_core::Bits;

use super::layer::{LEVELS, Layer, Sight};
use super::median;
use super::tabletop::Tabletop;

/// A picture must have this many pixels across a cell to show a flat thing on it.
const FEWEST_PIXELS: f32 = 2.0;
/// The most by which plain table differs from the table's usual colour in hue and in brightness, and from what is beside
/// it, as logarithms.
const HUE: f32 = 0.15;
const BRIGHTNESS: f32 = 0.35;
const GRAIN: f32 = 0.12;
/// Depth that is aligned to a colour camera may lack this share of the picture along each side.
const RIM: f32 = 0.15;

pub(super) struct TablePicture<'a> {
    picture: &'a RgbImage,
    size: Vec2,
    /// For each cell that it shows closely.
    colours: Vec<Option<Vec3>>,
    usual: Vec3,
}

impl<'a> TablePicture<'a> {
    pub fn new(picture: &'a RgbImage, layer: &Layer, table: &Tabletop) -> Self {
        let (grid, size) = (&table.grid, Vec2::new(picture.width() as f32, picture.height() as f32));
        let pixel = |point: Vec2| Some(layer.framed(point.extend(0.0).into())? * size);
        let close = |cell: usize| {
            let point =
                (layer.sights[cell] == Sight::Surface && table.possible.get(cell)).then(|| grid.position(cell))?;
            let (own, beside) =
                (pixel(point)?, [pixel(point + Vec2::X * grid.cell)?, pixel(point + Vec2::Y * grid.cell)?]);
            colour(picture, own).filter(|_| beside.iter().all(|other| other.distance(own) >= FEWEST_PIXELS))
        };
        let colours: Vec<Option<Vec3>> = (0..grid.len()).map(close).collect();
        let usual = [0, 1, 2].map(|channel| median(colours.iter().flatten().map(|one| one[channel])).unwrap_or(0.0));
        Self { picture, size, colours, usual: usual.into() }
    }

    /// The cells on which no flat thing lies.
    pub fn plain_cells(&self, table: &Tabletop) -> Bits {
        let beside = |cell: usize| table.grid.near(cell, 1).filter_map(|near| self.colours[near]);
        table.possible.retained(|cell| self.colours[cell].is_some_and(|own| self.is_plain(own, beside(cell))))
    }

    /// A hole in the depth may be glass or black plastic, but one along the picture's rim is only the sensor's narrower
    /// view. So there, a point shows if plain table is seen through it.
    pub fn fill_rim(&self, layer: &mut Layer, table: &Tabletop) {
        let Some(depth) = layer.depth else { return };
        let is_clear = |at: Vec2| {
            let (is_rim, pixel) = ((at - 0.5).abs().max_element() > 0.5 - RIM, at * self.size);
            let steps = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|way| way * self.size.x / 200.0);
            let beside = steps.into_iter().filter_map(|step| colour(self.picture, pixel + step));
            is_rim
                && depth.point(depth.pixel(at)).is_none()
                && colour(self.picture, pixel).is_some_and(|own| self.is_plain(own, beside))
        };
        for cell in table.possible.ones() {
            for (level, height) in LEVELS.into_iter().enumerate().skip(1) {
                if layer.shown[cell] >> level & 1 == 0 {
                    let at = layer.framed(table.grid.position(cell).extend(height).into());
                    layer.shown[cell] |= u8::from(at.is_some_and(is_clear)) << level;
                }
            }
        }
    }

    fn is_plain(&self, own: Vec3, mut beside: impl Iterator<Item = Vec3>) -> bool {
        let brightness = (own - self.usual).element_sum() / 3.0;
        (own - self.usual - brightness).length() <= HUE
            && brightness.abs() <= BRIGHTNESS
            && beside.all(|near| near.abs_diff_eq(own, GRAIN))
    }
}

/// The logarithms of red, green and blue.
fn colour(picture: &RgbImage, pixel: Vec2) -> Option<Vec3> {
    let channels = picture.get_pixel_checked(pixel.x as u32, pixel.y as u32)?.0;
    Some(Vec3::from(channels.map(|level| f32::from(level) + 20.0)).ln())
}
