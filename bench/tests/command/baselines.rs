//! Fixed pools to compare with, and what is concluded from them.

use serde_json::Value;

use crate::{Desk, number};

const COUNTS: &str = "simulate counts.csv --time when --count hits --service 200ms";

fn conclusion(result: &Value) -> &str {
    let paragraphs = result["conclusion"].as_str().unwrap();
    paragraphs.lines().next().unwrap()
}

/// Twelve tasks of 100 ms at once, every 3 s.
fn bursts() -> Desk {
    let desk = Desk::new();
    let rows: String = (0..1_200)
        .map(|row| format!("{},100\n", row / 12 * 3_000))
        .collect();
    desk.write("bursts.csv", &format!("t_ms,d_ms\n{rows}"));
    desk
}

const BURSTS: &str = "simulate bursts.csv --time t_ms --duration d_ms";

#[test]
fn the_best_fixed_pool_holds_the_target_on_bursts_that_the_formula_misses() {
    let result = bursts().json(&format!(
        "{BURSTS} --policy fixed-peak --compare fixed-best"
    ));
    assert!(number(&result, "wait_p99_ms") >= 100.0);
    assert_eq!(result["policies"][1]["peak_workers"], 12);
    assert_eq!(result["policies"][1]["tasks_over_target"], 0);
    assert!(conclusion(&result).starts_with("fixed-peak misses the 10 ms target"));
    assert!(
        conclusion(&result)
            .ends_with("The smallest fixed pool that holds it (fixed-best) has 12 workers.")
    );
}

#[test]
fn one_worker_fewer_than_the_best_fixed_pool_misses() {
    let desk = Desk::new();
    for load in [
        COUNTS.to_owned(),
        format!("{COUNTS} --score-last 30% --target 50ms"),
        format!("{COUNTS} --workers 1..2"),
        "simulate requests.csv --time at_ms --scale 7".to_owned(),
        "simulate steady --scale 0.2".to_owned(),
    ] {
        let holds = |run: &Value| number(run, "tasks_over_target") <= number(run, "tasks") / 100.0;
        let best = desk.json(&format!("{load} --policy fixed-best --compare"));
        let fewer = number(&best, "peak_workers") - 1.0;
        let smaller = desk.json(&format!("{load} --policy FIXED:{fewer} --compare"));
        assert_eq!(smaller["policy"], format!("fixed:{fewer}"));
        assert!(holds(&best) && !holds(&smaller), "{load}: {best} {smaller}");
    }
}

#[test]
fn the_conclusion_gives_what_holds_its_workers_and_its_saving() {
    let desk = bursts();
    let conclude = |flags| conclusion(&desk.json(&format!("{BURSTS} {flags}"))).to_owned();
    assert_eq!(
        conclude("--policy fixed:18 --compare fixed-best"),
        "fixed:18 holds the 10 ms target with 18 workers. \
         That is 50% more worker-seconds than the smallest fixed pool that holds it (fixed-best), which has 12 workers."
    );
    assert_eq!(
        conclude("--policy fixed:6 --compare fixed:30,fixed:15"),
        "fixed:6 misses the 10 ms target: 50.0% of tasks wait longer, and the p99 wait is 100 ms. \
         The cause is the pool's size, which is at most 6. fixed:15 holds it with 15 workers."
    );
    assert_eq!(
        conclude("--policy fixed:20 --compare fixed:6,fixed:15,fixed:18"),
        "fixed:20 holds the 10 ms target with 20 workers. \
         fixed:15 holds it for 25% less than fixed:20, with 15 workers."
    );
    assert!(
        conclude("--policy fixed:6 --compare fixed:7").ends_with("No other policy here holds it.")
    );

    let result = desk.json(&format!("{COUNTS} --policy on-demand --compare fixed-best"));
    let share =
        number(&result, "worker_seconds") / number(&result["policies"][1], "worker_seconds");
    let saving = format!("{:.0}% fewer worker-seconds", 100.0 * (1.0 - share));
    assert!(conclusion(&result).contains(&saving), "{result}");
    assert!(
        desk.text(&format!("{COUNTS} --policy on-demand --compare fixed-best"))
            .contains(&saving)
    );
}

#[test]
fn a_pool_that_deadlocks_does_not_hold_the_target() {
    let best = Desk::new().json("simulate nested --workers 1..256 --policy fixed-best --compare");
    assert_eq!(best["tasks"], 400);
    let result = Desk::new().json("simulate nested --workers 1..4 --compare fixed-best");
    assert!(
        conclusion(&result).starts_with("erlang never finishes"),
        "{result}"
    );
    assert!(
        conclusion(&result).ends_with("No fixed pool of up to 4 workers holds it."),
        "{result}"
    );
}
