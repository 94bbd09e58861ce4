//! What hyper needs to run with no tokio runtime.
//!
//! A [`Pool`] is hyper's executor, and with the `time` feature its timer. [`Io`] adapts a socket.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
use hyper::rt::ReadBufCursor;

use crate::scheduler::Route;
use crate::{Pool, TaskBuilder};

/// hyper cannot be told of a refusal, so its tasks pass every bound, rate limit and shedding rule.
/// Only a pool that has been shut down drops them.
impl<F> hyper::rt::Executor<F> for Pool
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    fn execute(&self, future: F) {
        TaskBuilder::new(self.shared(), Route::Unlimited)
            .name("hyper")
            .spawn(future);
    }
}

#[cfg(feature = "time")]
impl hyper::rt::Sleep for crate::time::Sleep {}

#[cfg(feature = "time")]
impl hyper::rt::Timer for Pool {
    fn sleep(&self, duration: std::time::Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Box::pin(crate::time::sleep(duration))
    }

    fn sleep_until(&self, deadline: std::time::Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Box::pin(crate::time::sleep_until(deadline))
    }
}

/// The most bytes of one read: the size of hyper's first buffer.
const READ_SIZE: usize = 8192;

pin_project_lite::pin_project! {
    /// Lets hyper use a stream of the `futures-io` traits, such as a socket of `async-net`.
    ///
    /// ```
    /// use hyper::{Response, server::conn::http1, service::service_fn};
    /// use littlepool::compat::hyper::Io;
    ///
    /// let mut bytes = b"GET / HTTP/1.0\r\n\r\n".to_vec();
    /// let stream = Io::new(futures::io::Cursor::new(&mut bytes));
    /// let hello = service_fn(async |_| anyhow::Ok(Response::new("hello".to_owned())));
    /// littlepool::block_on(http1::Builder::new().half_close(true).serve_connection(stream, hello))?;
    /// assert!(bytes.ends_with(b"hello"));
    /// # anyhow::Ok(())
    /// ```
    #[derive(Debug)]
    pub struct Io<T> {
        #[pin]
        stream: T,
    }
}

impl<T> Io<T> {
    /// Wraps a stream.
    pub fn new(stream: T) -> Self {
        Self { stream }
    }

    /// Gives the stream back, for example after an upgrade. `Io` buffers nothing, so no bytes are lost.
    pub fn into_inner(self) -> T {
        self.stream
    }
}

impl<T: AsyncRead> hyper::rt::Read for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut cursor: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // hyper's own buffer is not initialised, so reading straight into it would need `unsafe`.
        let buffer = &mut [0; READ_SIZE][..READ_SIZE.min(cursor.remaining())];
        let length = ready!(self.project().stream.poll_read(cx, buffer))?;
        cursor.put_slice(&buffer[..length]);
        Poll::Ready(Ok(()))
    }
}

impl<T: AsyncWrite> hyper::rt::Write for Io<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.project().stream.poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.project().stream.poll_write_vectored(cx, slices)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().stream.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().stream.poll_close(cx)
    }
}
