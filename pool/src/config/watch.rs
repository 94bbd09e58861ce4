//! Following a file as it changes.
//!
//! It compares the contents at intervals. Unlike the system's change events, that works however the
//! file is replaced, and on any file system.

use std::convert::Infallible;
use std::path::{self, Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, mem, thread};

use super::{Config, ConfigError, file};
use crate::{Pool, unwind};

const INTERVAL: Duration = Duration::from_millis(200);

impl Pool {
    /// [Applies](Self::apply_config) a file now, and again within a second of each change.
    ///
    /// The file may be rewritten, renamed over, or reached through a symbolic link that is swapped,
    /// as on a Kubernetes volume. `on_reload` is called once for each change. A file that is invalid
    /// or missing changes nothing, and the watch goes on.
    ///
    /// The watch has a thread of its own, which does not keep the pool alive.
    ///
    /// ```no_run
    /// let pool = littlepool::Pool::new();
    /// let _watcher = pool.watch_config("pool.toml", |result| match result {
    ///     Ok(reload) => eprintln!("{reload}"),
    ///     Err(error) => eprintln!("{error}"),
    /// })?;
    /// # anyhow::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Config::load`], and if the thread cannot be started.
    pub fn watch_config<F>(
        &self,
        path: impl AsRef<Path>,
        mut on_reload: F,
    ) -> Result<Watcher, ConfigError>
    where
        F: FnMut(Result<Reload, ConfigError>) + Send + 'static,
    {
        let path = path.as_ref();
        let mut watch = Watch::start(path).map_err(|error| error.in_file(path))?;
        let (first, weak) = (watch.config.clone(), self.downgrade());
        let (begin, begun) = mpsc::channel();
        let (stop, stopped) = mpsc::channel();
        let follow = move || {
            _ = begun.recv();
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let news = watch.look(file::read(&watch.path));
                match (weak.upgrade(), &news) {
                    (None, _) => return,
                    (Some(pool), Some(Ok(_))) => pool.apply_config(&watch.config),
                    _ => {}
                }
                news.into_iter()
                    .for_each(|news| unwind::contain(|| on_reload(news)));
            }
        };
        // The thread comes first, so that its failure leaves the pool as it was.
        let spawned = thread::Builder::new()
            .name(format!("{}-config", self.name()))
            .spawn(follow);
        spawned.map_err(|error| {
            ConfigError::new(format!("could not start a thread to watch it: {error}")).in_file(path)
        })?;
        self.apply_config(&first);
        _ = begin.send(());
        Ok(Watcher { _stop: stop })
    }
}

/// Keeps [`Pool::watch_config`] going. The watch ends when this is dropped, or the pool is.
#[derive(Debug)]
#[must_use = "dropping it ends the watch"]
pub struct Watcher {
    _stop: mpsc::Sender<Infallible>,
}

/// A changed file has been applied. It displays as a line for a log.
#[derive(Clone, Debug)]
pub struct Reload {
    path: PathBuf,
    deleted_keys: Vec<String>,
}

impl Reload {
    /// The dotted keys that the last good file had and this one lacks.
    ///
    /// They keep their values, which they would not after a restart, so they are worth a warning.
    pub fn deleted_keys(&self) -> &[String] {
        &self.deleted_keys
    }
}

impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: applied", self.path.display())?;
        if !self.deleted_keys.is_empty() {
            write!(
                f,
                "; deleted keys keep their values until a restart: {}",
                self.deleted_keys.join(", ")
            )?;
        }
        Ok(())
    }
}

type Contents = Result<String, ConfigError>;

struct Watch {
    path: PathBuf,
    /// The last good one.
    config: Config,
    last_seen: Contents,
    reported: Contents,
}

impl Watch {
    fn start(path: &Path) -> Result<Self, ConfigError> {
        // The working directory may change. Links are left in, as they may change too.
        let path = path::absolute(path).map_err(ConfigError::new)?;
        let text = file::read(&path)?;
        Ok(Self {
            path,
            config: text.parse()?,
            last_seen: Ok(text.clone()),
            reported: Ok(text),
        })
    }

    /// Contents are news once two looks in a row agree, which lets a write or a rename finish.
    fn look(&mut self, contents: Contents) -> Option<Result<Reload, ConfigError>> {
        let before = mem::replace(&mut self.last_seen, contents);
        if before != self.last_seen || before == self.reported {
            return None;
        }
        self.reported = before.clone();
        let config = before.and_then(|text| text.parse());
        Some(
            config
                .map(|config| self.adopt(config))
                .map_err(|error| error.in_file(&self.path)),
        )
    }

    fn adopt(&mut self, config: Config) -> Reload {
        let old = mem::replace(&mut self.config, config);
        let deleted_keys = old.keys.difference(&self.config.keys).cloned().collect();
        Reload {
            path: self.path.clone(),
            deleted_keys,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each look, after a start on `[pool]`, gives good news, bad news or none.
    fn news_from(looks: &[&str]) -> Vec<Option<bool>> {
        let text = Ok("[pool]".to_owned());
        let mut watch = Watch {
            path: PathBuf::new(),
            config: "[pool]".parse().unwrap(),
            last_seen: text.clone(),
            reported: text,
        };
        looks
            .iter()
            .map(|&text| watch.look(Ok(text.to_owned())).map(|news| news.is_ok()))
            .collect()
    }

    #[test]
    fn a_file_is_not_read_while_it_is_being_written() {
        let (part, whole) = ("lanes.a.max_running = 1", "lanes.a.max_running = 16");
        assert_eq!(
            news_from(&["", part, whole, whole, whole]),
            [None, None, None, Some(true), None]
        );
    }

    #[test]
    fn a_bad_file_is_reported_once_and_so_is_its_repair() {
        assert_eq!(
            news_from(&["[", "[", "[", "[pool]", "[pool]"]),
            [None, Some(false), None, None, Some(true)]
        );
    }
}
