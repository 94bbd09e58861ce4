//! The demo's three kinds of work, and when their tasks arrive.

use std::collections::VecDeque;
use std::iter::successors;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::sleep;
use std::time::Duration;

use littlepool::Pool;
use parking_lot::Mutex;

use crate::figures;
use crate::live;
use crate::load::{Arrival, Work, exponential, poisson};

/// The names that the pool finds by itself: those of the functions that hold the closures.
pub const KINDS: [&str; 3] = ["fetch_page", "resize_image", "query_db"];

/// A longer load repeats, so that the database's backlog stays bounded.
const LONGEST_CYCLE: Duration = Duration::from_secs(20);

/// Tasks a second, in phases of equal length.
type Rates = [f64; 5];
const FETCHES: Rates = [200.0, 400.0, 1_000.0, 600.0, 200.0];
const RESIZES: Rates = [50.0; 5];
const QUERIES: Rates = [400.0, 1_100.0, 1_100.0, 100.0, 100.0];

const FETCH_TIME: Duration = Duration::from_millis(20);
const RESIZE_TIME: Duration = Duration::from_millis(2);
const QUERY_TIME: Duration = Duration::from_millis(10);
const CONNECTIONS: usize = 8;

/// A program that tells its pool nothing about its tasks.
pub struct App {
    pool: Pool,
    database: Arc<Database>,
}

impl App {
    pub fn new(pool: Pool) -> Self {
        live::calibrate();
        let database = Arc::default();
        Self { pool, database }
    }

    pub fn submit(&self, work: Work) {
        match work {
            Work::Compute(time) => self.resize_image(time),
            Work::Dependency(time) => self.query_db(time),
            other => self.fetch_page(other.length()),
        }
    }

    fn fetch_page(&self, time: Duration) {
        self.pool.spawn_blocking(move || sleep(time));
    }

    fn resize_image(&self, time: Duration) {
        self.pool.spawn_blocking(move || live::compute(time));
    }

    fn query_db(&self, time: Duration) {
        let database = Arc::clone(&self.database);
        self.pool.spawn_blocking(move || database.query(time));
    }
}

/// Its connections are given out in order of arrival.
#[derive(Default)]
struct Database(Mutex<Connections>);

#[derive(Default)]
struct Connections {
    in_use: usize,
    waiting: VecDeque<Sender<()>>,
}

// A release build has no debug information, so an inlined function would have no name in a profile.
impl Database {
    #[inline(never)]
    fn query(&self, time: Duration) {
        self.take_connection();
        sleep(time);
        let mut connections = self.0.lock();
        match connections.waiting.pop_front() {
            Some(next) => _ = next.send(()),
            None => connections.in_use -= 1,
        }
    }

    #[inline(never)]
    fn take_connection(&self) {
        let mut connections = self.0.lock();
        if connections.in_use < CONNECTIONS {
            connections.in_use += 1;
            return;
        }
        let (grant, granted) = mpsc::channel();
        connections.waiting.push_back(grant);
        drop(connections);
        let _ = granted.recv();
    }
}

pub fn describe(length: Duration) -> String {
    let [fetch, resize, query] = KINDS;
    format!(
        "One pool runs three kinds of work for {}:\n  \
         {fetch} blocks for about {}, at a rate that rises and falls.\n  \
         {resize} computes for {}.\n  \
         {query} needs one of {CONNECTIONS} connections for {}, and for a while overloads them.",
        figures::time(length),
        figures::time(FETCH_TIME),
        figures::time(RESIZE_TIME),
        figures::time(QUERY_TIME),
    )
}

/// In order of time.
pub fn arrivals(length: Duration) -> impl Iterator<Item = Arrival> {
    let cycle = length.min(LONGEST_CYCLE);
    successors(Some(Duration::ZERO), move |start| Some(*start + cycle))
        .take_while(move |start| *start < length)
        .flat_map(move |start| one_cycle(start, cycle))
        .take_while(move |arrival| arrival.at < length)
}

fn one_cycle(start: Duration, length: Duration) -> Vec<Arrival> {
    let mut seeds = fastrand::Rng::with_seed(start.as_secs());
    let mut arrivals = Vec::new();
    let mut add = |rates: Rates, work: fn(&mut fastrand::Rng) -> Work| {
        let phase = length / rates.len() as u32;
        for (index, rate) in (0..).zip(rates) {
            let span = start + phase * index..start + phase * (index + 1);
            arrivals.extend(poisson(rate, span, seeds.u64(..), work));
        }
    };
    add(FETCHES, |rng| Work::Sleep(exponential(rng, FETCH_TIME)));
    add(RESIZES, |_| Work::Compute(RESIZE_TIME));
    add(QUERIES, |_| Work::Dependency(QUERY_TIME));
    arrivals.sort_by_key(|arrival| arrival.at);
    arrivals
}
