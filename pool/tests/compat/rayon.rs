//! rayon's parallel iterators on a pool, against the same on rayon's own threads.

use std::collections::{BTreeMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use littlepool::{OnPool, Pool};
use rayon::prelude::*;

use crate::support::{InFlight, fixed, pools};

const MS: Duration = Duration::from_millis(1);

/// The random choices of one chain of adaptors.
#[derive(Debug)]
struct Chain {
    numbers: Vec<u64>,
    source: u8,
    min_len: usize,
    max_len: usize,
    adaptors: [Adaptor; 2],
    ending: u8,
    /// Numbers that this divides are special: they are found, fail or panic.
    rare: u64,
}

#[derive(Clone, Copy, Debug)]
enum Adaptor {
    Keep,
    Thin(u64),
    Repeat(u64),
    Nap(u64),
}

impl Chain {
    fn random(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let length = rng.choice([0, 1, 2, 7, 100, 3_000]).unwrap();
        Self {
            numbers: (0..length).map(|_| rng.u64(1..1 << 20)).collect(),
            source: rng.u8(..5),
            min_len: rng.choice([1, 1, 3, 500]).unwrap(),
            max_len: rng.choice([1, 50, usize::MAX, usize::MAX]).unwrap(),
            adaptors: [(); 2].map(|()| match rng.u8(..4) {
                0 => Adaptor::Keep,
                1 => Adaptor::Thin(rng.u64(1..5)),
                2 => Adaptor::Repeat(rng.u64(1..4)),
                _ => Adaptor::Nap(rng.u64(500..2_000)),
            }),
            ending: rng.u8(..14),
            rare: rng.choice([2, 300, 1 << 30]).unwrap(),
        }
    }

    /// Runs it on the pool, or else on rayon.
    fn run(&self, pool: Option<&Pool>) -> Result<String, u64> {
        let numbers = self.numbers.par_iter().copied();
        let from_source = || match self.source {
            0 => self.place(self.numbers.clone().into_par_iter(), pool),
            1 => self.place(numbers.rev().step_by(2), pool),
            2 => self.place(numbers.enumerate().map(|(at, it)| at as u64 ^ it), pool),
            3 => self.place(numbers.clone().chain(numbers.skip(3)), pool),
            _ => self.place(
                numbers.zip(0..2_000_u32).map(|(a, b)| a + u64::from(b)),
                pool,
            ),
        };
        catch_unwind(AssertUnwindSafe(from_source)).map_err(|panic| *panic.downcast().unwrap())
    }

    fn place(
        &self,
        items: impl IndexedParallelIterator<Item = u64>,
        pool: Option<&Pool>,
    ) -> String {
        let items = items.with_min_len(self.min_len).with_max_len(self.max_len);
        // Each source would otherwise compile all the endings again.
        let items = match pool {
            Some(pool) => items.on(pool).collect::<Vec<_>>(),
            None => items.collect(),
        };
        self.adapt(&items, pool)
    }

    fn adapt(&self, items: &[u64], pool: Option<&Pool>) -> String {
        let items = items
            .par_iter()
            .with_min_len(self.min_len)
            .with_max_len(self.max_len);
        match pool {
            Some(pool) => self.end(items.on(pool)),
            None => self.end(items),
        }
    }

    fn end<'a>(&self, items: impl ParallelIterator<Item = &'a u64>) -> String {
        let [first, second] = self.adaptors;
        let items = items
            .filter_map(|&number| first.apply(number).next())
            .flat_map_iter(|number| second.apply(number));
        let is_rare = |number: &u64| number.is_multiple_of(self.rare);
        let checked = |number| (!is_rare(&number)).then_some(number);
        let join = |left: String, right: String| left + &right;
        match self.ending {
            0 => format!("{:?}", items.collect::<Vec<_>>()),
            1 => items.sum::<u64>().to_string(),
            2 => items.count().to_string(),
            3 => format!("{:?}", items.min_by_key(|number| number % 10)),
            4 => format!("{:?}", items.find_first(is_rare)),
            5 => format!("{:?}", items.find_last(is_rare)),
            6 => items.any(|number| is_rare(&number)).to_string(),
            7 => format!("{:?}", items.map(checked).collect::<Option<Vec<_>>>()),
            8 => format!(
                "{:?}",
                items.try_for_each(|number| checked(number).map(drop))
            ),
            9 => format!("{:?}", items.partition::<Vec<_>, Vec<_>, _>(is_rare)),
            10 => format!(
                "{:?}",
                items.map(|it| (it % 7, it)).collect::<BTreeMap<_, _>>()
            ),
            11 => (items.fold(String::new, |text, it| text + &it.to_string()))
                .reduce(String::new, join),
            12 => items.take_any(50).count().to_string(),
            _ => {
                items
                    .filter(is_rare)
                    .for_each(|number| resume_unwind(Box::new(number)));
                String::new()
            }
        }
    }
}

impl Adaptor {
    fn apply(self, number: u64) -> std::ops::Range<u64> {
        let count = match self {
            Self::Thin(step) => u64::from(number.is_multiple_of(step)),
            Self::Repeat(most) => number % (most + 1),
            Self::Nap(step) if number.is_multiple_of(step) => (thread::sleep(2 * MS), 1).1,
            Self::Keep | Self::Nap(_) => 1,
        };
        number..number + count
    }
}

#[test]
fn random_chains_of_adaptors_give_rayons_results_and_panics() {
    let pools = pools();
    for seed in 0..600 {
        let (chain, pool) = (Chain::random(seed), &pools[seed as usize % pools.len()]);
        assert_eq!(chain.run(Some(pool)), chain.run(None), "seed {seed}");
    }
}

#[test]
fn exact_lengths_reach_unzip_intersperse_and_mutable_items() {
    for pool in pools() {
        let mut numbers = Vec::from_iter(0..5_000_usize);
        numbers.par_iter_mut().on(&pool).for_each(|it| *it += 1);
        let items = || numbers.par_iter().copied();
        let unzipped: (Vec<_>, Vec<_>) = items().on(&pool).map(|it| (it, it * 2)).unzip();
        assert_eq!(unzipped, (1..=5_000).map(|it| (it, it * 2)).unzip());
        let spaced: Vec<_> = items().on(&pool).intersperse(0).collect();
        assert_eq!(spaced, items().intersperse(0).collect::<Vec<_>>());
    }
}

#[test]
fn an_early_error_stops_a_long_loop() {
    let ran = AtomicUsize::new(0);
    let (pool, items) = (Pool::new(), (0..1_000_000).into_par_iter());
    let outcome = items.on(&pool).max_running(2).try_for_each(|item| {
        ran.fetch_add(1, SeqCst);
        thread::sleep(MS);
        if item == 5 { Err(item) } else { Ok(()) }
    });
    assert_eq!(outcome, Err(5));
    assert!(ran.into_inner() < 1_000);
}

#[test]
fn a_panic_drops_every_item_and_result_and_counts_in_the_statistics() {
    let (pool, value) = (Pool::new(), Arc::new(()));
    let items = vec![Arc::clone(&value); 20_000].into_par_iter().enumerate();
    let mapped = (items.on(&pool)).map(|(at, it)| {
        if at == 9_000 {
            resume_unwind(Box::new(()))
        } else {
            it
        }
    });
    assert!(catch_unwind(AssertUnwindSafe(|| mapped.collect::<Vec<_>>())).is_err());
    assert_eq!((Arc::strong_count(&value), pool.stats().panicked()), (1, 1));
}

#[test]
fn max_running_bounds_the_items_in_flight_and_is_reached() {
    for (most, expected) in [(0, 1), (1, 1), (6, 6)] {
        let (pool, in_flight) = (Pool::new(), InFlight::default());
        let items = (0..20_000).into_par_iter().on(&pool).max_running(most);
        let done = AtomicUsize::new(0);
        items.any(|_| {
            in_flight.during(|| thread::sleep(3 * MS));
            in_flight.most() >= expected && done.fetch_add(1, SeqCst) > 40
        });
        assert_eq!(in_flight.most(), expected);
    }
}

#[test]
fn a_costly_state_is_made_only_a_few_times() {
    let made = AtomicUsize::new(0);
    let connect = || (made.fetch_add(1, SeqCst), thread::sleep(5 * MS));
    let (pool, items) = (Pool::new(), (0..200_000).into_par_iter());
    let items = items.on(&pool).max_running(2);
    assert_eq!(items.map_init(connect, |_, item| item).count(), 200_000);
    assert!(made.load(SeqCst) < 100, "{made:?}");
}

#[test]
fn items_run_on_the_pool_as_one_kind_named_after_the_users_code() {
    fn convert(_: u8) -> Result<(), ()> {
        Ok(())
    }
    fn import(pool: &Pool) {
        let threads = Mutex::new(HashSet::new());
        let name = || thread::current().name().map(str::to_owned);
        let note = |_| Some(threads.lock().unwrap().insert(name().unwrap()));
        (0..50_000)
            .into_par_iter()
            .on(pool)
            .map(note)
            .collect::<Option<Vec<_>>>();
        assert!(
            threads
                .into_inner()
                .unwrap()
                .iter()
                .all(|it| it.starts_with("loops"))
        );
    }
    let pool = fixed(2).name("loops").build().unwrap();
    import(&pool);
    let bytes = || (0..9_u8).into_par_iter();
    bytes()
        .on(&pool)
        .map(convert)
        .collect::<Result<(), ()>>()
        .unwrap();
    bytes().on(&pool).max();
    let kinds = pool.kinds();
    assert!(kinds.iter().all(|kind| kind.location().file() == file!()));
    let mut names = Vec::from_iter(kinds.iter().map(|kind| kind.name()));
    names.sort_unstable();
    assert_eq!(names, ["convert", "import", "par_iter"]);
}
