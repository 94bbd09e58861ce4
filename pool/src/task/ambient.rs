//! What follows a task from its submitter: the tokio runtime and the tracing span.

#[cfg(feature = "tokio")]
use tokio::runtime::Handle;

#[cfg(feature = "tracing")]
use super::span::InheritedSpan;

/// At most two words, and nothing unless a feature asks. Only a span is worth an allocation.
pub(crate) enum Ambient {
    Empty,
    #[cfg(feature = "tokio")]
    Runtime(Handle),
    /// The second part is never a span.
    #[cfg(feature = "tracing")]
    Span(Box<(InheritedSpan, Ambient)>),
}

impl Ambient {
    #[inline]
    pub(crate) fn capture() -> Self {
        let runtime = Self::capture_runtime();
        #[cfg(feature = "tracing")]
        if tracing::level_filters::LevelFilter::current() > tracing::level_filters::LevelFilter::OFF
        {
            return runtime.with_current_span();
        }
        runtime
    }

    #[inline]
    pub(crate) fn capture_runtime() -> Self {
        #[cfg(feature = "tokio")]
        return Handle::try_current().map_or(Self::Empty, Self::Runtime);
        #[cfg(not(feature = "tokio"))]
        Self::Empty
    }

    #[cfg(feature = "tracing")]
    fn with_current_span(self) -> Self {
        match InheritedSpan::capture() {
            Some(span) => Self::Span(Box::new((span, self))),
            None => self,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Takes what the task's output needs. The span stays, so that it ends with the task.
    #[inline]
    pub(crate) fn take_runtime(&mut self) -> Self {
        match self {
            #[cfg(feature = "tracing")]
            Self::Span(both) => std::mem::replace(&mut both.1, Self::Empty),
            _ => std::mem::replace(self, Self::Empty),
        }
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
            #[cfg(feature = "tracing")]
            Self::Span(both) => both.1.runtime(),
        }
    }
}
