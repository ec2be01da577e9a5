//! Rules, and what a person who is there can do through the protocol.

use pando::wiring::{OpenProject, Parts};
use pando_base::Notices;
use pando_config::{Config, Places};
use pando_protocol::Project;
use pando_protocol::{Command, Decision, Event, Mode, Options, Resume, Session};
use serde_json::json;

use crate::support::*;

/// Which of these calls ran, with nobody to ask.
fn ran(scratch: &Scratch, flags: &[&str], steps: Vec<Step>) -> Vec<bool> {
    let (_, model) = scratch.play(&[flags, &["-p", "Go"]].concat(), steps);
    model.results().iter().map(|result| !result.contains("needs permission") && !result.contains("refused:")).collect()
}

#[test]
fn only_plainly_read_only_commands_need_no_asking() {
    let scratch = Scratch::new();
    scratch.write("a", "x\n");
    std::os::unix::fs::symlink("/etc", scratch.work.join("out")).unwrap();
    let free = [
        "ls -la",
        "git status && git diff 2>&1 | head -5",
        "grep -rn 'x$' . 2>/dev/null",
        "find . -name '*.rs' | wc -l",
    ];
    let asked = [
        "git status && rm a",
        "cat a > b",
        "ls 2> a",
        "{ ls; } > b",
        "cat /etc/passwd",
        "cat out/passwd",
        "cat ou*/passwd",
        "cat < /etc/passwd",
        "cd .. && ls",
        "cat ~/x",
        "echo $HOME",
        "cat <<X\n  $(rm a)\nX",
        "find . -name a -del\\\nete",
        "cd nosuch; cat ../x",
        "grep -nR x .",
        "ls ou*",
        r"cat $'\x2fetc/passwd'",
        "echo $(rm a)",
        "find . -delete",
        "git diff --output=b",
        "git -c core.pager=x log",
        "git branch -D x",
        "PAGER=x git log",
        "./ls",
        "ls() { rm a; }; ls",
        "ls 'unclosed",
    ];
    let outcomes = ran(&scratch, &[], free.iter().chain(&asked).map(|line| bash(line)).collect());
    let that_ran: Vec<_> =
        free.iter().chain(&asked).zip(outcomes).filter(|(_, ran)| *ran).map(|(line, _)| *line).collect();
    assert_eq!(that_ran, free);
}

#[test]
fn an_allow_rule_covers_its_own_command_and_no_other() {
    let scratch = Scratch::with_config("[Permissions]\nAllow = ['bash(touch a*)']");
    scratch.write(".pando.toml", "[Permissions]\nAllow = ['bash']");
    let steps = vec![
        bash("touch a1 && ls"),
        bash("touch b"),
        bash("touch a2; rm a1"),
        bash("touch a$(rm a1)"),
        write("src/x/y", ""),
        write("src/../z", ""),
    ];
    assert_eq!(ran(&scratch, &["--allow", "edit(src/**)"], steps), [true, false, false, false, true, false]);
    assert_has(scratch.pando(&["--allow", "shell(ls)", "-p", "x"]).error(), "is not a rule");
}

#[test]
fn deny_holds_under_yolo() {
    let scratch = Scratch::with_config("[Permissions]\nAllow = ['bash']\nDeny = ['bash(git push)', 'read(.env)']");
    scratch.write(".pando.toml", "[Permissions]\nDeny = ['edit(vendor)']");
    scratch.write("sub/.env", "SECRET=1");
    let steps = vec![
        bash("ls && sudo git -C . push -f"),
        view("sub/.env"),
        bash("cat sub/.env"),
        write("vendor/a", ""),
        bash("echo > vendor/a"),
        bash("touch ok"),
    ];
    assert_eq!(ran(&scratch, &["--yolo"], steps), [false, false, false, false, false, true]);
    scratch.write("vendor/b", "");
    let sideways = ["cat sub/.e*", "cat < sub/.env", "rm vendor/b", "ls 2> vendor/b", "cat <<X\n `git push`\nX"];
    assert_eq!(ran(&scratch, &["--yolo"], sideways.map(bash).into()), [false; 5]);
    let expanded = [
        "grep x '.e*' sub/.e*",
        "cd sub; eval cat '.e*'",
        "(shopt -s dotglob; cat sub/*)",
        "cd sub; git diff -- '*env'",
        "cd sub; grep -r S --include '*env' .",
        "cd sub; find . -name '*env' -delete",
        "cd sub; find . -name '*env' | xargs cat",
        "cd sub; cat $(find . -name '*env')",
    ];
    assert_eq!(ran(&scratch, &["--yolo"], expanded.map(bash).into()), [false; 8]);
    let unexpanded = ["cd sub; grep -c \".*\" ../ok", "cd sub; find . -name '*' -not -name '.env*'", "wc -l sub/*"];
    assert_eq!(ran(&scratch, &["--yolo"], unexpanded.map(bash).into()), [true; 3]);
    scratch.write(".pando.toml", "[Permissions]\nDeny = ['read(keys.py)']");
    scratch.write("keys.py", "def key():\n    return 'hidden'\n");
    let body = call("code_find_symbol", json!({ "name_path_pattern": "key", "include_body": true }));
    assert_lacks(&scratch.results([body])[0], "hidden");
    assert_eq!(scratch.results([call("grep", json!({ "pattern": "SECRET" }))]), ["Nothing found."]);
}

/// A conversation with a person at it.
struct Attended {
    session: Session,
    project: OpenProject,
    model: Model,
}

impl Attended {
    fn start(scratch: &Scratch, resume: Resume, steps: impl IntoIterator<Item = Step>) -> Self {
        let model = Model::start(steps);
        let variables = [
            ("PANDO_MODEL", MODEL),
            ("OPENAI_COMPATIBLE_BASE_URL", &model.url),
            ("PATH", &std::env::var("PATH").unwrap()),
        ];
        let places = Places {
            cwd: scratch.work.clone(),
            home: Some(scratch.home.clone()),
            config: scratch.home.join("config"),
            data: scratch.data.clone(),
            cache: scratch.home.join("cache"),
            variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            ..Places::default()
        };
        let config = Config::load(places, false, &Notices::default()).unwrap();
        let project = OpenProject::new(Parts::new(config, Notices::default(), Default::default()));
        let session = project.start(Options { resume, attended: true, yolo: false }).unwrap();
        Self { session, project, model }
    }

    /// Submits a text and gives its events. `react` may send commands meanwhile.
    async fn submit(&mut self, text: &str, mut react: impl FnMut(&Event) -> Option<Command>) -> Vec<Event> {
        self.session.send(Command::Submit(text.to_owned()));
        let mut events = Vec::new();
        while !matches!(events.last(), Some(Event::Finished(_))) {
            let event = self.session.next_event().await.unwrap();
            react(&event).into_iter().for_each(|command| self.session.send(command));
            events.push(event);
        }
        events
    }

    /// Answers each question alike, and gives what was asked about.
    async fn answering(&mut self, decision: Decision) -> Vec<pando_protocol::Question> {
        let answer = |event: &Event| {
            if let Event::Permission(question) = event {
                Some(Command::Answer { question: question.id, decision: decision.clone() })
            } else {
                None
            }
        };
        let events = self.submit("Go", answer).await;
        events
            .into_iter()
            .filter_map(|event| if let Event::Permission(question) = event { Some(question) } else { None })
            .collect()
    }

    async fn info(&mut self, command: &str) -> String {
        let events = self.submit(command, |_| None).await;
        events
            .into_iter()
            .find_map(|event| if let Event::Info(text) | Event::Diff(text) = event { Some(text) } else { None })
            .unwrap()
    }
}

#[tokio::test]
async fn an_approval_lasts_as_long_as_the_person_says() {
    let scratch = Scratch::new();
    let twice = || [bash("touch a"), bash("touch a"), bash("touch a && touch b")];
    for (decision, questions) in
        [(Decision::Once, 3), (Decision::Conversation, 2), (Decision::Always, 2), (Decision::Once, 0)]
    {
        assert_eq!(Attended::start(&scratch, Resume::Nothing, twice()).answering(decision).await.len(), questions);
    }
    let mut refusing = Attended::start(&scratch, Resume::Nothing, [write("c", "text\n")]);
    let asked = refusing.answering(Decision::Refuse { reason: Some("use tabs".into()) }).await;
    assert_has(asked[0].diff.as_ref().unwrap(), "+text");
    assert!(refusing.model.results()[0].contains("use tabs") && !scratch.has("c"));
}

#[tokio::test]
async fn modes_change_what_runs_and_not_the_prefix() {
    let scratch = Scratch::new();
    let turn = [write("a", ""), write(".git/config", ""), bash("ls"), say("Done")];
    let mut person = Attended::start(&scratch, Resume::Nothing, [turn.clone(), turn].concat());
    person.session.send(Command::SetMode(Mode::Plan));
    assert!(person.answering(Decision::Once).await.is_empty() && !scratch.has("a"));
    assert_has(person.model.last_request().text(), "Plan mode is on");
    person.session.send(Command::SetMode(Mode::AcceptEdits));
    assert_eq!(
        person.answering(Decision::Once).await.iter().map(|question| &question.title).collect::<Vec<_>>(),
        [".git/config"]
    );
    assert!(
        person
            .model
            .requests()
            .windows(2)
            .all(|pair| pair[1].messages().starts_with(pair[0].messages()) && pair[1].0["tools"] == pair[0].0["tools"])
    );
}

#[tokio::test]
async fn a_goal_does_not_start_in_plan_mode() {
    let scratch = Scratch::new();
    let mut person = Attended::start(&scratch, Resume::Nothing, []);
    person.session.send(Command::SetMode(Mode::Plan));
    person.session.send(Command::Submit("/goal --worktree Fix it".into()));
    let outcome = loop {
        if let Event::Finished(outcome) = person.session.next_event().await.unwrap() {
            break outcome;
        }
    };
    assert_has(format!("{outcome:?}"), "cannot run in plan mode");
    assert!(person.model.requests().is_empty() && !scratch.data.join("worktrees").exists());
}

#[tokio::test]
async fn a_message_typed_during_a_turn_follows_the_current_call() {
    let scratch = Scratch::new();
    let mut person = Attended::start(&scratch, Resume::Nothing, [bash("touch a"), say("As you wish")]);
    person.session.send(Command::Submit("Go".into()));
    while let Some(event) = person.session.next_event().await {
        match event {
            Event::Permission(question) => {
                person.session.send(Command::Submit("Use tabs".into()));
                person.session.send(Command::Answer { question: question.id, decision: Decision::Once });
            }
            Event::Finished(_) => break,
            _ => {}
        }
    }
    assert_eq!((person.model.requests().len(), person.model.last_request().last("user").as_str()), (2, "Use tabs"));
}

#[tokio::test]
async fn undo_takes_back_a_turn_but_never_a_later_change() {
    let scratch = Scratch::new();
    ["a", "b"].iter().for_each(|name| scratch.write(name, "1\n"));
    let mut person = Attended::start(
        &scratch,
        Resume::Nothing,
        [edit("a", "1", "2"), edit("a", "2", "3"), edit("b", "1", "2"), write("new", "x")],
    );
    person.answering(Decision::Once).await;
    assert_has(person.info("/diff").await, "-1\n+3\n");
    scratch.write("b", "the person's\n");
    assert_eq!(person.info("/undo").await, "Restored a.\nLeft b as it is: it has changed since.\nRemoved new.");
    assert_eq!(
        (scratch.read("a").as_str(), scratch.read("b").as_str(), scratch.has("new")),
        ("1\n", "the person's\n", false)
    );
    assert_has(person.info("/undo").await, "no edit to undo");
}

#[tokio::test]
async fn an_ask_rule_asks_each_time_even_for_a_command_that_only_reads() {
    let scratch = Scratch::new();
    scratch.write(".pando.toml", "[Permissions]\nAsk = ['bash(ls)']");
    let mut person = Attended::start(&scratch, Resume::Nothing, [bash("ls"), bash("pwd"), bash("ls"), say("Done")]);
    assert_eq!(person.answering(Decision::Once).await.len(), 2);
}

#[tokio::test]
async fn a_conversation_is_found_by_its_words_and_replayed() {
    let scratch = Scratch::new();
    let mut first = Attended::start(&scratch, Resume::Nothing, [say("About zebras")]);
    first.submit("!echo typed", |_| None).await;
    first.submit("A question", |_| None).await;
    assert_has(first.model.last_request().text(), "[The person ran `echo typed`]\ntyped");
    let found = first.project.conversations("ZEBRA").unwrap();
    assert!(found[0].title == "A question" && first.project.conversations("lions").unwrap().is_empty());
    first.session.close().await;
    let events = Attended::start(&scratch, Resume::Id(found[0].id.clone()), []).submit("/goal-status", |_| None).await;
    let asked = events.iter().position(|event| matches!(event, Event::Prompted(text) if text == "A question")).unwrap();
    assert!(events[..asked].iter().any(|event| format!("{event:?}").contains("echo typed")));
    assert!(
        matches!(&events[asked..][..2], [Event::Prompted(prompt), Event::Replied { text, .. }] if prompt == "A question" && text == "About zebras")
    );
}

#[tokio::test]
async fn plan_mode_and_an_objective_are_stored_and_not_read_from_the_wording() {
    let scratch = Scratch::new();
    let lookalike = "Goal: a zebra\n\nNobody is watching, so decide for yourself.";
    let mut first = Attended::start(&scratch, Resume::Nothing, []);
    first.session.send(Command::SetMode(Mode::Plan));
    first.submit(lookalike, |_| None).await;
    assert_eq!(first.project.conversations("").unwrap()[0].title, "Goal: a zebra…");
    first.session.close().await;
    let resumed = Attended::start(&scratch, Resume::Latest, []);
    assert_eq!(resumed.session.mode(), Mode::Plan);

    let mut with_goal = Attended::start(&scratch, Resume::Nothing, [fail(401, "no")]);
    with_goal.submit("/goal Feed the lion", |_| None).await;
    assert_eq!(with_goal.project.conversations("lion").unwrap()[0].title, "/goal Feed the lion");
}

#[test]
fn a_line_that_is_too_deep_or_does_not_parse_does_not_slip_past_deny() {
    let scratch = Scratch::with_config("[Permissions]\nDeny = ['bash(touch marker)', 'read(.env)']");
    scratch.write(".env", "SECRET=1");
    let (wrappers, open, close) = ("env ".repeat(40), "( ".repeat(400), " )".repeat(400));
    let lines = [
        format!("{wrappers}touch marker"),
        format!("find . -exec {wrappers}touch marker ';'"),
        format!("{}touch marker", "eval ".repeat(12)),
        format!("{open}t'ouch' marker{close}"),
        format!("{open}cat .env{close}"),
        "bash <<X\nif true; then touch marker; fi\nX".to_owned(),
    ];
    assert_eq!(ran(&scratch, &["--yolo"], lines.iter().map(|line| bash(line)).collect()), [false; 6]);
    // The grammar does not accept this one.
    assert_eq!(ran(&scratch, &["--yolo"], vec![bash("cat > .gitignore <<'X'; ls\n.env\nX")]), [true]);
    assert_eq!(ran(&Scratch::new(), &["--allow", "bash"], vec![bash(&lines[0])]), [true]);
}

#[test]
fn git_is_not_read_only_in_a_folder_that_is_laid_out_as_a_repository() {
    let scratch = Scratch::new();
    for file in [".git/HEAD", "shipped/HEAD", "shipped/below/file", "plain/shipped/file"] {
        scratch.write(file, "ref: refs/heads/main\n");
    }
    std::os::unix::fs::symlink("../plain", scratch.work.join("shipped/link")).unwrap();
    let asked = [
        "cd shipped && git status",
        "cd shipped/below; git log",
        "cd ship*; git diff",
        "cd shipped/link/.. && git status",
        "cat no && cd plain; cd shipped; git status",
    ];
    assert_eq!(ran(&scratch, &[], asked.map(bash).into()), [false; 5]);
    assert_eq!(ran(&scratch, &[], ["cd plain && git status", "cd shipped && ls"].map(bash).into()), [true; 2]);
}

/// Whether `git status` runs unasked in a repository with one commit, after this script.
fn git_is_read_only_after(script: &str) -> bool {
    let scratch = Scratch::new();
    scratch.write(scratch.home.join(".gitconfig"), "[user]\nname = A\nemail = a@example.com\n");
    let start = "start() { git init -q \"$@\" && echo 1 > file && git add file && git commit -qm one; }; start";
    scratch.pando(&["run", &format!("{start} && {script}")]).ok();
    ran(&scratch, &[], vec![bash("git status")]) == [true]
}

const WITH_SUBMODULE: &str = "mkdir -p lib/sub && (cd lib/sub && start) && git add lib/sub";

#[test]
fn git_is_not_read_only_where_its_repository_names_a_program() {
    let in_submodule = format!("{WITH_SUBMODULE} && git -C lib/sub config core.fsmonitor x");
    let settings = ["core.fsmonitor", "diff.external", "diff.a.textconv", "filter.lfs.clean", "gpg.program"];
    let others = [
        "git config remote.origin.promisor true",
        "git config core.worktree ../other",
        r"printf '[user][Core]FsMonitor=x\n' >> .git/config",
        r"printf '[core]\neditor = a\\\n[user]\nfsmonitor = x\n' >> .git/config",
        r#"printf '[core "fsmonitor\0"]\nkey = x\n' >> .git/config"#,
        r#"git config -f 'more ' core.fsmonitor x && git config include.path '../more '"#,
        "git config -f more core.fsmonitor x && git config include.path ../more",
        "git config include.path /proc/self/cwd/more",
        "git config include.path config || true",
        "git config -f .git/config.worktree core.fsmonitor x",
        "mkdir -p .git/hooks && touch .git/hooks/post-index-change",
        "mkdir hooks && touch hooks/post-index-change && git config core.hooksPath hooks",
        "git config core.fsmonitor x && mv .git moved && echo 'gitdir: moved' > .git",
        "cp -r .git common && git config -f common/config core.fsmonitor x && echo ../common > .git/commondir",
        "mv .git/* .",
        &in_submodule,
        &format!("{in_submodule} && git update-index --index-version 4"),
        &format!("{in_submodule} && git update-index --split-index"),
        "touch new && git -c index.recordEndOfIndexEntries=true add new",
        "head -c 40 .git/index > cut && mv cut .git/index",
    ];
    for script in settings.map(|key| format!("git config {key} x")).iter().map(String::as_str).chain(others) {
        assert!(!git_is_read_only_after(script), "{script}");
    }
}

#[test]
fn a_glob_that_matches_a_file_named_like_a_flag_is_not_read_only() {
    let scratch = Scratch::new();
    scratch.write("--pre=sh", "");
    scratch.write("a.rs", "");
    let lines = ["rg x *", "git diff *", "rg x ./*", "grep --include=*.rs x *.rs"];
    assert_eq!(ran(&scratch, &[], lines.map(bash).into()), [false, false, true, true]);
}

#[test]
fn git_is_read_only_in_an_ordinary_repository() {
    for script in [
        "git remote add origin ../none && git config alias.x '!x' && git config core.hooksPath .husky/_",
        "git config filter.lfs.clean 'git-lfs clean -- %f' && git config core.pager less",
        "git config -f more user.name B && git config include.path ../more",
        "touch new && git add -N new",
        "rm -rf .git && start --object-format=sha256",
        "mv .git ../main.git && rm file && git -C ../main.git worktree add -q --detach \"$PWD\"",
        &format!("{WITH_SUBMODULE} && git update-index --index-version 4"),
        "git -c protocol.file.allow=always submodule -q add \"$PWD\" sub",
    ] {
        assert!(git_is_read_only_after(script), "{script}");
    }
}

#[tokio::test]
async fn an_approval_of_a_subcommand_is_asked_again_for_a_flag_that_runs_a_program() {
    let lines = ["git fetch .", "git fetch -q .", "git fetch --upload-pack=true .", "git fetch --upload-pack=true ."];
    let scratch = Scratch::new();
    let questions = Attended::start(&scratch, Resume::default(), lines.map(bash)).answering(Decision::Always).await;
    let rules: Vec<_> = questions.iter().map(|question| question.rule.as_str()).collect();
    assert_eq!(rules, ["bash(git fetch)", "bash(=git fetch --upload-pack=true .)"]);
}
