//! Prometheus metrics, a live page and a wait profile for [`littlepool`].
//!
//! ```
//! # #[cfg(feature = "server")] {
//! let server = littlepool_metrics::serve("127.0.0.1:0")?;
//! println!("metrics at http://{0}/metrics, live page at http://{0}/", server.local_addr());
//!
//! littlepool::spawn_blocking(|| ()).join()?;
//! assert!(littlepool_metrics::render().contains(r#"pool="global""#));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The global pool is exported once it is in use. [`register`] adds any other.
//!
//! | The app has | Call | Feature |
//! |---|---|---|
//! | no metrics yet, or [`metrics`] without a recorder | `serve` | `server`, the default |
//! | a recorder of [`metrics`] 0.24 or 0.25 | [`register`]: the recorder gets every series each second | none |
//! | a recorder, and wants the live page too | `serve_without_recorder` | `server` |
//! | its own HTTP server | [`render`] in a handler | none |
//! | its own HTTP server, and wants the wait profile | `profile_waits` | `waits` |

mod facade;
mod histogram;
mod kinds;
mod label;
mod lanes;
#[cfg(all(doctest, feature = "server"))]
mod manual;
mod options;
#[cfg(feature = "server")]
mod page;
#[cfg(feature = "waits")]
mod profile;
mod recent;
mod register;
mod registry;
mod series;
#[cfg(feature = "server")]
mod server;
mod text;
#[cfg(feature = "waits")]
mod waits;
mod watch;

pub use options::Options;
#[cfg(feature = "waits")]
pub use profile::profile_waits;
pub use register::register;
#[cfg(feature = "server")]
pub use server::{ServeError, Server, serve, serve_without_recorder};
pub use text::{CONTENT_TYPE, render};
#[cfg(feature = "waits")]
pub use waits::{WaitError, WaitProfile};
