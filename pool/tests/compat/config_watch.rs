use std::fs;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use littlepool::Pool;
use littlepool::config::{ConfigError, Reload, Watcher};

use crate::support::{PATIENCE, wait_until};

type Reloads = Receiver<Result<Reload, ConfigError>>;

fn write_max(path: &Path, max: usize) {
    fs::write(path, format!("pool.workers = {{ min = 1, max = {max} }}\n")).unwrap();
}

fn max_of(pool: &Pool) -> usize {
    *pool.stats().worker_range().end()
}

fn watch(pool: &Pool, path: &Path) -> (Watcher, Reloads) {
    let (sender, reloads) = mpsc::channel();
    (
        pool.watch_config(path, move |result| _ = sender.send(result))
            .unwrap(),
        reloads,
    )
}

#[test]
fn a_bad_or_emptied_file_changes_nothing_and_the_watch_goes_on() {
    let directory = tempfile::tempdir().unwrap();
    let (pool, path) = (Pool::new(), directory.path().join("pool.toml"));
    write_max(&path, 2);
    let (_watcher, reloads) = watch(&pool, &path);
    let next = || reloads.recv_timeout(PATIENCE).unwrap();
    assert_eq!(max_of(&pool), 2);

    fs::write(&path, "").unwrap();
    assert!(next().unwrap_err().to_string().contains("is empty"));
    fs::write(
        &path,
        "pool.workers = { min = 1, max = 3 }\nlanes.good.weight = 1\nlanes.bad.weight = 0",
    )
    .unwrap();
    let error = next().unwrap_err();
    assert_eq!(
        (error.line(), error.key()),
        (Some(3), Some("lanes.bad.weight"))
    );
    assert_eq!((max_of(&pool), pool.lanes().len()), (2, 0));

    let saved = directory.path().join("pool.toml.new");
    fs::write(&saved, "lanes.good.weight = 1").unwrap();
    fs::rename(saved, &path).unwrap();
    assert_eq!(next().unwrap().deleted_keys(), ["pool.workers"]);
    assert_eq!((max_of(&pool), pool.lanes().len()), (2, 1));
}

#[cfg(unix)]
#[test]
fn a_swapped_volume_is_followed_even_after_the_callback_panics() {
    use std::os::unix::fs::symlink;

    let directory = tempfile::tempdir().unwrap();
    let at = |name: &str| directory.path().join(name);
    let publish = |version: &str, max| {
        fs::create_dir(at(version)).unwrap();
        write_max(&at(version).join("pool.toml"), max);
        symlink(version, at("..data_tmp")).unwrap();
        fs::rename(at("..data_tmp"), at("..data")).unwrap();
    };
    publish("..v1", 2);
    symlink("..data/pool.toml", at("pool.toml")).unwrap();
    let pool = Pool::new();
    let _watcher = pool
        .watch_config(at("pool.toml"), |_| panic!("on purpose"))
        .unwrap();
    for (version, max) in [("..v2", 3), ("..v3", 4)] {
        publish(version, max);
        wait_until(|| max_of(&pool) == max);
    }
}

#[test]
fn the_watch_ends_with_the_watcher_or_with_the_pool() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write_max(file.path(), 2);
    let pool = Pool::new();
    let (first, second) = (watch(&pool, file.path()), watch(&pool, file.path()));
    drop(first.0);
    assert_eq!(
        first.1.recv_timeout(PATIENCE).err(),
        Some(RecvTimeoutError::Disconnected)
    );
    drop(pool);
    assert_eq!(
        second.1.recv_timeout(PATIENCE).err(),
        Some(RecvTimeoutError::Disconnected)
    );
}

#[test]
fn a_missing_file_is_an_error_at_the_start() {
    let directory = tempfile::tempdir().unwrap();
    let error = Pool::new()
        .watch_config(directory.path().join("absent.toml"), |_| ())
        .unwrap_err();
    assert!(error.to_string().contains("absent.toml"));
}
