//! A real terminal: a tmux server of the test's own.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::Scratch;

/// Says afterwards how the program ended, and whether the terminal's modes are as before.
const WRAPPER: &str =
    r#"before=$(stty -g); "$@"; code=$?; [ "$before" = "$(stty -g)" ] && echo "restored after $code"; read line"#;

pub(super) struct Tmux {
    socket: PathBuf,
}

impl Tmux {
    /// Runs a command with only its own variables, at 80×24.
    pub(super) fn start(scratch: &Scratch, command: &Command) -> Self {
        let tmux = Self { socket: tempfile::tempdir_in(&scratch.home).unwrap().keep().join("tmux") };
        let variables =
            command.get_envs().filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
        let mut start = tmux.command(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", WRAPPER, "sh"]);
        start
            .args(["env", "-i", "TERM=tmux-256color"])
            .args(variables)
            .arg(command.get_program())
            .args(command.get_args());
        assert!(start.current_dir(&scratch.work).status().expect("tmux is installed").success());
        tmux
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments);
        command
    }

    pub(super) fn run(&self, arguments: &[&str]) -> String {
        String::from_utf8(self.command(arguments).output().unwrap().stdout).unwrap()
    }

    pub(super) fn press(&self, key: &str) {
        self.run(&["send-keys", key]);
    }

    pub(super) fn enter(&self, text: &str) {
        self.run(&["send-keys", "-l", text]);
        self.press("Enter");
    }

    /// Waits until the screen shows `part`, and gives it.
    #[track_caller]
    pub(super) fn shows(&self, part: &str) -> String {
        self.wait(part, |screen| screen.contains(part))
    }

    /// Waits until the screen shows `part` and no work is going on.
    #[track_caller]
    pub(super) fn rests_at(&self, part: &str) -> String {
        self.wait(part, |screen| screen.contains(part) && screen.contains("Ask anything"))
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p"]);
            if holds(&screen) {
                return screen;
            }
            assert!(started.elapsed().as_secs() < 30, "no {what:?} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    #[track_caller]
    pub(super) fn assert_restored(&self, code: u8) -> String {
        let screen = self.shows(&format!("restored after {code}"));
        assert_eq!(self.run(&["display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"]), "0 0 1\n");
        screen
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}
