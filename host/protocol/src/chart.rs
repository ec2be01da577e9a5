//! Figures that every front end draws in its own way, such as the answers to `/context` and `/cost`.

use pando_base::text;

const TEXT_BAR: f64 = 20.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chart {
    pub title: String,
    /// Sentences that go under the title.
    pub summary: Vec<String>,
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Group {
    pub heading: Option<&'static str>,
    pub bars: Vec<Bar>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Bar {
    pub label: &'static str,
    /// As it is shown. It may be empty.
    pub amount: String,
    /// From 0 to 1.
    pub share: f64,
    /// What it is made of. It may be empty.
    pub detail: String,
}

impl Bar {
    pub fn of_tokens(label: &'static str, tokens: u64, whole: u64) -> Self {
        let share = tokens as f64 / whole.max(1) as f64;
        Self { label, amount: text::count(tokens), share, detail: String::new() }
    }

    pub fn percent(&self) -> String {
        if self.share < 0.005 && self.share > 0.0 { "<1%".to_owned() } else { format!("{:.0}%", 100.0 * self.share) }
    }

    /// The label and the figures in columns. `labels` is the width of the first.
    pub fn columns(&self, labels: usize) -> String {
        format!("{:labels$} {:>7} {:>4} ", self.label, self.amount, self.percent())
    }
}

impl Chart {
    pub fn widest_label(&self) -> usize {
        self.groups.iter().flat_map(|group| &group.bars).map(|bar| bar.label.len()).max().unwrap_or(0)
    }

    /// For a font of fixed width.
    pub fn as_text(&self) -> String {
        let mut lines = vec![self.title.clone()];
        lines.extend(self.summary.iter().cloned());
        for Group { heading, bars } in &self.groups {
            lines.push(String::new());
            lines.extend(heading.map(str::to_owned));
            for bar in bars {
                let blocks = "▇".repeat((bar.share.clamp(0.0, 1.0) * TEXT_BAR).ceil() as usize);
                let line = format!("{}{blocks} {}", bar.columns(self.widest_label()), bar.detail);
                lines.push(line.trim_end().to_owned());
            }
        }
        lines.join("\n")
    }
}
