//! Overlapping holds that come and go at random, against counts kept outside the lanes.

use std::collections::VecDeque;

use super::{Lanes, run};
use crate::kind::KindId;
use crate::lane::Startable;
use crate::sizing::reading::Hold;

const KINDS: KindId = 5;
const WORKERS: usize = 8;

fn random_hold(rng: &mut fastrand::Rng) -> Hold {
    Hold {
        kinds: (0..KINDS).filter(|_| rng.bool()).collect(),
        most_running: rng.usize(1..5),
        goes_last: rng.bool(),
    }
}

#[test]
fn a_run_starts_exactly_when_its_holds_allow_and_each_kind_keeps_its_order() {
    for seed in 0..30 {
        let (rng, mut lanes) = (&mut fastrand::Rng::with_seed(seed), Lanes::new());
        let mut running: [Option<KindId>; WORKERS] =
            std::array::from_fn(|_| (lanes.add_worker(), None).1);
        let mut queued = vec![VecDeque::new(); KINDS.into()];
        let (mut holds, mut cap) = (Vec::new(), None::<Hold>);
        for now in 1..2_000 {
            let (worker, kind) = (rng.usize(..WORKERS), rng.u16(..KINDS));
            let is_full = |hold: &Hold, kind| {
                let under = running
                    .iter()
                    .flatten()
                    .filter(|it| hold.kinds.contains(it));
                hold.kinds.contains(&kind) && under.count() >= hold.most_running
            };
            let may_start = |kind: KindId| {
                let is_held =
                    running.contains(&Some(kind)) && holds.iter().any(|it| is_full(it, kind));
                !is_held && !cap.iter().any(|it| is_full(it, kind))
            };
            let is_any_startable =
                (0..KINDS).any(|it| !queued[usize::from(it)].is_empty() && may_start(it));
            assert_eq!(
                lanes.startable() != Startable::Nothing,
                is_any_startable,
                "seed {seed}"
            );
            assert_eq!(
                lanes.backlog().startable > 0,
                is_any_startable,
                "seed {seed}"
            );

            match rng.u8(..100) {
                0..2 => {
                    holds = (0..rng.usize(..4)).map(|_| random_hold(rng)).collect();
                    cap = rng.bool().then(|| random_hold(rng));
                    lanes.change_holds(|by_sizing, by_user| {
                        by_sizing.clone_from(&holds);
                        *by_user = cap.iter().map(|cap| ("".into(), cap.clone())).collect();
                    });
                    lanes.apply_holds(now);
                }
                2..35 => {
                    queued[usize::from(kind)].push_back(now);
                    lanes.push(0, run(now, kind, now), None);
                }
                _ if running[worker].is_some() => {
                    lanes.leave(worker, 1, now);
                    running[worker] = None;
                }
                _ => {
                    let run = lanes.take(worker, now).map(|start| start.run);
                    assert_eq!(run.is_some(), is_any_startable, "seed {seed}");
                    if let Some(run) = run {
                        assert!(may_start(run.kind), "seed {seed}");
                        assert_eq!(queued[usize::from(run.kind)].pop_front(), Some(run.job));
                        running[worker] = Some(run.kind);
                    }
                }
            }
        }
    }
}

#[test]
fn a_kind_that_goes_last_yields_to_younger_runs_once_it_has_one_in_progress() {
    let mut lanes = Lanes::new();
    let hold = Hold {
        kinds: vec![1],
        most_running: 10,
        goes_last: true,
    };
    lanes.change_holds(|by_sizing, _| by_sizing.push(hold));
    lanes.apply_holds(1);
    for (at, kind) in [(1, 1), (2, 1), (3, 0), (4, 0)] {
        lanes.push(0, run(at, kind, at), None);
    }
    let next = || {
        let worker = lanes.add_worker();
        Some(lanes.take(worker, 5)?.run.job)
    };
    assert!(std::iter::from_fn(next).eq([1, 3, 4, 2]));
}
