//! What is done to the system, and what must follow.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::dependency::CALL_TIME;
use crate::system::{Sample, System};

/// Requests a second. They keep 4 of a replica's 16 workers busy.
const CALM: u32 = 20;

const SAMPLE_EVERY: Duration = Duration::from_secs(15);
const MINUTE: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

pub fn run(system: &mut System, peak: u32) -> Result<()> {
    system.load.set(CALM);
    until(system, "Calm", |now| now.replicas == 1 && serves(now, CALM))?;
    let replicas = rise(system, peak)?;
    hold(system, peak, replicas)?;
    fall(system)
}

fn rise(system: &mut System, peak: u32) -> Result<u64> {
    system.load.set(peak);
    let is_enough = |now: &Sample| serves(now, peak) && now.wanted <= now.replicas as f64;
    let (took, last) = until(system, "Rise", is_enough)?;
    println!(
        "PASS: after {took:.0?}, {} replicas hold the target, with {:.2}% of runs late",
        last.replicas,
        100.0 * last.late_share
    );
    Ok(last.replicas)
}

/// The rules may try more replicas. They must take most of them back, and add none for a rollout.
fn hold(system: &mut System, peak: u32, before: u64) -> Result<()> {
    let capacity = f64::from(peak) / 2.0;
    let slots = (capacity * CALL_TIME.as_secs_f64()).ceil();
    system.dependency.limit(Some(slots as usize));
    let saturated = watch(system, "Hold at a saturated dependency", 12 * MINUTE)?;
    let held = system.cluster.replicas()?;
    ensure!(
        2 * held <= 3 * before,
        "replicas rose from {before} to {held} at a saturated dependency"
    );

    system.cluster.roll_out()?;
    let rollout = watch(system, "Hold through a rollout", 5 * MINUTE)?;
    let surging = rollout.iter().filter(|now| now.pods as u64 > now.replicas);
    let in_rollout = surging.map(|now| now.replicas).max();
    let in_rollout = in_rollout.context("the rollout added no pod")?;
    ensure!(
        in_rollout <= held,
        "replicas rose from {held} to {in_rollout} during a rollout"
    );
    let last = rollout.last().context("the rollout has no sample")?;
    ensure!(
        last.served >= 0.8 * capacity,
        "the replicas serve {:.0} of the dependency's {capacity} calls a second",
        last.served
    );
    let most = saturated.iter().fold(0, |most, now| now.replicas.max(most));
    println!("PASS: at most {most} replicas, and then {held}, also through a rollout");
    Ok(())
}

fn fall(system: &mut System) -> Result<()> {
    system.dependency.limit(None);
    system.load.set(CALM);
    let is_down = |now: &Sample| now.pods == 1 && serves(now, CALM);
    let (took, _) = until(system, "Fall", is_down)?;
    println!("PASS: after {took:.0?}, one replica holds the target");
    Ok(())
}

/// The margin is for chance in the arrivals.
fn serves(now: &Sample, rate: u32) -> bool {
    now.holds_target() && (now.served / f64::from(rate) - 1.0).abs() < 0.2
}

/// Runs until `is_done` has been true for a minute. Says how long it took to become true.
fn until(
    system: &mut System,
    phase: &str,
    mut is_done: impl FnMut(&Sample) -> bool,
) -> Result<(Duration, Sample)> {
    println!("\n{phase}\n{}", Sample::HEADER);
    let (began, mut since) = (system.time(), None);
    while system.time() < began + LONGEST_WAIT {
        let now = sample(system)?;
        since = is_done(&now).then(|| since.unwrap_or(now.time));
        if let Some(since) = since.filter(|&since| now.time >= since + MINUTE) {
            return Ok((since - began, now));
        }
    }
    bail!("the phase \"{phase}\" did not settle in {LONGEST_WAIT:?}")
}

fn watch(system: &mut System, phase: &str, length: Duration) -> Result<Vec<Sample>> {
    println!("\n{phase}\n{}", Sample::HEADER);
    let (end, mut samples) = (system.time() + length, Vec::new());
    while system.time() < end {
        samples.push(sample(system)?);
    }
    Ok(samples)
}

fn sample(system: &mut System) -> Result<Sample> {
    let sample = system.advance(SAMPLE_EVERY)?;
    println!("{sample}");
    Ok(sample)
}
