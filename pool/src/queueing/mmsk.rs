use super::erlang::LossSystem;
use super::error::{ModelError, check_capacity, check_servers, checked_load};

/// The steady state of an M/M/s/K queue: an [`Mms`](super::Mms) that turns arrivals away while it
/// holds `K` tasks. It is stable at any load.
///
/// Times are in the unit of the rates. Waits are those of accepted arrivals.
///
/// ```
/// // Four servers and two places to wait, offered a quarter more than they can serve.
/// let model = littlepool::queueing::Mmsk::new(50.0, 10.0, 4, 6)?;
/// assert!((model.reject_probability() - 0.2935).abs() < 1e-4);
/// # Ok::<(), littlepool::queueing::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Mmsk {
    service_rate: f64,
    servers: usize,
    mean_busy: f64,
    mean_queued: f64,
    idle_probability: f64,
    wait_probability: f64,
    reject_probability: f64,
}

impl Mmsk {
    /// Solves the queue for arrival rate λ, one server's service rate μ, `servers`, and a
    /// `capacity` K that counts tasks in service as well as those waiting.
    ///
    /// # Errors
    ///
    /// If a rate is negative or not finite, μ or `servers` is zero, λ/μ is above 10¹⁰, or
    /// `capacity` is below `servers`.
    pub fn new(
        arrival_rate: f64,
        service_rate: f64,
        servers: usize,
        capacity: usize,
    ) -> Result<Self, ModelError> {
        let load = checked_load(arrival_rate, service_rate)?;
        check_servers(servers)?;
        check_capacity(capacity, servers)?;
        let loss = LossSystem::solve(load, servers);
        let places = capacity - servers;
        let ratio = load / servers as f64;

        // With j waiting, the state weighs `loss.full * ratio^j`. In overload that would overflow,
        // so all weights are divided by the last one and summed from the full end.
        let (scale, waiting, rejecting, queued) = if ratio <= 1.0 {
            let series = Geometric::new(ratio, places);
            (
                1.0,
                series.sum,
                series.next,
                series.moment + places as f64 * series.next,
            )
        } else {
            let series = Geometric::new(ratio.recip(), places);
            let queued = places as f64 * series.sum - series.moment;
            (series.next, series.sum / ratio, 1.0, queued)
        };
        let accepting = scale * loss.has_room + loss.full * waiting;
        let total = accepting + loss.full * rejecting;
        Ok(Self {
            service_rate,
            servers,
            mean_busy: load * accepting / total,
            mean_queued: loss.full * queued / total,
            idle_probability: scale * loss.empty / total,
            wait_probability: loss.full * waiting / accepting,
            reject_probability: loss.full * rejecting / total,
        })
    }

    /// The share of time that a server is busy.
    pub fn utilization(&self) -> f64 {
        (self.mean_busy / self.servers as f64).min(1.0)
    }

    /// The rate of accepted arrivals.
    pub fn throughput(&self) -> f64 {
        self.mean_busy * self.service_rate
    }

    /// P0: the probability that the system is empty.
    pub fn idle_probability(&self) -> f64 {
        self.idle_probability
    }

    /// The probability that an accepted arrival has to wait.
    pub fn wait_probability(&self) -> f64 {
        self.wait_probability
    }

    /// The probability that an arrival is turned away, also called the blocking probability.
    pub fn reject_probability(&self) -> f64 {
        self.reject_probability
    }

    /// Lq: the mean number waiting.
    pub fn mean_queued(&self) -> f64 {
        self.mean_queued
    }

    /// L: the mean number waiting or in service.
    pub fn mean_in_system(&self) -> f64 {
        self.mean_queued + self.mean_busy
    }

    /// Wq: the mean wait.
    pub fn mean_wait(&self) -> f64 {
        if self.mean_queued == 0.0 {
            return 0.0;
        }
        self.mean_queued / self.mean_busy / self.service_rate
    }

    /// W: the mean wait plus the mean service time.
    pub fn mean_sojourn(&self) -> f64 {
        self.mean_wait() + self.service_rate.recip()
    }
}

/// Σrʲ, Σjrʲ and the next term, over j in `0..terms`.
struct Geometric {
    sum: f64,
    moment: f64,
    next: f64,
}

impl Geometric {
    /// Builds the sums by doubling, because the closed forms cancel as r nears 1.
    fn new(ratio: f64, terms: usize) -> Self {
        let (mut sum, mut moment, mut next, mut count) = (0.0, 0.0, 1.0, 0.0);
        for bit in (0..usize::BITS).rev() {
            moment += next * (moment + count * sum);
            sum += next * sum;
            next *= next;
            count *= 2.0;
            if (terms >> bit) & 1 == 1 {
                moment += count * next;
                sum += next;
                next *= ratio;
                count += 1.0;
            }
        }
        Self { sum, moment, next }
    }
}
