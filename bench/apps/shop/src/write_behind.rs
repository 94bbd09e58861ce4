//! Degradation: in a peak, likes go to the cache and a queue, and reach the database afterwards.

use anyhow::{Context, Result};
use axum::http::StatusCode;
use littlepool::Lane;
use redis::streams::StreamRangeReply;

use crate::stores::Stores;

/// The likes that the database lacks, so that readers see them meanwhile.
const CACHE: &str = "shop:likes:cache";
pub const QUEUE: &str = "shop:likes:queue";

/// Half the lane's burst. A peak keeps the bucket empty, so a batch is refused until it is over.
const BATCH_COST: u64 = 10;

pub struct Likes {
    pub stores: &'static Stores,
    /// Its rate limit says what a peak is. Switching it off defers every like.
    pub direct: Lane,
    pub deferred: Lane,
}

impl Likes {
    pub async fn add(&'static self, product: i64, buyer: i64) -> Result<StatusCode> {
        match self
            .direct
            .spawn_blocking(move || self.insert(&[product], &[buyer]))
            .await
        {
            Err(error) if error.is_overload() => {
                self.deferred
                    .spawn_blocking(move || self.defer(product, buyer))
                    .await??;
                Ok(StatusCode::ACCEPTED)
            }
            result => result?.map(|()| StatusCode::CREATED),
        }
    }

    /// The cache is asked first, since a like leaves it only once the database has it.
    pub fn contains(&self, product: i64, buyer: i64) -> Result<bool> {
        let is_cached: bool = redis::cmd("SISMEMBER")
            .arg((CACHE, member(product, buyer)))
            .query(&mut *self.stores.redis()?)?;
        let find = "SELECT FROM likes WHERE product = $1 AND buyer = $2";
        Ok(is_cached
            || self
                .stores
                .postgres()?
                .query_opt(find, &[&product, &buyer])?
                .is_some())
    }

    /// Writes a batch of the queue, unless there is a peak.
    pub async fn flush(&'static self) -> Result<()> {
        match self
            .direct
            .task()
            .cost(BATCH_COST)
            .spawn_blocking(|| self.write_batch())
            .await
        {
            Err(error) if error.is_overload() => Ok(()),
            result => result?,
        }
    }

    fn defer(&self, product: i64, buyer: i64) -> Result<()> {
        let mut both = redis::pipe();
        both.atomic().sadd(CACHE, member(product, buyer));
        both.xadd(QUEUE, "*", &[("product", product), ("buyer", buyer)]);
        Ok(both.exec(&mut *self.stores.redis()?)?)
    }

    /// After a crash the batch is written again, which changes nothing.
    fn write_batch(&self) -> Result<()> {
        let mut redis = self.stores.redis()?;
        let batch: StreamRangeReply = redis::cmd("XRANGE")
            .arg((QUEUE, "-", "+", "COUNT", 1_000))
            .query(&mut *redis)?;
        if batch.ids.is_empty() {
            return Ok(());
        }
        let column = |name| {
            batch
                .ids
                .iter()
                .map(|like| like.get(name))
                .collect::<Option<Vec<i64>>>()
        };
        let (products, buyers) = column("product")
            .zip(column("buyer"))
            .context("a queued like lacks a field")?;
        self.insert(&products, &buyers)?;
        let members = Vec::from_iter(
            products
                .iter()
                .zip(&buyers)
                .map(|(&product, &buyer)| member(product, buyer)),
        );
        let ids = Vec::from_iter(batch.ids.iter().map(|like| &like.id));
        Ok(redis::pipe()
            .atomic()
            .srem(CACHE, members)
            .xdel(QUEUE, &ids)
            .exec(&mut *redis)?)
    }

    fn insert(&self, products: &[i64], buyers: &[i64]) -> Result<()> {
        let insert = "INSERT INTO likes SELECT * FROM unnest($1::bigint[], $2::bigint[]) ON CONFLICT DO NOTHING";
        self.stores
            .postgres()?
            .execute(insert, &[&products, &buyers])?;
        Ok(())
    }
}

fn member(product: i64, buyer: i64) -> String {
    format!("{product}:{buyer}")
}
