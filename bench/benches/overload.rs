//! How a live pool shares its workers and sheds load when it is offered too much.

use std::thread::sleep;
use std::time::{Duration, Instant};

use littlepool::admission::Shedding;
use littlepool::{Builder, Lane, Pool};

const MS: Duration = Duration::from_millis(1);
const SPAN: Duration = Duration::from_secs(3);

fn main() {
    println!("| What | Measured | Expected |\n|---|---|---|");
    for (workers, weight) in [(1, 1.0), (3, 1.0), (4, 2.0)] {
        shares(workers, weight);
    }
    quiet_beside_a_flood();
    triple_load("a 100 ms deadline", fixed(4), Some(100 * MS), "≥ 90%");
    triple_load(
        "shedding at 20 ms",
        fixed(4).shedding(Shedding::new(20 * MS, 100 * MS)),
        None,
        "",
    );
}

fn fixed(workers: usize) -> Builder {
    Pool::builder().workers(workers..=workers)
}

fn flood(pool: &Pool, name: &str, weight: f64, length: Duration) -> Lane {
    let lane = pool.lane(name).weight(weight).build().unwrap();
    (0..20_000).for_each(|_| lane.execute(move || sleep(length)).unwrap());
    lane
}

fn shares(workers: usize, weight: f64) {
    let pool = fixed(workers).build().unwrap();
    let lanes = [
        flood(&pool, "short", weight, MS),
        flood(&pool, "long", 1.0, 20 * MS),
    ];
    let before = lanes.each_ref().map(Lane::stats);
    sleep(SPAN);
    let [short, long] = [0, 1].map(|index| lanes[index].stats().since(&before[index]).busy_time());
    println!(
        "| Worker time of a 1 ms lane of weight {weight} beside a 20 ms lane, {workers} workers | {:.1}% | {:.1}% ± 5 |",
        100.0 * short.div_duration_f64(short + long),
        100.0 * weight / (weight + 1.0),
    );
    pool.shutdown_timeout(Duration::ZERO);
}

fn quiet_beside_a_flood() {
    let pool = fixed(4).build().unwrap();
    flood(&pool, "flood", 1.0, 10 * MS);
    let quiet = pool.lane("quiet").build().unwrap();
    for _ in 0..100 {
        sleep(13 * MS);
        quiet.spawn_blocking(|| ()).join().unwrap();
    }
    println!(
        "| Longest wait of a quiet lane beside a flood of 10 ms tasks | {:.1?} | about one task |",
        quiet.stats().queue_wait().max()
    );
    pool.shutdown_timeout(Duration::ZERO);
}

fn triple_load(with: &str, pool: Builder, patience: Option<Duration>, bar: &str) {
    let pool = pool.build().unwrap();
    let (before, began, mut longest_queue) = (pool.stats(), Instant::now(), 0);
    // Four workers finish 400 such tasks a second.
    for due in (0..)
        .map(|number| began + Duration::from_secs(number) / 1_200)
        .take_while(|due| *due < began + SPAN)
    {
        sleep(due.saturating_duration_since(Instant::now()));
        let task = patience.into_iter().fold(pool.task(), |task, patience| {
            task.deadline(Instant::now() + patience)
        });
        task.spawn_blocking(|| sleep(10 * MS));
        longest_queue = pool.stats().queued().max(longest_queue);
    }
    let window = pool.stats().since(&before);
    println!(
        "| Capacity used at 3 × load of 10 ms tasks, with {with} | {:.1}%; p99 wait {:.0?}; at most {longest_queue} queued | {bar} |",
        100.0 * window.utilization(),
        window.run_wait().quantile(0.99),
    );
    pool.shutdown_timeout(Duration::ZERO);
}
