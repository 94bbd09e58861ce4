use super::erlang::{LossSystem, c_from_b};
use super::error::{
    ModelError, check_non_negative, check_servers, check_share, check_stable, checked_load,
};

/// The steady state of an M/M/s queue: Poisson arrivals, exponential service times, `s` servers
/// and one unbounded first-come, first-served queue.
///
/// Times are in the unit of the rates.
///
/// ```
/// let model = littlepool::queueing::Mms::new(17.9, 4.7, 4)?;
/// assert!(model.wait_probability() > 0.89);
/// assert!((model.mean_in_system() - 17.9 * model.mean_sojourn()).abs() < 1e-9);
/// # Ok::<(), littlepool::queueing::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Mms {
    load: f64,
    service_rate: f64,
    servers: usize,
    idle_probability: f64,
    wait_probability: f64,
}

impl Mms {
    /// Solves the queue for arrival rate λ, one server's service rate μ, and `servers`.
    ///
    /// # Errors
    ///
    /// If a rate is negative or not finite, μ or `servers` is zero, λ/μ is above 10¹⁰, or the
    /// queue is unstable (λ/μ is not below `servers`).
    pub fn new(arrival_rate: f64, service_rate: f64, servers: usize) -> Result<Self, ModelError> {
        let load = checked_load(arrival_rate, service_rate)?;
        check_servers(servers)?;
        check_stable(load, servers)?;
        let loss = LossSystem::solve(load, servers);
        let all_busy = loss.full * servers as f64 / (servers as f64 - load);
        Ok(Self {
            load,
            service_rate,
            servers,
            idle_probability: loss.empty / (loss.has_room + all_busy),
            wait_probability: c_from_b(loss.full, load, servers),
        })
    }

    /// The fewest servers with which at least `share` of arrivals start within `wait`.
    ///
    /// It is at least 1, and takes time in proportion to √(λ/μ).
    ///
    /// # Errors
    ///
    /// If a rate is invalid as for [`Mms::new`], `wait` is negative or not finite, or `share` is
    /// outside `0.0..1.0`: no number of servers starts every arrival in time.
    pub fn fewest_servers(
        arrival_rate: f64,
        service_rate: f64,
        wait: f64,
        share: f64,
    ) -> Result<usize, ModelError> {
        let load = checked_load(arrival_rate, service_rate)?;
        check_non_negative("wait", wait)?;
        check_share("share", share)?;
        let mut servers = (load as usize).saturating_add(1);
        let mut full = LossSystem::solve(load, servers).full;
        loop {
            let waiting = c_from_b(full, load, servers);
            let late = late_share(waiting, servers as f64 - load, wait * service_rate);
            if late <= 1.0 - share || servers == usize::MAX {
                return Ok(servers);
            }
            servers += 1;
            full = load * full / (servers as f64 + load * full);
        }
    }

    /// ρ: the share of time that a server is busy.
    pub fn utilization(&self) -> f64 {
        self.load / self.servers as f64
    }

    /// P0: the probability that the system is empty.
    pub fn idle_probability(&self) -> f64 {
        self.idle_probability
    }

    /// The probability that an arrival has to wait: Erlang C.
    pub fn wait_probability(&self) -> f64 {
        self.wait_probability
    }

    /// Lq: the mean number waiting.
    pub fn mean_queued(&self) -> f64 {
        self.wait_probability * self.load / self.spare_servers()
    }

    /// L: the mean number waiting or in service.
    pub fn mean_in_system(&self) -> f64 {
        self.mean_queued() + self.load
    }

    /// Wq: the mean wait, over all arrivals.
    pub fn mean_wait(&self) -> f64 {
        self.wait_probability / self.spare_servers() / self.service_rate
    }

    /// W: the mean wait plus the mean service time.
    pub fn mean_sojourn(&self) -> f64 {
        self.mean_wait() + self.service_rate.recip()
    }

    /// The time within which `share` of arrivals start: 0.99 gives the p99 wait.
    ///
    /// # Errors
    ///
    /// If `share` is outside `0.0..1.0`.
    pub fn wait_quantile(&self, share: f64) -> Result<f64, ModelError> {
        check_share("share", share)?;
        let excess = (self.wait_probability / (1.0 - share)).max(1.0);
        Ok(excess.ln() / self.spare_servers() / self.service_rate)
    }

    /// The share of arrivals that start within `wait`.
    ///
    /// # Errors
    ///
    /// If `wait` is negative or not finite.
    pub fn service_level(&self, wait: f64) -> Result<f64, ModelError> {
        check_non_negative("wait", wait)?;
        let service_times = wait * self.service_rate;
        Ok(1.0 - late_share(self.wait_probability, self.spare_servers(), service_times))
    }

    fn spare_servers(&self) -> f64 {
        self.servers as f64 - self.load
    }
}

/// The share of arrivals that wait for longer than so many mean service times.
fn late_share(wait_probability: f64, spare_servers: f64, service_times: f64) -> f64 {
    wait_probability * (-spare_servers * service_times).exp()
}
