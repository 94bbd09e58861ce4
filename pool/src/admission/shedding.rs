use std::time::Duration;

use super::check_span;

/// A rule in the style of CoDel that sheds tasks from a standing queue and lets a burst through.
///
/// A queue stands once every task to reach its head for a whole `interval` has waited longer than
/// `target`. From then on, each task that has waited longer than `target` is shed, until an
/// interval in which the workers could have served all that came.
///
/// CoDel itself drops a few packets and relies on senders to slow down. Those who submit tasks do
/// not, so this rule sheds the whole excess.
///
/// ```
/// use littlepool::admission::Shedding;
/// use std::time::Duration;
///
/// let rule = Shedding::new(Duration::from_millis(20), Duration::from_millis(200));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Shedding {
    target: Duration,
    interval: Duration,
}

impl Shedding {
    /// `target` is the queue wait to hold in overload, and `interval` is how long a burst may take
    /// to clear. Both are checked to be above zero when the rule is applied.
    pub fn new(target: Duration, interval: Duration) -> Self {
        Self { target, interval }
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        check_span("the shedding `target`", self.target)?;
        check_span("the shedding `interval`", self.interval)
    }
}

/// The state of one queue's [`Shedding`] rule.
#[derive(Clone, Debug)]
pub(crate) struct Codel {
    rule: Shedding,
    last_asked: Duration,
    /// Whether the queue has run dry since `last_asked`.
    ran_dry: bool,
    phase: Phase,
}

#[derive(Clone, Debug)]
enum Phase {
    Clear,
    Late { since: Duration },
    Shedding(Spell),
}

/// A stretch of shedding, at least an interval long, that is judged as a whole.
#[derive(Clone, Debug, Default)]
struct Spell {
    since: Duration,
    time_dry: Duration,
    kept: u32,
    shed: u32,
}

impl Spell {
    fn starting(since: Duration) -> Self {
        Self {
            since,
            ..Self::default()
        }
    }

    /// Among few tasks, a chance gap would pass for the end of the overload.
    fn is_conclusive(&self) -> bool {
        self.shed == 0 || self.kept.saturating_add(self.shed) >= 64
    }

    /// Whether serving the shed tasks as well, at the pace of the kept ones, would have taken
    /// longer than the spell. Short waits or a dry queue prove nothing, as shedding causes both.
    fn was_overloaded(&self, now: Duration) -> bool {
        let elapsed = now - self.since;
        let busy = elapsed.saturating_sub(self.time_dry);
        busy.saturating_mul(self.kept.saturating_add(self.shed))
            > elapsed.saturating_mul(self.kept.max(1))
    }
}

impl Codel {
    pub(crate) fn new(rule: &Shedding) -> Self {
        Self {
            rule: rule.clone(),
            last_asked: Duration::ZERO,
            ran_dry: false,
            phase: Phase::Clear,
        }
    }

    /// Decides the fate of the task that has reached the head of the queue.
    pub(crate) fn should_shed(&mut self, now: Duration, waited: Duration) -> bool {
        let now = now.max(self.last_asked);
        self.review_spell(now, waited);
        self.last_asked = now;
        self.ran_dry = false;

        let late = waited > self.rule.target;
        match &mut self.phase {
            Phase::Shedding(spell) => {
                let count = if late {
                    &mut spell.shed
                } else {
                    &mut spell.kept
                };
                *count = count.saturating_add(1);
                return late;
            }
            _ if !late => self.phase = Phase::Clear,
            Phase::Clear => self.phase = Phase::Late { since: now },
            Phase::Late { since } if now - *since < self.rule.interval => {}
            Phase::Late { .. } => {
                self.phase = Phase::Shedding(Spell {
                    shed: 1,
                    ..Spell::starting(now)
                });
                return true;
            }
        }
        false
    }

    /// Notes that the queue has run dry.
    pub(crate) fn emptied(&mut self) {
        self.ran_dry = true;
        if let Phase::Late { .. } = self.phase {
            self.phase = Phase::Clear;
        }
    }

    fn review_spell(&mut self, now: Duration, waited: Duration) {
        let Phase::Shedding(spell) = &mut self.phase else {
            return;
        };
        if self.ran_dry {
            // The queue was dry from the last task's leaving until this one's arrival.
            let dry = (now - self.last_asked).saturating_sub(waited);
            if dry >= self.rule.interval {
                self.phase = Phase::Clear;
                return;
            }
            spell.time_dry += dry;
        }
        if now - spell.since >= self.rule.interval && spell.is_conclusive() {
            let goes_on = spell.was_overloaded(now);
            self.phase = if goes_on {
                Phase::Shedding(Spell::starting(now))
            } else {
                Phase::Clear
            };
        }
    }
}
