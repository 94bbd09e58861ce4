use std::time::Duration;

use super::Cause::{self, *};
use super::figures::{CallbackFigures, Figures, KindFigures, LaneFigures};
use super::history::{Change, History, STEP, WINDOW};
use super::rules::diagnose;
use crate::Reason;
use crate::sizing::Limit;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn pool<const N: usize>(workers: usize, max_workers: usize, kinds: [KindFigures; N]) -> Figures {
    let numbered = |(id, kind)| KindFigures { id, ..kind };
    Figures {
        window: WINDOW,
        wait_target: ms(10),
        workers,
        max_workers,
        submitted: 1000,
        kinds: kinds.into_iter().enumerate().map(numbered).collect(),
        ..Figures::default()
    }
}

fn healthy(name: &str, running: usize) -> KindFigures {
    KindFigures {
        name: name.to_owned(),
        location: Some("src/db.rs:41".to_owned()),
        running,
        longest_run: ms(10),
        usual_run: ms(10),
        runs: 1000,
        completed: 1000,
        busy_time: WINDOW * running as u32,
        ..KindFigures::default()
    }
}

fn waiting(name: &str, running: usize) -> KindFigures {
    KindFigures {
        queued: 190,
        oldest_ready_age: ms(2100),
        ..healthy(name, running)
    }
}

fn hung(name: &str, running: usize) -> KindFigures {
    KindFigures {
        runs: 0,
        longest_run: ms(4000),
        ..healthy(name, running)
    }
}

fn held(kind: KindFigures, limit: Option<Limit>) -> KindFigures {
    KindFigures {
        limit,
        max_running: Some(kind.running),
        ..kind
    }
}

fn causes(pool: &Figures) -> Vec<(Cause, Option<usize>)> {
    let findings = diagnose(pool);
    findings.iter().map(|it| (it.cause(), it.kind())).collect()
}

fn headline(pool: &Figures) -> String {
    diagnose(pool)[0].to_string()
}

#[test]
fn work_that_nothing_delays_has_no_finding() {
    let late_by_chance = KindFigures {
        late_runs: 15,
        ..healthy("a", 1)
    };
    let unused_hold = held(healthy("b", 2), Some(Limit::Downstream));
    let kinds = [late_by_chance, unused_hold, hung("listener", 1)];
    assert_eq!(causes(&pool(4, 4, kinds)), []);
    assert_eq!(causes(&Figures::default()), []);
}

#[test]
fn a_saturated_dependency_is_named_with_its_size_and_remedy() {
    let kind = held(waiting("load_user", 8), Some(Limit::Downstream));
    let pool = pool(10, 512, [healthy("other", 2), kind]);
    assert_eq!(causes(&pool), [(Downstream, Some(1))]);
    assert_eq!(
        headline(&pool),
        "`load_user` (src/db.rs:41) waits for a lock or a dependency: more workers finish no more \
         than 8 do. It finished 1000 runs in the last 3 s. 190 are queued now, the oldest for \
         2.1 s. Enlarge what it waits for, or send less. More workers or replicas will not help."
    );
}

#[test]
fn the_kind_that_hangs_comes_before_its_victims_whatever_limit_they_report() {
    for limit in [None, Some(Limit::Maximum), Some(Limit::Stalled)] {
        let victim = KindFigures {
            limit,
            ..waiting("victim", 0)
        };
        let mut pool = pool(8, 8, [victim, hung("hangs", 8)]);
        pool.shed = vec![(Reason::QueueFull, 900)];
        let expected = [(Stalled, Some(1)), (Shedding, None), (Late, Some(0))];
        assert_eq!(causes(&pool), expected);
        assert!(diagnose(&pool)[2].summary().contains("because `hangs`"));
    }
}

#[test]
fn a_hang_is_blamed_before_it_has_lasted_a_window() {
    let hangs = KindFigures {
        busy_time: ms(8 * 500),
        longest_run: ms(500),
        ..healthy("hangs", 8)
    };
    let victim = KindFigures {
        busy_time: ms(4 * 2500),
        ..waiting("victim", 0)
    };
    let pool = pool(8, 8, [victim, hangs]);
    assert_eq!(causes(&pool), [(Maximum, Some(1)), (Late, Some(0))]);
    assert!(headline(&pool).contains(r#"limit_kind("hangs", Some(n))"#));
}

#[test]
fn runs_that_are_always_long_are_not_stalled() {
    let slow = KindFigures {
        usual_run: ms(5000),
        queued: 3,
        oldest_ready_age: ms(900),
        ..hung("slow", 2)
    };
    assert_eq!(causes(&pool(2, 2, [slow])), [(Maximum, Some(0))]);
}

#[test]
fn a_held_kind_is_alone_in_trouble_and_is_told_what_is_kept_for_whom() {
    let surging = held(waiting("surging", 30), Some(Limit::Maximum));
    let mut pool = pool(34, 44, [healthy("a", 2), healthy("b", 2), surging]);
    assert_eq!(causes(&pool), [(Maximum, Some(2))]);
    assert!(headline(&pool).contains("14 more are kept for `a` and `b`"));

    (pool.kinds[2].runs, pool.kinds[2].longest_run) = (0, ms(11_000));
    pool.kinds[2].stuck = 30;
    assert_eq!(causes(&pool), [(Stalled, Some(2))]);
    assert!(headline(&pool).contains("14 more are kept for `a` and `b`"));
}

#[test]
fn nothing_is_said_to_be_kept_for_another_kind_that_surges() {
    let surging = |name| KindFigures {
        running: 15,
        ..held(waiting(name, 30), Some(Limit::Maximum))
    };
    let pool = pool(32, 44, [healthy("a", 2), surging("b"), surging("c")]);
    assert!(headline(&pool).contains("30 workers beside `c`, and 14 more are kept for `a`."));
}

#[test]
fn a_cap_that_the_user_set_is_a_warning() {
    let pool = pool(8, 512, [held(waiting("capped", 8), None)]);
    assert_eq!(causes(&pool), [(KindLimit, Some(0))]);
    assert!(!diagnose(&pool)[0].is_critical());
}

#[test]
fn a_start_hook_is_named_while_a_task_still_waits() {
    let kind = KindFigures {
        queued: 1,
        oldest_ready_age: ms(50),
        ..KindFigures::default()
    };
    let mut pool = pool(0, 4, [kind]);
    assert_eq!(causes(&pool), [(Late, Some(0))]);
    pool.callbacks = vec![CallbackFigures {
        name: "on_worker_start".to_owned(),
        age: ms(50),
        ..CallbackFigures::default()
    }];
    assert_eq!(causes(&pool), [(SlowStart, None), (Late, Some(0))]);
    assert!(headline(&pool).contains("`on_worker_start`"));
    pool.worker_start_failures = 1;
    assert_eq!(causes(&pool)[0], (StartFailure, None));
}

#[test]
fn refusals_on_purpose_count_only_when_they_are_the_rule() {
    for (reason, tasks, expected) in [
        (Reason::RateLimited, 400, None),
        (Reason::RateLimited, 1000, Some(Shedding)),
        (Reason::SwitchedOff, 1000, Some(Shedding)),
        (Reason::QueueFull, 1, Some(Shedding)),
        (Reason::Aborted, 1000, None),
    ] {
        let mut pool = pool(1, 4, []);
        pool.shed = vec![(reason, tasks)];
        assert_eq!(causes(&pool).first().map(|it| it.0), expected, "{reason}");
    }
}

#[test]
fn a_few_panics_go_after_an_outage_and_many_are_one() {
    let panicking = |panicked| KindFigures {
        panicked,
        ..healthy("a", 1)
    };
    for (panicked, first) in [(1, Shedding), (2000, Panics)] {
        let mut pool = pool(1, 4, [panicking(panicked)]);
        pool.shed = vec![(Reason::CircuitOpen, 5)];
        assert_eq!((causes(&pool).len(), causes(&pool)[0].0), (2, first));
    }
}

#[test]
fn many_lanes_with_any_names_make_one_short_line() {
    let lane = |number: u64| LaneFigures {
        name: format!("{number}\n{}", "é".repeat(10_000)),
        queued: 2,
        oldest_throttled_age: ms(200 + number),
        shed: None,
    };
    let mut pool = pool(1, 4, []);
    pool.lanes = (0..100).map(lane).collect();
    assert_eq!(causes(&pool), [(LaneLimit, None)]);
    let text = headline(&pool);
    assert!(text.starts_with("Lanes `99\\n") && text.contains("and 97 more have 200 tasks"));
    assert!(text.len() < 1000 && !text.contains('\n'));
}

fn submitted_lately(history: &mut History, age: Duration, submitted: u64) -> u64 {
    let now = Figures {
        window: age,
        submitted,
        ..Figures::default()
    };
    history.recent(now).submitted
}

#[test]
fn the_window_is_two_to_three_seconds_however_often_it_is_read() {
    for period in [1, 70, 1000] {
        let mut history = History::default();
        for millis in (0..10_000).step_by(period) {
            let lately = submitted_lately(&mut history, ms(millis), millis);
            assert!((millis.min(2000)..=3000).contains(&lately), "{lately}");
        }
    }
}

#[test]
fn what_came_before_a_rest_is_not_recent() {
    let mut history = History::default();
    assert_eq!(submitted_lately(&mut history, ms(100), 5), 5);
    assert_eq!(submitted_lately(&mut history, ms(200), 7), 7);
    assert_eq!(submitted_lately(&mut history, ms(600_000), 8), 1);
}

#[test]
fn late_runs_are_blamed_on_their_limit_until_they_leave_the_window() {
    let mut history = History::default();
    let found = [1, 2, 3, 4, 5, 6].map(|second| {
        let kind = KindFigures {
            limit: (second < 3).then_some(Limit::Downstream),
            late_runs: 100 * second.min(3),
            ..healthy("a", 8)
        };
        let totals = Figures {
            window: ms(1000 * second),
            ..pool(8, 512, [kind])
        };
        causes(&history.recent(totals)).first().map(|it| it.0)
    });
    assert_eq!(found[..4], [Some(Downstream); 4]);
    assert_eq!(found[4..], [None; 2]);
}

#[test]
fn a_brief_test_below_the_knee_is_not_given_as_the_dependencys_size() {
    let kind = KindFigures {
        busy_time: WINDOW * 10,
        ..held(waiting("a", 3), Some(Limit::Downstream))
    };
    assert!(headline(&pool(10, 512, [kind])).contains("no more than 10 do"));
}

#[test]
fn a_finding_that_flickers_is_logged_once_as_it_begins_and_once_as_it_ends() {
    let trouble = pool(2, 512, [held(waiting("a", 2), Some(Limit::Cpu))]);
    let (mut history, mut log) = (History::default(), Vec::new());
    for step in 0..20 {
        let is_found = step <= 10 && step % 2 == 0;
        let findings = if is_found {
            diagnose(&trouble)
        } else {
            Vec::new()
        };
        let changes = history.changes(findings, STEP * step).into_iter();
        log.extend(changes.map(|change| (step, matches!(change, Change::Began(_)))));
    }
    assert_eq!(log, [(0, true), (13, false)]);
    assert!(!history.has_open_findings());
}
