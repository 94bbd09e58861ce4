//! What follows a task from its submitter: the tokio runtime and the tracing span.

#[cfg(feature = "tokio")]
use tokio::runtime::Handle;

#[cfg(feature = "tokio")]
use super::runtime_hold::{MissingKeeper, RuntimeHold};
#[cfg(feature = "tracing")]
use super::span::InheritedSpan;

/// At most two words, and nothing unless a feature asks. Only a span is worth an allocation.
pub(crate) enum Ambient {
    Empty,
    #[cfg(feature = "tokio")]
    Runtime(Handle),
    /// The runtime waits until this is dropped.
    #[cfg(feature = "tokio")]
    HeldRuntime(RuntimeHold),
    /// The second part is never a span.
    #[cfg(feature = "tracing")]
    Span(Box<(InheritedSpan, Ambient)>),
}

impl Ambient {
    #[inline]
    pub(crate) fn capture() -> Self {
        Self::capture_runtime().with_current_span()
    }

    /// Like [`Self::capture`], and the runtime also waits for the closure as for one of its own
    /// blocking tasks.
    #[inline]
    pub(crate) fn capture_for_closure() -> Self {
        let runtime = match Self::capture_runtime() {
            #[cfg(feature = "tokio")]
            Self::Runtime(handle) => Self::HeldRuntime(RuntimeHold::new(handle)),
            other => other,
        };
        runtime.with_current_span()
    }

    #[inline]
    pub(crate) fn capture_runtime() -> Self {
        #[cfg(feature = "tokio")]
        return Handle::try_current().map_or(Self::Empty, Self::Runtime);
        #[cfg(not(feature = "tokio"))]
        Self::Empty
    }

    #[inline(always)]
    fn with_current_span(self) -> Self {
        #[cfg(feature = "tracing")]
        if tracing::level_filters::LevelFilter::current() > tracing::level_filters::LevelFilter::OFF
        {
            return self.with_enabled_span();
        }
        self
    }

    #[cfg(feature = "tracing")]
    fn with_enabled_span(self) -> Self {
        match InheritedSpan::capture() {
            Some(span) => Self::Span(Box::new((span, self))),
            None => self,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Gives this to code that queues its task. The runtime is made to wait only afterwards, so that
    /// waking one of tokio's threads does not delay the task's start.
    #[inline(always)]
    pub(crate) fn queue_with<T>(self, queue: impl FnOnce(Self) -> T) -> T {
        #[cfg(feature = "tokio")]
        let keeper = self.hold().and_then(RuntimeHold::missing_keeper);
        let queued = queue(self);
        #[cfg(feature = "tokio")]
        keeper.into_iter().for_each(MissingKeeper::start);
        queued
    }

    #[cfg(feature = "tokio")]
    #[inline]
    fn hold(&self) -> Option<&RuntimeHold> {
        match self {
            Self::HeldRuntime(hold) => Some(hold),
            #[cfg(feature = "tracing")]
            Self::Span(both) => both.1.hold(),
            _ => None,
        }
    }

    /// Takes what an ended task's output needs. The span stays, so that it ends with the task. The
    /// runtime goes on waiting until this thread calls [`Self::release_runtime`].
    #[inline]
    pub(crate) fn take_runtime(&mut self) -> Self {
        match self {
            #[cfg(feature = "tracing")]
            Self::Span(both) => both.1.take_runtime(),
            _ => match std::mem::replace(self, Self::Empty) {
                #[cfg(feature = "tokio")]
                Self::HeldRuntime(hold) => Self::Runtime(hold.keep_until_run_ends()),
                other => other,
            },
        }
    }

    /// Call this after each run of a joinable task. Only then has its joiner been woken, or its
    /// output dropped. Any sooner, a paused clock could advance or the process could exit first.
    #[inline]
    pub(crate) fn release_runtime() {
        #[cfg(feature = "tokio")]
        RuntimeHold::end_run();
    }

    #[inline]
    pub(crate) fn enter<T>(&self, code: impl FnOnce() -> T) -> T {
        match self {
            Self::Empty => code(),
            #[cfg(any(feature = "tokio", feature = "tracing"))]
            _ => {
                #[cfg(feature = "tokio")]
                let _runtime = self.runtime().map(Handle::enter);
                #[cfg(feature = "tracing")]
                let _span = match self {
                    Self::Span(both) => Some(both.0.enter()),
                    _ => None,
                };
                code()
            }
        }
    }

    #[cfg(feature = "tokio")]
    fn runtime(&self) -> Option<&Handle> {
        match self {
            Self::Empty => None,
            Self::Runtime(runtime) => Some(runtime),
            Self::HeldRuntime(hold) => Some(hold.handle()),
            #[cfg(feature = "tracing")]
            Self::Span(both) => both.1.runtime(),
        }
    }
}
