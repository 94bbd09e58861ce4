//! What the tests share.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Output};
use std::sync::mpsc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use littlepool::{Builder, Pool, TaskBuilder};

pub const PATIENCE: Duration = Duration::from_secs(25);
pub const ANY_PORT: &str = "127.0.0.1:0";

/// Names that break a label or a page unless they are escaped.
pub const AWKWARD_NAMES: [&str; 7] = [
    "<img src=x onerror=\"document.title='ran'\">",
    "</td><script>document.title='ran'</script>",
    "a\"} 1\nforged_series 1",
    r"a\b",
    r"a\\b",
    "ends\\\"\\",
    "λ \0 \r\t &amp; 池",
];

pub fn named(name: &str) -> Builder {
    Pool::builder().name(name)
}

pub fn registered(builder: Builder) -> Pool {
    let pool = builder.build().unwrap();
    littlepool_metrics::register(&pool);
    pool
}

/// Starts a task that holds its worker until the result is dropped.
#[track_caller]
pub fn occupy(task: TaskBuilder<'_>) -> mpsc::Sender<()> {
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    task.spawn_blocking(move || (started.send(()), released.recv()));
    has_started.recv_timeout(PATIENCE).unwrap();
    release
}

/// Prints no message.
pub fn panic_quietly() {
    std::panic::resume_unwind(Box::new("on purpose"));
}

/// The value of `littlepool_{series}` in a scrape's text.
pub fn value_in(text: &str, series: &str) -> Option<f64> {
    let prefix = format!("littlepool_{series} ");
    text.lines()
        .find_map(|line| line.strip_prefix(&prefix))
        .map(|value| value.parse().unwrap())
}

pub fn value(series: &str) -> Option<f64> {
    value_in(&littlepool_metrics::render(), series)
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for: {what}");
        sleep(Duration::from_millis(25));
    }
}

/// Sends these bytes, and gives all that comes back.
pub fn exchange(address: SocketAddr, request: &[u8]) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut response = Vec::new();
    // A server may hang up on a bad request before it has all of it.
    let _ = stream.write_all(request);
    let _ = stream.read_to_end(&mut response);
    String::from_utf8(response).unwrap()
}

/// The body of a successful response.
#[track_caller]
pub fn get(address: SocketAddr, path: &str) -> String {
    let response = exchange(address, format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes());
    assert!(response.starts_with("HTTP/1.0 200"), "{path}: {response}");
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

const IS_CHILD: &str = "LITTLEPOOL_TEST_CHILD";

pub fn is_child() -> bool {
    std::env::var_os(IS_CHILD).is_some()
}

/// Runs the calling test again, alone in a process where [`is_child`] holds.
pub fn child() -> Command {
    child_from(&std::env::current_exe().unwrap())
}

/// The same, from a copy of this program.
pub fn child_from(program: &std::path::Path) -> Command {
    let mut command = Command::new(program);
    let test = std::thread::current().name().unwrap().to_owned();
    command
        .args([&test, "--exact", "--include-ignored", "--nocapture"])
        .env(IS_CHILD, "1");
    command
}

/// For tests about what a process has only one of, such as its recorder.
pub fn in_own_process(test: impl FnOnce()) {
    if is_child() {
        test();
    } else {
        assert!(succeed(&mut child()).contains("1 passed"));
    }
}

/// Runs a command, and gives what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (stdout, stderr) = (
        String::from_utf8_lossy(&stdout),
        String::from_utf8_lossy(&stderr),
    );
    assert!(status.success(), "{command:?}\n{stdout}\n{stderr}");
    stdout.into_owned()
}

/// A process that ends with the test, pass or fail.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(
            command
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A figure from this process's `/proc` status, such as `Threads`.
#[cfg(target_os = "linux")]
pub fn process_status(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}
