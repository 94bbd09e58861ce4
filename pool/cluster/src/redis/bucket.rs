//! The tokens that one process holds. A state machine that is handed the time.

use std::time::{Duration, Instant};

use super::Quota;

/// How often Redis is asked when no tokens are needed. An idle process learns of an outage, and of
/// its end, this way.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(250);

/// The most that one lease takes of the rate to come. It is the length of a turn when processes
/// compete, and what a killed one wastes.
pub(super) const TURN: Duration = Duration::from_millis(50);

/// Tokens from Redis, and the time until they may be used.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lease {
    pub tokens: u64,
    pub wait: Duration,
}

pub(super) struct Bucket {
    quota: Quota,
    /// Negative when overdrawn.
    tokens: f64,
    supply: Supply,
    /// The time at which the fields above held.
    at: Instant,
}

enum Supply {
    /// There is at most one lease to wait for, which bounds the debt in Redis.
    Shared(Option<Lease>),
    Fallback,
}

impl Bucket {
    pub(super) fn empty(quota: Quota, now: Instant) -> Self {
        Self {
            quota,
            tokens: 0.0,
            supply: Supply::Shared(None),
            at: now,
        }
    }

    /// Starts full, as a local token bucket does.
    pub(super) fn in_fallback(quota: Quota, now: Instant) -> Self {
        Self {
            quota,
            tokens: quota.burst as f64,
            supply: Supply::Fallback,
            at: now,
        }
    }

    /// Brings it up to `now`. The other methods act at that time.
    pub(super) fn advance(&mut self, now: Instant) {
        let elapsed = now.saturating_duration_since(self.at);
        self.at += elapsed;
        let gained = match &mut self.supply {
            Supply::Fallback => elapsed.as_secs_f64() * self.quota.fallback_per_second,
            Supply::Shared(pending) => {
                let due = pending.take_if(|lease| {
                    lease.wait = lease.wait.saturating_sub(elapsed);
                    lease.wait.is_zero()
                });
                due.map_or(0.0, |lease| lease.tokens as f64)
            }
        };
        self.tokens = (self.tokens + gained).min(self.quota.burst as f64);
    }

    pub(super) fn time_until(&self, cost: u64) -> Option<Duration> {
        if cost > self.quota.burst {
            return None;
        }
        let missing = cost as f64 - self.tokens;
        if missing <= 0.0 || cost == 0 {
            return Some(Duration::ZERO);
        }
        let Quota {
            per_second,
            fallback_per_second,
            ..
        } = self.quota;
        Some(match self.supply {
            Supply::Fallback if fallback_per_second == 0.0 => HEARTBEAT,
            Supply::Fallback => time_for(missing, fallback_per_second),
            Supply::Shared(Some(Lease { tokens, wait })) => {
                wait.saturating_add(time_for(missing - tokens as f64, per_second))
            }
            Supply::Shared(None) => time_for(missing, per_second).max(self.request_interval()),
        })
    }

    pub(super) fn take(&mut self, cost: u64) {
        self.tokens -= cost as f64;
    }

    /// How long after its last reply Redis should be asked again. A bucket that is over half full
    /// is topped up too, since a task may cost more than it holds.
    pub(super) fn request_interval(&self) -> Duration {
        match self.wanted() {
            0 => HEARTBEAT,
            _ if self.tokens > self.quota.burst as f64 / 2.0 => TURN,
            _ => Duration::ZERO,
        }
    }

    /// Nothing during the fallback: a slow Redis would grant leases whose replies nobody reads.
    pub(super) fn wanted(&self) -> u64 {
        match self.supply {
            Supply::Shared(None) => (self.quota.burst as f64 - self.tokens).ceil() as u64,
            Supply::Shared(Some(_)) | Supply::Fallback => 0,
        }
    }

    /// The time until the pending lease may be used.
    pub(super) fn lease_wait(&self) -> Option<Duration> {
        match self.supply {
            Supply::Shared(pending) => pending.map(|lease| lease.wait),
            Supply::Fallback => None,
        }
    }

    /// Takes a reply from Redis. Any reply ends the fallback.
    pub(super) fn receive(&mut self, lease: Lease) {
        if self.lease_wait().is_none() {
            self.supply = Supply::Shared((lease.tokens > 0).then_some(lease));
            self.advance(self.at);
        }
    }

    /// Keeps the tokens in hand and adds none, so a server that comes and goes causes no bursts.
    pub(super) fn fall_back(&mut self) {
        self.supply = Supply::Fallback;
    }
}

/// Rounded up. The cast saturates: at zero for a negative count, and at 584 years.
pub(super) fn time_for(tokens: f64, per_second: f64) -> Duration {
    Duration::from_nanos((tokens * 1e9 / per_second).ceil() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUOTA: Quota = Quota {
        per_second: 1_000.0,
        burst: 100,
        fallback_per_second: 250.0,
    };
    const NOW: Option<Duration> = Some(Duration::ZERO);

    fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    fn lease(tokens: u64, wait: u64) -> Lease {
        Lease {
            tokens,
            wait: ms(wait),
        }
    }

    #[test]
    fn a_lease_is_usable_only_after_its_wait_and_outlasts_a_heartbeat() {
        let start = Instant::now();
        let mut bucket = Bucket::empty(QUOTA, start);
        bucket.receive(lease(50, 300));
        assert_eq!(bucket.wanted(), 0);
        bucket.advance(start + ms(299));
        bucket.receive(lease(0, 0));
        assert_eq!(bucket.time_until(1), Some(ms(1)));
        assert_eq!(bucket.time_until(60), Some(ms(11)));
        bucket.advance(start + ms(300));
        assert_eq!((bucket.time_until(50), bucket.wanted()), (NOW, 50));
        assert_eq!(bucket.time_until(101), None);
    }

    #[test]
    fn it_renews_at_half_and_repays_an_overdraft() {
        let mut bucket = Bucket::empty(QUOTA, Instant::now());
        bucket.receive(lease(100, 0));
        assert_eq!(bucket.request_interval(), HEARTBEAT);
        bucket.take(49);
        assert_eq!(bucket.request_interval(), TURN);
        bucket.take(1);
        assert_eq!(bucket.request_interval(), Duration::ZERO);
        bucket.take(60);
        assert_eq!((bucket.time_until(0), bucket.wanted()), (NOW, 110));
    }

    #[test]
    fn a_fallback_of_zero_refuses_until_redis_answers() {
        let (start, quota) = (
            Instant::now(),
            Quota {
                fallback_per_second: 0.0,
                ..QUOTA
            },
        );
        let mut bucket = Bucket::empty(quota, start);
        bucket.fall_back();
        bucket.advance(start + ms(60_000));
        assert_eq!(
            (bucket.time_until(1), bucket.wanted()),
            (Some(HEARTBEAT), 0)
        );
        bucket.receive(lease(0, 0));
        assert_eq!(bucket.request_interval(), Duration::ZERO);
    }

    #[test]
    fn it_accepts_no_more_than_its_leases_and_its_time_in_fallback() {
        for seed in 0..50 {
            let (mut rng, mut now) = (fastrand::Rng::with_seed(seed), Instant::now());
            let mut bucket = Bucket::empty(QUOTA, now);
            let (mut allowed, mut accepted, mut is_away) = (0.0, 0.0, false);
            for _ in 0..2_000 {
                let step = ms(rng.u64(..5));
                now += step;
                bucket.advance(now);
                allowed += f64::from(is_away) * step.as_secs_f64() * QUOTA.fallback_per_second;
                match rng.u32(..20) {
                    0 => {
                        bucket.fall_back();
                        is_away = true;
                    }
                    1..4 => {
                        let tokens = rng.u64(..=bucket.wanted());
                        bucket.receive(lease(tokens, rng.u64(..20)));
                        (allowed, is_away) = (allowed + tokens as f64, false);
                    }
                    _ => {
                        let cost = rng.u64(1..10);
                        if bucket.time_until(cost) == NOW {
                            bucket.take(cost);
                            accepted += cost as f64;
                        }
                    }
                }
                assert!(accepted <= allowed + 1e-6, "seed {seed}");
            }
            assert!(
                accepted > allowed / 2.0,
                "seed {seed}: {accepted} of {allowed}"
            );
        }
    }
}
