//! Compiles and runs the samples in the manual. Those that use metrics are in that crate's tests.

macro_rules! pages {
    ($($(#[$condition:meta])? $module:ident: $page:literal,)*) => {$(
        $(#[$condition])?
        #[doc = include_str!(concat!("../../docs/", $page))]
        mod $module {}
    )*};
}

pages! {
    #[cfg(all(feature = "hyper", feature = "time"))]
    async_programs: "async.md",
    command: "command.md",
    #[cfg(feature = "config")]
    configuration: "configuration.md",
    #[cfg(feature = "forecast")]
    forecasting: "forecasting.md",
    getting_started: "getting-started.md",
    #[cfg(all(feature = "rayon", feature = "tokio"))]
    migrating: "migrating.md",
    kinds: "kinds.md",
    overload: "overload.md",
    sizing: "sizing.md",
    worker_state: "worker-state.md",
}
