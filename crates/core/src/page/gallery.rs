//! The pictures of a page. Each is embedded once, however often it is shown.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, RgbImage};
use serde::Serialize;

use crate::{Error, Result};

/// Pixels along the longer side, past which a picture is shrunk.
const MAX_SIDE: u32 = 512;
const JPEG_QUALITY: u8 = 88;

/// What the template needs to show a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Picture {
    number: usize,
    width: u32,
    height: u32,
}

#[derive(Serialize)]
pub struct Embedded {
    #[serde(flatten)]
    picture: Picture,
    uri: String,
}

#[derive(Default)]
pub struct Gallery {
    by_uri: HashMap<String, Picture>,
}

impl Gallery {
    pub fn photograph(&mut self, image: RgbImage) -> Result<Picture> {
        let (image, mut file) = (shrunk(image), Vec::new());
        image.write_with_encoder(JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)).map_err(unwritable)?;
        Ok(self.add(&image, "jpeg", &file))
    }

    /// A picture of a few flat colours, which is kept without loss.
    pub fn diagram(&mut self, image: RgbImage) -> Result<Picture> {
        let (image, mut file) = (shrunk(image), Vec::new());
        let encoder = PngEncoder::new_with_quality(&mut file, CompressionType::Default, FilterType::NoFilter);
        image.write_with_encoder(encoder).map_err(unwritable)?;
        Ok(self.add(&image, "png", &file))
    }

    pub fn into_pictures(self) -> Vec<Embedded> {
        let mut pictures: Vec<_> = self.by_uri.into_iter().map(|(uri, picture)| Embedded { picture, uri }).collect();
        pictures.sort_by_key(|embedded| embedded.picture.number);
        pictures
    }

    fn add(&mut self, image: &DynamicImage, format: &str, file: &[u8]) -> Picture {
        let picture = Picture { number: self.by_uri.len(), width: image.width(), height: image.height() };
        *self.by_uri.entry(format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(file))).or_insert(picture)
    }
}

fn shrunk(image: RgbImage) -> DynamicImage {
    let image = DynamicImage::from(image);
    if image.width().max(image.height()) > MAX_SIDE { image.thumbnail(MAX_SIDE, MAX_SIDE) } else { image }
}

fn unwritable(error: image::ImageError) -> Error {
    Error::Data(format!("a picture cannot be put on the page: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_picture_is_shrunk_and_a_repeated_one_is_embedded_once() {
        let mut gallery = Gallery::default();
        let large = gallery.diagram(RgbImage::new(1024, 64)).unwrap();
        let small = [(); 2].map(|()| gallery.photograph(RgbImage::new(8, 6)).unwrap());
        assert_eq!(large, Picture { number: 0, width: 512, height: 32 });
        assert_eq!(small, [Picture { number: 1, width: 8, height: 6 }; 2]);
        assert_eq!(gallery.into_pictures().len(), 2);
    }
}
