//! The read mode `table`: what the columns of a CSV or TSV file hold, in place of its rows.

wit_bindgen::generate!({ path: "wit", world: "read-strategy" });

use std::collections::BTreeSet;

use csv::StringRecord;
use pando::plugin::host;

const VALUES_SHOWN: usize = 5;
const VALUE_CHARACTERS: usize = 40;

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        let manifest = Manifest::new("table");
        manifest.set_description("Sums up each column of a CSV or TSV file");
        manifest
    }

    fn read_file(file: &File) -> Option<Answer> {
        log_panics();
        let delimiter = match file.path().to_lowercase().rsplit_once('.')?.1 {
            "csv" => b',',
            "tsv" => b'\t',
            _ => return None,
        };
        let text = file.text();
        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
        let names = reader.headers().ok()?.clone();
        // A ragged file goes whole, as its flaw may be what the reader is looking for.
        let rows: Vec<_> = reader.records().collect::<Result<_, _>>().ok()?;
        let columns = names.iter().enumerate().map(|(at, name)| format!("\n{name}: {}", summary(&rows, at)));
        (!rows.is_empty()).then(|| Answer::text(&format!("rows: {}{}", rows.len(), columns.collect::<String>())))
    }
}

fn summary(rows: &[StringRecord], column: usize) -> String {
    let values: Vec<_> = rows.iter().map(|row| row[column].trim()).filter(|value| !value.is_empty()).collect();
    let distinct: BTreeSet<_> = values.iter().collect();
    let numbers: Option<Vec<f64>> = distinct.iter().map(|value| value.parse().ok()).collect();
    let mut parts = match numbers {
        _ if values.is_empty() => Vec::new(),
        Some(mut numbers) => {
            numbers.sort_by(f64::total_cmp);
            vec![format!("numbers from {} to {}", numbers[0], numbers[numbers.len() - 1])]
        }
        None => {
            let first = distinct.iter().take(VALUES_SHOWN);
            let shown: Vec<String> = first.map(|value| value.chars().take(VALUE_CHARACTERS).collect()).collect();
            vec![format!("{} distinct, such as {shown:?}", distinct.len())]
        }
    };
    parts.extend((values.len() < rows.len()).then(|| format!("{} empty", rows.len() - values.len())));
    parts.join("; ")
}

/// A guest has no stderr, so a panic's message would be lost.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
}
