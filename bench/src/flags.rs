//! Parsers of flags' values. Each refuses what would later divide by zero or overflow.

use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::figures;

/// The longest time in a flag or a trace.
pub const MAX_SPAN: Duration = Duration::from_secs(50 * 365 * 86_400);

/// A time with its unit, such as `20ms` or `1.5s`. Zero needs no unit.
pub fn time(text: &str) -> Result<Duration, String> {
    if text.starts_with('-') {
        return Err("a time cannot be negative".to_owned());
    }
    let time = humantime::parse_duration(text)
        .map_err(|_| "expected a time with its unit, such as 500us, 20ms, 1.5s or 2h")?;
    if time > MAX_SPAN {
        return Err(format!("the longest time is {}", figures::time(MAX_SPAN)));
    }
    Ok(time)
}

/// A [`time`] that is not zero.
pub fn positive_time(text: &str) -> Result<Duration, String> {
    Some(time(text)?)
        .filter(|time| !time.is_zero())
        .ok_or("must be longer than zero".to_owned())
}

/// A rate or a factor.
pub fn positive_number(text: &str) -> Result<f64, String> {
    match text.replace('_', "").parse::<f64>() {
        Ok(number) if (1e-9..=1e15).contains(&number) => Ok(number),
        Ok(number) if number > 0.0 && number.is_finite() => {
            Err("must be from 1e-9 to 1e15".to_owned())
        }
        _ => Err("expected a finite number above zero".to_owned()),
    }
}

/// A share of a whole, such as `0.8` or `80%`.
pub fn share(text: &str) -> Result<f64, String> {
    let share = match text.strip_suffix('%') {
        Some(percent) => positive_number(percent).map(|percent| percent / 100.0),
        None => positive_number(text),
    };
    let expected = "expected a share above 0 and up to 1, such as 0.8 or 80%";
    share
        .ok()
        .filter(|&share| share <= 1.0)
        .ok_or(expected.to_owned())
}

/// A range of workers, such as `1..512` or `1..=512`, both ends included; or one number.
pub fn workers(text: &str) -> Result<RangeInclusive<usize>, String> {
    const MOST: usize = 10_000;
    let (min, max) = text.split_once("..").unwrap_or((text, text));
    match (min.parse(), max.trim_start_matches('=').parse()) {
        (Ok(min), Ok(max @ 1..=MOST)) if min <= max => Ok(min..=max),
        _ => Err(format!(
            "expected a number or a rising range, such as 8 or 1..512, that ends between 1 and {MOST}"
        )),
    }
}

/// An address to listen on, such as `127.0.0.1:9000` or `localhost:9000`.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .ok()
        .and_then(|mut addresses| addresses.next());
    found.ok_or("expected a host and a port, such as 127.0.0.1:9000".to_owned())
}
