//! Asks a user's sizing policy on another thread, so that the controller outlives one that hangs.

use std::any::TypeId;
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use crate::clock::{self, Nanos};
use crate::scheduler::{Duty, Shared};
use crate::sizing::{Erlang, Forecast, Little, Observation, Policy, WaitProbability};
use crate::sync::{Condvar, Mutex};
use crate::threads::UserCode;
use crate::unwind;

/// How long the controller waits for an answer. A later one serves for the next question.
const LONGEST_WAIT: Duration = Duration::from_millis(1);
/// The default policy answers while a question has been open for longer than this.
const HANGS_AFTER: Nanos = 1_000_000_000;
/// Sizing asks again no sooner than this.
const ASKS_EVERY: Nanos = 25_000_000;

/// The policy that a pool is built with.
pub(crate) struct ChosenPolicy {
    policy: Box<dyn Policy>,
    runs_users_code: bool,
}

impl ChosenPolicy {
    pub(crate) fn new<P: Policy>(policy: P) -> Self {
        let own = [
            TypeId::of::<Erlang>(),
            TypeId::of::<Little>(),
            TypeId::of::<WaitProbability>(),
        ];
        Self {
            policy: Box::new(policy),
            runs_users_code: !own.contains(&TypeId::of::<P>()),
        }
    }

    pub(super) fn for_controller(self, link: &Arc<Link>) -> Box<dyn Policy> {
        if !self.runs_users_code {
            return self.policy;
        }
        link.exchange.lock().policy = Some(self.policy);
        Box::new(Offloaded(Arc::clone(link)))
    }
}

/// What the controller and the policy's thread share.
#[derive(Default)]
pub(super) struct Link {
    shared: OnceLock<Weak<Shared>>,
    exchange: Mutex<Exchange>,
    answered: Condvar,
}

#[derive(Default)]
struct Exchange {
    /// `None` while it is being asked, and once it has panicked.
    policy: Option<Box<dyn Policy>>,
    has_panicked: bool,
    asked_at: Nanos,
    is_awaited: bool,
    answer: Option<(usize, Option<Forecast>)>,
}

impl Link {
    pub(super) fn attach(&self, shared: &Arc<Shared>) {
        self.shared.get_or_init(|| Arc::downgrade(shared));
    }

    fn answer(&self, shared: &Arc<Shared>, mut policy: Box<dyn Policy>, seen: &Observation) {
        let answer = unwind::catch(|| (policy.workers(seen), policy.forecast()));
        let answer = answer.map_err(unwind::discard).ok();
        let summary = |it: Option<(usize, Option<_>)>| it.map(|it| (it.0, it.1.is_some()));
        let mut exchange = self.exchange.lock();
        let is_news = !exchange.is_awaited && summary(exchange.answer) != summary(answer);
        exchange.answer = answer;
        match answer {
            Some(_) => exchange.policy = Some(policy),
            None => exchange.has_panicked = true,
        }
        self.answered.notify_one();
        let look_at = exchange.asked_at + ASKS_EVERY;
        drop(exchange);
        // An idle pool would else never use a late answer.
        if is_news {
            shared.signals.timers.set(Duty::Size, look_at);
        }
    }
}

struct Offloaded(Arc<Link>);

impl Policy for Offloaded {
    fn workers(&mut self, seen: &Observation) -> usize {
        let link = &self.0;
        let shared = link.shared.get().and_then(Weak::upgrade);
        let shared = shared.filter(|it| !it.signals.workers.count().is_winding_down);
        let mut exchange = link.exchange.lock();
        if let Some(shared) = &shared
            && let Some(policy) = exchange.policy.take()
        {
            (exchange.asked_at, exchange.is_awaited) = (clock::now(), true);
            drop(exchange);
            let (other, seen) = (Arc::clone(link), *seen);
            shared.offload(UserCode::Policy, move |shared| {
                other.answer(shared, policy, &seen)
            });
            exchange = link.exchange.lock();
            if exchange.policy.is_none() && !exchange.has_panicked {
                link.answered.wait_for(&mut exchange, LONGEST_WAIT);
            }
            exchange.is_awaited = false;
        }
        if exchange.has_panicked {
            // So that sizing dismisses it. The panic hook has reported the real one.
            resume_unwind(Box::new(()));
        }
        let hangs = exchange.policy.is_none() && clock::now() > exchange.asked_at + HANGS_AFTER;
        match exchange.answer.filter(|_| !hangs) {
            Some((workers, _)) => workers,
            None => Erlang.workers(seen),
        }
    }

    fn forecast(&self) -> Option<Forecast> {
        self.0.exchange.lock().answer?.1
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let policy = self.exchange.lock().policy.take();
        unwind::contain(|| drop(policy));
    }
}
