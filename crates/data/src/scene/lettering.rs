//! Writes the few words that pictures carry.

use glam::{IVec2, Vec2};
use image::{Rgb, RgbImage};

/// Dots across and down one letter, with the space that follows it.
const CELL: IVec2 = IVec2::new(6, 8);

/// Writes lines of capitals in white on a dark plate about `middle`, kept inside the picture. A dot of a letter is
/// `scale` pixels wide.
pub(super) fn label(picture: &mut RgbImage, lines: &[&str], middle: Vec2, scale: u32) {
    let longest = lines.iter().map(|line| line.len()).max().unwrap_or(0);
    let size = (IVec2::new(longest as i32, lines.len() as i32) * CELL + 1) * scale as i32;
    let frame = IVec2::new(picture.width() as i32, picture.height() as i32);
    let corner = (middle.as_ivec2() - size / 2).min(frame - size).max(IVec2::ZERO);
    let is_inked = |dot: IVec2| {
        let line = lines.get((dot.y / CELL.y) as usize)?;
        let across = dot.x - (longest - line.len()) as i32 * CELL.x / 2;
        let letter = line.chars().nth(usize::try_from(across.div_euclid(CELL.x)).ok()?)?;
        let row = *glyph(letter).get(usize::try_from(dot.y % CELL.y).ok()?)?;
        Some(row << 1 >> (CELL.x - 1 - across % CELL.x) & 1 == 1)
    };
    for within in (0..size.y).flat_map(|y| (0..size.x).map(move |x| IVec2::new(x, y))) {
        let at = (corner + within).as_uvec2();
        if let Some(pixel) = picture.get_pixel_mut_checked(at.x, at.y) {
            *pixel = Rgb([if is_inked(within / scale as i32 - 1) == Some(true) { 255 } else { 20 }; 3]);
        }
    }
}

/// Seven rows of five dots, from the top. A letter that no picture needs is blank.
fn glyph(letter: char) -> [u8; 7] {
    match letter {
        'A' => [0b01110, 0b10001, 0b10001, 0b11111, 0b10001, 0b10001, 0b10001],
        'B' => [0b11110, 0b10001, 0b10001, 0b11110, 0b10001, 0b10001, 0b11110],
        'C' => [0b01110, 0b10001, 0b10000, 0b10000, 0b10000, 0b10001, 0b01110],
        'E' => [0b11111, 0b10000, 0b10000, 0b11110, 0b10000, 0b10000, 0b11111],
        'F' => [0b11111, 0b10000, 0b10000, 0b11110, 0b10000, 0b10000, 0b10000],
        'G' => [0b01110, 0b10001, 0b10000, 0b10111, 0b10001, 0b10001, 0b01110],
        'H' => [0b10001, 0b10001, 0b10001, 0b11111, 0b10001, 0b10001, 0b10001],
        'I' => [0b01110, 0b00100, 0b00100, 0b00100, 0b00100, 0b00100, 0b01110],
        'K' => [0b10001, 0b10010, 0b10100, 0b11000, 0b10100, 0b10010, 0b10001],
        'L' => [0b10000, 0b10000, 0b10000, 0b10000, 0b10000, 0b10000, 0b11111],
        'M' => [0b10001, 0b11011, 0b10101, 0b10101, 0b10001, 0b10001, 0b10001],
        'N' => [0b10001, 0b11001, 0b11001, 0b10101, 0b10011, 0b10011, 0b10001],
        'O' => [0b01110, 0b10001, 0b10001, 0b10001, 0b10001, 0b10001, 0b01110],
        'R' => [0b11110, 0b10001, 0b10001, 0b11110, 0b10100, 0b10010, 0b10001],
        'T' => [0b11111, 0b00100, 0b00100, 0b00100, 0b00100, 0b00100, 0b00100],
        '0' => [0b01110, 0b10001, 0b10011, 0b10101, 0b11001, 0b10001, 0b01110],
        '1' => [0b00100, 0b01100, 0b00100, 0b00100, 0b00100, 0b00100, 0b01110],
        _ => [0; 7],
    }
}
