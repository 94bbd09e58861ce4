//! Read-through and write-through: callers see one type, and never the cache or the database.
//!
//! Two writers that race, or one that dies half way, can leave an old value. It expires.

use anyhow::Result;

use crate::expiry::Entry;
use crate::stores::Stores;

pub struct Addresses(pub &'static Stores);

impl Addresses {
    pub fn get(&self, buyer: i64) -> Result<Option<String>> {
        let (entry, cached) = self.look_up(buyer)?;
        if let Some(address) = cached {
            return Ok(address);
        }
        let row = self
            .0
            .postgres()?
            .query_opt("SELECT address FROM addresses WHERE buyer = $1", &[&buyer])?;
        let address = row.map(|row| row.get("address"));
        entry.store(self.0, &address)?;
        Ok(address)
    }

    pub fn set(&self, buyer: i64, address: &str) -> Result<()> {
        let (entry, _) = self.look_up(buyer)?;
        let upsert =
            "INSERT INTO addresses VALUES ($1, $2) ON CONFLICT (buyer) DO UPDATE SET address = $2";
        self.0.postgres()?.execute(upsert, &[&buyer, &address])?;
        entry.store(self.0, &address)
    }

    fn look_up(&self, buyer: i64) -> Result<(Entry, Option<Option<String>>)> {
        Entry::look_up(self.0, format!("shop:address:{buyer}"))
    }
}
