//! Decodes JPEG strictly. A lenient decoder paints over damage, and a model takes what it paints for the table.

use image::RgbImage;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

/// The shortest run of zeros that may be a hole in the file.
const HOLE: usize = 16;
const PROGRESSIVE_HOLE: usize = 256;
/// The bytes that a sound scan cannot do without.
const TAIL: usize = 4;
/// The most suspected holes that are tested. Each test decodes the whole file.
const MOST_TRIALS: usize = 4;

pub(super) fn decode(content: &[u8]) -> Result<RgbImage, String> {
    let image =
        decode_strictly(content).map_err(|error| format!("is damaged or cut short: {}", error.to_string().trim()))?;
    if has_hole(content) { Err("is damaged: a part of the JPEG has been set to zeros".into()) } else { Ok(image) }
}

/// Cameras write odd headers that harm no pixel, so only what follows those is held to the standard.
fn decode_strictly(content: &[u8]) -> Result<RgbImage, DecodeErrors> {
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(content), options.set_strict_mode(false));
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    let pixels = decoder.decode()?;
    let image = decoder.info().and_then(|info| RgbImage::from_raw(info.width.into(), info.height.into(), pixels));
    image.ok_or(DecodeErrors::FormatStatic("its size does not fit its pixels"))
}

/// Zeros are valid codes, and an even area may be stored as a run of them. In a hole they stand for other blocks than
/// were there: for too few, which fails to decode, or for too many, so that the end of their scan is never needed.
/// A progressive scan may end early, so there only a long run among the details, which even areas lack, tells a hole.
fn has_hole(content: &[u8]) -> bool {
    let is_marker = |pair: &[u8]| pair[0] == 0xff && pair[1] != 0;
    let (mut start, mut frequencies, mut trials) = (2, None, 0..MOST_TRIALS);
    loop {
        let length = match content[start.min(content.len())..] {
            [0xff, 0xff, ..] => 1,
            [0xff, 0xd0..=0xd7, ..] => 2,
            [0xff, 0xd9, ..] | [] => return false,
            [0xff, marker @ 1..=0xff, high, low, ..] => {
                let length = 2 + usize::from(u16::from_be_bytes([high, low]));
                frequencies = content.get(start + length.max(3) - 3..start + length - 1).filter(|_| marker == 0xda);
                length
            }
            ref data => {
                let length = data.windows(2).position(is_marker).unwrap_or(data.len());
                // Zeros at its very end are padding.
                let used = data[..length].iter().rposition(|&byte| byte != 0).unwrap_or(0).saturating_sub(TAIL);
                let zeros = data[..used].split(|&byte| byte != 0).map(<[u8]>::len).max().unwrap_or(0);
                let is_hole = match frequencies {
                    Some([0, 63]) if zeros >= HOLE && trials.next().is_some() => {
                        let kept = used - usize::from(data[used - 1] == 0xff);
                        decode_strictly(&[&content[..start + kept], &data[length..]].concat()).is_ok()
                    }
                    Some([1..=63, _]) => zeros >= PROGRESSIVE_HOLE,
                    _ => false,
                };
                if is_hole {
                    return true;
                }
                length
            }
        };
        start += length;
    }
}
