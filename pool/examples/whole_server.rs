//! A whole HTTP server on littlepool, with no other runtime.
//!
//! Try `/`, `/blocking` and `/primes` at the address that it prints. It stops after a minute.

use std::time::Duration;

use async_net::TcpListener;
use hyper::server::conn::http1;
use hyper::{Request, Response, body::Incoming, service::service_fn};
use littlepool::compat::hyper::Io;
use littlepool::{Pool, time};

fn main() -> anyhow::Result<()> {
    let pool = Pool::new();
    if let Ok(Err(error)) = pool.block_on(time::timeout(Duration::from_secs(60), listen())) {
        return Err(error);
    }
    println!("{}", pool.stats());
    pool.shutdown_timeout(Duration::from_secs(1));
    Ok(())
}

async fn listen() -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    let mut server = http1::Builder::new();
    server.timer(Pool::current());
    loop {
        let (stream, _) = listener.accept().await?;
        littlepool::spawn(server.serve_connection(Io::new(stream), service_fn(answer)));
    }
}

async fn answer(request: Request<Incoming>) -> anyhow::Result<Response<String>> {
    Ok(Response::new(match request.uri().path() {
        "/blocking" => {
            // This holds one worker. The pool starts another if other requests need it.
            std::thread::sleep(Duration::from_secs(1));
            "done\n".to_owned()
        }
        "/primes" => {
            let numbers = Vec::from_iter(2..1_000_000_u32);
            let is_prime = |&number: &u32| (2..=number.isqrt()).all(|it| number % it != 0);
            let primes = Pool::current().par_map(&numbers, is_prime);
            format!("{}\n", primes.into_iter().filter(|&it| it).count())
        }
        _ => "hello\n".to_owned(),
    }))
}
