use crate::{Desk, number};

#[test]
fn the_choice_is_the_fewest_workers_that_meet_the_target() {
    let plan = Desk::new().json("plan --rate 1000 --service 20ms --target 5ms");
    assert_eq!(plan["workers"], 28);
    for size in plan["sizes"].as_array().unwrap() {
        assert_eq!(
            number(size, "wait_p99_ms") <= 5.0,
            number(size, "workers") >= 28.0
        );
    }
}

#[test]
fn one_worker_has_the_figures_of_a_single_server_queue() {
    let plan = Desk::new().json("plan --rate 50 --service 10ms");
    let expected = [
        ("workers", 1.0),
        ("utilization", 0.5),
        ("wait_probability", 0.5),
        ("mean_queued", 0.5),
        ("wait_mean_ms", 10.0),
        ("wait_p99_ms", 20.0 * 50_f64.ln()),
        ("mean_in_system", 1.0),
    ];
    for (key, value) in expected {
        assert!(
            (number(&plan["sizes"][0], key) - value).abs() < 1e-9,
            "{key}"
        );
    }
}

#[test]
fn daily_requests_give_the_peak_and_its_nodes() {
    let (desk, daily) = (
        Desk::new(),
        "plan --daily-requests 10000000 --node-capacity 100",
    );
    let text = desk.text(daily);
    assert!(text.contains("463/s at peak"), "{text}");
    assert!(
        text.contains("needs 5 nodes and the wait target needs 8"),
        "{text}"
    );

    let sharper = desk.json(&format!(
        "{daily} --peak-traffic 90% --peak-time 0.1 --service 200ms"
    ));
    assert_eq!(number(&sharper, "rate").round(), 1_042.0);
    assert_eq!([&sharper["nodes"], &sharper["nodes_for_target"]], [11, 12]);
}
