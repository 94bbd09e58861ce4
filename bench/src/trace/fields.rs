//! A row's cells, and finding them by name.

use std::borrow::Cow;

use anyhow::{Result, bail};

use super::message::{list, quoted};

/// One row of any format, as names and cells.
#[derive(Default)]
pub struct Record<'a>(pub Vec<(Cow<'a, str>, Cow<'a, str>)>);

/// Takes each row of a file, with its line.
pub type Visit<'a> = &'a mut dyn FnMut(u64, Record) -> Result<()>;

impl Record<'_> {
    /// Empty if the row has no such column.
    pub fn cell(&self, wanted: &str) -> &str {
        let exact = self.0.iter().find(|(name, _)| name == wanted);
        let alike = || self.0.iter().find(|(name, _)| is_same_name(name, wanted));
        exact.or_else(alike).map_or("", |(_, cell)| cell)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_ref())
    }

    pub fn into_owned(self) -> Record<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        let cells = self.0.into_iter();
        Record(cells.map(|(name, cell)| (own(name), own(cell))).collect())
    }
}

/// Whether a cell stands for no value.
pub fn is_blank(cell: &str) -> bool {
    matches!(cell, "" | "-" | "null")
}

/// `request_time`, `Request Time` and `requestTime` are one name.
pub fn is_same_name(name: &str, wanted: &str) -> bool {
    let kept = |name| str::chars(name).filter(|c| !matches!(c, ' ' | '_' | '-'));
    let letters = |name| kept(name).flat_map(char::to_lowercase);
    letters(name).eq(letters(wanted))
}

/// Where `wanted` is among `names`. Spelling counts only if it tells two columns apart.
pub fn find(names: &[&str], wanted: &str) -> Result<usize> {
    let mut places = Vec::from_iter((0..names.len()).filter(|&i| is_same_name(names[i], wanted)));
    if names.contains(&wanted) {
        places.retain(|&place| names[place] == wanted);
    }
    let wanted = quoted(wanted);
    match places[..] {
        [] => bail!(
            "there is no column {wanted}; the columns are {}",
            list(names)
        ),
        [only] => Ok(only),
        [a, b, ..] => bail!("columns {} and {} are both named {wanted}", a + 1, b + 1),
    }
}
