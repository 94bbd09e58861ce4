//! Names that are too long for a label.

use std::collections::BTreeSet;

use littlepool_metrics::{render, serve};

use crate::support::*;

const LONGEST: usize = 256;

/// The values of `label` in the series of `family`.
fn values(text: &str, family: &str, label: &str) -> Vec<String> {
    let (family, label) = (format!("littlepool_{family}{{"), format!("{label}=\""));
    text.lines()
        .filter(|line| line.starts_with(&family))
        .filter_map(|line| Some(line.split_once(&label)?.1.split_once('"')?.0.to_owned()))
        .collect()
}

#[track_caller]
fn assert_distinct_and_short(labels: &[String], count: usize) {
    assert!(labels.iter().all(|label| label.len() <= LONGEST));
    assert_eq!(labels.iter().collect::<BTreeSet<_>>().len(), count);
}

#[test]
fn names_of_100_kb_leave_the_scrape_and_the_page_small() {
    in_own_process(|| {
        let name = "x".repeat(100_000);
        let pools = [&name, &name, &format!("{name}y")].map(|name| registered(named(name)));
        let lane = pools[0].lane(name.clone()).build().unwrap();
        let _release = occupy(lane.task().name(name));

        let address = serve(ANY_PORT).unwrap().local_addr();
        let (scrape, page) = (get(address, "/metrics"), get(address, "/"));
        assert!(scrape.len() < 600_000, "{}", scrape.len());
        assert!(page.len() < 50_000, "{}", page.len());
        assert_distinct_and_short(&values(&scrape, "workers", "pool"), 3);
    });
}

#[test]
fn distinct_names_keep_distinct_labels() {
    in_own_process(|| {
        let pool = registered(named("db"));
        let labels = || values(&render(), "lane_queued", "lane");
        let (long, whole) = ("x".repeat(1000), "w".repeat(LONGEST - 1));
        let names = [
            format!("{long}a{long}"),
            format!("{long}b{long}"),
            "x".repeat(LONGEST),
            "x".repeat(LONGEST + 1),
            "池".repeat(200),
            format!("a{}", "池".repeat(200)),
            format!("ab{}", "池".repeat(200)),
            whole.clone(),
        ];
        let _lanes = names.map(|name| pool.lane(name).build().unwrap());
        let first = labels();
        assert_distinct_and_short(&first, 8);
        assert!(first.contains(&whole));

        // Not even a lane that is named after another's label shares its series.
        let _copies: Vec<_> = (first.iter())
            .map(|label| pool.lane(label.clone()).build().unwrap())
            .collect();
        assert_distinct_and_short(&labels(), 15);
    });
}

/// Replicas' series add up only if every process and release gives a name the same label.
#[test]
fn a_long_name_is_labelled_by_its_start_and_its_sha_256() {
    let pool = registered(named("digest"));
    let _lane = pool.lane("a".repeat(1_000_000)).build().unwrap();
    // The digest of a million `a`s is a test vector of FIPS 180-2.
    let label = format!("{}...cdc76e5c9914fb9281a1c7e284d73e67", "a".repeat(221));
    let series = format!(r#"lane_queued{{pool="digest",lane="{label}"}}"#);
    assert_eq!(value(&series), Some(0.0));
}
