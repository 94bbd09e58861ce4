//! The public traces that the documentation's figures rest on. They are not in the repository.

use std::path::Path;

use crate::{Desk, number};

fn desk_with(file: &str) -> Desk {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/traces");
    let desk = Desk::new();
    std::fs::copy(folder.join(file), desk.0.path().join(file)).unwrap();
    desk
}

#[test]
#[ignore = "needs the public traces in ../shared/traces"]
fn every_public_trace_is_read_as_it_is() {
    for (file, flags, tasks) in [
        ("azure_llm_2023_conv.csv", "--time TIMESTAMP", 19_366),
        (
            "mooncake_conversation.jsonl",
            "--time timestamp --time-unit ms",
            2_000,
        ),
        (
            "nab_elb_request_count.csv",
            "--time timestamp --count value",
            249_327,
        ),
        (
            "nab_nyc_taxi.csv",
            "--time timestamp --count value --scale 1e-3",
            156_220,
        ),
        (
            "worldcup98_per_minute.csv",
            "--time period --count count --scale 1e-4",
            128_434,
        ),
    ] {
        let result =
            desk_with(file).json(&format!("simulate {file} {flags} --speed 1000 --compare"));
        assert_eq!(result["tasks"], tasks, "{file}");
    }
}

#[test]
#[ignore = "needs the public traces in ../shared/traces"]
fn a_forecast_beats_both_reacting_and_a_fixed_pool_on_the_taxi_series() {
    // One interval a second, and a mean offered load of 40 workers.
    let result = desk_with("nab_nyc_taxi.csv").json(
        "simulate nab_nyc_taxi.csv --time timestamp --count value --speed 1800 --scale 0.02642 \
         --service 100ms --target 10ms --warmup 2s --score-last 30% --policy predictive --compare erlang,fixed-peak",
    );
    let against =
        |other: usize, key| number(&result, key) / number(&result["policies"][other], key);
    assert!(against(1, "tasks_over_target") <= 0.5, "{result}");
    assert!(against(1, "worker_seconds") <= 1.2, "{result}");
    assert!(against(2, "worker_seconds") <= 0.65, "{result}");
}
