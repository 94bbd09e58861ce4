//! A lane's statistics, which stay small until the lane has done real work.

use super::distribution::Precision;
use super::encoding::{Sink, decode, encode_sample, entries};
use super::kind_tally::Counts;
use super::meter::RunInProgress;
use super::recorder::Recorder;
use super::records::Records;
use super::sums::Admissions;
use super::totals::Totals;
use crate::clock::Nanos;
use crate::task::{Marks, Outcome, Sample};

/// Words kept as they are. A lane that never has more never pays for histograms.
const RAW_WORDS: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct LaneLedger {
    pub admissions: Admissions,
    counts: Counts,
    raw: Vec<u64>,
    recorder: Option<Box<Recorder>>,
}

impl LaneLedger {
    pub(crate) fn has_tasks(&self) -> bool {
        self.admissions.accepted.count > self.counts.ended
    }

    #[inline]
    pub(crate) fn record(&mut self, sample: &Sample, marks: Marks, hook_time: Nanos) {
        sample.run.inspect(|&run| self.counts.add_run(run, marks));
        self.counts.hook_time += u128::from(hook_time);
        if let Some(task) = &sample.task {
            self.counts.ended += 1;
            if let Outcome::Cancelled(reason) = task.outcome {
                self.admissions.note_loss(reason, task.ended_at);
            }
        }
        if let Some(recorder) = &mut self.recorder {
            return entries(sample, |entry| recorder.add(entry, marks));
        }
        encode_sample(sample, marks, |word| self.raw.push(word));
        if self.raw.len() > RAW_WORDS {
            self.recorder = Some(Box::new(self.take_recorder()));
        }
    }

    pub(crate) fn into_totals(
        mut self,
        running: impl Iterator<Item = RunInProgress>,
        now: Nanos,
    ) -> Totals {
        running.for_each(|run| self.counts.add_in_progress(&run));
        let mut records = Records::new(Precision::Coarse);
        self.take_recorder().add_to(&mut records);
        self.counts.totals(records, self.admissions, now)
    }

    fn take_recorder(&mut self) -> Recorder {
        let recorder = self.recorder.take();
        let mut recorder = recorder.map_or_else(|| Recorder::new(Precision::Coarse), |it| *it);
        decode(std::mem::take(&mut self.raw), &mut recorder);
        recorder
    }
}
