//! The crate as an app uses it. Registered pools are shared by the whole process, so each test
//! names its own. Tests that need Prometheus, promtool or Chromium on `PATH` are ignored.

mod browser;
mod kinds;
mod labels;
mod lanes;
mod page;
mod prometheus;
mod recorder;
mod replica;
mod series;
mod server;
mod support;
