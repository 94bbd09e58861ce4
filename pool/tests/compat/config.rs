use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use littlepool::config::Config;
use littlepool::{LaneBuilder, Overflow, Pool, Reason};

use crate::support::{fixed, occupy, wait_until};

fn config(text: &str) -> Config {
    text.parse().unwrap()
}

#[test]
fn a_configuration_overrides_the_builder_only_where_it_speaks() {
    let builder = Pool::builder()
        .workers(2..=3)
        .wait_target(Duration::from_secs(1));
    let pool = builder
        .build_from(&config("pool.wait_target = '7ms'\n[lanes.mail]"))
        .unwrap();
    assert_eq!(
        (pool.stats().worker_range(), pool.stats().wait_target()),
        (2..=3, Duration::from_millis(7))
    );
    assert_eq!(pool.lanes()[0].name(), "mail");
}

#[test]
fn applying_it_again_refills_no_rate_limit_and_none_lifts_it() {
    let pool = Pool::new();
    let lane = pool.lane("a").build().unwrap();
    let limited = config("lanes.a.rate_limit.fixed_window = { limit = 1, window = '1h' }");
    let outcome_after = |config: &Config| {
        pool.apply_config(config);
        lane.spawn_blocking(|| ())
            .join()
            .map_err(|error| error.reason())
    };
    assert_eq!(outcome_after(&limited), Ok(()));
    assert_eq!(outcome_after(&limited), Err(Reason::RateLimited));
    assert_eq!(outcome_after(&config("[pool]")), Err(Reason::RateLimited));
    assert_eq!(
        outcome_after(&config("lanes.a.rate_limit = 'None'")),
        Ok(())
    );
}

/// How many tasks a lane accepts while none can run.
fn room_in(lane: LaneBuilder<'_, &str>, pool: &Pool) -> usize {
    let (lane, busy) = (lane.build().unwrap(), occupy(pool));
    let accepted = (0..100).take_while(|_| lane.execute(|| ()).is_ok()).count();
    drop(busy);
    pool.wait_idle();
    accepted
}

#[test]
fn a_lanes_table_wins_over_its_builder_which_wins_over_the_defaults() {
    let pool = fixed(1).build().unwrap();
    let _early = pool.lane("early").build().unwrap();
    let bound = |lane, tasks| {
        config(&format!(
            "lanes.'{lane}'.queue_capacity = {{ tasks = {tasks}, overflow = 'reject' }}"
        ))
    };
    pool.apply_config(&bound("named", 8));
    pool.apply_config(&bound("*", 2));
    let in_code = |name| pool.lane(name).queue_capacity(4, Overflow::Reject);
    assert_eq!(room_in(pool.lane("early"), &pool), 2);
    assert_eq!(room_in(pool.lane("late"), &pool), 2);
    assert_eq!(room_in(in_code("coded"), &pool), 4);
    assert_eq!(room_in(in_code("named"), &pool), 8);

    pool.apply_config(&bound("*", 3));
    let rooms = ["late", "coded", "named"].map(|name| room_in(pool.lane(name), &pool));
    assert_eq!(rooms, [3, 4, 8]);
    assert!(pool.lanes().iter().all(|lane| lane.name() != "*"));
}

#[test]
fn a_lanes_own_switch_wins_over_the_default_in_any_order() {
    let (own, every) = (
        "lanes.kept.switched_off = false\n",
        "lanes.'*'.switched_off = true\n",
    );
    for files in [[own, every], [every, own], [&[own, every].concat(), every]] {
        let pool = Pool::new();
        files
            .iter()
            .for_each(|text| pool.apply_config(&config(text)));
        let is_off = |name| pool.lane(name).build().unwrap().is_switched_off();
        assert!(is_off("other") && !is_off("kept"), "{files:?}");
        assert_eq!(pool.spawn_blocking(|| 7).join().unwrap(), 7);
    }
}

#[test]
fn a_kinds_cap_holds_until_none_lifts_it() {
    let pool = fixed(4)
        .build_from(&config("kinds.load_user.max_running = 2"))
        .unwrap();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = Arc::new(Mutex::new(released));
    for _ in 0..4 {
        let released = Arc::clone(&released);
        pool.task()
            .kind("load_user")
            .spawn_blocking(move || released.lock().unwrap().recv());
    }
    pool.apply_config(&config("[kinds.load_user]"));
    pool.spawn_blocking(|| ()).join().unwrap();
    wait_until(|| (pool.stats().running(), pool.stats().queued()) == (2, 2));
    pool.apply_config(&config("kinds.load_user.max_running = 'none'"));
    wait_until(|| pool.stats().running() == 4);
    drop(release);
}

#[test]
fn a_configured_lane_outlasts_the_unused_ones() {
    let pool = Pool::builder()
        .build_from(&config(
            "pool.lane_keep_alive = '1ms'\nlanes.kept.weight = 2",
        ))
        .unwrap();
    pool.lane("passing").build().unwrap();
    wait_until(|| pool.lanes().len() < 2);
    assert_eq!(pool.lanes()[0].name(), "kept");
}

#[test]
fn a_fault_is_reported_with_its_line_its_key_and_its_cause() {
    let faults = [
        (
            "[pool]\nwait_targt = '1s'",
            "line 2: pool.wait_targt: unknown field `wait_targt`, expected one of `workers`, `wait_target`",
        ),
        (
            "[Pool]",
            "line 1: Pool: unknown field `Pool`, expected one of `pool`, `lanes`, `kinds`",
        ),
        (
            "[pool]\r\n\r\nwait_target = 10",
            "line 3: pool.wait_target: expected a time with its unit",
        ),
        (
            "[pool]\nwait_target = 10ms",
            "line 2: wait_target: not TOML",
        ),
        (
            "[pool]\nwait_target = '99999999999999999999y'",
            "line 2: pool.wait_target: expected a time",
        ),
        (
            "[pool]\nworkers = 4",
            "line 2: pool.workers: invalid type: integer `4`, expected { min = ..., max = ... }",
        ),
        (
            "[pool]\nworkers = { min = 8, max = 2 }",
            "line 2: pool.workers: the worker range 8..=2",
        ),
        (
            "[pool]\nworkers = { max = 2 }",
            "line 2: pool.workers: missing field `min`",
        ),
        (
            "[pool.workers]\nmax = 2\nmin = -1",
            "line 3: pool.workers.min: invalid value: integer `-1`, expected usize",
        ),
        (
            "[lanes.a]\nweight = 1\nweight = 2",
            "line 3: weight: not TOML: duplicate key",
        ),
        (
            "[lanes.'a.b']\nweight = nan",
            "line 2: lanes.\"a.b\".weight: weight must be within",
        ),
        (
            "[lanes.a]\npriority = 128",
            "line 2: lanes.a.priority: invalid value: integer `128`, expected i8",
        ),
        (
            "[lanes.'']",
            "line 1: lanes.\"\": a lane's name must not be empty",
        ),
        (
            "[[lanes]]\nname = 'a'",
            "line 1: lanes: expected a number, a string, a boolean or a table",
        ),
        (
            "lanes.a.rate_limit = 5",
            "line 1: lanes.a.rate_limit: invalid type: integer `5`, expected a table with one of fixed_window",
        ),
        (
            "lanes.a.rate_limit.leaky_bucket.per_second = inf",
            "line 1: lanes.a.rate_limit: a rate limit's `per_second`",
        ),
        (
            "[lanes.a.circuit_breaker]\n\nprobes = 0",
            "line 3: lanes.a.circuit_breaker.probes: the breaker's `probes` is 0",
        ),
        (
            "pool.max_in_flight = { tasks = 1, overflow = 'drop' }",
            "line 1: pool.max_in_flight.overflow: invalid value: string \"drop\", expected \"block\"",
        ),
        (
            "pool.workers = [1, 8]",
            "line 1: pool.workers: expected a number, a string, a boolean or a table such as { min = 1, max = 64 }, but found a TOML array",
        ),
        (
            "[lanes.a.rate_limit]\nleaky_bucket.per_second = 1\ntoken_bucket = { per_second = 1, burst = 1 }",
            "line 1: lanes.a.rate_limit: expected exactly one of",
        ),
        (
            "[lanes.a.circuit_breaker]\nslow_tasks = { threshold = '1s', shar = 1 }",
            "line 2: lanes.a.circuit_breaker.slow_tasks.shar: unknown field",
        ),
        (
            "[pool]\n\"\\u001b\" = 1",
            "line 2: pool.\"\\u{1b}\": unknown field `\u{fffd}`",
        ),
        (
            "[pool]\nwait_target = '5M'",
            "line 2: pool.wait_target: the unit `M` is ambiguous: write `m` for minutes, `ms` for milliseconds, or `months`",
        ),
        (
            "lanes.M.circuit_breaker.slow_tasks = { threshold = '1.5 M 30s', share = 0.5 }",
            "line 1: lanes.M.circuit_breaker.slow_tasks.threshold: the unit `M`",
        ),
        (
            "[pool]\nwait_target\u{a0}= '1s'",
            "line 2: wait_target: not TOML: invalid unquoted key, expected letters, numbers, `-`, `_`; the line has '\\u{a0}'",
        ),
        (
            "[kinds.a]\nmax_running = 0",
            "line 2: kinds.a.max_running: max_running must be at least 1",
        ),
        (
            "[kinds.a]\nweight = 1",
            "line 2: kinds.a.weight: unknown field",
        ),
        (
            "[kinds.'*']",
            "line 1: kinds.\"*\": expected one kind's name",
        ),
        (
            "[lanes.'*']\nweight = 0",
            "line 2: lanes.\"*\".weight: weight must be",
        ),
        ("# nothing\n", "the configuration is empty"),
    ];
    for (text, start) in faults {
        let message = text.parse::<Config>().unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn it_can_be_a_field_of_the_apps_own_type_in_any_layout() {
    #[derive(serde::Deserialize)]
    struct Nested {
        #[serde(default)]
        pool: Config,
    }
    #[derive(serde::Deserialize)]
    struct Flat {
        port: u16,
        #[serde(flatten)]
        pool: Config,
    }
    let nested = |text| toml::from_str::<Nested>(text).map(|settings| settings.pool);
    let flat: Flat =
        toml::from_str("port = 80\n[pool]\nwait_target = '7ms'\n[lanes.mail]").unwrap();
    let json = r#"{ "pool": { "wait_target": "7ms", "lanes": { "mail": { "weight": 2 } } } }"#;
    assert_eq!(flat.port, 80);
    for config in [
        nested("port = 80\n[pool]\nwait_target = '7ms'\n[pool.lanes.mail]\n[log]").unwrap(),
        nested("[pool.pool]\nwait_target = '7ms'\n[pool.lanes.mail]").unwrap(),
        flat.pool,
        serde_json::from_str::<Nested>(json).unwrap().pool,
    ] {
        let pool = Pool::builder().build_from(&config).unwrap();
        assert_eq!(pool.stats().wait_target(), Duration::from_millis(7));
        assert_eq!(pool.lanes()[0].name(), "mail");
    }
    assert!(nested("[pool]").is_ok() && nested("port = 80").is_ok());
    for (text, words) in [
        ("[pool]\nwait_targt = '1s'", "\nwait_targt: unknown field"),
        ("[pool.lanes.a]\nmax_running = 0", "\nlanes.a.max_running: "),
        ("[pool]\nworkers = [1, 8]", "\nworkers: expected a number"),
    ] {
        let message = nested(text).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

/// A copy of the name for each key would take 25 GB.
#[test]
fn a_long_name_over_many_keys_is_refused() {
    let keys: String = (0..50_000).map(|key| format!("k{key}=1\n")).collect();
    let text = format!("[lanes.{}]\n{keys}", "a".repeat(500_000));
    assert_eq!(text.parse::<Config>().unwrap_err().line(), Some(2));
}

#[test]
fn extreme_values_work() {
    let text = "[pool]
        workers = { min = 0, max = 9223372036854775807 }
        wait_target = '500000000000y'
        keep_alive = '500000000000y'
        stuck_after = '0s'
        lane_keep_alive = '500000000000y'
        queue_capacity = { tasks = 9223372036854775807, overflow = 'block' }";
    let pool = Pool::new();
    pool.apply_config(&config(text));
    assert_eq!(pool.spawn_blocking(|| 7).join().unwrap(), 7);
    assert!(
        format!("a = {}", "[".repeat(100_000))
            .parse::<Config>()
            .is_err()
    );
}

#[test]
fn a_file_may_come_from_windows_but_must_be_utf8_and_of_modest_size() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("pool.toml");
    let load = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Config::load(&path).map_err(|error| error.to_string())
    };
    let pool = Pool::builder()
        .build_from(&load("\u{feff}[pool]\r\nwait_target = \"3 ms\"\r\n".as_bytes()).unwrap());
    assert_eq!(
        pool.unwrap().stats().wait_target(),
        Duration::from_millis(3)
    );
    assert!(
        load(b"\xff\xfe[\0p\0")
            .unwrap_err()
            .contains("pool.toml: TOML must be saved as UTF-8")
    );
    assert!(
        load(&vec![b'#'; 2 << 20])
            .unwrap_err()
            .contains("over the limit")
    );
    assert!(
        Config::load(directory.path())
            .unwrap_err()
            .to_string()
            .contains("not a regular file")
    );
}
