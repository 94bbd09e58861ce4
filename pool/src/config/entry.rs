//! Reading typed values from TOML, so that every error knows its key and its place.

use std::fmt::Display;
use std::time::Duration;

use toml::de::DeValue;

use super::error::Fault;

/// A key and its value.
pub(super) struct Entry<'a> {
    pub name: &'a str,
    /// The dotted name, from the top of the file.
    pub key: String,
    offset: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Entry<'a> {
    pub(super) fn root(value: &'a DeValue<'a>) -> Self {
        Self {
            name: "",
            key: String::new(),
            offset: 0,
            value,
        }
    }

    pub(super) fn fault(&self, message: impl Display) -> Fault {
        Fault {
            offset: Some(self.offset),
            key: Some(self.key.clone()),
            message: message.to_string(),
        }
    }

    pub(super) fn unknown(&self, known: &[&str]) -> Fault {
        self.fault(format!(
            "unknown key; the keys here are {}",
            known.join(", ")
        ))
    }

    /// A table's entries, in the order of the file.
    pub(super) fn entries(&self) -> Result<Vec<Self>, Fault> {
        let table = self
            .value
            .as_table()
            .ok_or_else(|| self.expected("a table"))?;
        let entries = table.iter().map(|(name, value)| Self {
            name: name.get_ref(),
            key: self.key_of(name.get_ref()),
            offset: name.span().start,
            value: value.get_ref(),
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| entry.offset);
        Ok(entries)
    }

    /// The entries of a table that must have exactly these keys.
    pub(super) fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[Self; N], Fault> {
        let shape = || self.expected(format!("{{ {} = ... }}", names.join(" = ..., ")));
        let mut entries = self.entries().map_err(|_| shape())?;
        if let Some(stranger) = entries.iter().find(|entry| !names.contains(&entry.name)) {
            return Err(stranger.unknown(&names));
        }
        if let Some(name) = names
            .iter()
            .find(|&name| entries.iter().all(|entry| entry.name != *name))
        {
            return Err(self.fault(format!("`{name}` is missing")));
        }
        entries.sort_by_key(|entry| names.iter().position(|name| *name == entry.name));
        entries.try_into().map_err(|_| shape())
    }

    /// Reads a setting that `"none"` lifts.
    pub(super) fn unless_none<T>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        if self.is_word("none") {
            Ok(None)
        } else {
            read(self).map(Some)
        }
    }

    pub(super) fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Fault> {
        let chosen = choices.iter().find(|(word, _)| self.is_word(word));
        chosen.map(|&(_, choice)| choice).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| word).collect();
            self.expected(format!("one of {words:?}"))
        })
    }

    pub(super) fn boolean(&self) -> Result<bool, Fault> {
        self.value
            .as_bool()
            .ok_or_else(|| self.expected("true or false"))
    }

    pub(super) fn integer<T: TryFrom<i128>>(&self) -> Result<T, Fault> {
        let digits = self
            .value
            .as_integer()
            .ok_or_else(|| self.expected("a whole number"))?;
        let integer = i128::from_str_radix(digits.as_str(), digits.radix()).ok();
        integer
            .and_then(|integer| integer.try_into().ok())
            .ok_or_else(|| self.fault(format!("{digits} is out of range")))
    }

    pub(super) fn number(&self) -> Result<f64, Fault> {
        match self.value {
            DeValue::Float(float) => float.as_str().parse().map_err(|error| self.fault(error)),
            DeValue::Integer(_) => self.integer().map(|integer: i128| integer as f64),
            _ => Err(self.expected("a number")),
        }
    }

    pub(super) fn duration(&self) -> Result<Duration, Fault> {
        let time = self
            .value
            .as_str()
            .and_then(|text| humantime::parse_duration(text).ok());
        time.ok_or_else(|| self.expected(r#"a time with its unit, such as "10ms" or "2s""#))
    }

    fn is_word(&self, word: &str) -> bool {
        self.value
            .as_str()
            .is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    fn expected(&self, what: impl Display) -> Fault {
        let found = match self.value {
            DeValue::String(text) => format!("{text:?}"),
            DeValue::Integer(integer) => integer.to_string(),
            DeValue::Float(float) => float.to_string(),
            DeValue::Boolean(boolean) => boolean.to_string(),
            other => format!("a TOML {}", other.type_str()),
        };
        self.fault(format!("expected {what}, but found {found}"))
    }

    fn key_of(&self, name: &str) -> String {
        let is_bare = !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let dot = if self.key.is_empty() { "" } else { "." };
        if is_bare {
            format!("{}{dot}{name}", self.key)
        } else {
            format!("{}{dot}{name:?}", self.key)
        }
    }
}
