//! What `Pool::record` writes. The format is kept compatible, so no expectation here may be loosened.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use littlepool::record::Recording;
use littlepool::{Overflow, Pool, report_failure};
use tempfile::TempDir;

use crate::support::*;

struct File(TempDir);

impl File {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("trace.csv")
    }

    fn record(&self, pool: &Pool) -> Recording {
        pool.record(self.path(), Duration::MAX, u64::MAX).unwrap()
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.path()).unwrap()
    }

    /// The whole rows of one event, for names without commas.
    fn rows(&self, event: &str) -> Vec<[String; 8]> {
        let text = self.text();
        let lines = text
            .split_inclusive('\n')
            .filter_map(|line| line.strip_suffix('\n'));
        let cells = |line: &str| {
            Vec::from_iter(line.split(',').map(str::to_owned))
                .try_into()
                .unwrap()
        };
        lines
            .map(cells)
            .filter(|row: &[String; 8]| row[0] == event)
            .collect()
    }

    fn values(&self, event: &str) -> Vec<String> {
        self.rows(event)
            .into_iter()
            .map(|[.., value]| value)
            .collect()
    }
}

#[test]
fn version_1_has_these_columns_and_these_settings() {
    let builder = fixed_builder(2)
        .name("db")
        .wait_target(ms(7))
        .keep_alive(ms(900));
    let (pool, file) = (builder.build().unwrap(), File::new());
    let recording = file.record(&pool);
    pool.resize(3..=3).unwrap();
    recording.stop().unwrap();

    let start = "event,time_us,kind,lane,wait_us,service_ns,cpu_ns,value\nversion,0,,,,,,1\npool,0,,,,,,db\n";
    assert!(file.text().starts_with(start), "{}", file.text());
    for event in ["min_workers", "max_workers", "workers"] {
        assert_eq!(file.values(event), ["2", "3"]);
    }
    assert_eq!(file.values("wait_target_us"), ["7000"]);
    assert_eq!(file.values("keep_alive_us"), ["900000"]);
    assert_eq!(file.values("end"), ["stopped"]);
    for event in ["millicores", "unix_time_s", "worker_start_us"] {
        assert!(file.values(event)[0].parse::<u64>().is_ok(), "{event}");
    }
}

#[test]
fn a_task_has_its_arrival_kind_lane_times_and_outcome() {
    let (pool, file) = (fixed(1), File::new());
    pool.task()
        .kind("earlier")
        .spawn_blocking(|| ())
        .join()
        .unwrap();
    let blocker = Blockers::start(&pool.spawner(), 1);
    let recording = file.record(&pool);
    let lane = pool.lane("=tenant").build().unwrap();
    let (task, line) = (|kind| lane.task().kind(kind), line!());
    task("sleeps").spawn_blocking(|| std::thread::sleep(ms(30)));
    task("yields").spawn(yield_now());
    task("fails").spawn_blocking(|| report_failure(Err::<(), _>("no")));
    task("panics").spawn_blocking(|| panic!("on purpose"));
    task("withdrawn").spawn_blocking(|| ()).abort();
    drop(blocker);
    let (sleeps, report) = (
        settled(&pool).service_time().sum(),
        recording.stop().unwrap(),
    );

    let tasks = file.rows("task");
    assert_eq!((report.tasks(), report.dropped(), tasks.len()), (6, 0, 6));
    let of = |kind: &str| tasks.iter().find(|row| row[2] == kind).unwrap();
    let number = |kind, column: usize| of(kind)[column].parse::<i64>().unwrap();
    for (kind, outcome) in [
        ("sleeps", "completed"),
        ("yields", "completed"),
        ("fails", "failed"),
        ("panics", "panicked"),
        ("withdrawn", "aborted"),
    ] {
        assert_eq!([&of(kind)[3], &of(kind)[7]], ["'=tenant", outcome]);
    }
    assert!(number("blocker", 1) <= 0 && of("blocker")[3].is_empty());
    assert!((0..=number("fails", 1)).contains(&number("sleeps", 1)));
    assert!(number("fails", 4) >= 29_000);
    assert!((29_000_000..=sleeps.as_nanos() as i64).contains(&number("sleeps", 5)));
    #[cfg(target_os = "linux")]
    assert!(number("sleeps", 6) < number("sleeps", 5) / 2);
    assert_eq!(of("withdrawn")[5..7], ["", ""]);
    let place = format!("{}:{line}", file!());
    assert!(
        file.rows("kind")
            .iter()
            .any(|row| row[2] == "sleeps" && row[7] == place)
    );
}

#[test]
fn kinds_with_one_name_are_numbered() {
    let (pool, file) = (fixed(1), File::new());
    let recording = file.record(&pool);
    fn twins(pool: &Pool) {
        pool.spawn_blocking(|| 1);
        pool.spawn_blocking(|| 2);
    }
    twins(&pool);
    settled(&pool);
    recording.stop().unwrap();
    let kinds = file.rows("task").into_iter().map(|row| row[2].clone());
    assert_eq!(Vec::from_iter(kinds), ["twins", "twins#2"]);
}

#[test]
fn limits_backlogs_and_refusals_reach_the_file_while_it_is_written() {
    let builder = Pool::builder()
        .workers(1..=2)
        .queue_capacity(3, Overflow::Reject);
    let (pool, file) = (builder.build().unwrap(), File::new());
    drop(file.record(&pool));
    let running = Blockers::start(&pool.spawner(), 2);
    let queued = Blockers::submit(&pool.spawner(), 3);
    assert!(pool.execute(|| ()).is_err());
    let has = |event, value: &str| file.values(event).last().is_some_and(|last| last == value);
    wait_until(|| has("limit", "stalled") && has("unfinished", "5") && has("rejected", "1"));
    assert_eq!(file.rows("limit")[0][2], "blocker");

    drop((running, queued));
    wait_until(|| has("limit", "none") && has("unfinished", "0") && file.rows("task").len() == 5);
}

#[test]
fn a_task_that_its_submitter_runs_has_a_row() {
    let builder = fixed_builder(1).queue_capacity(1, Overflow::CallerRuns);
    let (pool, file) = (builder.build().unwrap(), File::new());
    let (recording, lane) = (file.record(&pool), pool.lane("tenant").build().unwrap());
    let _full = [
        Blockers::start(&pool.spawner(), 1),
        Blockers::submit(&pool.spawner(), 1),
    ];
    lane.task().kind("inline").execute(|| ()).unwrap();
    recording.stop().unwrap();
    assert_eq!(file.rows("task")[0][2..4], ["inline", "tenant"]);
}

#[test]
fn it_ends_at_its_size_with_whole_rows() {
    let (pool, file) = (fixed(2), File::new());
    let recording = pool.record(file.path(), HOUR, 5_000).unwrap();
    (0..1_000).for_each(|_| pool.execute(|| ()).unwrap());
    let report = without_hanging(|| recording.wait()).unwrap();
    assert!((4_500..=5_000).contains(&file.text().len()));
    assert_eq!(report.tasks(), file.rows("task").len() as u64);
    assert_eq!(file.values("end"), ["size_limit"]);
}

#[test]
fn it_does_not_keep_its_pool_alive_and_has_the_tasks_that_outlive_the_handle() {
    let (pool, file) = (fixed(1), File::new());
    let (recording, weak) = (file.record(&pool), pool.downgrade());
    let blockers = Blockers::submit(&pool.spawner(), 3);
    drop(pool);
    assert!(weak.upgrade().is_none());
    drop(blockers);
    assert_eq!(without_hanging(|| recording.wait()).unwrap().tasks(), 3);
    assert_eq!(file.values("end"), ["pool_ended"]);
}

#[test]
fn a_refusal_names_its_cause_and_changes_no_file() {
    let (pool, [file, second]) = (fixed(1), [File::new(), File::new()]);
    let refusal = |path: PathBuf, bytes| {
        let error = pool.record(&path, HOUR, bytes).unwrap_err();
        assert!(
            error.to_string().contains(path.to_str().unwrap()),
            "{error}"
        );
        error.kind()
    };
    assert_eq!(
        refusal(file.path().join("below"), 1 << 20),
        ErrorKind::NotFound
    );
    assert_eq!(refusal(file.path(), 4_095), ErrorKind::InvalidInput);
    let recording = file.record(&pool);
    assert_eq!(refusal(second.path(), 1 << 20), ErrorKind::ResourceBusy);
    assert!(!second.path().exists());

    recording.stop().unwrap();
    let text = file.text();
    assert_eq!(refusal(file.path(), 1 << 20), ErrorKind::AlreadyExists);
    assert_eq!(file.text(), text);
    assert!(second.record(&pool).stop().is_ok());
}
