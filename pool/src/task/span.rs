//! The span that a task inherits from its submitter.

use std::cell::Cell;

use tracing::Span;
use tracing::span::Entered;

/// A span keeps its ancestors open, and closing it closes them recursively. So a task that opens a
/// span and spawns its successor would build a chain without end. It is cut at this length.
const MOST_GENERATIONS: u32 = 64;

thread_local! {
    /// The id and the generation of the span that the thread's task inherited.
    static INHERITED: Cell<(u64, u32)> = const { Cell::new((0, 0)) };
}

pub(crate) struct InheritedSpan {
    span: Span,
    id: u64,
    /// How many tasks in a row have passed on a span of their own.
    generation: u32,
}

pub(crate) struct Guard<'a> {
    _entered: Entered<'a>,
    outer: (u64, u32),
}

impl InheritedSpan {
    pub(super) fn capture() -> Option<Self> {
        let span = Span::current();
        let (id, (inherited, generation)) = (span.id()?.into_u64(), INHERITED.get());
        let generation = generation + u32::from(id != inherited);
        (generation <= MOST_GENERATIONS).then_some(Self {
            span,
            id,
            generation,
        })
    }

    pub(super) fn enter(&self) -> Guard<'_> {
        Guard {
            _entered: self.span.enter(),
            outer: INHERITED.replace((self.id, self.generation)),
        }
    }
}

impl Drop for InheritedSpan {
    /// Closing a span calls the subscriber.
    fn drop(&mut self) {
        crate::unwind::contain(|| self.span = Span::none());
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        INHERITED.set(self.outer);
    }
}
