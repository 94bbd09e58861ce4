//! The wait profile: what the runs in progress are blocked in, by kind.
//!
//! It explains, and nothing steers by it.

mod error;
mod names;
mod pprof;
mod profile;
pub(crate) mod sampler;
pub(crate) mod stack;
#[cfg_attr(
    all(target_os = "linux", target_arch = "x86_64"),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "unsupported.rs"
)]
mod system;

pub use error::WaitError;
pub use profile::WaitProfile;
