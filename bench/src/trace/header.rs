//! Finding columns by name.

use anyhow::{Error, Result, anyhow, bail};

use super::{FORMATS, quoted};

pub(super) fn is_same_but_for_case(text: &str, other: &str) -> bool {
    let lower = |text| str::trim(text).chars().flat_map(char::to_lowercase);
    text == other || lower(text).eq(lower(other))
}

/// `request_time`, `Request Time` and `requestTime` are one name.
pub(super) fn is_same_name(name: &str, wanted: &str) -> bool {
    let letters = |name| {
        str::trim(name)
            .chars()
            .filter(|c| !matches!(c, ' ' | '_' | '-'))
            .flat_map(char::to_lowercase)
    };
    name == wanted || letters(name).eq(letters(wanted))
}

/// Where `wanted` is among `names`. Spelling counts only if it tells two columns apart.
pub(super) fn find(names: &[&str], wanted: &str) -> Result<usize> {
    let matching = |is_match: fn(&str, &str) -> bool| -> Vec<usize> {
        (0..names.len())
            .filter(|&index| is_match(names[index], wanted))
            .collect()
    };
    if let [only] = matching(|name, wanted| name.trim() == wanted.trim())[..] {
        return Ok(only);
    }
    if let [only] = matching(is_same_but_for_case)[..] {
        return Ok(only);
    }
    match matching(is_same_name)[..] {
        [] => bail!("there is no column {}; {}", quoted(wanted), list(names)),
        [only] => Ok(only),
        [a, b, ..] => bail!(
            "columns {} and {} are both named {}",
            a + 1,
            b + 1,
            quoted(wanted)
        ),
    }
}

pub(super) fn time_is_not_named(names: &[&str]) -> Error {
    let columns = list(names);
    match names {
        [_] => anyhow!("name the column of times with --time; {columns}; {FORMATS}"),
        _ => anyhow!("name the column of times with --time; {columns}"),
    }
}

fn list(names: &[&str]) -> String {
    const SHOWN: usize = 60;
    let named = names
        .iter()
        .map(|name| name.trim())
        .filter(|name| !name.is_empty());
    let shown: Vec<String> = named.clone().take(SHOWN).map(quoted).collect();
    match named.count() {
        0 => "no column has a name".to_owned(),
        1..=SHOWN => format!("the columns are {}", shown.join(", ")),
        all => format!(
            "the columns are {} and {} more",
            shown.join(", "),
            all - SHOWN
        ),
    }
}
