//! `littlepool::spawn_blocking` and `spawn` in place of tokio's, inside a tokio program.

use std::time::Duration;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    // Was: tokio::task::spawn_blocking
    let directory = littlepool::spawn_blocking(std::env::current_dir).await??;
    println!("working in {}", directory.display());

    // Was: tokio::spawn. The timer works because the task runs in this runtime's context.
    let answer = littlepool::spawn(async {
        tokio::time::sleep(Duration::from_millis(10)).await;
        42
    });
    println!("the answer is {}", answer.await?);

    // The runtime waits for this closure when `main` returns, as it would for its own.
    littlepool::spawn_blocking(|| {
        std::thread::sleep(Duration::from_millis(10));
        println!("saved");
    });

    println!("{}", littlepool::global().stats());
    Ok(())
}
