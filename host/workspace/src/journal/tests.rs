//! An agent and a person take turns on one tree, among kills, resumes, reverts and undos.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use pando_config::Places;
use proptest::prelude::*;
use tokio_util::sync::CancellationToken;

use super::*;

const FILES: [&str; 4] = ["a", "b", "sub/c", "sub/deep/d"];
const LINES: usize = 7;

type Texts = BTreeMap<&'static str, String>;

#[derive(Debug, Clone, Copy)]
enum Edit {
    /// Puts a line that no other edit writes at this place, in a file that it creates if need be.
    Line(usize),
    Replace,
    Remove,
}

#[derive(Debug, Clone)]
enum Event {
    Tool(usize, Edit),
    Command(usize, Edit),
    KilledCommand(usize, Edit),
    Person(usize, Edit),
    NextIteration,
    Stop,
    Revert { to: u32, only: Option<usize> },
    Undo,
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let edit = || {
        (
            0..FILES.len(),
            prop_oneof![6 => (0..LINES).prop_map(Edit::Line), 1 => Just(Edit::Replace), 1 => Just(Edit::Remove)],
        )
    };
    let event = prop_oneof![
        3 => edit().prop_map(|(file, edit)| Event::Tool(file, edit)),
        3 => edit().prop_map(|(file, edit)| Event::Command(file, edit)),
        1 => edit().prop_map(|(file, edit)| Event::KilledCommand(file, edit)),
        5 => edit().prop_map(|(file, edit)| Event::Person(file, edit)),
        1 => Just(Event::NextIteration),
        1 => Just(Event::Stop),
        3 => (0..3u32, prop::option::weighted(0.3, 0..FILES.len())).prop_map(|(to, only)| Event::Revert { to, only }),
        2 => Just(Event::Undo),
    ];
    prop::collection::vec(event, 1..24)
}

struct World {
    _folder: tempfile::TempDir,
    journal: Journal,
    /// `None` while the goal is stopped.
    tracker: Option<Tracker>,
    step: u32,
    edits: usize,
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [cwd, config, data] =
            ["project", "config", "data"].map(|name| folder.path().canonicalize().unwrap().join(name));
        fs::create_dir(&cwd).unwrap();
        let notices = Notices::default();
        notices.listen(|warning| panic!("{warning}"));
        let places =
            Places { cwd, config, data, home: Some(folder.path().canonicalize().unwrap()), ..Places::default() };
        let config = Arc::new(Config::load(places, false, &notices).unwrap());
        let gate = Arc::new(Gate::new(config.clone(), config.secrets(), None));
        let journal = Journal::new(config.clone(), config.secrets(), gate, notices);
        let mut world = Self { _folder: folder, journal, tracker: None, step: 0, edits: 0 };
        world.change("person", 0, Edit::Line(0));
        world.change("person", 2, Edit::Line(0));
        world
    }

    fn work(&self, step: u32) -> Work {
        Work { id: "goal".into(), step, conversation: "talk".into() }
    }

    fn texts(&self) -> Texts {
        FILES
            .into_iter()
            .filter_map(|name| Some((name, fs::read_to_string(self.journal.root().join(name)).ok()?)))
            .collect()
    }

    fn edited(&mut self, by: &str, file: usize, edit: Edit) -> Option<String> {
        self.edits += 1;
        let line = format!("{by} {}", self.edits);
        let old =
            self.texts().remove(FILES[file]).unwrap_or_else(|| (0..LINES).map(|n| format!("line {n}\n")).collect());
        let mut lines: Vec<_> = old.lines().collect();
        match edit {
            Edit::Line(at) if at < lines.len() => lines[at] = &line,
            Edit::Line(_) => lines.push(&line),
            Edit::Replace => lines = vec![&line],
            Edit::Remove => return None,
        }
        Some(lines.join("\n") + "\n")
    }

    fn change(&mut self, by: &str, file: usize, edit: Edit) {
        let path = self.journal.root().join(FILES[file]);
        match self.edited(by, file, edit) {
            Some(text) => pando_base::files::write_atomically(&path, text.as_bytes()).unwrap(),
            None => drop(fs::remove_file(path)),
        }
    }

    fn running(&mut self) -> &Tracker {
        if self.tracker.is_none() {
            self.step += 1;
            let tracker = Tracker::new(self.journal.clone());
            tracker.set_work(self.work(self.step));
            if self.step > 1 {
                tracker.scan(&CancellationToken::new());
            }
            self.tracker = Some(tracker);
        }
        self.tracker.as_ref().unwrap()
    }

    fn play(&mut self, event: &Event) -> Vec<Restored> {
        match *event {
            Event::Person(file, edit) => self.change("person", file, edit),
            Event::Tool(file, edit) => {
                let (path, old) = (self.journal.root().join(FILES[file]), self.texts().remove(FILES[file]));
                let new = self.edited("agent", file, edit).unwrap_or_default().into_bytes();
                let write = || Ok(pando_base::files::write_atomically(&path, &new).map(|()| new.clone())?);
                self.running().edit(&path, old.as_ref().map(String::as_bytes), &new, write).unwrap();
            }
            Event::Command(file, edit) => {
                self.running().start_writing("agent", &Named::default(), &CancellationToken::new());
                self.change("agent", file, edit);
                self.running().stop_writing("agent");
            }
            Event::KilledCommand(file, edit) => {
                self.running().start_writing("agent", &Named::default(), &CancellationToken::new());
                self.change("agent", file, edit);
                // A killed process leaves its heartbeat's file behind, and nothing else.
                let heartbeat =
                    self.journal.config.data_folder.join("running").read_dir().unwrap().next().unwrap().unwrap().path();
                let bytes = fs::read(&heartbeat).unwrap();
                self.tracker = None;
                fs::write(heartbeat, bytes).unwrap();
            }
            Event::NextIteration => {
                self.running();
                self.step += 1;
                let work = self.work(self.step);
                self.running().set_work(work);
            }
            Event::Stop => self.tracker = None,
            Event::Revert { to, only } => {
                self.tracker = None;
                let selection = Selection(only.map(|file| FILES[file].into()).into_iter().collect());
                let work = self.work(self.step + 1);
                return self.journal.revert(&work, to.min(self.step), &selection, OnConflict::Overwrite).unwrap();
            }
            Event::Undo => {
                self.tracker = None;
                return self.journal.undo(&self.work(self.step + 1)).unwrap().unwrap_or_default();
            }
        }
        Vec::new()
    }
}

fn persons_lines(texts: &Texts) -> BTreeSet<String> {
    texts.values().flat_map(|text| text.lines()).filter(|line| line.starts_with("person")).map(str::to_owned).collect()
}

proptest! {
    #[test]
    fn whatever_the_person_wrote_can_be_reached_again(events in events()) {
        let (mut world, mut lost, mut touched) = (World::new(), BTreeSet::new(), BTreeSet::new());
        let mut was_killed = false;
        for event in &events {
            let before = world.texts();
            let report = world.play(event);
            let after = world.texts();
            let is_restore = matches!(event, Event::Revert { .. } | Event::Undo);
            if let Event::Tool(file, _) | Event::Command(file, _) | Event::KilledCommand(file, _) = event {
                touched.insert(FILES[*file]);
            }
            // What is saved just as a command is killed may be that command's, and is reverted only by name.
            was_killed |= matches!(event, Event::KilledCommand(..));
            if let (Event::Revert { only: Some(file), .. }, true) = (event, was_killed) {
                touched.insert(FILES[*file]);
            }
            for name in FILES.into_iter().filter(|name| is_restore && before.get(name) != after.get(name)) {
                prop_assert!(touched.contains(name), "{name} is only the person's");
                prop_assert!(report.iter().any(|one| one.path == Path::new(name) && one.is_written()), "{name} is not named");
            }
            prop_assert!(!report.iter().any(|one| matches!(one.fate, Fate::Failed(_))), "{report:?}");
            lost = &lost - &persons_lines(&after);
            if !matches!(event, Event::Person(..)) {
                lost.extend(&persons_lines(&before) - &persons_lines(&after));
            }
        }
        let undos = std::iter::repeat_n(Event::Undo, 2 * events.len());
        let by_name = |file| std::iter::repeat_n(Event::Revert { to: 0, only: Some(file) }, events.len());
        for event in undos.chain((0..FILES.len()).flat_map(by_name)) {
            if !lost.is_empty() {
                world.play(&event);
                lost = &lost - &persons_lines(&world.texts());
            }
        }
        prop_assert!(lost.is_empty(), "{lost:?} cannot be reached");
    }

    #[test]
    fn undos_take_reverts_back_exactly_and_in_order(events in events(), targets in prop::collection::vec(0..4u32, 1..5)) {
        let (mut world, mut earlier) = (World::new(), Vec::new());
        for event in &events {
            world.play(event);
        }
        for to in targets {
            let before = world.texts();
            let report = world.play(&Event::Revert { to, only: None });
            earlier.extend(report.iter().any(Restored::is_written).then_some(before));
        }
        for before in earlier.into_iter().rev() {
            world.play(&Event::Undo);
            prop_assert_eq!(world.texts(), before);
        }
    }

    #[test]
    fn the_diff_holds_all_of_the_agents_lines_and_none_of_the_persons(events in events()) {
        let mut world = World::new();
        for event in events.iter().filter(|event| !matches!(event, Event::Revert { .. } | Event::Undo | Event::KilledCommand(..))) {
            world.play(event);
        }
        let diffs = world.journal.diff(Scope::all_of("goal"), &Selection::default(), Binaries::Named).unwrap();
        let patch: String = diffs.into_iter().map(|diff| diff.patch).collect();
        prop_assert!(!patch.contains("\n+person"), "{patch}");
        for line in world.texts().values().flat_map(|text| text.lines()).filter(|line| line.starts_with("agent")) {
            prop_assert!(patch.contains(&format!("\n+{line}\n")), "{line} is not in {patch}");
        }
    }
}

#[test]
fn an_edit_that_a_kill_kept_from_the_disk_does_not_hide_the_one_before() {
    let mut world = World::new();
    let (start, path) = (world.texts(), world.journal.root().join(FILES[0]));
    world.play(&Event::Tool(0, Edit::Replace));
    let (tracker, edited) = (world.tracker.take().unwrap(), fs::read(&path).unwrap());
    let killed = || tracker.edit(&path, Some(&edited), start[FILES[0]].as_bytes(), || panic!("killed"));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(killed)).is_err());
    world.play(&Event::Revert { to: 0, only: None });
    assert_eq!(world.texts(), start);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Each step is a turn of its own, a rewind, or both.
    #[test]
    fn a_rewind_reaches_any_earlier_state_however_many_came_between(
        steps in prop::collection::vec((0..FILES.len(), 0..LINES + 2, prop::option::weighted(0.4, 0..100usize)), 1..12)
    ) {
        let (mut world, mut states) = (World::new(), Vec::new());
        for (turn, (file, edit, back_to)) in steps.into_iter().enumerate() {
            states.push((world.journal.position().unwrap(), world.texts()));
            let work = Work { id: turn.to_string(), ..world.work(1) };
            world.running().set_work(work);
            world.play(&match edit.checked_sub(2) {
                Some(line) => Event::Tool(file, Edit::Line(line)),
                None => Event::Command(file, [Edit::Replace, Edit::Remove][edit]),
            });
            let Some(back_to) = back_to else { continue };
            states.push((world.journal.position().unwrap(), world.texts()));
            let ((position, wanted), now) = (&states[back_to % states.len()], world.texts());
            let differing: Vec<_> = FILES.into_iter().filter(|name| now.get(name) != wanted.get(name)).map(PathBuf::from).collect();
            prop_assert_eq!(world.journal.files_to_rewind("talk", &[*position]).unwrap(), [differing]);
            world.journal.rewind("talk", *position, |_| 1).unwrap();
            prop_assert_eq!(&world.texts(), wanted);
        }
    }
}
