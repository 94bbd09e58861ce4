//! The crate as an app uses it. Registered pools are shared by the whole process, so each test
//! names its own. Tests that need Prometheus, promtool, Chromium, Go or strip on `PATH` are ignored.

mod browser;
mod kinds;
mod labels;
mod lanes;
mod outages;
mod page;
mod prometheus;
mod recorder;
mod replica;
mod series;
mod server;
mod support;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod waits;
