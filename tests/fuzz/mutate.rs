//! Spoils good inputs, mostly a token at a time, so that they get deep into a parser.

use fastrand::Rng;
use regex::bytes::Regex;

#[rustfmt::skip]
const ODD: &[&str] = &[
    "", "0", "-1", "1e999", "0.5", "4294967295", "4294967296", "9223372036854775807", "18446744073709551615", "null",
    "true", "[]", "{}", "\"\"", "\"語\"", "[[[[[[[[", "\"\\ud800\"", "é", "İ", "語", "\u{feff}", "\0", "\r", "\n", "\n\n", "\\",
    "'", "\"", "$", "\x1b[", " ",
];

/// Calls `check` with each case. `FUZZ_CASES` and `FUZZ_SEED` make a longer or another run.
pub(super) fn fuzz(usual_cases: u64, seeds: &[impl AsRef<str>], mut check: impl FnMut(usize, &[u8])) {
    let variable = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let token = Regex::new(r#"(?s-u)"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[0-9]+|[a-zA-Z_]+|[\x80-\xff]+|."#).unwrap();
    let seeds: Vec<Vec<&[u8]>> = seeds
        .iter()
        .map(|seed| token.find_iter(seed.as_ref().as_bytes()).map(|found| found.as_bytes()).collect())
        .collect();
    let mut random = Rng::with_seed(variable("FUZZ_SEED").unwrap_or(7));
    for _ in 0..variable("FUZZ_CASES").unwrap_or(usual_cases) {
        let which = random.usize(..seeds.len());
        let case = spoilt(&mut random, &seeds, which);
        let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(which, &case)));
        assert!(checked.is_ok(), "with the input {:?}", String::from_utf8_lossy(&case));
    }
}

fn spoilt(random: &mut Rng, seeds: &[Vec<&[u8]>], which: usize) -> Vec<u8> {
    let mut tokens = seeds[which].clone();
    for _ in 0..random.usize(1..5) {
        let (donor, start) = (&seeds[random.usize(..seeds.len())], random.usize(..=tokens.len()));
        let end = tokens.len().min(start + [1, 1, 1, 0, 8][random.usize(..5)]);
        let from = random.usize(..donor.len());
        let new = match random.u8(..10) {
            0..4 => vec![ODD[random.usize(..ODD.len())].as_bytes()],
            4..6 => vec![donor[from]],
            6..8 => donor[from..donor.len().min(from + random.usize(1..30))].to_vec(),
            8 => tokens[start..end].repeat(random.usize(2..60)),
            _ => Vec::new(),
        };
        tokens.splice(start..end, new);
    }
    let mut bytes = tokens.concat();
    match (random.u8(..20), random.usize(..=bytes.len())) {
        (0, at) => bytes.truncate(at),
        (1, at) => bytes.insert(at, random.u8(..)),
        _ => {}
    }
    bytes
}
