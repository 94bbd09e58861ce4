//! What a pool promises, tested through its public API. `docs/testing.md` is the index.

mod api;
mod awaiting_room;
mod deadlines;
mod degradation;
mod dropping;
mod extreme_limits;
mod extremes;
mod failing_starts;
mod handles;
mod held_overload;
mod holds;
mod hooks;
mod isolation;
mod kinds;
mod lanes;
mod measurement;
mod overflow;
mod panics;
mod rate_limits;
mod recording;
mod resizing;
mod scheduling;
mod sharing;
mod shutdown;
mod shutdown_timeout;
mod support;
