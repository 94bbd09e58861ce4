//! The wait profile, on real waits. Only two profiles run at once, so each test has its own process.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread::{self, sleep};
use std::time::Duration;

use littlepool::Pool;
use littlepool_metrics::{WaitError, profile_waits, serve};

use crate::support::*;

const BRIEFLY: Duration = Duration::from_millis(50);

static HELD: Mutex<()> = Mutex::new(());

/// Functions that keep a frame of their own in any build.
macro_rules! framed {
    ($(fn $name:ident($($argument:ident: $of:ty)?) $body:block)*) => {$(
        #[inline(never)]
        fn $name($($argument: $of)?) {
            black_box(&$body);
        }
    )*};
}

framed! {
    fn take_lock() { HELD.lock() }
    fn outer_call() { take_lock() }
    fn take_nap() { sleep(4 * PATIENCE) }
    fn read_reply(server: SocketAddr) { TcpStream::connect(server).unwrap().read(&mut [0]) }
    fn lock_file(file: File) { file.lock() }
    fn run_child(input: Stdio) { Command::new("cat").stdin(input).output() }
    fn receive(from: mpsc::Receiver<()>) { from.recv() }
    fn first_nap() { sleep(Duration::from_micros(300)) }
    fn second_nap() { sleep(Duration::from_micros(400)) }
}

fn spawn(pool: &Pool, kind: &str, work: impl FnOnce() + Send + 'static) {
    pool.task().kind(kind).spawn_blocking(work);
}

/// A server, and a pool whose one run waits for a lock.
fn locked() -> (SocketAddr, Pool) {
    std::mem::forget(HELD.lock());
    let pool = registered(named("db"));
    spawn(&pool, "load_user", outer_call);
    let address = serve(ANY_PORT).unwrap().local_addr();
    eventually("the run to block", || {
        get(address, "/waits?seconds=0.05&format=text").contains("100% blocked")
    });
    (address, pool)
}

fn status(address: SocketAddr, query: &str) -> String {
    let request = format!("GET /waits?{query} HTTP/1.0\r\n\r\n");
    exchange(address, request.as_bytes())[9..].to_owned()
}

#[test]
fn each_sort_of_wait_is_named_by_the_function_that_a_user_wrote() {
    in_own_process(|| {
        let pool = registered(named("db").workers(9..=9));
        let _held = HELD.lock();
        let silent = TcpListener::bind(ANY_PORT).unwrap();
        let (server, file) = (silent.local_addr().unwrap(), tempfile::NamedTempFile::new());
        let (file, (input, _open)) = (file.unwrap(), std::io::pipe().unwrap());
        file.as_file().lock().unwrap();
        let (same_file, (_sender, receiver)) = (file.reopen().unwrap(), mpsc::channel());
        static IS_OVER: AtomicBool = AtomicBool::new(false);

        spawn(&pool, "mutex", outer_call);
        spawn(&pool, "sleep", take_nap);
        spawn(&pool, "socket", move || read_reply(server));
        spawn(&pool, "file", move || lock_file(same_file));
        spawn(&pool, "child", move || run_child(input.into()));
        spawn(&pool, "channel", move || receive(receiver));
        pool.task().kind("future").spawn(async { take_nap() });
        spawn(&pool, "spin", || {
            while !IS_OVER.load(Relaxed) {
                std::hint::spin_loop()
            }
        });

        for (kind, expected) in [
            ("spin", "100% computing and 0% blocked"),
            ("mutex", "100% wait in `export::waits::take_lock` (lock"),
            ("sleep", "100% wait in `export::waits::take_nap` (sleep"),
            ("socket", "100% wait in `export::waits::read_reply` (socket"),
            ("file", "100% wait in `export::waits::lock_file` (file"),
            (
                "child",
                "100% wait in `export::waits::run_child` (child process",
            ),
            ("channel", "100% wait in `export::waits::receive` (lock"),
            ("future", "100% wait in `export::waits::take_nap` (sleep"),
        ] {
            eventually(expected, || {
                let text = profile_waits(BRIEFLY).unwrap().describe(kind);
                println!("{text:?}");
                text.is_some_and(|text| text.contains(expected))
            });
            IS_OVER.store(true, Relaxed);
        }
    });
}

#[test]
fn folded_stacks_go_from_the_kind_inwards_and_any_name_stays_one_frame() {
    in_own_process(|| {
        let (address, pool) = locked();
        let names = AWKWARD_NAMES.into_iter().chain(["a;b", "", "# 1"]);
        names.for_each(|name| spawn(&pool, name, take_nap));
        let mut folded = String::new();
        eventually("every kind", || {
            folded = get(address, "/waits?seconds=0.05");
            folded.matches("take_nap").count() == 10 && !folded.contains("[computing]")
        });
        assert_eq!(folded.lines().count(), 11, "{folded}");
        for line in folded.lines() {
            assert!(line.rsplit_once(' ').unwrap().1.parse::<u32>().unwrap() > 0);
            assert!(
                line.contains(';') && !line.starts_with([';', '#']),
                "{line}"
            );
        }
        assert!(folded.contains("\na_b;"), "{folded}");
        let line = folded.lines().find(|it| it.starts_with("load_user;"));
        let at = |function| line.unwrap().find(function).expect(function);
        assert!(at("outer_call") < at("take_lock") && at("take_lock") < at("lock_contended"));
    });
}

#[test]
fn stacks_that_keep_changing_are_never_given_to_another_kind() {
    in_own_process(|| {
        let pool = registered(named("db").workers(8..=8));
        for _ in 0..20_000 {
            spawn(&pool, "first", first_nap);
            spawn(&pool, "second", second_nap);
        }
        let mut folded = String::new();
        eventually("samples of both", || {
            folded += &profile_waits(10 * BRIEFLY).unwrap().folded();
            folded.contains("first_nap") && folded.contains("second_nap")
        });
        for line in folded.lines() {
            let other = if line.starts_with("first;") {
                "second_nap"
            } else {
                "first_nap"
            };
            assert!(!line.contains(other), "{line}");
        }
    });
}

#[test]
fn profiles_are_bounded_and_hold_up_neither_a_scrape_nor_a_stop() {
    in_own_process(|| {
        let server = serve(ANY_PORT).unwrap();
        let address = server.local_addr();
        for seconds in ["0", "-1", "31", "1e99", "NaN", "", "soon"] {
            assert!(status(address, &format!("seconds={seconds}")).starts_with("400"));
        }
        assert!(status(address, "format=svg").contains("`folded`, `pprof` or `text`"));
        assert_eq!(get(address, "/waits?seconds=0.01&debug=1"), "");

        let mut clients = Vec::new();
        eventually("a refusal", || {
            let client = clients.push_mut(TcpStream::connect(address).unwrap());
            write!(client, "GET /waits?seconds=30 HTTP/1.0\r\n\r\n").unwrap();
            status(address, "seconds=0.01").starts_with("429")
        });
        get(address, "/metrics");
        server.stop();
        eventually("their end", || profile_waits(BRIEFLY).is_ok());
    });
}

#[test]
fn a_process_that_may_not_look_is_told_why_and_the_rest_works() {
    use rustix::process::{DumpableBehavior, Uid, getuid, set_dumpable_behavior};

    in_own_process(|| {
        // Threads inherit this from the one that starts them.
        if getuid().is_root() {
            rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
        }
        set_dumpable_behavior(DumpableBehavior::NotDumpable).unwrap();
        let pool = registered(named("db").stuck_after(BRIEFLY));
        let _release = occupy(pool.task());
        let address = serve(ANY_PORT).unwrap().local_addr();

        let error = profile_waits(BRIEFLY).unwrap_err();
        assert!(matches!(error, WaitError::Unavailable(_)));
        let answer = status(address, "seconds=1");
        assert!(
            answer.starts_with("501") && answer.contains("not dumpable"),
            "{answer}"
        );
        assert!(get(address, "/metrics").contains("littlepool_workers{"));
        eventually("the page to say why", || {
            get(address, "/").contains("not dumpable")
        });
    });
}

/// Runs the calling test in a copy of this program, which `make` writes.
fn in_a_copy(make: impl FnOnce(&mut Command) -> &mut Command, tool: &str, test: impl FnOnce()) {
    if is_child() {
        return test();
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (mut command, copy) = (Command::new(tool), folder.path().join("copy"));
    succeed(make(command.arg(std::env::current_exe().unwrap())).arg(&copy));
    assert!(succeed(&mut child_from(&copy)).contains("1 passed"));
}

#[test]
fn a_program_whose_file_was_replaced_keeps_its_names() {
    in_a_copy(
        |command| command,
        "cp",
        || {
            let program = std::env::current_exe().unwrap();
            fs::remove_file(&program).unwrap();
            fs::write(&program, "the next release").unwrap();
            let (address, _pool) = locked();
            assert!(get(address, "/waits?seconds=0.05").contains("take_lock"));
        },
    );
}

#[test]
#[ignore = "needs strip"]
fn a_stripped_program_gives_addresses_within_its_file() {
    in_a_copy(
        |command| command.arg("-o"),
        "strip",
        || {
            let (address, _pool) = locked();
            let folded = get(address, "/waits?seconds=0.05");
            let offset = |frame: &str| u64::from_str_radix(frame.strip_prefix("copy+0x")?, 16).ok();
            let offsets = Vec::from_iter(folded.split(';').filter_map(offset));
            let size = fs::metadata(std::env::current_exe().unwrap())
                .unwrap()
                .len();
            assert!(
                offsets.len() > 3 && offsets.iter().all(|&it| it < size),
                "{folded}"
            );
        },
    );
}

#[test]
#[ignore = "needs Go"]
fn pprof_opens_the_profile() {
    in_own_process(|| {
        let ((address, _pool), folder) = (locked(), tempfile::tempdir().unwrap());
        let pprof = |report| {
            let url = format!("http://{address}/waits?seconds=1&format=pprof");
            let mut command = Command::new("go");
            command.args(["tool", "pprof", "-symbolize=none", report, &url]);
            succeed(command.env("PPROF_TMPDIR", folder.path()))
        };
        let (traces, tags) = thread::scope(|scope| {
            let tags = scope.spawn(|| pprof("-tags"));
            (pprof("-traces"), tags.join().unwrap())
        });
        assert!(traces.starts_with("File: export-"), "{traces}");
        let at = |function| traces.rfind(function).expect(function);
        assert!(at("take_lock") < at("outer_call") && at("outer_call") < at("load_user"));
        assert!(tags.contains("wait:") && tags.contains(": lock"), "{tags}");
    });
}
