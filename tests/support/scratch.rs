//! An empty home, data folder and project, and runs of the binary in them.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{MODEL, Model, Step};

pub(crate) const KEY: &str = "sk-test-0123456789abcdef";

pub(crate) struct Scratch {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    /// The project, and the working directory.
    pub work: PathBuf,
    pub data: PathBuf,
    /// First on the `PATH`.
    pub bin: PathBuf,
    /// The user's config, but for the provider.
    pub config: String,
    pub variables: Vec<(String, String)>,
}

pub(crate) struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked at"), "{err}");
        Self { code: output.status.code(), out, err }
    }

    /// Stdout of a run that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "stdout:\n{}\nstderr:\n{}", self.out, self.err);
        self.out
    }

    /// Stderr of a run that must have failed.
    #[track_caller]
    pub(crate) fn error(self) -> String {
        assert_ne!(self.code, Some(0), "stdout:\n{}", self.out);
        self.err
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("stdout is not JSON:\n{}\nstderr:\n{}", self.out, self.err))
    }
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [home, work, data, bin] =
            ["home", "the work é", "data", "bin"].map(|name| folder.path().canonicalize().unwrap().join(name));
        [&home, &work, &bin].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        Self { _folder: folder, home, work, data, bin, config: String::new(), variables: Vec::new() }
    }

    pub(crate) fn with_config(config: &str) -> Self {
        Self { config: config.to_owned(), ..Self::new() }
    }

    /// Writes a file of the project, or at an absolute path.
    pub(crate) fn write(&self, path: impl AsRef<std::path::Path>, content: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.work.join(path).exists()
    }

    /// Runs a line in the project, as the person.
    #[track_caller]
    pub(crate) fn shell(&self, line: &str) -> String {
        shell_in(&self.work, line)
    }

    /// Puts a shell script on the `PATH`.
    pub(crate) fn program(&self, name: &str, script: &str) {
        self.write(self.bin.join(name), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes the user's config, and gives the binary with a clean environment.
    pub(crate) fn command(&self, model: Option<&Model>, arguments: &[&str]) -> Command {
        let provider = model
            .map(|model| format!("[Providers.openai-compatible]\nBaseURL = '{}/v1'\nAPIKey = '{KEY}'\n", model.url));
        let (file, config) =
            (self.home.join(".pando.toml"), format!("{}\n{}", self.config, provider.unwrap_or_default()));
        if fs::read_to_string(&file).ok().as_ref() != Some(&config) {
            self.write(file, config);
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_pando"));
        command.args(arguments).current_dir(&self.work).env_clear().envs(model.map(|_| ("PANDO_MODEL", MODEL)));
        command
            .env("HOME", &self.home)
            .env("PANDO_DATA_DIR", &self.data)
            .env("PATH", format!("{}:{}", self.bin.display(), std::env::var("PATH").unwrap()));
        command.envs(self.variables.iter().cloned()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn pando(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(None, arguments).spawn().unwrap())
    }

    pub(crate) fn piped(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(None, arguments).stdin(Stdio::piped()).spawn().unwrap();
        // It may end before it has read anything.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Ran::of(child)
    }

    /// What the model would get if `command` had printed `output`.
    pub(crate) fn filter(&self, command: &str, exit_code: i32, output: impl AsRef<[u8]>) -> Ran {
        self.piped(&["filter", "apply", "--command", command, "--exit-code", &exit_code.to_string()], output)
    }

    /// Runs the binary with a model that plays these steps.
    pub(crate) fn play(&self, arguments: &[&str], steps: impl IntoIterator<Item = Step>) -> (Ran, Model) {
        let model = Model::start(steps);
        (Ran::of(self.command(Some(&model), arguments).spawn().unwrap()), model)
    }

    /// What each of these tool calls gives the model, with every call approved.
    #[track_caller]
    pub(crate) fn results(&self, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
        let (ran, model) = self.play(&["--yolo", "-p", "Look around"], steps);
        ran.ok();
        model.results()
    }

    pub(crate) fn gain(&self) -> Value {
        self.pando(&["gain", "--json"]).json()
    }

    /// A project whose `cargo test` passes once `calc.rs` adds. It takes a test's name to run only that one.
    pub(crate) fn calculator(&self) {
        self.write("calc.rs", "fn add(a: u8, b: u8) -> u8 {\n    a - b\n}\n");
        self.program("cargo", CARGO);
    }
}

/// What a line that must succeed prints. The machine's own git config has no say in it.
#[track_caller]
pub(crate) fn shell_in(folder: &std::path::Path, line: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", line]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    Ran::of(shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()).ok()
}

const CARGO: &str = r#"passed=0 failed=0 left_out=0
for name in adds $(seq -f 'case_%g' 40); do
  if [ -n "$2" ] && [ "$2" != $name ]; then left_out=$((left_out + 1))
  elif [ $name = adds ] && ! grep -q 'a + b' calc.rs; then failed=1; lines="${lines}test $name ... FAILED\n"
  else passed=$((passed + 1)); lines="${lines}test $name ... ok\n"; fi
done
sleep ${SLOW:-0}
printf "\nrunning $((passed + failed)) tests\n$lines\n"
[ $failed = 0 ] && result=ok || { result=FAILED; printf 'failures:\n\n---- adds stdout ----\n  left: -1\n right: 5\n\nfailures:\n    adds\n\n'; }
echo "test result: $result. $passed passed; $failed failed; 0 ignored; 0 measured; $left_out filtered out; finished in 0.01s"
[ $failed = 0 ] || { printf '\nerror: test failed, to rerun pass `--lib`\n'; exit 101; }"#;
