use std::time::Duration;

use super::external::{External, TokenSource};
use super::{check_count, check_span};

/// A limit on how fast a pool or a lane takes work.
///
/// Limits count cost, and a task costs 1 unless it is given another cost, such as its bytes. A
/// refusal says when to retry, unless the task costs more than the limit could ever allow. Values
/// are checked when the limit is applied: each must be above zero and finite.
///
/// ```
/// use littlepool::admission::RateLimit;
/// use std::time::Duration;
///
/// let requests = RateLimit::sliding_window(600, Duration::from_secs(60));
/// let bytes = RateLimit::token_bucket(1e6, 8_000_000);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct RateLimit(pub(super) Rule);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    FixedWindow { limit: u64, window: Duration },
    SlidingWindow { limit: u64, window: Duration },
    TokenBucket { per_second: f64, burst: u64 },
    LeakyBucket { per_second: f64 },
    External(External),
}

impl RateLimit {
    /// Accepts up to `limit` in each window. A window opens with the first task after the last
    /// window closed, so up to twice the limit can pass around a boundary.
    pub fn fixed_window(limit: u64, window: Duration) -> Self {
        Self(Rule::FixedWindow { limit, window })
    }

    /// Accepts no more than `limit` in any stretch of time as long as `window`.
    ///
    /// To bound its memory, a limit above 64 may count a task for up to 1/64 of a window too
    /// long. It never accepts too much.
    pub fn sliding_window(limit: u64, window: Duration) -> Self {
        Self(Rule::SlidingWindow { limit, window })
    }

    /// Accepts `per_second` on average, and up to `burst` at once. The bucket starts full.
    pub fn token_bucket(per_second: f64, burst: u64) -> Self {
        Self(Rule::TokenBucket { per_second, burst })
    }

    /// Refuses nothing, but starts queued tasks evenly at `per_second`, which flattens a peak.
    ///
    /// After a task starts, the next waits for that task's cost over `per_second`. Bound the queue
    /// as well, since it grows for as long as tasks come faster than that.
    pub fn leaky_bucket(per_second: f64) -> Self {
        Self(Rule::LeakyBucket { per_second })
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        match self.0 {
            Rule::FixedWindow { limit, window } | Rule::SlidingWindow { limit, window } => {
                check_count("a rate limit's `limit`", limit)?;
                check_span("a rate limit's `window`", window)
            }
            Rule::TokenBucket { per_second, burst } => {
                check_rate(per_second)?;
                check_count("a rate limit's `burst`", burst)
            }
            Rule::LeakyBucket { per_second } => check_rate(per_second),
            Rule::External(_) => Ok(()),
        }
    }
}

fn check_rate(per_second: f64) -> Result<(), String> {
    if per_second.is_finite() && per_second > 0.0 {
        return Ok(());
    }
    Err(format!(
        "a rate limit's `per_second` is {per_second:?}, but must be finite and above 0"
    ))
}

/// A limit that draws on `source`. Only its clones are equal to it.
pub fn rate_limit_from(source: impl TokenSource + 'static) -> RateLimit {
    RateLimit(Rule::External(External::new(source)))
}
