//! A short name for a closure's or a future's type.

/// The function that holds the closure or async block, or else the type's own name.
///
/// A generic wrapper has the closure that it wraps among its parameters, which come first. The
/// format of a type's name is not promised, so any text gives some answer.
pub(super) fn short_name(type_name: &str) -> &str {
    #[cfg(feature = "rayon")]
    let type_name = super::loop_name::users_code(type_name);
    let path = match type_name.split_once("::{{closure}}") {
        Some((path, _)) => path,
        None if type_name.contains("dyn ") => return "boxed",
        None if type_name.starts_with("fn(") => return "fn",
        None => type_name,
    };
    let path = without_parameters(path);
    let is_separator = |letter: char| !(letter.is_alphanumeric() || letter == '_');
    let name = path.rsplit(is_separator).find(|word| !word.is_empty());
    name.unwrap_or(type_name)
}

fn without_parameters(path: &str) -> &str {
    let mut depth = 0;
    for (at, letter) in path.char_indices().rev() {
        match letter {
            '>' if !path[..at].ends_with('-') => depth += 1,
            '<' => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return if letter == '<' { &path[..at] } else { path };
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use std::any::type_name_of_val;

    use super::short_name;

    fn name_of<T>(value: T) -> &'static str {
        short_name(type_name_of_val(&value))
    }

    fn load_user() -> impl FnOnce() {
        || ()
    }

    async fn fetch() {}

    fn generic<T>(value: T) -> impl FnOnce() -> T {
        move || value
    }

    struct Store<T>(T);

    impl<T> Store<T> {
        fn save(self) -> impl FnOnce() -> T {
            move || self.0
        }
    }

    #[test]
    fn a_closure_is_named_after_the_function_that_holds_it() {
        assert_eq!(name_of(load_user()), "load_user");
        assert_eq!(name_of(fetch()), "fetch");
        assert_eq!(name_of(Store(vec![1]).save()), "save");
        assert_eq!(name_of(generic(vec![1])), "generic");
        assert_eq!(name_of(generic::<fn() -> u8>(|| 1)), "generic");
    }

    #[test]
    fn a_wrapper_is_named_after_what_it_wraps() {
        assert_eq!(name_of(generic(load_user())), "load_user");
        assert_eq!(name_of(Box::pin(fetch())), "fetch");
    }

    #[test]
    fn other_types_have_their_own_names() {
        assert_eq!(name_of(load_user), "load_user");
        assert_eq!(name_of(std::future::ready(vec![1])), "Ready");
        assert_eq!(name_of::<Box<dyn FnOnce()>>(Box::new(|| ())), "boxed");
        assert_eq!(name_of::<fn() -> u8>(|| 1), "fn");
        assert_eq!(short_name("<>"), "<>");
    }
}
