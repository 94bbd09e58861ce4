//! Loops on virtual time, whose items share the cores or a dependency.

use super::*;

const MS: f64 = 1e6;

#[derive(Clone, Copy)]
enum Item {
    Sleeps,
    Computes,
    ComputesInAChild,
    /// It needs one of this many places that the loop cannot see, such as a server's cores.
    Needs(usize),
}

struct Outcome {
    /// In items' mean times.
    time: f64,
    widest: usize,
    last_width: usize,
}

/// Items take 10 ms on average, and up to `spread` of that more or less.
fn simulate(
    cores: usize,
    most: usize,
    phases: &[(Item, usize)],
    spread: f64,
    seed: u64,
) -> Outcome {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut items = (phases.iter()).flat_map(|&(item, count)| std::iter::repeat_n(item, count));
    let mut width = Width::new(cores, most, Moment::default());
    let (mut now, mut children_cpu, mut widest) = (0.0, 0.0, 0);
    // Each has its sort, its start, its work and the work that is left.
    let mut running: Vec<(Item, f64, f64, f64)> = Vec::new();
    loop {
        for item in items
            .by_ref()
            .take(width.get().saturating_sub(running.len()))
        {
            let work = 10.0 * MS * (1.0 + spread * (2.0 * rng.f64() - 1.0));
            running.push((item, now, work, work));
        }
        widest = widest.max(running.len());
        let tasks = running.len();
        let speed = |item| match item {
            Item::Sleeps => 1.0,
            Item::Computes | Item::ComputesInAChild => (cores as f64 / tasks as f64).min(1.0),
            Item::Needs(places) => (places as f64 / tasks as f64).min(1.0),
        };
        let time_left = |index: usize| running[index].3 / speed(running[index].0);
        let Some(next) = (0..tasks).min_by(|&a, &b| time_left(a).total_cmp(&time_left(b))) else {
            return Outcome {
                time: now / (10.0 * MS),
                widest,
                last_width: width.get(),
            };
        };
        let pause = time_left(next);
        now += pause;
        running
            .iter_mut()
            .for_each(|it| it.3 -= pause * speed(it.0));
        let (item, began, work, _) = running.swap_remove(next);
        children_cpu += f64::from(matches!(item, Item::ComputesInAChild)) * work;
        let slice = Slice {
            items: 1,
            time: (now - began) as Nanos,
            cpu: (f64::from(matches!(item, Item::Computes)) * (now - began)) as Nanos,
        };
        let moment = Moment {
            at: now as Nanos,
            children_cpu: children_cpu as Nanos,
        };
        width.record(slice, tasks, moment);
    }
}

fn in_every_setting(check: impl Fn(usize, &dyn Fn(usize, &[(Item, usize)]) -> Outcome)) {
    for cores in [1, 2, 8] {
        for (seed, spread) in (0..12).zip([0.0, 0.1, 0.5].into_iter().cycle()) {
            println!("{cores} cores, spread {spread}, seed {seed}");
            check(cores, &|most, phases| {
                simulate(cores, most, phases, spread, seed)
            });
        }
    }
}

#[test]
fn items_that_compute_stay_at_the_core_count() {
    in_every_setting(|cores, run| {
        for item in [Item::Computes, Item::ComputesInAChild] {
            assert_eq!(run(usize::MAX, &[(item, 500)]).widest, cores);
        }
    });
}

#[test]
fn items_that_sleep_take_a_twentieth_of_their_time_at_the_core_count() {
    in_every_setting(|cores, run| {
        let time = run(usize::MAX, &[(Item::Sleeps, 300 * cores)]).time;
        assert!(time <= 300.0 / 20.0, "{time}");
    });
}

#[test]
fn a_dependency_gets_its_throughput_from_about_as_many_items_as_it_has_places() {
    in_every_setting(|cores, run| {
        let unseen = run(usize::MAX, &[(Item::Needs(cores), 1_000)]);
        assert!(unseen.widest <= 4 * cores, "{}", unseen.widest);
        let outcome = run(usize::MAX, &[(Item::Needs(20), 2_000)]);
        assert!(outcome.time <= 1.25 * 2_000.0 / 20.0, "{}", outcome.time);
        assert!(outcome.last_width <= 8 * 2 * 20, "{}", outcome.last_width);
    });
}

#[test]
fn a_loop_follows_its_items_from_one_sort_to_another() {
    in_every_setting(|cores, run| {
        let phases = [(Item::Sleeps, 100), (Item::Computes, 2_000)];
        assert_eq!(run(200, &phases).last_width, cores);
        let time = run(usize::MAX, &[(Item::Computes, 100), (Item::Sleeps, 2_000)]).time;
        assert!(time <= (100.0 + 2_000.0 / 10.0) / cores as f64, "{time}");
    });
}

#[test]
fn the_most_is_reached_and_never_passed() {
    in_every_setting(|_, run| {
        for most in [1, 3, 50] {
            assert_eq!(run(most, &[(Item::Sleeps, 500)]).widest, most);
        }
    });
}
