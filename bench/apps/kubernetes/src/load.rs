//! Poisson arrivals at a rate that can be changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::kubelet::Service;

/// The arrivals stop when this is dropped.
pub struct Load(Arc<AtomicU32>);

impl Load {
    pub fn start(service: Service) -> Self {
        let load = Self(Arc::new(AtomicU32::new(1)));
        let rate = Arc::downgrade(&load.0);
        thread::spawn(move || {
            let (mut rng, mut due) = (fastrand::Rng::with_seed(1), Instant::now());
            let rates = std::iter::from_fn(|| Some(rate.upgrade()?.load(Relaxed)));
            for (number, rate) in rates.enumerate() {
                due += Duration::from_secs_f64(-(1.0 - rng.f64()).ln() / f64::from(rate));
                thread::sleep(due.saturating_duration_since(Instant::now()));
                service.request(number);
            }
        });
        load
    }

    pub fn set(&self, requests_per_second: u32) {
        self.0.store(requests_per_second, Relaxed);
    }
}
