//! Turns an image upright, scales it down and encodes it again.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{self, PngEncoder};
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, GenericImageView, ImageDecoder, ImageError, ImageFormat, ImageReader};

use pando_protocol::images::{Size, fitted};

const MOST_MEGAPIXELS: u64 = 64;
/// Nothing can be made out in an image that had to shrink below this.
const SHORTEST_USEFUL_EDGE: u32 = 64;
/// A PNG this many times the size of its JPEG is a photograph. Any other may hold text, which JPEG blurs.
const PHOTOGRAPH_RATIO: usize = 4;

pub(super) struct Encoded {
    pub bytes: Vec<u8>,
    pub format: ImageFormat,
    pub size: Size,
}

/// The original's size, and a copy to send in its place if that is a gain. An error is a reason.
pub(super) fn optimize(
    original: &[u8],
    format: ImageFormat,
    settings: &pando_config::Image,
) -> Result<(Size, Option<Encoded>), String> {
    let fits = |bytes: &[u8]| bytes.len().div_ceil(3) * 4 <= settings.max_base64_bytes;
    let too_large =
        |advice| format!("it does not fit [Image] MaxBase64Bytes ({}); {advice}", settings.max_base64_bytes);
    let (mut pixels, orientation) = decode(original, format)?;
    if !settings.optimize {
        let sent_whole = fits(original).then_some((pixels.dimensions(), None));
        return sent_whole.ok_or_else(|| too_large("turn AutoResize on, or scale it down"));
    }
    pixels.apply_orientation(orientation);
    let (pixels, size) = (without_unused_channels(&pixels), pixels.dimensions());
    let mut target = fitted(size, (settings.max_width, settings.max_height));
    let original_would_do =
        target == size && orientation == Orientation::NoTransforms && fits(original) && !is_animated(original, format);
    loop {
        let scaled = (target != size).then(|| pixels.resize_exact(target.0, target.1, FilterType::CatmullRom));
        let copy = encode(scaled.as_ref().unwrap_or(&pixels), format, settings.quality, fits)
            .map_err(|cause| format!("it cannot be encoded ({cause}); lower [Image] MaxWidth and MaxHeight"))?;
        if original_would_do && copy.bytes.len() >= original.len() {
            return Ok((size, None));
        }
        if fits(&copy.bytes) {
            return Ok((size, Some(copy)));
        }
        let edge = target.0.max(target.1) / 4 * 3;
        if edge < SHORTEST_USEFUL_EDGE {
            return Err(too_large("raise that limit"));
        }
        target = fitted(size, (edge, edge));
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), String> {
    let too_large =
        |size: &str| format!("it {size}, and the limit is {MOST_MEGAPIXELS} megapixels; crop it or scale it down");
    let corrupt = |cause: &str| format!("it is corrupt ({}); save it again", pando_base::text::brief(cause, 120));
    let explain = |cause: ImageError| match cause {
        ImageError::Limits(_) => too_large("is too large to decode"),
        _ => corrupt(&cause.to_string()),
    };
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(explain)?;
    let (width, height) = decoder.dimensions();
    match u64::from(width) * u64::from(height) {
        0 => return Err(corrupt("it has no pixels")),
        area if area > MOST_MEGAPIXELS * 1_000_000 => return Err(too_large(&format!("has {width}x{height} pixels"))),
        _ if format == ImageFormat::Jpeg && !jpeg_has_its_end(bytes) => return Err(corrupt("its end is missing")),
        _ => {}
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).map_err(explain)?, orientation))
}

/// The decoder fills a truncated JPEG with grey and says nothing. Headers are skipped, as a
/// thumbnail in them has an end of its own.
fn jpeg_has_its_end(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let [0xFF, marker, high, low, ..] = *rest
        && !matches!(marker, START_OF_SCAN | 0xFF)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &[0xFF, 0xD9]).is_some()
}

/// Some providers refuse an animated GIF, so its first frame goes instead.
fn is_animated(bytes: &[u8], format: ImageFormat) -> bool {
    format == ImageFormat::Gif
        && GifDecoder::new(Cursor::new(bytes)).is_ok_and(|gif| gif.into_frames().nth(1).is_some())
}

/// With eight bits a channel, and alpha only if some pixel is transparent.
fn without_unused_channels(pixels: &DynamicImage) -> DynamicImage {
    let with_alpha = pixels.color().has_alpha().then(|| pixels.to_rgba8());
    match with_alpha.filter(|rgba| rgba.pixels().any(|pixel| pixel[3] < u8::MAX)) {
        Some(rgba) => rgba.into(),
        None if pixels.color().has_color() => pixels.to_rgb8().into(),
        None => pixels.to_luma8().into(),
    }
}

fn encode(
    pixels: &DynamicImage,
    source: ImageFormat,
    quality: u8,
    fits: impl Fn(&[u8]) -> bool,
) -> Result<Encoded, ImageError> {
    let (mut as_png, mut as_jpeg) = (Vec::new(), Vec::new());
    if source != ImageFormat::Jpeg {
        let (compression, filter) = (png::CompressionType::Default, png::FilterType::Adaptive);
        pixels.write_with_encoder(PngEncoder::new_with_quality(&mut as_png, compression, filter))?;
    }
    if !pixels.color().has_alpha() {
        pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut as_jpeg, quality))?;
    }
    let png_is_better = !as_png.is_empty() && fits(&as_png) && as_png.len() < PHOTOGRAPH_RATIO * as_jpeg.len();
    let (bytes, format) =
        if as_jpeg.is_empty() || png_is_better { (as_png, ImageFormat::Png) } else { (as_jpeg, ImageFormat::Jpeg) };
    Ok(Encoded { bytes, format, size: pixels.dimensions() })
}
