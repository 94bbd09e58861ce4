//! The demo's ending: the pool's finding, and the function that the overloaded kind waits in.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use littlepool::Pool;
use littlepool::diagnosis::Finding;

const PROFILE_LENGTH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Explanation {
    /// A finding, and the profile that began with it. The load must go on meanwhile.
    taken: Option<(Finding, JoinHandle<String>)>,
    /// The queue of that finding's kind.
    queued: usize,
}

impl Explanation {
    /// Takes a profile whenever a kind in trouble has the longest queue so far.
    pub fn note(&mut self, pool: &Pool, findings: &[Finding]) {
        let Some(finding) = findings.first().filter(|it| it.is_critical()) else {
            return;
        };
        if (self.taken.as_ref()).is_some_and(|(_, profile)| !profile.is_finished()) {
            return;
        }
        let mut kinds = pool.kinds().into_iter();
        if let Some(kind) = kinds.find(|kind| Some(kind.id()) == finding.kind())
            && kind.queued() > self.queued
        {
            self.queued = kind.queued();
            let profile = move || match littlepool_metrics::profile_waits(PROFILE_LENGTH) {
                Ok(profile) => profile.describe(kind.name()).unwrap_or_default(),
                Err(error) => format!("What it waits in is unknown, since {error}."),
            };
            self.taken = Some((finding.clone(), thread::spawn(profile)));
        }
    }

    /// `None` if no kind was in trouble.
    pub fn finish(self) -> Option<String> {
        let (finding, profile) = self.taken?;
        Some(format!(
            "At the worst of the overload, the pool said:\n{}\n{}\n\nA wait profile then showed:\n{}",
            finding.summary(),
            finding.remedy(),
            profile.join().ok()?
        ))
    }
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::super::work::App;
    use super::*;
    use crate::load::Work;

    #[test]
    fn the_ending_names_the_function_that_the_overloaded_kind_waits_in() {
        let pool = Pool::builder().workers(20..=20).build().unwrap();
        littlepool_metrics::register(&pool);
        let (app, mut explanation) = (App::new(pool.clone()), Explanation::default());
        (0..10_000).for_each(|_| app.submit(Work::Dependency(Duration::from_millis(20))));
        while explanation.taken.is_none() && pool.stats().in_flight() > 0 {
            thread::sleep(Duration::from_millis(20));
            explanation.note(&pool, &pool.diagnosis());
        }
        let text = explanation.finish().unwrap();
        pool.shutdown_timeout(Duration::ZERO);
        assert!(text.contains("`query_db`"), "{text}");
        assert!(text.contains("Database::take_connection` (lock"), "{text}");
    }
}
