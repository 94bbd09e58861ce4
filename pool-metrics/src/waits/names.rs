//! The names of functions and source files, as a user would write them.

/// Crates that do the waiting for other code. Their frames say how a thread waits, not for what.
const RUNTIME_CRATES: &[&str] = &[
    "alloc",
    "async_io",
    "async_task",
    "core",
    "crossbeam_channel",
    "crossbeam_utils",
    "event_listener",
    "futures_executor",
    "futures_lite",
    "littlepool",
    "lock_api",
    "mio",
    "parking",
    "parking_lot",
    "parking_lot_core",
    "polling",
    "rustix",
    "socket2",
    "std",
    "tokio",
];
/// The pool's folder, when it is used by path or by git URL.
const POOL_FOLDER: &str = "pool";
const C_LIBRARIES: &[&str] = &["libc.", "libc-", "libpthread", "ld-", "[vdso]"];

pub(super) fn is_runtime(function: &str, file: Option<&str>, binary: &str) -> bool {
    let by_file = || {
        let package = without_version(from_package(file?).split('/').next()?).replace('-', "_");
        Some(package == POOL_FOLDER || RUNTIME_CRATES.contains(&package.as_str()))
    };
    let is_c_library = |start: &&str| file_name(binary).starts_with(start);
    C_LIBRARIES.iter().any(is_c_library)
        // A C library that is linked statically, or the compiler's own support.
        || function.starts_with("__")
        || function == "syscall"
        || match crate_of(function) {
            Some(name) => RUNTIME_CRATES.contains(&name),
            // With line tables only, an inlined function has no path.
            None => by_file() == Some(true),
        }
}

pub(super) fn crate_of(function: &str) -> Option<&str> {
    Some(function.split_once("::")?.0)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A source file's path from its package's folder on.
pub(super) fn from_package(file: &str) -> &str {
    let package = file.rfind("/src/").and_then(|end| file[..end].rfind('/'));
    package.map_or(file, |start| &file[start + 1..])
}

fn without_version(folder: &str) -> &str {
    let is_version = |&(at, _): &(usize, _)| folder[at + 1..].starts_with(char::is_numeric);
    (folder.match_indices('-').find(is_version)).map_or(folder, |(at, _)| &folder[..at])
}

/// `<r2d2::Pool<M>>::get` and `<r2d2::Pool<M> as Trait>::get` both become `r2d2::Pool::get`.
pub(super) fn without_generics(symbol: &str) -> String {
    let is_qualified = symbol.starts_with('<');
    let (mut owner, mut path) = (String::new(), String::new());
    let (mut depth, mut last) = (0_usize, ' ');
    for letter in symbol.chars() {
        match letter {
            '<' => depth += 1,
            '>' if last != '-' => depth = depth.saturating_sub(1),
            _ if depth == 0 => path.push(letter),
            _ if depth == 1 && is_qualified && path.is_empty() => owner.push(letter),
            _ => {}
        }
        last = letter;
    }
    // A type parameter or a primitive says less than the trait does.
    let mut words = owner.split([' ', '&', '*', '(', ')', '[', ']', ',', ';']);
    let owner = words.find(|word| word.contains("::")).unwrap_or("core");
    let whole = format!("{}{path}", if is_qualified { owner } else { "" });
    let segments = whole.split("::").filter(|segment| !segment.is_empty());
    Vec::from_iter(segments).join("::")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_give_the_path_that_a_user_would_write() {
        for (symbol, path) in [
            ("r2d2::Pool<M>::get", "r2d2::Pool::get"),
            ("<r2d2::Pool<a::B<c::D>>>::get", "r2d2::Pool::get"),
            ("app::load::<fn() -> u8>", "app::load"),
            ("app::load::{{closure}}", "app::load::{{closure}}"),
            ("<&mut a::B<T> as std::io::Read>::read", "a::B::read"),
            ("<&mut R as std::io::Read>::read", "std::io::Read::read"),
            ("<[u8]>::sort", "core::sort"),
            ("a::<impl a::T for [u8; 4]>::b", "a::b"),
            ("unixSleep", "unixSleep"),
            ("app+0x1f", "app+0x1f"),
        ] {
            assert_eq!(without_generics(symbol), path);
        }
    }

    #[test]
    fn a_frame_is_the_runtimes_by_its_crate_or_else_its_file() {
        let is_runtime = |function, file| is_runtime(function, Some(file), "/bin/app");
        assert!(is_runtime("littlepool::run", ""));
        assert!(!is_runtime("littlepool_bench::run", ""));
        assert!(!is_runtime("pool::get", "/app/pool/src/lib.rs"));
        assert!(is_runtime("lock", "/rustc/1/library/std/src/sync/mutex.rs"));
        assert!(is_runtime("run", "/x/src/y/async-task-4.8.0/src/raw.rs"));
        assert!(!is_runtime("get", "/x/src/y/r2d2-0.8.10/src/lib.rs"));
        assert!(super::is_runtime("read", None, "/usr/lib/libc.so.6"));
        assert!(!super::is_runtime("BIO_read", None, "/lib/libcrypto.so"));
    }
}
