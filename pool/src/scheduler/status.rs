//! What the controller last concluded, and the log of resizes.

use std::collections::VecDeque;

use crate::kind::KindId;
use crate::sizing::reading::Hold;
use crate::sizing::{Forecast, Limit, Resize};
use crate::sync::Mutex;

const LOGGED_RESIZES: usize = 256;

pub(crate) struct Status(Mutex<(Conclusions, VecDeque<Resize>)>);

#[derive(Clone, Default)]
pub(crate) struct Conclusions {
    pub wanted: usize,
    /// The threads that can use all of the pool's CPU.
    pub cores: usize,
    pub limit: Option<Limit>,
    pub kind_limits: Vec<(KindId, Limit)>,
    pub holds: Vec<Hold>,
    pub forecast: Option<Forecast>,
    pub resizes: u64,
}

impl Status {
    pub(super) fn new(wanted: usize, cores: usize) -> Self {
        let conclusions = Conclusions {
            wanted,
            cores,
            ..Conclusions::default()
        };
        Self(Mutex::new((conclusions, VecDeque::new())))
    }

    pub(crate) fn conclusions(&self) -> Conclusions {
        self.0.lock().0.clone()
    }

    pub(crate) fn cores(&self) -> usize {
        self.0.lock().0.cores
    }

    pub(crate) fn conclude(&self, change: impl FnOnce(&mut Conclusions)) {
        change(&mut self.0.lock().0);
    }

    pub(crate) fn log(&self, resize: Resize) {
        let (conclusions, log) = &mut *self.0.lock();
        conclusions.resizes += u64::from(resize.from() != resize.to());
        if log.len() == LOGGED_RESIZES {
            log.pop_front();
        }
        log.push_back(resize);
    }

    pub(crate) fn resizes(&self) -> Vec<Resize> {
        self.0.lock().1.iter().cloned().collect()
    }
}
