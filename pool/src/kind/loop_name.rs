//! Finding the user's code in the type of one of rayon's parallel loops.

const CLOSURE: &str = "::{{closure}}";
const LIBRARIES: [&str; 5] = ["rayon::", "core::", "alloc::", "std::", "::"];

/// For a loop, its first closure that is not rayon's, or else a function that it was given.
pub(super) fn users_code(type_name: &str) -> &str {
    if !type_name.starts_with("(rayon::") {
        return type_name;
    }
    let is_users = |path: &&str| {
        let is_rayons_impl = path.starts_with('<') && path.contains(" as rayon::");
        !is_rayons_impl && !LIBRARIES.iter().any(|library| path.starts_with(library))
    };
    let is_function = |path: &&str| {
        (path.rsplit_once("::")).is_some_and(|(_, name)| name.starts_with(char::is_lowercase))
    };
    let closures = type_name.match_indices(CLOSURE);
    let closures = closures.map(|(at, _)| last_path(&type_name[..at + CLOSURE.len()]));
    let paths =
        type_name.split(|letter: char| !(letter.is_alphanumeric() || "_:".contains(letter)));
    (closures.chain(paths.filter(is_function)).find(is_users)).unwrap_or("par_iter")
}

/// The path at the end of `text`, with its parameters.
fn last_path(text: &str) -> &str {
    let mut depth = 0;
    for (at, letter) in text.char_indices().rev() {
        match letter {
            '>' if !text[..at].ends_with('-') => depth += 1,
            '<' if depth > 0 => depth -= 1,
            '<' | '(' | ' ' | '&' if depth == 0 => return &text[at + 1..],
            _ => {}
        }
    }
    text
}
