//! Cache-aside: a reader fills the cache, and a writer writes the database and then deletes.
//!
//! A reader that races a writer, or a writer that dies half way, leaves an old value. It expires.

use anyhow::Result;

use crate::expiry::Entry;
use crate::stores::Stores;

pub fn key(product: i64) -> String {
    format!("shop:price:{product}")
}

pub fn price(stores: &Stores, product: i64) -> Result<Option<i64>> {
    let (entry, cached) = Entry::look_up(stores, key(product))?;
    if let Some(price) = cached {
        return Ok(price);
    }
    let row = stores
        .postgres()?
        .query_opt("SELECT price FROM products WHERE id = $1", &[&product])?;
    let price = row.map(|row| row.get("price"));
    // `None` is cached too, so asking again for a missing product costs no query.
    entry.store(stores, &price)?;
    Ok(price)
}

/// False if there is no such product.
pub fn set_price(stores: &Stores, product: i64, price: i64) -> Result<bool> {
    let changed = stores.postgres()?.execute(
        "UPDATE products SET price = $2 WHERE id = $1",
        &[&product, &price],
    )?;
    redis::cmd("DEL")
        .arg(key(product))
        .exec(&mut *stores.redis()?)?;
    Ok(changed > 0)
}
