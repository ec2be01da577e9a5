//! Markdown as styled rows. Text that is still streaming is just a shorter document.

use std::mem::take;

use pando_base::text;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Highlights, Rows, table, theme, wrap};

pub(crate) fn rows(source: &str, width: usize, highlights: &mut Highlights) -> Rows {
    let (source, mut writer) = (text::inert(source), Writer { width, earlier: take(highlights), ..Writer::default() });
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(&source, options).for_each(|event| writer.take_in(event));
    writer.end_line();
    *highlights = writer.highlights;
    writer.rows
}

#[derive(Default)]
struct Writer {
    width: usize,
    rows: Rows,
    line: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// For each open quote or list item: what starts its next row, and the rows after that.
    leads: Vec<(String, String)>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u64>>,
    /// The language and text of an open code block.
    code: Option<(String, String)>,
    highlights: Highlights,
    earlier: Highlights,
    links: Vec<String>,
    table: Vec<Vec<table::Cell>>,
    wants_gap: bool,
}

impl Writer {
    fn take_in(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(words) | Event::InlineHtml(words) => match &mut self.code {
                Some((_, code)) => code.push_str(&words),
                None => self.add(&words, theme::PLAIN),
            },
            Event::Code(words) => self.add(&words, theme::ACCENT),
            Event::Html(words) => {
                self.add(words.trim_end(), theme::PLAIN);
                self.end_line();
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => self.add(if is_done { "[x] " } else { "[ ] " }, theme::FAINT),
            Event::Rule => {
                self.add(&"─".repeat(self.width.min(24)), theme::FAINT);
                self.end_block();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let style = match &tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => theme::STRONG,
            Tag::Emphasis => theme::PLAIN.italic(),
            Tag::Strikethrough => theme::PLAIN.crossed_out(),
            Tag::Link { .. } => theme::PLAIN.underlined(),
            _ => theme::PLAIN,
        };
        self.styles.push(self.styles.last().map_or(style, |outer| outer.patch(style)));
        match tag {
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = if let CodeBlockKind::Fenced(name) = kind { name.to_string() } else { String::new() };
                self.code = Some((language, String::new()));
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.leads.push(("│ ".into(), "│ ".into()));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                let mark = number.map_or("• ".into(), |number| format!("{number}. "));
                self.leads.push((mark.clone(), " ".repeat(mark.chars().count())));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.to_string()),
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                self.leads.push(("  ".into(), "  ".into()));
                self.highlights.add(language, code, &mut self.earlier).into_iter().for_each(|line| self.write(line));
                self.leads.pop();
                self.end_block();
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.leads.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
            }
            TagEnd::Link | TagEnd::Image => {
                let address = self.links.pop().unwrap_or_default();
                if self.line.last().is_none_or(|label| label.content != address) {
                    self.add(&format!(" ({address})"), theme::FAINT);
                }
            }
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(take(&mut self.line));
                }
            }
            TagEnd::Table => {
                table::rows(&take(&mut self.table), self.width).into_iter().for_each(|row| self.write(row.spans));
                self.end_block();
            }
            _ => {}
        }
    }

    fn add(&mut self, words: &str, style: Style) {
        self.line.push(Span::styled(words.to_owned(), self.styles.last().map_or(style, |outer| outer.patch(style))));
    }

    fn end_line(&mut self) {
        let line = take(&mut self.line);
        if !line.is_empty() {
            self.write(line);
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.wants_gap = true;
    }

    fn write(&mut self, line: Vec<Span>) {
        if take(&mut self.wants_gap) {
            self.rows.push(Line::default());
        }
        // Very deep nesting must leave room for the words.
        let leads = self.leads.iter_mut().take(self.width / 6);
        let (first, rest): (String, String) =
            leads.map(|(next, later)| (std::mem::replace(next, later.clone()), later.clone())).unzip();
        self.rows.extend(wrap(line, self.width, &Span::styled(first, theme::FAINT), &Span::styled(rest, theme::FAINT)));
    }
}
