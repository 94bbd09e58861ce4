//! Numbers for the kinds that a file names.

use std::collections::HashMap;

use crate::trace::data::Kind;
use crate::trace::message::printable;

pub(super) const OTHER: &str = "(other)";

#[derive(Default)]
pub struct Names {
    numbers: HashMap<String, u16>,
    names: Vec<String>,
}

impl Names {
    /// The last number stands for all that come too late to get their own.
    pub fn number(&mut self, name: &str) -> u16 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let Ok(number) = u16::try_from(self.names.len()) else {
            return u16::MAX;
        };
        let name = if number == u16::MAX { OTHER } else { name };
        self.numbers.insert(name.to_owned(), number);
        self.names.push(name.to_owned());
        number
    }

    pub fn name(&self, number: u16) -> &str {
        &self.names[usize::from(number)]
    }

    pub fn into_kinds(self) -> Vec<Kind> {
        let kind = |name: String| Kind {
            name: printable(&name),
            ..Kind::default()
        };
        self.names.into_iter().map(kind).collect()
    }
}
