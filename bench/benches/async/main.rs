//! Servers and timers on littlepool beside tokio. Each has its defaults, and they take turns.
//!
//! An argument picks the cases: `servers`, `ends`, `blocking`, `timer` or `sleepers`.

mod both_ends;
mod client;
mod server;
mod timers;

use std::time::Duration;

use client::Load;
use server::{Protocol, Runtime, Server};

const ROUNDS: usize = 5;

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench"));
    if let [flag, runtime] = &arguments[..]
        && flag == timers::SLEEPERS_FLAG
    {
        return timers::sleep_in_this_process(runtime);
    }
    let cases: [(&str, fn()); 5] = [
        ("servers", servers),
        ("ends", both_ends::compare),
        ("blocking", blocking),
        ("timer", timers::beside_a_backlog),
        ("sleepers", timers::sleepers),
    ];
    for (name, case) in cases {
        if arguments.first().is_none_or(|wanted| wanted == name) {
            case();
        }
    }
}

fn median<T: PartialOrd + Copy>(values: impl Iterator<Item = T>) -> T {
    quantile(values.collect(), 0.5)
}

fn quantile<T: PartialOrd + Copy>(mut values: Vec<T>, share: f64) -> T {
    values.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap());
    values[((values.len() - 1) as f64 * share) as usize]
}

/// The median rate and p99 of each runtime's server.
fn compare<const N: usize>(
    runtimes: [Runtime; N],
    protocol: Protocol,
    load: Load,
) -> [(f64, Duration); N] {
    // One server at a time, since smol's threads would drive littlepool's sockets too.
    let turn = |runtime| {
        let server = Server::start(runtime, protocol);
        client::run(server.address, protocol, load)
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| runtimes.map(turn)));
    std::array::from_fn(|side| {
        let results = || rounds.iter().map(|round| round[side]);
        (
            median(results().map(|it| it.0)),
            median(results().map(|it| it.1)),
        )
    })
}

fn servers() {
    println!(
        "| Server | Connections | littlepool's throughput, p99 | smol's | tokio's |\n|---|---|---|---|---|"
    );
    for protocol in [Protocol::Http, Protocol::Echo] {
        for connections in [64, 1_000] {
            let runtimes = [Runtime::Littlepool, Runtime::Smol, Runtime::Tokio];
            let [ours, smol, (rate, p99)] = compare(runtimes, protocol, Load::closed(connections));
            let [ours, smol] = [ours, smol]
                .map(|it| format!("{:.2}, {:.2}", it.0 / rate, it.1.div_duration_f64(p99)));
            println!("| {protocol:?} | {connections} | {ours} | {smol} | {rate:.0}/s, {p99:.1?} |");
        }
    }
}

fn blocking() {
    let server = Server::start(Runtime::Littlepool, Protocol::Http);
    let (most, _) = client::run(server.address, Protocol::Http, Load::closed(64));
    drop(server);
    let load = Load {
        connections: 1_000,
        rate: Some(most / 2.0),
    };
    let [ours, theirs] = compare([Runtime::Littlepool, Runtime::Tokio], Protocol::Http, load);
    println!(
        "At {:.0}/s, with one request in 100 blocking for 100 ms, the others' p99 is {:.1?} ({:.0}/s served); tokio's is {:.1?} ({:.0}/s)",
        most / 2.0,
        ours.1,
        ours.0,
        theirs.1,
        theirs.0,
    );
}
