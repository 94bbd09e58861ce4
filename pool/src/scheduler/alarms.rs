//! Wakes submitters that await room when their deadlines pass.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Instant;

use event_listener::EventListener;
use parking_lot::Mutex;

use super::waiting::relayed;
use super::{Shared, Wakeups};
use crate::clock::{self, Nanos};

#[derive(Default)]
pub(crate) struct Alarms(Mutex<State>);

#[derive(Default)]
struct State {
    /// By when they are due, and then by serial number.
    wakers: BTreeMap<(Nanos, u64), Waker>,
    serial: u64,
}

impl Alarms {
    /// For the controller: wakes those that are due, and says when the next is.
    pub(crate) fn ring(&self, now: Nanos) -> Option<Nanos> {
        loop {
            let mut state = self.0.lock();
            let first = state.wakers.first_entry()?;
            if first.key().0 > now {
                return Some(first.key().0);
            }
            let waker = first.remove();
            drop(state);
            waker.wake();
        }
    }
}

struct Alarm<'a> {
    shared: &'a Arc<Shared>,
    key: (Nanos, u64),
}

impl<'a> Alarm<'a> {
    fn new(shared: &'a Arc<Shared>, deadline: Instant) -> Self {
        let left = clock::nanos(deadline.saturating_duration_since(Instant::now()));
        let mut state = shared.alarms.0.lock();
        state.serial += 1;
        let key = (clock::now().saturating_add(left), state.serial);
        Self { shared, key }
    }

    fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut state = self.shared.alarms.0.lock();
        let old = state.wakers.insert(self.key, waker.clone());
        let is_first = state.wakers.keys().next() == Some(&self.key);
        drop(state);
        if clock::now() >= self.key.0 {
            return Poll::Ready(());
        }
        if is_first && old.is_none() {
            self.shared.wake_controller();
        }
        Poll::Pending
    }
}

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        let _waker = self.shared.alarms.0.lock().wakers.remove(&self.key);
    }
}

/// Returns when room is offered, or at the deadline.
pub(crate) async fn await_room(
    shared: &Arc<Shared>,
    mut room: EventListener,
    deadline: Option<Instant>,
) {
    let alarm = deadline.map(|deadline| Alarm::new(shared, deadline));
    let either = poll_fn(|cx| match (Pin::new(&mut room).poll(cx), &alarm) {
        (Poll::Pending, Some(alarm)) => alarm.poll(cx.waker()),
        (poll, _) => poll,
    });
    relayed(shared, either).await;
}
