//! How a pool is exported.

/// How a pool is exported, where the defaults of [`register`](crate::register) do not suit.
///
/// ```
/// let pool = littlepool::Pool::builder().name("batch").build()?;
/// littlepool_metrics::Options::new().alerts(false).register(&pool);
/// # Ok::<(), littlepool::SetupError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "options do nothing until a pool is registered with them"]
pub struct Options {
    pub(crate) alerts: bool,
    pub(crate) max_kind_labels: usize,
    pub(crate) max_lane_labels: usize,
    pub(crate) recorder: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            alerts: true,
            max_kind_labels: 50,
            max_lane_labels: 50,
            recorder: true,
        }
    }

    /// Whether the shipped alert rules watch this pool; `true` by default. Turn it off for a batch
    /// pool that is meant to be backlogged.
    pub fn alerts(mut self, enabled: bool) -> Self {
        self.alerts = enabled;
        self
    }

    /// The most kinds that have series of their own at one time; 50 by default. The others are
    /// added up under the label `(other)`.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// littlepool_metrics::Options::new().max_kind_labels(0).register(&pool);
    /// pool.spawn_blocking(|| ()).join()?;
    /// assert!(littlepool_metrics::render().contains(r#"kind="(other)""#));
    /// # Ok::<(), littlepool::JoinError>(())
    /// ```
    pub fn max_kind_labels(mut self, kinds: usize) -> Self {
        self.max_kind_labels = kinds;
        self
    }

    /// The most lanes that have series of their own at one time; 50 by default. The others still
    /// count in the pool's series.
    pub fn max_lane_labels(mut self, lanes: usize) -> Self {
        self.max_lane_labels = lanes;
        self
    }

    /// Whether the app's [`metrics`] recorder gets the pool's series; `true` by default. Turn it
    /// off if the app appends [`render`](crate::render) to that recorder's text, or they appear twice.
    pub fn recorder(mut self, enabled: bool) -> Self {
        self.recorder = enabled;
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
