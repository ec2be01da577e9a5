//! Images: attached, viewed and optimized.

use std::io::Cursor;

use base64::Engine;
use image::{DynamicImage, GenericImageView, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};

use crate::support::*;

fn encoded(pixels: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    pixels.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// Red on the left and blue on the right.
fn flag(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    encoded(RgbImage::from_fn(width, height, |x, _| Rgb(if x < width / 2 { [255, 0, 0] } else { [0, 0, 255] })), format)
}

fn noise(edge: u32) -> Vec<u8> {
    let mut state = 7u32;
    let pixel = |_, _| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        Rgb([24, 16, 8].map(|shift| (state >> shift) as u8))
    };
    encoded(RgbImage::from_fn(edge, edge, pixel), ImageFormat::Png)
}

/// The files in the last request.
fn sent(model: &Model) -> Vec<Vec<u8>> {
    let request = model.last_request().0.to_string();
    let file = |rest: &str| base64::engine::general_purpose::STANDARD.decode(rest.split('"').next().unwrap()).unwrap();
    request.split(";base64,").skip(1).map(file).collect()
}

fn sizes(model: &Model) -> Vec<(u32, u32)> {
    sent(model).iter().map(|bytes| image::load_from_memory(bytes).unwrap().dimensions()).collect()
}

/// What the model gets of this file.
fn attached(scratch: &Scratch, bytes: &[u8]) -> Vec<u8> {
    scratch.write("picture", bytes);
    let (ran, model) = scratch.play(&["-p", "Look", "--image", "picture"], []);
    ran.ok();
    sent(&model).remove(0)
}

#[test]
fn images_come_by_flag_mention_and_view_whatever_their_names() {
    let scratch = Scratch::new();
    scratch.write("a.txt", flag(10, 8, ImageFormat::Png));
    scratch.write("b c.jpg", flag(20, 8, ImageFormat::Jpeg));
    scratch.write("d e", flag(30, 8, ImageFormat::Gif));
    scratch.write("f.webp", flag(40, 8, ImageFormat::WebP));
    scratch.write("notes.md", "words");
    let prompt = r#"Compare @"b c.jpg" with @d\ e, @a.txt, @notes.md and @missing.png"#;
    let (ran, model) = scratch.play(&["-p", prompt, "--image", "a.txt"], [view("f.webp")]);
    ran.ok();
    assert_eq!(sizes(&model), [(10, 8), (20, 8), (30, 8), (40, 8)]);
    let (_, model) = scratch.play(&["--goal", "Match @f.webp.", "--image", "a.txt"], [fail(400, "enough")]);
    assert_eq!(sizes(&model), [(10, 8), (40, 8)]);
    assert_eq!(scratch.pando(&["read", "f.webp"]).ok(), "[image f.webp, 40x8]\n");
}

#[test]
fn a_photo_is_turned_upright_scaled_and_counted() {
    let scratch = Scratch::with_config("[Image]\nMaxHeight = 150\nUseFilesAPI = false");
    let mut photo = flag(300, 100, ImageFormat::Jpeg);
    let turn_clockwise = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    photo.splice(2..2, *turn_clockwise);
    let copy = image::load_from_memory(&attached(&scratch, &photo)).unwrap();
    assert_eq!(copy.dimensions(), (50, 150));
    assert!(copy.get_pixel(25, 10)[0] > 200 && copy.get_pixel(25, 140)[2] > 200);
    let ledger = std::fs::read_to_string(scratch.data.join("savings/ledger.jsonl")).unwrap();
    assert_has(ledger, r#""source":"image","detail":"picture","baseline_tokens":40,"actual_tokens":10"#);
}

#[test]
fn transparency_and_sharp_edges_stay() {
    let scratch = Scratch::with_config("[Image]\nMaxWidth = 50");
    let clear = encoded(RgbaImage::from_pixel(100, 100, Rgba([9, 9, 9, 40])), ImageFormat::Png);
    assert_eq!(image::load_from_memory(&attached(&scratch, &clear)).unwrap().get_pixel(5, 5)[3], 40);
    assert!(attached(&scratch, &flag(100, 100, ImageFormat::Png)).starts_with(b"\x89PNG"));
}

#[test]
fn the_original_goes_when_a_copy_is_no_gain_or_not_wanted() {
    let (small, wide) = (flag(64, 64, ImageFormat::Jpeg), flag(2100, 4, ImageFormat::Png));
    assert_eq!(attached(&Scratch::with_config("[Image]\nQuality = 100"), &small), small);
    assert_eq!(attached(&Scratch::with_config("[Image]\nAutoResize = false"), &wide), wide);
}

#[test]
fn an_image_shrinks_until_it_fits() {
    assert!(attached(&Scratch::with_config("[Image]\nMaxBase64Bytes = 12000"), &noise(200)).len() <= 9000);
}

#[test]
fn an_unusable_image_is_refused_before_any_request() {
    let scratch = Scratch::with_config("[Permissions]\nDeny = ['read(private)']");
    let mut vast = flag(8, 8, ImageFormat::Gif);
    vast[6..10].copy_from_slice(&[0x30, 0x75, 0x30, 0x75]);
    let photo = flag(200, 200, ImageFormat::Jpeg);
    let cases: [(&str, &[u8], &str); 6] = [
        ("vast.gif", &vast, "30000x30000 pixels, and the limit is 64 megapixels"),
        ("cut.png", &noise(40)[..900], "it is corrupt"),
        ("cut.jpg", &photo[..photo.len() - 200], "it is corrupt"),
        ("words.png", b"words", "not a PNG, JPEG, GIF or WebP"),
        ("private/a.jpg", &photo, "`read(private)` denies it"),
        ("heavy.jpg", &[&photo[..], &vec![0; 32 << 20]].concat(), "the limit is 33554432"),
    ];
    for (name, bytes, reason) in cases {
        scratch.write(name, bytes);
        let (ran, model) = scratch.play(&["-p", &format!("Look at @{name}")], []);
        assert_has(ran.error(), reason);
        assert!(model.requests().is_empty());
    }
    assert_has(scratch.play(&["-p", "Look", "--image", "none.png"], []).0.error(), "the image none.png: No such file");
    assert_has(&scratch.results([view("cut.png")])[0], "it is corrupt");
}

#[test]
fn a_model_without_vision_gets_no_image() {
    let (scratch, model) = (Scratch::new(), Model::start([say("A flag."), view("a.png")]));
    let run = |arguments: &[&str]| Ran::of(scratch.command(Some(&model), arguments).spawn().unwrap());
    scratch.write("a.png", flag(8, 8, ImageFormat::Png));
    let catalog = format!("own\t{}\t{{\"blind\":{{\"reasoning\":false,\"images\":false}}}}\n", model.url);
    scratch.write(scratch.home.join(".cache/pando/models-1.tsv"), catalog);
    run(&["-p", "Look at @a.png"]).ok();
    assert_eq!(sizes(&model), [(8, 8)]);
    run(&["-m", "openai-compatible.blind", "--continue", "-p", "And now?"]).ok();
    assert_eq!(sizes(&model), []);
    assert_has(model.last_request().text(), "An image is left out");
    assert_has(model.last_request().last("tool"), "cannot see images");
    assert_has(run(&["-m", "openai-compatible.blind", "-p", "Look at @a.png"]).error(), "cannot see images");
}

#[test]
fn compaction_drops_images_and_counts_them() {
    let scratch = Scratch::new();
    scratch.write("a.png", flag(600, 500, ImageFormat::Png));
    scratch.play(&["-p", "Look"], [view("a.png")]).0.ok();
    scratch.play(&["--continue", "-p", "/compact"], []).0.ok();
    assert_eq!(sizes(&scratch.play(&["--continue", "-p", "Go on"], []).1), []);
    let ledger = std::fs::read_to_string(scratch.data.join("savings/ledger.jsonl")).unwrap();
    let row: serde_json::Value = serde_json::from_str(ledger.lines().last().unwrap()).unwrap();
    assert!(row["source"] == "compaction" && (400..500).contains(&row["baseline_tokens"].as_u64().unwrap()), "{row}");
}
