//! A pool in place of `futures::executor::ThreadPool`, for code that takes any `Spawn`.

use futures::future::join_all;
use futures::task::{Spawn, SpawnError, SpawnExt};

async fn sum_of_squares(executor: &impl Spawn) -> Result<u32, SpawnError> {
    let squares = (1..=10).map(|n| executor.spawn_with_handle(async move { n * n }));
    Ok(join_all(squares.collect::<Result<Vec<_>, _>>()?)
        .await
        .into_iter()
        .sum())
}

fn main() -> Result<(), SpawnError> {
    let pool = littlepool::Pool::new();
    println!("{}", littlepool::block_on(sum_of_squares(&pool))?);
    Ok(())
}
