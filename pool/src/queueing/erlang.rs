use super::error::{ModelError, check_load, check_servers, check_stable};

/// Erlang B: the share of arrivals turned away by `servers` servers that have no queue.
///
/// `offered_load` is the arrival rate times the mean service time.
///
/// ```
/// let lost = littlepool::queueing::erlang_b(1.0, 2)?;
/// assert!((lost - 0.2).abs() < 1e-12);
/// # Ok::<(), littlepool::queueing::ModelError>(())
/// ```
///
/// # Errors
///
/// If the load is negative, NaN or above 10¹⁰, or there are no servers.
pub fn erlang_b(offered_load: f64, servers: usize) -> Result<f64, ModelError> {
    check_load(offered_load)?;
    check_servers(servers)?;
    Ok(LossSystem::solve(offered_load, servers).full)
}

/// Erlang C: the share of arrivals that have to wait for one of `servers` servers.
///
/// `offered_load` is the arrival rate times the mean service time.
///
/// ```
/// let waits = littlepool::queueing::erlang_c(1.0, 2)?;
/// assert!((waits - 1.0 / 3.0).abs() < 1e-12);
/// # Ok::<(), littlepool::queueing::ModelError>(())
/// ```
///
/// # Errors
///
/// As [`erlang_b`], and if the load is not below the number of servers.
pub fn erlang_c(offered_load: f64, servers: usize) -> Result<f64, ModelError> {
    let full = erlang_b(offered_load, servers)?;
    check_stable(offered_load, servers)?;
    Ok(c_from_b(full, offered_load, servers))
}

pub(super) fn c_from_b(full: f64, load: f64, servers: usize) -> f64 {
    let servers = servers as f64;
    (servers * full / (servers - load + load * full)).min(1.0)
}

/// State probabilities of servers with no queue, from which the models with a queue follow.
pub(super) struct LossSystem {
    pub(super) empty: f64,
    /// Kept apart from `1 - full`, which loses every digit in heavy overload.
    pub(super) has_room: f64,
    pub(super) full: f64,
}

impl LossSystem {
    /// State k weighs loadᵏ/k!. Walking outward from the likeliest state, with its weight as 1,
    /// nothing overflows, and the weights vanish within about 40√load steps.
    pub(super) fn solve(load: f64, servers: usize) -> Self {
        let likeliest = servers.min(load as usize);
        let mut has_room = 0.0;

        let mut empty = 1.0;
        for busy in (1..=likeliest).rev() {
            empty = flush(empty * (busy as f64 / load));
            has_room += empty;
            if empty == 0.0 {
                break;
            }
        }

        let mut full = 1.0;
        for busy in likeliest..servers {
            has_room += full;
            full = flush(full * (load / (busy + 1) as f64));
            if full == 0.0 {
                break;
            }
        }

        let total = has_room + full;
        Self {
            empty: empty / total,
            has_room: has_room / total,
            full: full / total,
        }
    }
}

/// A subnormal times a factor near 1 rounds back to itself, and so would never reach zero.
fn flush(weight: f64) -> f64 {
    if weight < f64::MIN_POSITIVE {
        0.0
    } else {
        weight
    }
}
