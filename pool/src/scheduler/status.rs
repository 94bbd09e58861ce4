//! What the controller last concluded, and the log of resizes.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sizing::reading::Hold;
use crate::sizing::{Forecast, Limit, Resize};

const LOGGED_RESIZES: usize = 256;

pub(crate) struct Status(Mutex<(Conclusions, VecDeque<Resize>)>);

#[derive(Clone, Default)]
pub(crate) struct Conclusions {
    pub wanted: usize,
    pub limit: Option<Limit>,
    pub kind_limits: Vec<(KindId, Limit)>,
    pub holds: Vec<Hold>,
    pub forecast: Option<Forecast>,
    pub oldest_ready_at: Option<Nanos>,
    pub resizes: u64,
}

impl Status {
    pub(super) fn new(wanted: usize) -> Self {
        let conclusions = Conclusions {
            wanted,
            ..Conclusions::default()
        };
        Self(Mutex::new((conclusions, VecDeque::new())))
    }

    pub(crate) fn conclusions(&self) -> Conclusions {
        self.0.lock().0.clone()
    }

    pub(super) fn conclude(&self, change: impl FnOnce(&mut Conclusions)) {
        change(&mut self.0.lock().0);
    }

    pub(super) fn log(&self, resize: Resize) {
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
