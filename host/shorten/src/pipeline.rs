//! Redact, filter or apply a read strategy, dedup, guard, cap, mark, and keep the original for recall.
//!
//! Conversations, the MCP server, the hook, `pando run` and `pando read` all come through [`Pipeline::process`]. It
//! calls plugins and writes to the disk, so it blocks.

use std::sync::Arc;

use pando_base::{Error, Result, Secrets, text, tokens};
use pando_ledger::{Saving, SavingSource};
use pando_plugin::{Kind, Plugins, Registry};
use pando_shell::{ClassifiedLine, CommandReport};
use pando_workspace::TextFile;

use crate::filter::{self, Producer};
use crate::read::{Excerpt, Reader, Wanted, dedup, page};
use crate::{
    CAP, CommandOutput, End, FileRead, InContext, Raw, RawResult, RecallStore, Recipient, Shortened, Subject, cap,
    listing, repeats, reruns,
};

const ROOM_FOR_MARK: usize = 100;
/// Once a result holds this many bytes, it takes no further file.
const LONGEST_OF_SEVERAL: usize = 96_000;
/// The mode of a read of parts.
const EXCERPTS: &str = "excerpts";

#[derive(Clone)]
pub struct Pipeline {
    secrets: Secrets,
    recall: RecallStore,
    reader: Reader,
    /// `None` only in [`Self::without_plugins`].
    plugins: Option<Arc<Registry>>,
    filters_disabled: bool,
}

impl Pipeline {
    pub fn new(
        secrets: Secrets,
        recall: RecallStore,
        reader: Reader,
        plugins: Arc<Registry>,
        filters_disabled: bool,
    ) -> Self {
        Self { secrets, recall, reader, plugins: Some(plugins), filters_disabled }
    }

    /// For when there is no time to wait for a plugin, as after an interrupt.
    pub fn without_plugins(&self) -> Self {
        Self { plugins: None, filters_disabled: true, ..self.clone() }
    }

    /// Gives the same results, and keeps no original.
    pub fn dry_run(&self) -> Self {
        Self { recall: self.recall.dry_run(), ..self.clone() }
    }

    pub fn recall(&self) -> &RecallStore {
        &self.recall
    }

    /// Fails only for a read that asks for a range or a mode that does not exist.
    pub fn process(&self, result: &RawResult, recipient: &Recipient) -> Result<Shortened> {
        let mut shortened = self.shorten(result, recipient, recipient.room())?;
        // What was recalled, or searched for among the tools, was asked for as it is.
        let may_refer = !matches!(result.body, Raw::HeldBack { .. }) && shortened.refers_to.is_empty();
        if let Some(context) =
            self.context_for_dedup(recipient).filter(|_| may_refer && shortened.text.len() > repeats::FEWEST_BYTES)
        {
            repeats::replace(&mut shortened, &context.texts, &self.recall);
        }
        if matches!(recipient, Recipient::Model(context) if context.wants_whole) {
            // The reference before it saved nothing after all.
            shortened.savings.push(Saving::new(SavingSource::Bounce, 0, tokens::count(&shortened.text)));
        }
        if !matches!(recipient, Recipient::Model(_)) {
            self.recall.share(&shortened.text);
        }
        shortened.text += &self.secrets.redact(&result.note);
        Ok(shortened)
    }

    fn context_for_dedup<'a>(&self, recipient: &'a Recipient) -> Option<&'a InContext> {
        match recipient {
            Recipient::Model(context) if self.reader.dedups() && !context.wants_whole => Some(context),
            _ => None,
        }
    }

    /// `room` is the most bytes that the recipient can take.
    fn shorten(&self, result: &RawResult, recipient: &Recipient, room: usize) -> Result<Shortened> {
        let mut footer = self.secrets.redact(&result.footer);
        let mut shortened = match &result.body {
            Raw::Command(output) => self.command(output, recipient),
            Raw::Outside { tool, text, failed } => self.outside(tool, text, *failed),
            Raw::File { file, wanted } => self.file(file, wanted, recipient, room, &mut footer)?,
            Raw::Excerpts { file, shown_as, excerpts } => self.excerpts(file, shown_as, excerpts, room, &mut footer),
            Raw::Several(parts) => self.several(parts, recipient, room),
            Raw::Listing(rows) => self.capped(listing::page(rows, &self.secrets, &self.recall)),
            Raw::Text(words) => self.capped(self.secrets.redact(words)),
            Raw::Start { text, characters } => self.start(self.secrets.redact(text), *characters),
            Raw::HeldBack { text, source } => {
                let capped = self.capped(self.secrets.redact(text));
                Shortened { savings: vec![Saving::new(*source, 0, tokens::count(&capped.text))], ..capped }
            }
            Raw::Error(error) => self.error(error),
        };
        // Reads are paged instead.
        if room < CAP && shortened.text.len() > room && shortened.subject.reads().is_empty() {
            self.cut_to(room, &mut shortened);
        }
        shortened.text += &footer;
        if let Subject::Read(read) = &shortened.subject
            && self.reader.is_bounce(read, recipient)
        {
            // A bounce costs what its full read does, which dedup may have lessened.
            shortened
                .savings
                .push(Saving::new(SavingSource::Bounce, 0, tokens::count(&shortened.text)).detail(&read.path));
        }
        Ok(shortened)
    }

    /// For a window that is too small for the usual cap.
    fn cut_to(&self, room: usize, result: &mut Shortened) {
        let id = self.recall.keep(result.text.as_bytes());
        let focus = if result.failed { cap::Focus::Failures } else { cap::Focus::Ends };
        result.text = cap::cap_at(room, &result.text, cap::Mark::Counted(id.as_deref()), focus).into_owned();
        result.recall_id = result.recall_id.take().or(id);
        result.is_whole = false;
    }

    /// For a tool's result, where a failure goes to the model as any result does.
    pub fn process_or_report(&self, result: &RawResult, recipient: &Recipient) -> Shortened {
        self.process(result, recipient).unwrap_or_else(|error| self.error(&error))
    }

    /// Why no filter is asked about this line's output, if none is.
    pub fn why_unfiltered(&self, line: &ClassifiedLine) -> Option<String> {
        let switched_off = self.filters_disabled.then(|| "[Bash] OutputFilterDisabled is set".to_owned());
        switched_off.or_else(|| filter::verbatim_reason(line))
    }

    fn command(&self, output: &CommandOutput, recipient: &Recipient) -> Shortened {
        let printed = self.secrets.redact_bytes(&output.printed);
        let asked_for = output.only.and_then(|end| self.one_end(&printed, end));
        let printed = asked_for.as_deref().unwrap_or(&printed);
        // Most short outputs need neither the plugins nor a parse of the line.
        let plugins = std::cell::LazyCell::new(|| self.current_plugins());
        let line = std::cell::LazyCell::new(|| filter::classify(&output.line, &plugins, &self.secrets));
        let original = text::of_output(printed);
        let mut shortened = if self.may_filter(&original) && filter::verbatim_reason(&line).is_none() {
            // Until a command has ended, the guard treats its errors as those of a failed one.
            let producer = Producer::Line { line: &line, exit_code: output.exit_code.unwrap_or(1) };
            filter::shorten(&plugins, &self.recall, &producer, self.reader.cwd(), printed, recipient.recall())
        } else {
            self.capped_output(printed)
        };
        let may_hide_exit_code = output.line.text().contains(['|', ';', '\n']);
        shortened.failed = output.exit_code.is_some_and(|code| {
            code != 0
                || may_hide_exit_code
                    && text::reports_failure(&shortened.text)
                    && filter::hides_a_tools_exit_code(&line)
        });
        if !output.is_partial {
            let context = self.context_for_dedup(recipient).filter(|_| self.may_filter(&original));
            let find = |code| reruns::check_in(&plugins, &line, self.reader.cwd(), code, &original);
            let check = output.exit_code.filter(|_| context.is_some()).and_then(find);
            if let Some(changes) =
                check.as_ref().zip(context).and_then(|(now, context)| reruns::changes(now, &context.checks))
            {
                shortened.text.insert_str(0, &changes);
            }
            shortened.subject =
                Subject::Command { line: self.secrets.redact(output.line.text()), check: check.map(Box::new) };
        }
        // The host states how the command ended, after any filter has had its say.
        if let Some(status) = &output.status {
            let gap = if shortened.text.is_empty() || shortened.text.ends_with('\n') { "" } else { "\n" };
            let report = CommandReport {
                line: &self.secrets.redact(output.line.text()),
                output: &original,
                exit_code: output.exit_code,
                cwd: self.reader.cwd(),
                home: self.reader.home(),
            };
            // Words about a denied write may be what the model asked to see, as in `grep denied log`.
            let blame = output.sandbox.blame(&report).filter(|_| {
                output.exit_code != Some(0) || filter::may_hide_a_failed_tool(&line) || complains(&line, &original)
            });
            let advice = blame.map(|blame| format!("; {blame}")).unwrap_or_default();
            shortened.text += &format!("{gap}[{status}{advice}]");
        }
        shortened
    }

    fn outside(&self, tool: &str, result: &str, failed: bool) -> Shortened {
        let result = self.secrets.redact(result);
        let mut shortened = if self.may_filter(&result) {
            let (plugins, producer) = (self.current_plugins(), Producer::tool(tool, failed));
            filter::shorten(&plugins, &self.recall, &producer, self.reader.cwd(), result.as_bytes(), "recall")
        } else {
            self.capped(result)
        };
        if failed {
            shortened.text.insert_str(0, "Error: ");
        }
        Shortened { failed, ..shortened }
    }

    fn file(
        &self,
        file: &TextFile,
        wanted: &Wanted,
        recipient: &Recipient,
        room: usize,
        footer: &mut String,
    ) -> Result<Shortened> {
        let content = self.secrets.redact(&file.decoded.text);
        let mut shortened = self.reader.read(file, content, wanted, self.plugins.as_deref(), &self.recall, room)?;
        if let Some(caveat) = file.decoded.caveat() {
            footer.insert_str(0, &format!("{}[{caveat}]\n", if shortened.text.ends_with('\n') { "" } else { "\n" }));
        }
        if self
            .context_for_dedup(recipient)
            .is_some_and(|context| dedup::apply(&mut shortened, &context.reads, &self.recall))
        {
            footer.clear();
        }
        Ok(shortened)
    }

    fn excerpts(
        &self,
        file: &TextFile,
        name: &str,
        excerpts: &[Excerpt],
        room: usize,
        footer: &mut String,
    ) -> Shortened {
        let content = self.secrets.redact(&file.decoded.text);
        let text = self.secrets.redact(&page::excerpts(&self.recall, name, &content, excerpts, room));
        footer.extend(file.decoded.caveat().map(|caveat| format!("[{caveat}]\n")));
        let read = FileRead {
            path: file.name.clone(),
            range: excerpts.first().zip(excerpts.last()).map(|(first, last)| (first.lines.start, last.lines.end)),
            mode: EXCERPTS.to_owned(),
            file_hash: file.hash(),
            file_bytes: content.len(),
            hash: pando_base::hash(text.as_bytes()),
            bytes: text.len(),
            ..FileRead::default()
        };
        Shortened { text, subject: Subject::Reads { reads: vec![read] }, ..Shortened::default() }
    }

    /// It has failed only if all of them have.
    fn several(&self, parts: &[(String, RawResult)], recipient: &Recipient, room: usize) -> Shortened {
        let (mut all, mut reads) = (Shortened { failed: true, ..Shortened::default() }, Vec::new());
        for (at, (heading, part)) in parts.iter().enumerate() {
            let left = room.saturating_sub(all.text.len());
            if all.text.len() > LONGEST_OF_SEVERAL || left < room / 4 {
                all.text += &format!(
                    "[that is enough for one call; view the last {} again]\n",
                    text::plural(parts.len() - at, "file")
                );
                break;
            }
            let one = self.shorten(part, recipient, left).unwrap_or_else(|error| self.error(&error));
            all.text.extend((!heading.is_empty()).then(|| format!("[{}]\n", self.secrets.redact(heading))));
            all.text.extend([one.text.as_str(), if one.text.ends_with('\n') { "" } else { "\n" }]);
            all.failed &= one.failed;
            all.savings.extend(one.savings);
            all.refers_to.extend(one.refers_to);
            reads.extend_from_slice(one.subject.reads());
        }
        Shortened { subject: Subject::Reads { reads }, ..all }
    }

    fn error(&self, error: &Error) -> Shortened {
        let message = self.secrets.redact(&error.to_string());
        Shortened { text: format!("Error: {}", text::head(&message, CAP)), failed: true, ..Shortened::default() }
    }

    fn current_plugins(&self) -> Arc<Plugins> {
        self.plugins
            .as_ref()
            .map(|registry| registry.current_without(&[Kind::Evaluator, Kind::Read]))
            .unwrap_or_default()
    }

    fn may_filter(&self, output: &str) -> bool {
        !self.filters_disabled && (filter::SHORTEST_FILTERED..=filter::LONGEST_FILTERED).contains(&output.len())
    }

    fn capped(&self, text: String) -> Shortened {
        self.capped_output(text.as_bytes())
    }

    fn capped_output(&self, output: &[u8]) -> Shortened {
        let original = text::of_output(output);
        let is_whole = original.len() <= CAP;
        let recall_id = (!is_whole).then(|| self.recall.keep(output)).flatten();
        Shortened {
            text: cap(&original, recall_id.as_deref()).into_owned(),
            is_whole,
            recall_id,
            ..Shortened::default()
        }
    }

    fn start(&self, content: String, characters: usize) -> Shortened {
        let Some((end, _)) = content.char_indices().nth(characters) else { return self.capped(content) };
        let kept = text::head(&content, end.min(CAP - ROOM_FOR_MARK));
        let recall_id = self.recall.keep(content.as_bytes());
        let way_back = recall_id.as_ref().map(|id| format!("; recall {id}")).unwrap_or_default();
        let size = text::plural(content[kept.len()..].chars().count(), "character");
        Shortened { text: format!("{kept}\n[{size} cut{way_back}]\n"), recall_id, ..Shortened::default() }
    }

    /// The first or the last lines, with a mark for the rest; `None` if none is to be cut.
    fn one_end(&self, printed: &[u8], end: End) -> Option<Vec<u8>> {
        let lines = || printed.split_inclusive(|byte| *byte == b'\n');
        let (End::FirstLines(kept) | End::LastLines(kept)) = end;
        let cut = lines().count().checked_sub(kept).filter(|cut| *cut > 0)?;
        let mark = format!("[{} cut; recall {}]\n", text::plural(cut, "line"), self.recall.keep(printed)?);
        let mark = [mark.as_bytes()].into_iter();
        Some(match end {
            End::FirstLines(_) => lines().take(kept).chain(mark).flatten().copied().collect(),
            End::LastLines(_) => mark.chain(lines().skip(cut)).flatten().copied().collect(),
        })
    }
}

/// Whether the shell or one of the line's programs has put its name before a message, as in `tee: x: Permission denied`.
fn complains(line: &ClassifiedLine, output: &str) -> bool {
    let is_own = |name: &str| {
        ["bash", "/bin/sh"].contains(&name) || line.commands.iter().any(|command| command.program() == name)
    };
    output.lines().filter_map(|message| message.split_once(": ")).any(|(name, _)| is_own(name))
}
