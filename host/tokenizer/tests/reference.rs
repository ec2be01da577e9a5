//! Compares counts with those of `tiktoken-rs`, which has its own copy of the vocabulary.

use std::time::{Duration, Instant};

use fastrand::Rng;
use pando_tokenizer::count;

/// Every class of character that the splitting rules tell apart, and the strings that they name.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "a", "e", "the", "ing", "A", "Z", "HTTP", "é", "É", "ß", "ǅ", "ʰ", "中", "文", "あ", "한", "ا", "क", "я", "Я",
    "\u{301}", "\u{93e}", "\u{20dd}", "\u{fe0f}", "0", "7", "42", "٣", "Ⅷ", "½",
    " ", " ", "  ", "\t", "\n", "\r", "\r\n", "\u{b}", "\u{c}", "\u{85}", "\u{a0}", "\u{2028}", "\u{3000}",
    "'", "'s", "'S", "'ſ", "'t", "'re", "'rE", "'r", "'ve", "'m", "'LL", "'l", "'d", "’s",
    "/", ".", "-", "=", "_", "(", "\0", "\u{1b}", "\u{1c}", "\u{200b}", "\u{feff}", "😀", "\u{10ffff}", "<|endoftext|>",
];

#[track_caller]
fn assert_same_count(text: &str) {
    assert_eq!(count(text), tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len(), "in {text:?}");
}

fn fragment(random: &mut Rng) -> &'static str {
    FRAGMENTS[random.usize(..FRAGMENTS.len())]
}

/// The tokens that are whole characters.
fn vocabulary() -> Vec<String> {
    let tokens: Vec<_> =
        (0..199_998).filter_map(|rank| tiktoken_rs::o200k_base_singleton().decode(&[rank]).ok()).collect();
    assert!(tokens.len() > 198_000);
    tokens
}

#[test]
fn mixes_of_every_class_of_character() {
    assert_eq!(count(""), 0);
    let mut random = Rng::with_seed(1);
    for _ in 0..50_000 {
        let text: String = (0..random.usize(1..12)).map(|_| fragment(&mut random)).collect();
        assert_same_count(&text);
    }
}

#[test]
fn every_token_alone_and_joined_to_others() {
    let mut random = Rng::with_seed(2);
    let mut tokens = vocabulary();
    random.shuffle(&mut tokens);
    for group in tokens.chunks(50) {
        assert_same_count(&group.join("\n"));
        assert_same_count(&group.concat().replace(' ', ""));
    }
}

#[test]
fn characters_from_all_of_unicode() {
    // Later planes hold only ideographs, tags and private characters, so a sample of them will do.
    let characters = ('\0'..'\u{20000}').chain(('\u{20000}'..=char::MAX).step_by(101));
    for group in characters.collect::<Vec<_>>().chunks(32) {
        // The neighbours make a different count for each class.
        assert_same_count(&group.iter().map(|it| format!("a{it}'s {it}The 1{it}23.{it}.\n")).collect::<String>());
    }
}

#[test]
fn repeated_fragments() {
    let mut random = Rng::with_seed(3);
    for repeated in FRAGMENTS {
        for times in [2, 3, 17, 127, 128, 129, random.usize(200..1500)] {
            assert_same_count(&[fragment(&mut random), &repeated.repeat(times), fragment(&mut random)].concat());
        }
    }
}

#[test]
fn long_runs_do_not_take_quadratic_time() {
    fn fastest(text: &str) -> Duration {
        let time = |_| {
            let started = Instant::now();
            std::hint::black_box(count(text));
            started.elapsed()
        };
        (0..3).map(time).min().unwrap()
    }
    for repeated in ["a", "A", " ", "\n", " \n", "=", "1", "中", "\u{301}", "\u{301}A", "A中", "'s", "😀"] {
        // A hundred times the text would take 10,000 times as long. The margin is for a busy machine.
        let (short, long) = (fastest(&repeated.repeat(1000)), fastest(&repeated.repeat(100_000)));
        assert!(long < short * 2500, "{repeated:?} took {short:?}, and {long:?} at a hundred times the length");
    }
}
