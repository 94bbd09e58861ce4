//! The one thread that observes the pool, asks sizing, and acts. It is also the pool's only timer.

mod chores;
pub(crate) mod cpu;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::{self, Nanos};
use crate::scheduler::{Shared, Wakeups};
use crate::sizing::Policy;
use crate::sizing::reading::Settings;
use crate::sizing::sizer::Sizer;
use chores::Chores;
use cpu::SystemCpu;

/// While the backlog flag is up nobody rings, so the controller never sleeps longer than this.
const LONGEST_UNRUNG_SLEEP: Nanos = 100_000_000;

struct Controller {
    sizer: Sizer,
    cpu: SystemCpu,
    chores: Chores,
    /// When sizing next wants a look, and the settings of its last.
    look_at: Option<Nanos>,
    settings: Option<Settings>,
    /// When the backlog flag was first seen up, if it still is.
    backlog_since: Option<Nanos>,
}

/// The body of a pool's controller thread.
pub(crate) fn control(policy: Option<Box<dyn Policy>>) -> impl Fn(&Arc<Shared>) + Send + Sync {
    let controller = Mutex::new(Controller {
        sizer: Sizer::new(policy),
        cpu: SystemCpu::new(),
        chores: Chores::default(),
        look_at: None,
        settings: None,
        backlog_since: None,
    });
    move |shared| controller.lock().run(shared)
}

impl Controller {
    fn run(&mut self, shared: &Arc<Shared>) {
        let signals = &shared.signals;
        let mut wake_at = None;
        loop {
            signals.bell.wait(
                wake_at.map(|at: Nanos| Duration::from_nanos(at.saturating_sub(clock::now()))),
            );
            let settings = shared.settings();
            let chores_at = self.chores.tend(shared, &settings, clock::now());
            let is_winding_down = signals.crew.headcount().is_winding_down;
            self.size(shared, settings.for_sizing(), is_winding_down);
            let retry_at = self.chores.next_retry(shared);
            wake_at = [chores_at, self.look_at, retry_at]
                .into_iter()
                .flatten()
                .min();

            if is_winding_down
                && shared.has_wound_down()
                && !signals.backlog.lower(|| shared.has_work())
            {
                self.backlog_since = None;
                self.chores.stop(shared);
                if signals.bell.try_leave() {
                    return;
                }
            }
        }
    }

    /// Asks sizing if there is a reason to, and brings the workers to the target.
    fn size(&mut self, shared: &Arc<Shared>, settings: Settings, is_winding_down: bool) {
        let (now, backlog) = (clock::now(), &shared.signals.backlog);
        let is_new_backlog = backlog.is_up() && self.backlog_since.is_none();
        let is_due = self.look_at.is_some_and(|at| at <= now);
        if !(is_new_backlog || is_due || is_winding_down || self.settings != Some(settings)) {
            return shared.start_workers(usize::MAX);
        }
        self.settings = Some(settings);

        let reading = shared.reading();
        let busy_threads = || shared.busy_thread_ids();
        let decision = self
            .sizer
            .look(&settings, &reading, &mut self.cpu.probe(&busy_threads));
        self.look_at = decision
            .look_again
            .map(|delay| now.saturating_add(clock::nanos(delay)));
        shared.adopt(decision, &reading);
        // A pool that winds down keeps no minimum: it has workers only for the work at hand.
        let at_hand = if reading.backlog == 0 {
            0
        } else {
            reading.running + reading.backlog
        };
        shared.start_workers(if is_winding_down { at_hand } else { usize::MAX });

        if backlog.is_up() {
            // A backlog that comes and goes by the microsecond must not ring as often.
            let hold = (clock::nanos(settings.wait_target) / 8).clamp(125_000, 2_500_000);
            let held_until = *self.backlog_since.get_or_insert(now) + hold;
            let look_by = if reading.backlog > 0 {
                now + LONGEST_UNRUNG_SLEEP
            } else if now < held_until {
                held_until
            } else if backlog.lower(|| shared.has_work()) {
                now + hold
            } else {
                self.backlog_since = None;
                return;
            };
            self.look_at = Some(self.look_at.map_or(look_by, |at| at.min(look_by)));
        }
    }
}
