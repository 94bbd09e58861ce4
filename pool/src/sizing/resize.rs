//! Why a pool is the size it is.

/// Why more workers are not added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The CPU that the process may use is saturated.
    Cpu,
    /// Tasks queue on something else, so more workers finish no more of them.
    Downstream,
    /// The pool is at the top of its worker range.
    Maximum,
    /// The pool is at the top of its worker range, and nothing is finishing.
    Stalled,
}

/// One change of size, with its reason and the figures behind it.
#[derive(Clone, Debug)]
pub struct Resize {}
