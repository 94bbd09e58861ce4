//! Compiles and runs the samples in the manual. Those that use metrics are in that crate's tests.

macro_rules! pages {
    ($($(#[$condition:meta])? $module:ident: $page:literal,)*) => {$(
        $(#[$condition])?
        #[doc = include_str!(concat!("../../docs/", $page))]
        mod $module {}
    )*};
}

pages! {
    #[cfg(feature = "config")]
    configuration: "configuration.md",
    #[cfg(feature = "forecast")]
    forecasting: "forecasting.md",
    getting_started: "getting-started.md",
    #[cfg(all(feature = "futures", feature = "hyper", feature = "tokio", feature = "tower", feature = "tracing"))]
    migrating: "migrating.md",
    kinds: "kinds.md",
    overload: "overload.md",
    queueing: "queueing.md",
    recording: "recording.md",
    sizing: "sizing.md",
}
