//! Kinds of work: telling them apart, naming them, and keeping something for each.

mod by_kind;
mod flags;
#[cfg(feature = "rayon")]
mod loop_name;
mod name;
mod table;

pub(crate) use by_kind::ByKind;
pub(crate) use flags::KindFlags;
pub(crate) use table::{Identity, KindTable};

/// A kind's place in its pool's tables. It is never reused.
pub(crate) type KindId = u16;

pub(crate) const KIND_BITS: u32 = 11;

/// The last of these stands for all that came too late to get an id of their own.
pub(crate) const MOST_KINDS: usize = 1 << KIND_BITS;
