//! The `littlepool` command, run as its users run it.

mod baselines;
mod causes;
mod errors;
mod live;
mod logs;
mod made_up;
mod plan;
mod public_traces;
mod recordings;
mod report;
mod simulate;
mod what_if;

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder to run the command in.
struct Desk(TempDir);

impl Desk {
    /// A folder with `requests.csv` (200 requests in 2 s) and `counts.csv` (6,000 in 3 minutes).
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        let requests: String = (0..200).map(|row| format!("{},4\n", row * 10)).collect();
        desk.write("requests.csv", &format!("at_ms,took_ms\n{requests}"));
        let counts =
            "when,hits\n2024-03-01 10:00,1000\n2024-03-01 10:01,4500\n2024-03-01 10:02,500\n";
        desk.write("counts.csv", counts);
        desk
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_littlepool"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    #[track_caller]
    fn text(&self, line: &str) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(line).output().unwrap();
        assert!(
            status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, cause: &str) {
        let output = self.command(line).output().unwrap();
        assert_failed(&output, cause);
        assert!(output.stdout.is_empty(), "{line}");
    }
}

#[track_caller]
fn assert_failed(output: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(1 | 2)),
        "{cause}: {} {message}",
        output.status
    );
    assert!(message.contains(cause), "{cause:?} is not in {message:?}");
}

#[track_caller]
fn number(object: &Value, key: &str) -> f64 {
    object[key]
        .as_f64()
        .unwrap_or_else(|| panic!("no number at {key} in {object}"))
}
