use std::fmt;

/// The work of solving a model grows with the square root of its offered load.
const MAX_OFFERED_LOAD: f64 = 1e10;

/// An input for which a queueing formula has no answer. The message names it.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelError(Cause);

#[derive(Clone, Debug, PartialEq)]
enum Cause {
    OutOfRange {
        name: &'static str,
        value: f64,
        range: &'static str,
    },
    TooMuchLoad(f64),
    Unstable {
        load: f64,
        servers: usize,
    },
    CapacityBelowServers {
        capacity: usize,
        servers: usize,
    },
}

impl ModelError {
    /// Whether the inputs were valid but the servers cannot keep up, so that the queue grows
    /// without bound.
    pub fn is_unstable(&self) -> bool {
        matches!(self.0, Cause::Unstable { .. })
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::OutOfRange { name, value, range } => {
                write!(f, "{name} is {value:?}, but must be {range}")
            }
            Cause::TooMuchLoad(load) => {
                write!(
                    f,
                    "offered load is {load:e}, but must be at most {MAX_OFFERED_LOAD:e}"
                )
            }
            Cause::Unstable { load, servers } => write!(
                f,
                "the queue is unstable: offered load (arrival rate / service rate) is {load:?}, \
                 but must be below the number of servers, {servers}"
            ),
            Cause::CapacityBelowServers { capacity, servers } => write!(
                f,
                "capacity is {capacity}, but must be at least the number of servers, {servers}, \
                 since it counts tasks in service"
            ),
        }
    }
}

impl std::error::Error for ModelError {}

fn require(holds: bool, cause: Cause) -> Result<(), ModelError> {
    if holds {
        Ok(())
    } else {
        Err(ModelError(cause))
    }
}

pub(super) fn check_non_negative(name: &'static str, value: f64) -> Result<(), ModelError> {
    let range = "finite and not negative";
    require(
        value.is_finite() && value >= 0.0,
        Cause::OutOfRange { name, value, range },
    )
}

pub(super) fn check_positive(name: &'static str, value: f64) -> Result<(), ModelError> {
    let range = "finite and above zero";
    require(
        value.is_finite() && value > 0.0,
        Cause::OutOfRange { name, value, range },
    )
}

pub(super) fn check_share(name: &'static str, value: f64) -> Result<(), ModelError> {
    let range = "at least 0 and below 1";
    require(
        (0.0..1.0).contains(&value),
        Cause::OutOfRange { name, value, range },
    )
}

pub(super) fn check_servers(servers: usize) -> Result<(), ModelError> {
    check_positive("the number of servers", servers as f64)
}

pub(super) fn check_load(load: f64) -> Result<(), ModelError> {
    check_non_negative("offered load", load)?;
    require(load <= MAX_OFFERED_LOAD, Cause::TooMuchLoad(load))
}

pub(super) fn check_stable(load: f64, servers: usize) -> Result<(), ModelError> {
    require(load < servers as f64, Cause::Unstable { load, servers })
}

pub(super) fn check_capacity(capacity: usize, servers: usize) -> Result<(), ModelError> {
    require(
        capacity >= servers,
        Cause::CapacityBelowServers { capacity, servers },
    )
}

/// λ/μ, once both rates and their ratio are known to be usable.
pub(super) fn checked_load(arrival_rate: f64, service_rate: f64) -> Result<f64, ModelError> {
    check_non_negative("arrival rate", arrival_rate)?;
    check_positive("service rate", service_rate)?;
    let load = arrival_rate / service_rate;
    check_load(load)?;
    Ok(load)
}
