//! The size at which the tower sees a photograph.

use serde::Deserialize;

use crate::backbone::pixels::Normaliser;

/// The image processor's settings.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct QwenPreprocessor {
    #[serde(flatten)]
    pub normaliser: Normaliser,
    size: Areas,
    min_pixels: Option<f64>,
    max_pixels: Option<f64>,
}

/// Despite their names, both are areas.
#[derive(Clone, Debug, Deserialize)]
struct Areas {
    shortest_edge: f64,
    longest_edge: f64,
}

impl QwenPreprocessor {
    /// The published size: sides that are multiples of `unit`, with an area between the least and the most.
    pub fn fit(&self, size: [u32; 2], unit: usize) -> [u32; 2] {
        let least = self.min_pixels.unwrap_or(self.size.shortest_edge);
        let most = self.max_pixels.unwrap_or(self.size.longest_edge);
        let (sides, unit) = (size.map(f64::from), unit as f64);
        let (area, nearest) = (sides[0] * sides[1], sides.map(|side| (side / unit).round_ties_even()));
        let units = match nearest[0] * nearest[1] * unit * unit {
            rounded if rounded > most => sides.map(|side| (side / (area / most).sqrt() / unit).floor()),
            rounded if rounded < least => sides.map(|side| (side * (least / area).sqrt() / unit).ceil()),
            _ => nearest,
        };
        units.map(|units| (units.max(1.0) * unit) as u32)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sides_round_to_even_and_keep_within_the_areas() {
        let size = json!({"shortest_edge": 65_536, "longest_edge": 16_777_216});
        let half = [0.5; 3];
        let settings = json!({"image_mean": half, "image_std": half, "size": size, "max_pixels": 1_000_000});
        let preprocessor: QwenPreprocessor = serde_json::from_value(settings).unwrap();
        assert_eq!(preprocessor.fit([1024, 768], 32), [1024, 768]);
        assert_eq!(preprocessor.fit([1136, 80], 32), [1152, 64]);
        assert_eq!(preprocessor.fit([100, 60], 32), [352, 224]);
        assert_eq!(preprocessor.fit([4032, 3024], 32), [1152, 864]);
    }
}
