//! A file's text in messages.

/// For the messages about a file that is not understood.
pub const FORMATS: &str = "a trace is a pool's recording, CSV or TSV with a header, JSON Lines, \
    or a log with one request on each line";
const LONGEST_LIST: usize = 60;

/// A user's text as it goes into a message: quoted, escaped and short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub fn list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut texts = texts.into_iter().map(|text| quoted(text.as_ref()));
    let shown = Vec::from_iter(texts.by_ref().take(LONGEST_LIST)).join(", ");
    shown + texts.next().map_or("", |_| " and more")
}

/// A user's text with its control characters escaped, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    match text.contains(char::is_control) {
        true => text.escape_debug().to_string(),
        false => text.to_owned(),
    }
}

/// A column's name as it is typed in a shell.
pub fn typed(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.,@".contains(c);
    match name.chars().all(is_plain) {
        true => name.to_owned(),
        false => format!("'{}'", printable(name).replace('\'', r"'\''")),
    }
}
