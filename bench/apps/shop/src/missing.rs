//! A Bloom filter of the products, which answers most lookups for ids that do not exist.
//!
//! The few that it lets through are cached as misses: see cache_aside.rs.

use anyhow::Result;
use fastbloom::BloomFilter;
use parking_lot::RwLock;

use crate::stores::Stores;

const FALSE_POSITIVES: f64 = 0.01;

pub struct KnownProducts(RwLock<BloomFilter>);

impl KnownProducts {
    pub fn load(stores: &Stores) -> Result<Self> {
        Ok(Self(RwLock::new(build(stores)?)))
    }

    /// A new product is unknown until this has run.
    pub fn reload(&self, stores: &Stores) -> Result<()> {
        let filter = build(stores)?;
        *self.0.write() = filter;
        Ok(())
    }

    pub fn may_contain(&self, product: i64) -> bool {
        self.0.read().contains(&product)
    }
}

fn build(stores: &Stores) -> Result<BloomFilter> {
    let rows = stores.postgres()?.query("SELECT id FROM products", &[])?;
    // A fixed seed keeps the false positives the same, so their cached misses stay useful.
    let mut filter = BloomFilter::with_false_pos(FALSE_POSITIVES)
        .seed(&0)
        .expected_items(rows.len().max(1));
    rows.iter()
        .for_each(|row| _ = filter.insert(&row.get::<_, i64>("id")));
    Ok(filter)
}
