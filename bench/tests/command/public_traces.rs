//! The public traces that the documentation's figures rest on. They are not in the repository.

use std::path::Path;

use crate::Desk;

#[test]
#[ignore = "needs the public traces in ../shared/traces"]
fn every_public_trace_is_read_as_it_is() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/traces");
    let desk = Desk::new();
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
        std::fs::copy(folder.join(file), desk.0.path().join(file)).unwrap();
        let result = desk.json(&format!("simulate {file} {flags} --speed 1000 --compare"));
        assert_eq!(result["tasks"], tasks, "{file}");
    }
}
