//! Ranks tools by how well a few words fit them: BM25 over weighted fields, with stems and
//! everyday synonyms, and a bonus for covering a tool's name.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

const NAME: f32 = 3.0;
const ALIAS: f32 = 1.0;
const SERVER: f32 = 1.5;
const SUMMARY: f32 = 1.2;
const DETAIL: f32 = 0.4;
const PARAMETER: f32 = 0.4;
const SATURATION: f32 = 1.4;
/// A field longer than this many words counts each of them for less.
const USUAL_LENGTH: f32 = 14.0;
const SYNONYM: f32 = 0.6;
const NAME_COVERAGE: f32 = 0.8;
const MOST_QUERY_WORDS: usize = 32;

/// What is searched of one tool.
#[derive(Default)]
pub struct Document<'a> {
    /// As the model calls it.
    pub full_name: &'a str,
    pub name: &'a str,
    pub alias: &'a str,
    pub server: &'a str,
    pub description: &'a str,
    pub parameters: Vec<&'a str>,
}

pub struct Ranker {
    /// By stem: the tools that have it, how much it counts there, and its share of the tool's name.
    postings: HashMap<String, Vec<(usize, f32, f32)>>,
    /// By a name's letters and digits alone.
    exact: HashMap<String, Vec<usize>>,
    count: usize,
}

#[derive(Default)]
struct Lexicon {
    empty: HashSet<&'static str>,
    short_for: HashMap<&'static str, &'static str>,
    synonyms: HashMap<String, Vec<String>>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut lexicon = Lexicon::default();
    for line in include_str!("words.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(words) = line.strip_prefix("- ") {
            lexicon.empty.extend(words.split(' '));
        } else if let Some((short, long)) = line.split_once(" = ") {
            lexicon.short_for.insert(short, long);
        } else {
            let group: Vec<_> = line.split(' ').map(stem).collect();
            group.iter().for_each(|word| lexicon.synonyms.entry(word.clone()).or_default().extend(group.clone()));
        }
    }
    lexicon
});

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Lower-case words, split at punctuation and camel humps, with short forms written out.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (character, previous) in text.chars().zip([' '].into_iter().chain(text.chars())) {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(if character.is_alphanumeric() { character } else { ' ' }.to_lowercase());
    }
    let long =
        spaced.split_whitespace().flat_map(|word| LEXICON.short_for.get(word).copied().unwrap_or(word).split(' '));
    long.filter(|word| !LEXICON.empty.contains(word)).map(str::to_owned).collect()
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A description's first sentence, and the rest.
pub(super) fn split_summary(description: &str) -> (&str, &str) {
    let description = description.trim();
    description.split_at(
        [description.find(". "), description.find('\n')].into_iter().flatten().min().unwrap_or(description.len()),
    )
}

impl Ranker {
    pub fn new(documents: &[Document]) -> Self {
        let mut ranker = Self { postings: HashMap::new(), exact: HashMap::new(), count: documents.len() };
        let mut stems = HashMap::<String, String>::new();
        let mut stems_of = |text: &str| {
            words(text)
                .into_iter()
                .map(|word| stems.entry(word).or_insert_with_key(|word| stem(word)).clone())
                .collect::<Vec<_>>()
        };
        let names: Vec<_> = documents.iter().map(|document| stems_of(document.name)).collect();
        let shared = shared_starts(documents, &names);
        for (at, (document, name)) in documents.iter().zip(&names).enumerate() {
            // A word that starts all the names of a server tells the server, not the tool.
            let (prefix, name) = name.split_at(usize::from(name.len() > 1 && shared.contains(document.server)));
            let (summary, detail) = split_summary(document.description);
            let server = [stems_of(document.server), vec![stem(&letters(document.server))], prefix.to_vec()].concat();
            let others = [
                (document.alias, ALIAS),
                (summary, SUMMARY),
                (detail, DETAIL),
                (&document.parameters.join(" "), PARAMETER),
            ];
            let mut weights = HashMap::<String, f32>::new();
            for (field, weight) in others
                .map(|(text, weight)| (stems_of(text), weight))
                .into_iter()
                .chain([(name.to_vec(), NAME), (server, SERVER)])
            {
                let weight = weight / (field.len() as f32 / USUAL_LENGTH).max(1.0).sqrt();
                field
                    .into_iter()
                    .collect::<HashSet<_>>()
                    .into_iter()
                    .for_each(|word| *weights.entry(word).or_default() += weight);
            }
            for (word, weight) in weights {
                let share = f32::from(name.contains(&word)) / name.len().max(1) as f32;
                ranker.postings.entry(word).or_default().push((at, weight / (weight + SATURATION), share));
            }
            for name in HashSet::from([document.full_name, document.name].map(letters)) {
                ranker.exact.entry(name).or_default().push(at);
            }
        }
        ranker
    }

    /// The tools whose name this is, with or without their server's.
    pub(super) fn named(&self, query: &str) -> &[usize] {
        self.exact.get(&letters(query)).map_or(&[], Vec::as_slice)
    }

    /// The positions of the tools that fit at all, best first.
    pub fn search(&self, query: &str) -> Vec<usize> {
        let mut typed = words(query);
        typed.truncate(MOST_QUERY_WORDS);
        let joined = typed.windows(2).map(|pair| pair.concat());
        let mut terms: Vec<_> = typed.iter().cloned().chain(joined).map(|word| stem(&word)).collect();
        terms.sort();
        terms.dedup();
        let (mut scores, mut covered, mut credited) =
            (vec![0.0f32; self.count], vec![0.0f32; self.count], HashSet::new());
        for term in &terms {
            let mut best = HashMap::<usize, f32>::new();
            let synonyms = LEXICON.synonyms.get(term).into_iter().flatten().filter(|synonym| !terms.contains(synonym));
            for (word, trust) in [(term, 1.0)].into_iter().chain(synonyms.map(|synonym| (synonym, SYNONYM))) {
                let Some(postings) = self.postings.get(word) else { continue };
                // A rare synonym says no more than the word that was typed.
                let rarity = self
                    .rarity(postings.len())
                    .min(self.postings.get(term).map_or(f32::MAX, |own| self.rarity(own.len())));
                let is_new = credited.insert(word);
                for (at, weight, share) in postings {
                    let slot = best.entry(*at).or_default();
                    *slot = slot.max(trust * rarity * weight);
                    covered[*at] += if is_new { trust.sqrt() * share } else { 0.0 };
                }
            }
            best.into_iter().for_each(|(at, score)| scores[at] += score);
        }
        scores.iter_mut().zip(covered).for_each(|(score, covered)| *score *= 1.0 + NAME_COVERAGE * covered * covered);
        self.named(query).iter().for_each(|at| scores[*at] = f32::MAX);
        let mut found: Vec<_> = (0..self.count).filter(|at| scores[*at] > 0.0).collect();
        found.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        found
    }

    fn rarity(&self, tools_with_it: usize) -> f32 {
        (1.0 + (self.count as f32 - tools_with_it as f32 + 0.5) / (tools_with_it as f32 + 0.5)).ln()
    }
}

/// The servers with several tools whose names all start with the same word.
fn shared_starts<'a>(documents: &[Document<'a>], names: &[Vec<String>]) -> HashSet<&'a str> {
    let mut starts = HashMap::<&str, Vec<Option<&String>>>::new();
    documents
        .iter()
        .zip(names)
        .for_each(|(document, name)| starts.entry(document.server).or_default().push(name.first()));
    starts
        .into_iter()
        .filter(|(_, starts)| starts.len() > 3 && starts.iter().all(|start| *start == starts[0]))
        .map(|(server, _)| server)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_without_a_server_is_named_once() {
        let tool = Document { full_name: "kb_get_document", name: "kb_get_document", ..Document::default() };
        assert_eq!(Ranker::new(&[tool]).named("kbGetDocument"), [0]);
    }
}
