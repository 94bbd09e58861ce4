//! Connections to PostgreSQL and Redis. They block, so handlers use them inside the pool's tasks.

use std::time::Duration;

use anyhow::{Context, Result};
use postgres::NoTls;
use r2d2::{ManageConnection, Pool, PooledConnection};
use r2d2_postgres::PostgresConnectionManager;

use crate::variable;

type Postgres = PostgresConnectionManager<NoTls>;

#[derive(Clone)]
pub struct Stores {
    postgres: Pool<Postgres>,
    redis: Pool<redis::Client>,
}

impl Stores {
    pub fn connect(connections: u32) -> Result<Self> {
        let postgres = Postgres::new(variable("DATABASE_URL")?.parse()?, NoTls);
        let redis = redis::Client::open(variable("REDIS_URL")?)?;
        Ok(Self {
            postgres: pool(postgres, connections).context("cannot reach PostgreSQL")?,
            redis: pool(redis, connections).context("cannot reach Redis")?,
        })
    }

    pub fn postgres(&self) -> Result<PooledConnection<Postgres>> {
        Ok(self.postgres.get()?)
    }

    pub fn redis(&self) -> Result<PooledConnection<redis::Client>> {
        Ok(self.redis.get()?)
    }
}

fn pool<M: ManageConnection>(manager: M, size: u32) -> Result<Pool<M>> {
    Ok(Pool::builder()
        .max_size(size)
        .connection_timeout(Duration::from_secs(5))
        .build(manager)?)
}
