//! Kafka producers as workers, sized by a forecast, beside the default policy and fixed pools.

mod broker;
mod consumer;
mod contender;
mod producer;
mod trace;

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use littlepool::Pool;
use littlepool::queueing::Mms;
use littlepool::sizing::Predictive;

use broker::{Mock, Topic};
use consumer::Consumer;
use contender::Contender;
use producer::Producer;
use trace::Trace;

const WAIT_TARGET: Duration = Duration::from_millis(10);

/// Sends one periodic load through four pools at once, each with a producer for every worker.
///
/// It fails if a message is not acknowledged, or is acknowledged and does not arrive.
#[derive(Parser)]
struct Args {
    /// HOST:PORT of a broker. Without it, librdkafka's mock cluster is used.
    #[arg(long)]
    broker: Option<String>,
    /// It must exist, unless the broker creates topics on demand.
    #[arg(long, default_value = "littlepool")]
    topic: String,
    /// A file with one count a line. The default is three weeks of New York's taxi passengers.
    #[arg(long)]
    trace: Option<PathBuf>,
    /// How long each count of the trace is played.
    #[arg(long, default_value = "250ms", value_parser = humantime::parse_duration)]
    step: Duration,
    /// The mean of the messages a second, for each pool.
    #[arg(long, default_value_t = 150, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    rate: u32,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let trace = Trace::load(args.trace.as_deref(), args.rate.into(), args.step)?;
    let (broker, mock) = match args.broker {
        Some(broker) => (broker, None),
        None => Mock::start(&args.topic).map(|mock| (mock.address(), Some(mock)))?,
    };
    let name = args.topic;
    let topic = Topic { broker, name };
    let send_time = time_a_producer(&topic)?;
    let fixed_for = |rate: f64| {
        let (sends, target) = (send_time.as_secs_f64().recip(), WAIT_TARGET.as_secs_f64());
        let size = Mms::fewest_servers(rate, sends, target, 0.99)?;
        anyhow::Ok(Pool::builder().workers(size..=size))
    };

    let consumer = Consumer::start(&topic)?;
    let mut contenders = Vec::new();
    for (name, builder) in [
        ("Forecast", Pool::builder().policy(Predictive::new())),
        ("Default", Pool::builder()),
        ("Fixed at the mean", fixed_for(args.rate.into())?),
        ("Fixed at the peak", fixed_for(trace.peak_rate())?),
    ] {
        let builder = builder.wait_target(WAIT_TARGET);
        contenders.push(Contender::start(name, builder, &topic)?);
    }
    play(&trace, &mut contenders);

    println!("{}", Contender::HEADER);
    let ends = Vec::from_iter(contenders.iter().map(Contender::stats));
    for (contender, end) in contenders.iter().zip(&ends) {
        println!("{}", contender.row(end));
    }
    let mut acknowledged = Vec::new();
    for contender in contenders {
        acknowledged.extend(contender.finish()?);
    }
    mock.as_ref().map(Mock::remove_delay).transpose()?;
    let audit = consumer.audit(&acknowledged)?;
    println!("\n{audit}");
    ensure!(audit.missing == 0, "acknowledged messages were lost");
    Ok(())
}

/// The mean time of a send, by which the fixed pools are sized.
fn time_a_producer(topic: &Topic) -> Result<Duration> {
    const SENDS: u32 = 20;
    let began = Instant::now();
    let producer = Producer::connect(topic).with_context(|| format!("cannot send to {topic}"))?;
    let start_time = began.elapsed();
    (0..SENDS).try_for_each(|_| producer.send(None))?;
    let send_time = (began.elapsed() - start_time) / SENDS;
    println!("A producer starts in {start_time:.0?}, and a send takes {send_time:.1?}.\n");
    Ok(send_time)
}

/// The first two thirds are for the forecaster to learn from, and the rest is scored.
fn play(trace: &Trace, contenders: &mut [Contender]) {
    let (began, mut scored_from) = (Instant::now(), Some(trace.length() * 2 / 3));
    for due in trace.arrivals() {
        thread::sleep(due.saturating_sub(began.elapsed()));
        if scored_from.take_if(|from| due >= *from).is_some() {
            contenders.iter_mut().for_each(Contender::start_scoring);
        }
        contenders.iter_mut().for_each(Contender::send);
    }
}
