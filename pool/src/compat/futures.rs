//! `futures::task::Spawn`.

use futures_task::{FutureObj, Spawn, SpawnError};

use crate::{JoinHandle, Lane, Pool, Spawner};

macro_rules! impl_spawn {
    ($($owner:ty),*) => {$(
        /// `SpawnError` has no kind but "shut down", so every rejection is reported as that.
        impl Spawn for $owner {
            #[track_caller]
            fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
                detach(self.spawn(future))
            }
        }
    )*};
}

impl_spawn!(Pool, Lane, Spawner);

fn detach(handle: JoinHandle<()>) -> Result<(), SpawnError> {
    if handle.is_finished() && handle.join().is_err_and(|error| error.is_rejected()) {
        return Err(SpawnError::shutdown());
    }
    Ok(())
}
