//! Image files on their way to the model.

mod mentions;
mod optimize;

use std::io::Read;
use std::path::Path;

use base64::Engine;
use image::ImageFormat;
use pando_base::{Error, Result, files, tokens};
use pando_ledger::{Saving, Source};

pub(crate) use self::mentions::mentioned;
use crate::Host;
use crate::provider::Image;

const LARGEST_FILE: u64 = 32 << 20;
const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

/// Width and height in pixels.
type Size = (u32, u32);

pub struct Loaded {
    /// The text that goes with the image. It names the file, so that the model can view it again.
    pub caption: String,
    pub(crate) image: Image,
    /// `None` if the file is sent as it is.
    pub(crate) saving: Option<Saving>,
}

/// By its first bytes, whatever its name.
pub fn is_image(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = files::regular_size(path).and_then(|_| std::fs::File::open(path)?.take(16).read_to_end(&mut start));
    read.is_ok() && format_of(&start).is_some()
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    image::guess_format(bytes).ok().filter(|format| FORMATS.contains(format))
}

/// Reads and optimizes the image at an absolute path.
pub fn load(host: &Host, path: &Path) -> Result<Loaded> {
    let shown = files::shown(path, &host.config.places.cwd);
    let bytes = files::read(path, LARGEST_FILE)
        .map_err(|cause| Error::invalid(format!("cannot use the image {shown}: {cause}")))?;
    prepare(host, bytes, &shown, &files::shown(&files::real_path(path), &host.config.project_root))
}

/// Optimizes an image that the model knows as `shown`, and the ledger as `detail`.
pub(crate) fn prepare(host: &Host, bytes: Vec<u8>, shown: &str, detail: &str) -> Result<Loaded> {
    let unusable = |why: String| Error::invalid(format!("cannot use the image {shown}: {why}"));
    let format = format_of(&bytes)
        .ok_or_else(|| unusable("it is not a PNG, JPEG, GIF or WebP file; save it as one".to_owned()))?;
    let (size, copy) = optimize::optimize(&bytes, format, &host.config.image).map_err(unusable)?;
    let (sent, format, (width, height)) =
        copy.as_ref().map_or((&bytes, format, size), |copy| (&copy.bytes, copy.format, copy.size));
    let saving = copy.is_some().then(|| {
        Saving::new(Source::Image, billed(size), billed((width, height))).detail(detail).mode(format!(
            "image, {} → {} bytes",
            bytes.len(),
            sent.len()
        ))
    });
    let scaled = if (width, height) == size { String::new() } else { format!(", scaled from {}x{}", size.0, size.1) };
    let base64 = base64::engine::general_purpose::STANDARD.encode(sent);
    Ok(Loaded {
        caption: format!("[image {shown}, {width}x{height}{scaled}]"),
        image: Image { media_type: format.to_mime_type().to_owned(), base64, width, height },
        saving,
    })
}

/// About what these images are billed, in tokens.
pub(crate) fn cost(images: &[Image]) -> usize {
    images.iter().map(|image| billed((image.width, image.height))).sum()
}

/// Providers scale a large image down before they count it, so pixels beyond that were never a cost.
fn billed((width, height): Size) -> usize {
    const LONGEST_EDGE: u32 = 1568;
    const MOST_TOKENS: usize = 1600;
    let (width, height) = fitted((width, height), (LONGEST_EDGE, LONGEST_EDGE));
    tokens::of_image(width, height).min(MOST_TOKENS)
}

/// The largest size of the same shape within `most`, and never larger than it was.
fn fitted((width, height): Size, most: Size) -> Size {
    let scale = (f64::from(most.0) / f64::from(width)).min(f64::from(most.1) / f64::from(height)).min(1.0);
    let scaled = |edge| ((f64::from(edge) * scale).round() as u32).max(1);
    (scaled(width), scaled(height))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn pixels_that_a_provider_would_drop_are_no_saving() {
        assert_eq!([(4000, 3000), (2000, 1500), (1000, 750)].map(billed), [1600, 1600, 1000]);
    }

    proptest! {
        #[test]
        fn a_fitted_size_fits_and_is_never_empty(size in (1..70_000u32, 1..70_000u32), most in (1..3000u32, 1..3000u32)) {
            let (width, height) = fitted(size, most);
            prop_assert!((1..=most.0.min(size.0)).contains(&width) && (1..=most.1.min(size.1)).contains(&height));
        }
    }
}
