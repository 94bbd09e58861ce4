//! The page that `--report` writes.

use crate::Desk;

const COUNTS: &str = "simulate counts.csv --time when --count hits --service 200ms";

#[test]
fn it_opens_with_the_conclusion_and_then_gives_the_settings_and_the_input() {
    let desk = Desk::new();
    let result = desk.json(&format!(
        "{COUNTS} --seed 42 --compare fixed:32 --report r.html"
    ));
    let (page, conclusion) = (desk.read("r.html"), result["conclusion"].as_str().unwrap());
    assert!(conclusion.contains("smallest fixed pool"), "{conclusion}");
    let parts = [
        conclusion,
        "<h2>Settings",
        "1 to 1024",
        "<h2>Input",
        "6,000",
        "<dd>42",
        "<table",
        "<svg",
        "<h2>fixed:32",
    ];
    let places = parts.map(|part| page.find(part).expect(part));
    assert!(places.is_sorted(), "{places:?}");
}

#[test]
fn every_policy_is_plotted_on_the_same_axes() {
    let desk = Desk::new();
    desk.text(&format!(
        "{COUNTS} --compare fixed:2,fixed:300 --report r.html"
    ));
    let page = desk.read("r.html");
    let ticks = |policy| -> Vec<&str> {
        let (_, section) = page.split_once(&format!("<h2>{policy}")).unwrap();
        let lines = section.split("</svg>").next().unwrap().lines();
        lines
            .filter(|line| line.starts_with(|c: char| c.is_ascii_digit()))
            .collect()
    };
    assert!(ticks("erlang").contains(&"300"), "{:?}", ticks("erlang"));
    assert_eq!(ticks("erlang"), ticks("fixed:2"));
    assert_eq!(ticks("erlang"), ticks("fixed:300"));
}

#[test]
fn the_report_is_one_file_in_which_a_name_stays_text() {
    let desk = Desk::new();
    desk.write("&lt;b&gt;.csv", &desk.read("counts.csv"));
    desk.text(
        "simulate &lt;b&gt;.csv --time when --count hits --compare fixed-peak --report r.html",
    );
    let page = desk.read("r.html");
    assert!(page.contains("<h1>&amp;lt;b&amp;gt;.csv</h1>"));
    for part in [
        "<h2>erlang",
        "<h2>fixed-peak",
        "Tasks a second",
        "Workers",
        "p99 wait",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(page.contains(r#"<svg width="340""#), "no plot for a phone");
    assert!(
        !["<script", "src=", "href=", "url("]
            .iter()
            .any(|outside| page.contains(outside))
    );
}

#[test]
fn a_single_instant_task_can_be_plotted() {
    let desk = Desk::new();
    desk.write("one.csv", "t\n0\n");
    assert_eq!(
        desk.json("simulate one.csv --time t --service 0 --report r.svg")["tasks"],
        1
    );
    assert!(desk.read("r.svg").starts_with("<svg"));
}
