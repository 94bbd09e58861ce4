//! Saying what is wrong with a configuration, and where.

use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A configuration could not be read or is not valid. Nothing was changed.
///
/// ```
/// let error = "[lanes.reports]\nmax_running = 0".parse::<littlepool::config::Config>().unwrap_err();
/// assert_eq!((error.line(), error.key()), (Some(2), Some("lanes.reports.max_running")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    path: Option<PathBuf>,
    line: Option<usize>,
    key: Option<String>,
    message: String,
}

impl ConfigError {
    /// The line at fault, counted from 1, unless the fault is the whole file's.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The dotted name of the key at fault. In text that is not TOML, it is the key as its line has it.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self {
            path: None,
            line: None,
            key: None,
            message: message.to_string(),
        }
    }

    pub(super) fn in_file(self, path: &Path) -> Self {
        Self {
            path: Some(path.to_owned()),
            ..self
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        if let Some(key) = &self.key {
            write!(f, "{key}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl Error for ConfigError {}

/// An error whose place is still an offset into the text.
pub(super) struct Fault {
    pub offset: Option<usize>,
    pub key: Option<String>,
    pub message: String,
}

impl Fault {
    pub(super) fn at(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            offset: Some(span.start),
            key: None,
            message: message.into(),
        }
    }

    pub(super) fn not_toml(error: toml::de::Error) -> Self {
        Self {
            message: format!("not TOML: {}", error.message()),
            ..error.into()
        }
    }

    pub(super) fn locate(self, text: &str) -> ConfigError {
        let line = self.offset.map(|offset| {
            1 + text
                .bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count()
        });
        let at_fault = line.and_then(|line| text.lines().nth(line - 1));
        let mut message = self.message;
        // Text that is copied from a web page has these, and nobody can see them.
        let is_odd_space = |letter: &char| letter.is_whitespace() && !letter.is_ascii();
        let odd_space = at_fault.and_then(|line| line.chars().find(is_odd_space));
        if let Some(space) = odd_space.filter(|_| self.key.is_none()) {
            message += &format!("; the line has {space:?} in place of a plain space");
        }
        let key = self.key.or_else(|| {
            let (key, _) = at_fault?.split_once('=')?;
            let key = key.trim();
            let is_plausible = (1..=200).contains(&key.len()) && !key.contains(char::is_control);
            is_plausible.then(|| key.to_owned())
        });
        ConfigError {
            path: None,
            line,
            key,
            message,
        }
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        Self {
            offset: error.span().map(|span| span.start),
            key: None,
            // serde repeats an unknown key as it is.
            message: error.message().replace(char::is_control, "\u{fffd}"),
        }
    }
}
