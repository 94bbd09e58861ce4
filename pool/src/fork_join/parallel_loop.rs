//! Running a loop's batches as the tasks of a scope.

use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{Location, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::batch::{Batch, Ran};
use super::plan::{Cost, Place, Plan};
use super::usage::{self, Usage};
use super::width::{Moment, Slice, Width};
use crate::Pool;
use crate::clock::{self, Nanos};
use crate::scheduler::{Context, Wakeups};
use crate::scope::Scope;
use crate::task::Origin;
use crate::unwind::{self, Payload};

/// After this long a task makes way for other work that waits, and spawns its successor.
const SLICE_TIME: Nanos = 1_000_000;
/// It does so after this long in any case, for work that waits behind a limit.
const TASK_TIME: Nanos = 8 * SLICE_TIME;
/// A batch reads the clock at one in this many of its looks for a recall, even if nobody asks.
const LOOKS_PER_CLOCK_READ: usize = 32;
/// A task spawns no more than this before a batch, so that starting threads is shared out too.
const FAN_OUT: usize = 2;

thread_local! {
    /// The thread is in a batch of a loop that has other items for all its tasks.
    static IS_IN_FULL_LOOP: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LoopOptions<'a> {
    pub pool: &'a Pool,
    pub location: &'static Location<'static>,
    pub max_running: usize,
}

impl<'a> LoopOptions<'a> {
    #[track_caller]
    pub(super) fn new(pool: &'a Pool) -> Self {
        Self {
            pool,
            location: Location::caller(),
            max_running: usize::MAX,
        }
    }

    /// Runs one item or more, and merges their outputs in order. The tasks have the kind of `Code`.
    ///
    /// After a panic it starts no more batches. It then resumes that of the earliest item.
    pub(super) fn run<Code, B: Batch>(
        self,
        items: B,
        merge: impl Fn(B::Output, B::Output) -> B::Output + Sync,
    ) -> B::Output {
        let shared = self.pool.shared();
        let parallel_loop = Loop {
            state: Mutex::new(State {
                plan: Plan::new(items),
                width: Width::new(
                    shared.status.cores(),
                    self.max_running,
                    moment(clock::now()),
                ),
                tasks: 1,
                is_solo: IS_IN_FULL_LOOP.get(),
                panic: None,
            }),
            merge,
            options: self,
            has_room: CachePadded::default(),
            code: PhantomData::<fn() -> Code>,
        };
        // Every task may be in an overlong batch, with none left over to ask for a share.
        let recall = || parallel_loop.has_room.store(true, Relaxed);
        let ended = unwind::catch(|| {
            self.pool
                .scope_with_patrol(&recall, |scope| match Context::lane_in(shared) {
                    // This task cannot give up its worker, so it has no successor.
                    Some(_) => while parallel_loop.run_slice(scope) {},
                    None => parallel_loop.spawn(scope),
                });
        });
        let State { plan, panic, .. } = parallel_loop.state.into_inner();
        let output = plan.into_output();
        match panic.map(|(_, payload)| payload).or(ended.err()) {
            Some(payload) => resume_unwind(payload),
            None => output.expect("every batch has ended and been merged"),
        }
    }
}

fn moment(at: Nanos) -> Moment {
    let children_cpu = usage::children_cpu();
    Moment { at, children_cpu }
}

struct Loop<'a, Code, B: Batch, Merge> {
    state: Mutex<State<B>>,
    merge: Merge,
    options: LoopOptions<'a>,
    /// Whether another task could share an overlong batch. Running batches read it often.
    has_room: CachePadded<AtomicBool>,
    code: PhantomData<fn() -> Code>,
}

struct State<B: Batch> {
    plan: Plan<B>,
    width: Width,
    /// Those that are queued or running.
    tasks: usize,
    /// A loop inside a full loop spawns nothing in its first slice, since the cores have work.
    is_solo: bool,
    /// With the index of its batch's first item.
    panic: Option<(usize, Payload)>,
}

impl<Code, B, Merge> Loop<'_, Code, B, Merge>
where
    B: Batch,
    Merge: Fn(B::Output, B::Output) -> B::Output + Sync,
{
    fn spawn<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        scope.spawn_as::<Code, _, _>(Origin::at(self.options.location), move || {
            let ends_at = clock::now() + TASK_TIME;
            while self.run_slice(scope) {
                if clock::now() >= ends_at || self.options.pool.shared().has_work() {
                    return self.spawn(scope);
                }
            }
        });
    }

    /// False if the loop no longer needs this task, which has then been counted out.
    fn run_slice<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> bool {
        let (began, mut items) = (Usage::now(), 0);
        while clock::now().saturating_sub(began.at) < SLICE_TIME {
            let (mut start, was_in_full_loop) = (usize::MAX, IS_IN_FULL_LOOP.get());
            let ran = unwind::catch(|| self.run_batch(scope, &mut start));
            IS_IN_FULL_LOOP.set(was_in_full_loop);
            match ran {
                Ok(Some(done)) => items += done,
                Ok(None) => return false,
                Err(payload) => self.fail(start, payload),
            }
        }
        let ended = Usage::now();
        let slice = Slice {
            items,
            time: ended.at.saturating_sub(began.at),
            cpu: ended.cpu_since(&began),
        };
        let (now, state) = (moment(ended.at), &mut *self.state.lock());
        state.is_solo = false;
        state.width.record(slice, state.tasks, now);
        self.keeps_task(state)
    }

    /// Says how many items it ran, or `None` if the task has been counted out.
    fn run_batch<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        start: &mut usize,
    ) -> Option<usize> {
        let mut state = self.state.lock();
        if !self.keeps_task(&mut state) {
            return None;
        }
        let locked_at = clock::now();
        let (batch, place) = state.plan.claim().expect("items are left");
        let (length, claim_time) = (batch.len(), clock::now().saturating_sub(locked_at));
        let (width, items_left) = (state.width.get(), state.plan.items_left());
        let helpers =
            (width - state.tasks)
                .min(items_left)
                .min(if state.is_solo { 0 } else { FAN_OUT });
        IS_IN_FULL_LOOP.set(state.is_solo || items_left >= width);
        state.tasks += helpers;
        self.publish_room(&state);
        drop(state);
        (0..helpers).for_each(|_| self.spawn(scope));

        *start = place.start;
        let began_at = clock::now();
        let age = || clock::now().saturating_sub(began_at);
        let looks = Cell::new(0_usize);
        let is_recalled = || {
            looks.update(|looks| looks + 1);
            (self.has_room.load(Relaxed) || looks.get().is_multiple_of(LOOKS_PER_CLOCK_READ))
                && age() > SLICE_TIME
        };
        let Ran {
            output,
            rest,
            item_time,
        } = batch.run(is_recalled);
        let items = length - rest.as_ref().map_or(0, Batch::len);
        let place = rest.map_or(place, |rest| {
            self.state.lock().plan.give_back(place, items, rest)
        });
        self.merge_upward(output, place);
        let cost = Cost {
            items,
            item_time,
            overhead: claim_time + age().saturating_sub(item_time),
        };
        let State { plan, width, .. } = &mut *self.state.lock();
        plan.learn(&cost, width.get());
        Some(items)
    }

    fn merge_upward(&self, mut output: B::Output, mut place: Place) {
        let deposit = |output, place| self.state.lock().plan.deposit(output, place);
        while let Some((left, right, whole)) = deposit(output, place) {
            (output, place) = ((self.merge)(left, right), whole);
        }
    }

    /// Counts the calling task out unless it is needed. The last task stays while items are left.
    fn keeps_task(&self, state: &mut State<B>) -> bool {
        let has_work = state.plan.items_left() > 0 && state.panic.is_none();
        let is_needed = has_work && state.tasks <= state.width.get();
        if !is_needed {
            state.tasks -= 1;
            self.publish_room(state);
        }
        is_needed
    }

    /// A loop of one task counts as having room, since it widens only between batches.
    fn publish_room(&self, state: &State<B>) {
        let has_room = state.tasks < state.width.get().max(2);
        if self.has_room.load(Relaxed) != has_room {
            self.has_room.store(has_room, Relaxed);
        }
    }

    /// Keeps the payload for the caller, and unwinds with another so that the task counts as panicked.
    fn fail(&self, start: usize, payload: Payload) -> ! {
        let mut state = self.state.lock();
        let later = match &state.panic {
            Some((earliest, _)) if *earliest <= start => Some(payload),
            _ => state.panic.replace((start, payload)).map(|(_, it)| it),
        };
        drop(state);
        later.into_iter().for_each(unwind::discard);
        resume_unwind(Box::new(()))
    }
}
