//! Prometheus metrics and a live page for [`littlepool`].
//!
//! ```
//! let pool = littlepool::Pool::builder().name("db").build()?;
//!
//! littlepool_metrics::register(&pool);
//! let server = littlepool_metrics::serve("127.0.0.1:0")?;
//!
//! println!("metrics at http://{0}/metrics, live page at http://{0}/", server.local_addr());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | The app has | After [`register`], call |
//! |---|---|
//! | no metrics yet, or [`metrics`] without a recorder | [`serve`] |
//! | a recorder of [`metrics`] 0.24 or 0.25 | nothing: it gets the pool's counters and gauges every second |
//! | a recorder, and wants histograms, lanes and the live page too | [`serve_without_recorder`] |
//! | its own HTTP server, with any version of `metrics` or none | [`render`] in a handler |

mod error;
mod facade;
mod histogram;
mod host;
mod json;
mod kinds;
mod label;
mod lanes;
#[cfg(doctest)]
mod manual;
mod options;
mod page;
mod recent;
mod registry;
mod routes;
mod series;
mod server;
mod text;
mod watch;

pub use error::ServeError;
pub use options::{Options, register};
pub use server::{Server, serve, serve_without_recorder};
pub use text::{CONTENT_TYPE, render};
