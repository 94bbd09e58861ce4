//! What a recording costs, and how well `littlepool simulate` predicts from one.
//!
//! `cargo bench -p littlepool-bench --bench recording [-- cost | prediction]`

mod cost;
mod prediction;

fn main() -> anyhow::Result<()> {
    littlepool_bench::live::calibrate();
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    if is_wanted("cost") {
        cost::run()?;
    }
    if is_wanted("prediction") {
        prediction::run()?;
    }
    Ok(())
}
