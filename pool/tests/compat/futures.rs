use futures::channel::mpsc;
use futures::task::{Spawn, SpawnExt};
use futures::{SinkExt, StreamExt};
use littlepool::{Pool, block_on};

fn sum_through_a_channel(executor: &dyn Spawn) -> u32 {
    let (mut sender, receiver) = mpsc::channel(1);
    let producer = async move {
        for n in 1..=100 {
            sender.send(n).await.unwrap();
        }
    };
    executor.spawn(producer).unwrap();
    block_on(
        executor
            .spawn_with_handle(receiver.fold(0, async |sum, n| sum + n))
            .unwrap(),
    )
}

#[test]
fn a_pool_a_lane_and_a_spawner_are_executors() {
    let pool = Pool::new();
    let lane = pool.lane("streams").build().unwrap();
    for executor in [&pool as &dyn Spawn, &lane, &lane.spawner()] {
        assert_eq!(sum_through_a_channel(executor), 5050);
    }
    assert_eq!((pool.stats().accepted(), lane.stats().accepted()), (6, 4));
}

#[test]
fn a_rejection_is_a_spawn_error() {
    let pool = Pool::new();
    pool.shutdown();
    assert!(SpawnExt::spawn(&pool, async {}).unwrap_err().is_shutdown());
}
