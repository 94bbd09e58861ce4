//! `littlepool bench --sweep`: random loads in the simulator, each figure beside its expected value.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::load::Verdict;
use crate::sweep::Tally;
use crate::{figures, output};

#[derive(Serialize)]
struct Family {
    family: &'static str,
    loads: usize,
    bars: Vec<Verdict>,
    figures: BTreeMap<&'static str, f64>,
}

pub fn run(seeds: Range<u64>, json: bool) -> Result<()> {
    let (healthy, saturated) = (
        Tally::healthy(seeds.clone()),
        Tally::saturated(seeds.clone()),
    );
    let (mixes, programs) = (Tally::mixes(seeds.clone()), Tally::programs(seeds));
    let families = [
        Family {
            family: "reference",
            loads: programs.scores.len(),
            bars: programs.bars(),
            figures: programs.figures().into_iter().collect(),
        },
        Family {
            family: "healthy",
            loads: healthy.scores.len(),
            bars: healthy.bars(),
            figures: healthy.figures().into_iter().collect(),
        },
        Family {
            family: "saturated",
            loads: saturated.scores.len(),
            bars: saturated.bars(),
            figures: saturated.figures().into_iter().collect(),
        },
        Family {
            family: "mixed",
            loads: mixes.scores.len(),
            bars: mixes.bars(),
            figures: mixes.figures().into_iter().collect(),
        },
    ];
    if json {
        output::json(&BTreeMap::from([("families", &families)]))?;
    } else {
        for family in &families {
            output::line(family.describe())?;
        }
    }
    let mut bars = families.iter().flat_map(|family| &family.bars);
    ensure!(bars.all(Verdict::holds), "a figure is worse than expected");
    Ok(())
}

impl Family {
    fn describe(&self) -> String {
        let mut lines = vec![format!("{} {} loads", self.loads, self.family)];
        lines.extend(self.bars.iter().map(Verdict::marked));
        for (what, &figure) in &self.figures {
            lines.push(format!("{:10}{what}: {}", "", figures::number(figure)));
        }
        lines.join("\n") + "\n"
    }
}
