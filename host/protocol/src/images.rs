//! What is known of images without decoding them.

use std::io::Read;
use std::path::Path;

use pando_base::{files, tokens};

use crate::model::Image;

/// Width and height in pixels.
pub type Size = (u32, u32);

/// Whether a file starts as a PNG, JPEG, GIF or WebP file does, whatever its name.
pub fn is_image(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = files::regular_size(path).and_then(|_| std::fs::File::open(path)?.take(16).read_to_end(&mut start));
    let signatures: [&[u8]; 4] = [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"];
    let is_webp = start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP");
    read.is_ok() && (is_webp || signatures.iter().any(|signature| start.starts_with(signature)))
}

/// About what these images are billed, in tokens.
pub fn cost(images: &[Image]) -> usize {
    images.iter().map(|image| billed((image.width, image.height))).sum()
}

/// Providers scale a large image down before they count it, so pixels beyond that were never a cost.
pub fn billed((width, height): Size) -> usize {
    const LONGEST_EDGE: u32 = 1568;
    const MOST_TOKENS: usize = 1600;
    let (width, height) = fitted((width, height), (LONGEST_EDGE, LONGEST_EDGE));
    tokens::of_image(width, height).min(MOST_TOKENS)
}

/// The largest size of the same shape within `most`, and never larger than it was.
pub fn fitted((width, height): Size, most: Size) -> Size {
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
