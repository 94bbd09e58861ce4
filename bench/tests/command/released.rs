//! The flags and the JSON of the release, taken from its `--help` and its output. The files only grow.

use std::mem::discriminant;

use serde_json::Value;

use crate::Desk;

/// What the load decides, and no change to sizing may move.
const FIXED_KEYS: [&str; 5] = ["load", "scenario", "policy", "tasks", "target_ms"];

#[test]
fn every_released_flag_takes_its_values_and_keeps_its_default() {
    // The arguments before `-h` are checked, and nothing is run.
    let desk = Desk::new();
    desk.assert_refused("simulate --policy nonsense -h", "nonsense");
    for row in include_str!("released/flags.tsv").lines().skip(1) {
        let [commands, flag, values, default] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row:?} does not have four cells");
        };
        for command in commands.split(',') {
            let command = command.trim_start_matches("littlepool");
            for value in values.split(' ') {
                let help = desk.text(&format!("{command} {flag} {value} -h"));
                let shows_default = |line: &str| {
                    line.trim_start().starts_with(&format!("{flag} "))
                        && [']', ',']
                            .iter()
                            .any(|end| line.contains(&format!("[default: {default}{end}")))
                };
                assert!(
                    default.is_empty() || help.lines().any(shows_default),
                    "{row}\n{help}"
                );
            }
        }
    }
}

#[test]
fn every_released_json_key_keeps_its_type_and_a_plan_its_figures() {
    let desk = Desk::new();
    for case in include_str!("released/output.jsonl").lines() {
        let case: Value = case.parse().unwrap();
        let line = case["line"].as_str().unwrap();
        // On a busy machine `bench` may miss a figure and fail, but prints the same keys.
        let output = desk.command(&format!("{line} --json")).output().unwrap();
        let printed = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|error| panic!("{line}: {error}: {output:?}"));
        assert_extends(&printed, &case["printed"], line.starts_with("plan"), line);
    }
}

fn assert_extends(now: &Value, released: &Value, is_fixed: bool, path: &str) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (key, released) in released {
                let path = format!("{path} .{key}");
                let now = now.get(key).unwrap_or_else(|| panic!("{path} is gone"));
                assert_extends(
                    now,
                    released,
                    is_fixed || FIXED_KEYS.contains(&&**key),
                    &path,
                );
            }
        }
        (Value::Array(now), Value::Array(released)) => {
            assert!(now.len() >= released.len(), "{path} is shorter");
            for (now, released) in now.iter().zip(released) {
                assert_extends(now, released, is_fixed, path);
            }
        }
        (Value::Number(now), Value::Number(released)) => {
            assert_eq!(now.is_f64(), released.is_f64(), "{path}");
            let [now, released] = [now, released].map(|number| number.as_f64().unwrap());
            let is_same = (now - released).abs() <= released * 1e-9;
            assert!(is_same || !is_fixed, "{path} was {released}, and is {now}");
        }
        _ if is_fixed => assert_eq!(now, released, "{path}"),
        _ => assert_eq!(discriminant(now), discriminant(released), "{path}"),
    }
}
