//! Markdown tables, with their cells wrapped to fit.

use ratatui::text::{Line, Span};

use super::{Rows, theme, wrap};

pub(super) type Cell = Vec<Span<'static>>;

const GAP: usize = 2;

/// The first row is the heading.
pub(super) fn rows(table: &[Vec<Cell>], width: usize) -> Rows {
    let widest = |column| {
        let cells = table.iter().filter_map(|row| row.get(column));
        cells.map(|cell: &Cell| cell.iter().map(Span::width).sum::<usize>()).max().unwrap_or(0)
    };
    let natural: Vec<_> = (0..table.first().map_or(0, Vec::len)).map(widest).collect();
    let total = |most: usize| natural.iter().map(|own| most.min(*own) + GAP).sum::<usize>().saturating_sub(GAP);
    let most = (2..=width).rev().find(|most| total(*most) <= width).unwrap_or(2);
    let (mut rows, none) = (Rows::new(), Span::raw(""));
    for (index, row) in table.iter().enumerate() {
        let cells: Vec<_> = row.iter().map(|cell| wrap(cell.clone(), most, &none, &none)).collect();
        for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = Line::default();
            for (cell, own) in cells.iter().zip(&natural) {
                let part = cell.get(at).cloned().unwrap_or_default();
                let padding = " ".repeat((most.min(*own) + GAP).saturating_sub(part.width()));
                line.extend(part.spans.into_iter().chain([padding.into()]));
            }
            line.spans.pop();
            rows.push(line);
        }
        if index == 0 {
            rows.push(Span::styled("─".repeat(total(most)), theme::FAINT).into());
        }
    }
    rows
}
