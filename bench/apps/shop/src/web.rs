//! The routes. tokio only moves bytes, and every call that blocks is a task of the one pool.

use std::time::Duration;

use anyhow::Result;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use axum::{Json, Router};
use littlepool::{JoinError, Lane, Pool};
use littlepool_cluster::Etcd;

use crate::cache_through::Addresses;
use crate::expiry::MAX_AGE;
use crate::missing::KnownProducts;
use crate::single_flight::Prices;
use crate::stores::Stores;
use crate::write_behind::Likes;
use crate::{cache_aside, orders, recommendations, variable};

pub const SETTINGS_KEY: &str = "shop/pool.toml";

struct Shop {
    stores: &'static Stores,
    pool: Pool,
    browsing: Lane,
    orders: Lane,
    recommendations: Lane,
    known: KnownProducts,
    prices: Prices,
    addresses: Addresses,
    likes: Likes,
}

pub fn serve(stores: Stores) -> Result<()> {
    let pool = Pool::builder().name("shop").build()?;
    littlepool_metrics::register(&pool);
    littlepool_metrics::serve(variable("METRICS_ADDRESS")?.as_str())?;
    let etcd = Etcd::new(variable("ETCD_URL")?.split(','))?;
    let _watcher = etcd.watch_config(&pool, SETTINGS_KEY, |result| match result {
        Ok(reload) => eprintln!("{reload}"),
        Err(error) => eprintln!("{error}"),
    })?;

    // Both last as long as the process, so tasks can borrow them.
    let stores: &Stores = Box::leak(Box::new(stores));
    let lane = |name| pool.lane(name).build();
    let shop: &Shop = Box::leak(Box::new(Shop {
        stores,
        pool: pool.clone(),
        browsing: lane("browsing")?,
        orders: lane("orders")?,
        recommendations: lane("recommendations")?,
        known: KnownProducts::load(stores)?,
        prices: Prices::new(&lane("browsing")?),
        addresses: Addresses(stores),
        likes: Likes {
            stores,
            direct: lane("likes")?,
            deferred: lane("deferred likes")?,
        },
    }));
    let routes = Router::new()
        .route("/products/{product}/price", get(price).put(set_price))
        .route("/products/{product}/orders/{buyer}", put(order))
        .route("/products/{product}/likes/{buyer}", get(is_liked).put(like))
        .route("/buyers/{buyer}/address", get(address).put(set_address))
        .route("/buyers/{buyer}/recommendations", get(recommend))
        .with_state(shop);

    tokio::runtime::Runtime::new()?.block_on(async {
        tokio::spawn(every(Duration::from_millis(500), move || {
            shop.likes.flush()
        }));
        tokio::spawn(every(MAX_AGE / 2, move || async move {
            shop.pool
                .spawn_blocking(|| shop.known.reload(stores))
                .await?
        }));
        let listener = tokio::net::TcpListener::bind(variable("SHOP_ADDRESS")?).await?;
        Ok(axum::serve(listener, routes).await?)
    })
}

async fn every<F: Future<Output = Result<()>>>(pause: Duration, step: impl Fn() -> F) {
    loop {
        tokio::time::sleep(pause).await;
        step().await.unwrap_or_else(|error| eprintln!("{error:#}"));
    }
}

type App = State<&'static Shop>;
type Reply<T> = Result<T, Failure>;

async fn price(State(shop): App, Path(product): Path<i64>) -> Reply<Response> {
    if !shop.known.may_contain(product) {
        return Ok(StatusCode::NOT_FOUND.into_response());
    }
    Ok(or_not_found(shop.prices.get(shop.stores, product).await?))
}

async fn set_price(
    State(shop): App,
    Path(product): Path<i64>,
    Json(price): Json<u32>,
) -> Reply<Response> {
    let write = shop
        .pool
        .spawn_blocking(move || cache_aside::set_price(shop.stores, product, price.into()));
    Ok(or_not_found(write.await??.then_some(price)))
}

async fn order(State(shop): App, Path((product, buyer)): Path<(i64, i64)>) -> Reply<StatusCode> {
    Ok(orders::place(&shop.orders, shop.stores, product, buyer).await?)
}

async fn like(State(shop): App, Path((product, buyer)): Path<(i64, i64)>) -> Reply<StatusCode> {
    Ok(shop.likes.add(product, buyer).await?)
}

async fn is_liked(State(shop): App, Path((product, buyer)): Path<(i64, i64)>) -> Reply<Json<bool>> {
    Ok(Json(
        shop.browsing
            .spawn_blocking(move || shop.likes.contains(product, buyer))
            .await??,
    ))
}

async fn address(State(shop): App, Path(buyer): Path<i64>) -> Reply<Response> {
    Ok(or_not_found(
        shop.browsing
            .spawn_blocking(move || shop.addresses.get(buyer))
            .await??,
    ))
}

async fn set_address(
    State(shop): App,
    Path(buyer): Path<i64>,
    Json(address): Json<String>,
) -> Reply<()> {
    Ok(shop
        .pool
        .spawn_blocking(move || shop.addresses.set(buyer, &address))
        .await??)
}

async fn recommend(State(shop): App, Path(buyer): Path<i64>) -> Json<Vec<i64>> {
    Json(recommendations::for_buyer(&shop.recommendations, shop.stores, buyer).await)
}

fn or_not_found(value: Option<impl serde::Serialize>) -> Response {
    value.map(Json).ok_or(StatusCode::NOT_FOUND).into_response()
}

struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        if self.0.downcast_ref().is_some_and(JoinError::is_overload) {
            return (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")]).into_response();
        }
        eprintln!("{:#}", self.0);
        StatusCode::INTERNAL_SERVER_ERROR.into_response()
    }
}
