//! The one thread that observes the pool, asks sizing, and acts. It is also the pool's only timer.
//!
//! It runs no destructor, hook, waker, subscriber or user's policy, since any of them may block.

pub(crate) mod cpu;
mod policy;
mod timers;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::{self, Nanos};
use crate::scheduler::kinds::{self, KindReader};
use crate::scheduler::{Shared, Wakeups, launch, observe, shutdown};
use crate::sizing::reading::{Hold, Reading, Settings};
use crate::sizing::sizer::Sizer;
use cpu::SystemCpu;
pub(crate) use policy::ChosenPolicy;
use policy::Link;
use timers::Timers;

/// How soon to look again when work came between a look and the lowering of the backlog flag.
const RECHECK: Nanos = 200_000;

/// How long workers that a caller expected to need are kept for it to refill the queue.
const REFILL: Nanos = 200_000_000;

struct Controller {
    /// Those workers, and until when.
    expected: (usize, Nanos),
    sizer: Sizer,
    policy: Arc<Link>,
    kinds: KindReader,
    holds: Vec<Hold>,
    cpu: SystemCpu,
    timers: Timers,
    /// When sizing next wants a look, and the settings of its last.
    look_at: Option<Nanos>,
    settings: Option<Settings>,
    /// Whether the last look left the backlog flag up.
    saw_backlog: bool,
}

/// The body of a pool's controller thread.
pub(crate) fn control(policy: Option<ChosenPolicy>) -> impl Fn(&Arc<Shared>) + Send + Sync {
    let link = Arc::<Link>::default();
    let policy = policy.map(|policy| policy.for_controller(&link));
    let controller = Mutex::new(Controller {
        sizer: Sizer::new(policy),
        policy: link,
        kinds: KindReader::default(),
        holds: Vec::new(),
        cpu: SystemCpu::new(),
        timers: Timers::default(),
        look_at: None,
        settings: None,
        saw_backlog: false,
        expected: (0, 0),
    });
    move |shared| controller.lock().run(shared)
}

impl Controller {
    fn run(&mut self, shared: &Arc<Shared>) {
        let signals = &shared.signals;
        self.policy.attach(shared);
        // The thread that built the pool may have had other CPUs.
        self.cpu.read_cores();
        let mut wake_at = None;
        loop {
            signals.controller.wait(
                wake_at.map(|at: Nanos| Duration::from_nanos(at.saturating_sub(clock::now()))),
            );
            let settings = shared.settings.get();
            let timers_at = self.timers.run_due(shared, &settings, clock::now());
            if let Some(at) = self.policy.take_news() {
                self.look_at = Some(self.look_at.map_or(at, |other| other.min(at)));
            }
            let is_winding_down = signals.workers.count().is_winding_down;
            self.size(shared, settings.for_sizing(), is_winding_down);
            let retry_at = self.timers.next_retry(shared);
            let start_due_at = launch::replace_late_start(shared, clock::now());
            wake_at = [timers_at, self.look_at, retry_at, start_due_at]
                .into_iter()
                .flatten()
                .min();

            if is_winding_down && shutdown::has_wound_down(shared) {
                self.saw_backlog = false;
                self.timers.stop(shared);
                if shared.try_leave() {
                    return;
                }
            }
        }
    }

    /// Raises the minimum so that idle workers stay, if a caller is about to have work for them.
    fn keep_expected_workers(
        &mut self,
        shared: &Shared,
        mut settings: Settings,
        pool: &Reading,
        now: Nanos,
    ) -> Settings {
        match shared.expected_workers.load(Relaxed) {
            0 => {}
            workers => self.expected = (workers, now + REFILL),
        }
        let (workers, until) = self.expected;
        if now < until && pool.backlog == 0 && self.holds.is_empty() {
            let kept = workers.min(shared.signals.workers.count().target);
            settings.min = kept.clamp(settings.min, settings.max);
        }
        settings
    }

    /// Asks sizing if there is a reason to, and brings the workers to the target.
    fn size(&mut self, shared: &Arc<Shared>, settings: Settings, is_winding_down: bool) {
        let (now, backlog) = (clock::now(), &shared.signals.backlog);
        let is_new_backlog = backlog.is_up() && !self.saw_backlog;
        let is_due = self.look_at.is_some_and(|at| at <= now);
        if !(is_new_backlog || is_due || is_winding_down || self.settings != Some(settings)) {
            return launch::start_workers(shared, 0);
        }
        self.settings = Some(settings);

        let look = observe::look(shared, &mut self.kinds, !self.holds.is_empty());
        let settings = self.keep_expected_workers(shared, settings, &look.pool, now);
        let busy_threads = || observe::busy_threads(shared);
        let decision = self.sizer.look(
            &settings,
            &look.pool,
            &look.kinds,
            &mut self.cpu.probe(&busy_threads),
            &|kind| observe::run_starts(shared, kind),
        );
        self.look_at = decision
            .look_again
            .map(|delay| now.saturating_add(clock::nanos(delay)));
        if self.settings != Some(settings) {
            // Sizing would rest at the raised minimum.
            self.look_at.get_or_insert(now + REFILL);
        }
        let wants_alarm = decision.alarm;
        if self.holds != decision.holds {
            self.holds.clone_from(&decision.holds);
            kinds::hold(shared, decision.holds.clone());
        }
        observe::adopt(shared, decision, &look.pool);

        let at_hand = if look.startable == 0 || !shared.has_work() {
            0
        } else {
            look.pool.running + look.startable
        };
        launch::start_workers(shared, at_hand);

        // While the flag is up nobody notifies, so sizing chooses between the alarm and its timer.
        self.saw_backlog = backlog.is_up();
        if self.saw_backlog && (wants_alarm || is_winding_down && look.pool.backlog == 0) {
            self.saw_backlog = backlog.lower(|| shared.has_work());
            if self.saw_backlog {
                let soon = clock::now() + RECHECK;
                self.look_at = Some(self.look_at.map_or(soon, |at| at.min(soon)));
            }
        }
    }
}
