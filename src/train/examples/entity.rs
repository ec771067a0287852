//! What a slot should say of one object.

use image::GrayImage;
use worldflow_nn::kernels::Grid;
use worldflow_reason::evidence::ViewSet;

/// One object, across the views of an example.
#[derive(Clone, Debug)]
pub struct Entity {
    /// The embedding of its category's name, of unit length.
    pub category: Vec<f32>,
    /// One for each view.
    pub appearances: Vec<Appearance>,
}

impl Entity {
    pub fn shows_in(&self, views: ViewSet) -> bool {
        views.iter().any(|view| self.appearances[view].bounds.is_some())
    }

    pub fn counts_in(&self, views: ViewSet) -> bool {
        views.iter().any(|view| self.appearances[view].countable)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Appearance {
    /// The patches of its mask.
    pub patches: Vec<usize>,
    /// Centre and size of its visible part as shares of the image, if any of it shows.
    pub bounds: Option<[f32; 4]>,
    pub countable: bool,
}

impl Appearance {
    /// A row of so many `patches` for each, with ones on its own.
    pub fn masks(all: &[&Self], patches: usize) -> Vec<f32> {
        let mut masks = vec![0.0; all.len() * patches];
        for (mask, appearance) in masks.chunks_mut(patches).zip(all) {
            appearance.patches.iter().for_each(|&patch| mask[patch] = 1.0);
        }
        masks
    }

    /// Reads `object` off an instance mask. A patch is the object's if it holds a quarter as many of its pixels as its
    /// fullest patch does, so that an object smaller than a patch still has one.
    pub fn measure(instances: &GrayImage, object: usize, grid: Grid, countable: bool) -> Self {
        let size = [instances.width() as usize, instances.height() as usize];
        let (mut pixels, mut low, mut high) = (vec![0_usize; grid.cells()], size, [0; 2]);
        for (x, y, _) in instances.enumerate_pixels().filter(|(.., id)| usize::from(id[0]) == object + 1) {
            let (x, y) = (x as usize, y as usize);
            pixels[y * grid.rows / size[1] * grid.columns + x * grid.columns / size[0]] += 1;
            (low, high) = ([low[0].min(x), low[1].min(y)], [high[0].max(x + 1), high[1].max(y + 1)]);
        }
        let Some(&fullest) = pixels.iter().max().filter(|&&fullest| fullest > 0) else { return Self::default() };
        let [x, y] = [0, 1].map(|axis| (low[axis] + high[axis]) as f32 / (2 * size[axis]) as f32);
        let [width, height] = [0, 1].map(|axis| (high[axis] - low[axis]) as f32 / size[axis] as f32);
        let patches = (0..grid.cells()).filter(|&patch| 4 * pixels[patch] >= fullest).collect();
        Self { patches, bounds: Some([x, y, width, height]), countable }
    }
}

#[cfg(test)]
mod tests {
    use image::Luma;

    use super::*;

    #[test]
    fn a_mask_becomes_patches_and_a_box() {
        // It fills half of patches 1 and 5, and laps into patches 2 and 6 by one column of pixels.
        let mask = GrayImage::from_fn(64, 32, |x, y| {
            Luma([if (16..33).contains(&x) && (8..24).contains(&y) { 3 } else { 1 }])
        });
        let grid = Grid { rows: 2, columns: 4 };
        let expected =
            Appearance { patches: vec![1, 5], bounds: Some([24.5 / 64.0, 0.5, 17.0 / 64.0, 0.5]), countable: true };
        assert_eq!(Appearance::measure(&mask, 2, grid, true), expected);
        assert_eq!(Appearance::measure(&mask, 1, grid, false), Appearance::default());
    }
}
