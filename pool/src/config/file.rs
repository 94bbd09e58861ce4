//! Reading a configuration's text, within a limit.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::ConfigError;

const MOST_BYTES: usize = 1 << 20;

pub(super) fn read(path: &Path) -> Result<String, ConfigError> {
    let bytes = read_bytes(path).map_err(ConfigError::new)?;
    check_size(bytes.len())?;
    String::from_utf8(bytes)
        .map_err(|error| ConfigError::new(format!("TOML must be saved as UTF-8: {error}")))
}

pub(super) fn check_size(bytes: usize) -> Result<(), ConfigError> {
    if bytes > MOST_BYTES {
        return Err(ConfigError::new(format!(
            "the configuration is over the limit of {MOST_BYTES} bytes"
        )));
    }
    Ok(())
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe could block for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MOST_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
