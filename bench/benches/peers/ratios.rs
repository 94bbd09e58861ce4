//! The comparison as a table. Entrants take turns, so that the machine's noise falls on all alike.

use crate::Case;

const ROUNDS: usize = 15;

pub fn print(cases: impl Iterator<Item = Case>) {
    println!(
        "| Case | littlepool | Fastest peer | Ratio | Expected | Others |\n|---|---|---|---|---|---|"
    );
    for case in cases {
        let first_peer = case.ours.len();
        let mut entrants: Vec<_> = case
            .ours
            .into_iter()
            .chain(case.peers)
            .map(|entrant| (entrant, Vec::new()))
            .collect();
        for round in 0..=ROUNDS {
            for (entrant, times) in &mut entrants {
                let time = (entrant.round)();
                // The first round warms up.
                times.extend((round > 0).then_some(time));
            }
        }
        let mut medians: Vec<_> = entrants
            .into_iter()
            .map(|(entrant, mut times)| {
                times.sort_unstable();
                (
                    entrant.name,
                    times[ROUNDS / 2].as_nanos() as f64 / case.tasks as f64,
                )
            })
            .collect();
        medians[first_peer..].sort_by(|a, b| a.1.total_cmp(&b.1));
        let (peer, peer_time) = medians.remove(first_peer);
        let (_, time) = medians.remove(0);
        let ratio = time / peer_time;
        let verdict = if ratio <= case.bar { "met" } else { "missed" };
        let others: Vec<_> = medians
            .iter()
            .map(|(name, time)| format!("{name} {:.2}", time / peer_time))
            .collect();
        println!(
            "| {} | {time:.0} ns | {peer}, {peer_time:.0} ns | {ratio:.2} | ≤ {}, {verdict} | {} |",
            case.name,
            case.bar,
            others.join("; "),
        );
    }
}
