//! A name as a label of bounded length.

use sha2::{Digest, Sha256};

/// In bytes. Any host name fits.
const LONGEST: usize = 256;
const DIGEST_DIGITS: usize = 32;
const FEWEST_DOTS: usize = 3;

/// The name itself, or for a long one its start, dots and a digest of the whole.
///
/// Distinct names get distinct labels, even if clients choose them: the digest is cryptographic,
/// and a shortened label is longer than any name that is kept whole.
pub(crate) fn of(name: &str) -> String {
    if name.len() < LONGEST {
        return name.to_owned();
    }
    let room = LONGEST - DIGEST_DIGITS;
    let start = &name[..name.floor_char_boundary(room - FEWEST_DOTS)];
    let dots = ".".repeat(room - start.len());
    format!("{start}{dots}{:.DIGEST_DIGITS$x}", Sha256::digest(name))
}
