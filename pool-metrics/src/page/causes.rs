//! What the page says of each cause. A test holds the entries to those of the manual.

use littlepool::diagnosis::Cause;

pub(super) fn title(cause: Cause) -> &'static str {
    match cause {
        Cause::ShutDown => "shut down",
        Cause::StartFailure => "workers fail to start",
        Cause::SlowStart => "workers start slowly",
        Cause::Downstream => "at a dependency's limit",
        Cause::Cpu => "at the CPU's limit",
        Cause::Maximum => "at the maximum",
        Cause::KindLimit => "at its cap",
        Cause::LaneLimit => "at a lane's limits",
        Cause::Shedding => "shedding tasks",
        other => other.as_str(),
    }
}

/// Its entry in the troubleshooting table.
pub(super) fn entry(cause: Cause) -> &'static str {
    match cause {
        Cause::ShutDown => {
            "A pool never restarts. Stop the code that spawns before you call `shutdown`."
        }
        Cause::StartFailure => {
            "The start hook returns an error, or the system refuses a thread. With no worker for 5 s, queued tasks are cancelled."
        }
        Cause::SlowStart => {
            "A worker takes no task until its start hook returns. A higher minimum or a longer `keep_alive` keeps workers ready."
        }
        Cause::Stalled => {
            "The kind finishes nothing, and tasks wait for its workers. A run is never interrupted, so the call needs its own timeout."
        }
        Cause::Downstream => {
            "The kind's runs queue on a lock, a connection pool or a server. If it cannot grow, set `queue_capacity` or deadlines, so that excess tasks fail quickly."
        }
        Cause::Cpu => {
            "More threads would only share the same cores. If you cannot add any, set `queue_capacity` or deadlines, so that excess tasks fail quickly."
        }
        Cause::Maximum => {
            "The load needs more workers than `workers` allows, and `n..=n` never grows. If it cannot be raised, set `queue_capacity` or deadlines, so that excess tasks fail quickly."
        }
        Cause::Panics => {
            "A panic costs no worker, but its task is lost. The task's `JoinError` has the message."
        }
        Cause::KindLimit => {
            "`limit_kind` or `[kinds.NAME]` caps the kind, and its tasks queue behind that cap. Other kinds are not delayed."
        }
        Cause::LaneLimit => {
            "A lane's `max_running` or leaky bucket, or `max_active_lanes`, delays its tasks. These waits do not count against the target."
        }
        Cause::Shedding => {
            "A bound, a deadline or a breaker turns tasks away. Rate limits and switches count only when they refuse most tasks."
        }
        Cause::Stuck => {
            "A run or a hook has lasted longer than `stuck_after`, which is 10 s by default. It keeps its thread until it returns."
        }
        Cause::Late => {
            "Over 1% of the kind's runs start late, or one has waited ten targets. If an earlier finding names a cause, fix that first."
        }
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_each_entry_and_one_alert_has_each_cause() {
        let read = |path| std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR")));
        let manual = read("../docs/troubleshooting.md").unwrap();
        let alerts = read("deploy/alerts.yml").unwrap();
        let selectors = alerts.split("littlepool_finding{cause=~\"").skip(1);
        let alerted = selectors.flat_map(|rest| rest.split('"').next().unwrap().split('|'));
        let alerted = Vec::from_iter(alerted);
        for &cause in Cause::ALL {
            let row = format!("| `{}` | {} |", cause.as_str(), entry(cause));
            assert!(manual.contains(&row), "{row}");
            let rules = alerted.iter().filter(|&&name| name == cause.as_str());
            assert_eq!(rules.count(), 1, "{cause:?}");
        }
    }
}
