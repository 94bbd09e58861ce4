//! What follows a task from its submitter: the tokio runtime and the tracing span.

/// Empty, and free, unless a feature asks for something.
pub(crate) struct Ambient {
    #[cfg(feature = "tokio")]
    runtime: Option<tokio::runtime::Handle>,
    #[cfg(feature = "tracing")]
    span: tracing::Span,
}

impl Ambient {
    #[inline]
    pub(crate) fn capture() -> Self {
        Self {
            #[cfg(feature = "tokio")]
            runtime: tokio::runtime::Handle::try_current().ok(),
            #[cfg(feature = "tracing")]
            span: tracing::Span::current(),
        }
    }

    /// Takes what the task's output needs. The span stays, so that it ends with the task.
    #[inline]
    pub(crate) fn take_runtime(&mut self) -> Self {
        Self {
            #[cfg(feature = "tokio")]
            runtime: self.runtime.take(),
            #[cfg(feature = "tracing")]
            span: tracing::Span::none(),
        }
    }

    #[inline]
    pub(crate) fn enter<T>(&self, code: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tokio")]
        let _runtime = self.runtime.as_ref().map(tokio::runtime::Handle::enter);
        #[cfg(feature = "tracing")]
        let _span = self.span.enter();
        code()
    }
}
