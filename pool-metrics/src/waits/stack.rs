//! What a blocked thread waits in.

// Only a supported system makes these.
#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code)
)]

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::names;

/// What a thread does at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Activity<T> {
    Blocked(T),
    /// It is on a core, or waits for one.
    Computing,
}

impl<T> Activity<T> {
    pub(super) fn map<U>(&self, change: impl FnOnce(&T) -> U) -> Activity<U> {
        match self {
            Self::Blocked(stack) => Activity::Blocked(change(stack)),
            Self::Computing => Activity::Computing,
        }
    }
}

/// The sort of a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Sort {
    /// Also a condition variable or a channel, which the system does not tell apart.
    Lock,
    Socket,
    File,
    Pipe,
    Sleep,
    ChildProcess,
    Other,
}

impl Sort {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Lock => "lock",
            Self::Socket => "socket",
            Self::File => "file",
            Self::Pipe => "pipe",
            Self::Sleep => "sleep",
            Self::ChildProcess => "child process",
            Self::Other => "other",
        }
    }
}

/// A stack before its names are looked up.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RawStack {
    pub sort: Sort,
    /// Each is within a call or a system call. The innermost comes first.
    pub addresses: Vec<u64>,
}

#[derive(Clone, Debug)]
pub(super) struct Stack {
    pub sort: Sort,
    /// The innermost comes first.
    pub calls: Vec<Arc<Call>>,
}

/// The code of the program, or of a shared library.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Binary {
    pub path: String,
    pub is_program: bool,
    pub build_id: String,
    /// As in the file, so they do not show where it is loaded.
    pub addresses: Range<u64>,
    pub file_offset: u64,
}

/// One address on a stack.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Call {
    pub binary: Arc<Binary>,
    /// As in the file.
    pub address: u64,
    /// Inlined functions first. There is always one.
    pub frames: Vec<Frame>,
    /// If not, the one frame is named by its address.
    pub has_symbol: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub function: String,
    /// The file and the line.
    pub source: Option<(String, u32)>,
    /// Whether it belongs to std, libc, a lock, an executor or the pool.
    pub is_runtime: bool,
}

impl Frame {
    pub(super) fn new(symbol: &str, source: Option<(String, u32)>, binary: &Binary) -> Self {
        let function = names::without_generics(symbol);
        let file = source.as_ref().map(|(file, _)| file.as_str());
        Self {
            is_runtime: names::is_runtime(&function, file, &binary.path),
            function,
            source,
        }
    }

    fn short_source(&self) -> Option<String> {
        let (file, line) = self.source.as_ref()?;
        Some(format!("{}:{line}", names::from_package(file)))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        (self.short_source()).map_or(Ok(()), |source| write!(f, " ({source})"))
    }
}

/// The part of a stack that a user would recognise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Wait {
    sort: Sort,
    /// A closure that is inlined into the pool's code has no frame without debug information.
    function: Option<String>,
    source: Option<String>,
    /// The nearest caller in another crate.
    caller: Option<String>,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "`{function}`")?,
            None => f.write_str("code inlined into the task")?,
        }
        write!(f, " ({}", self.sort.as_str())?;
        if let Some(source) = &self.source {
            write!(f, ", {source}")?;
        }
        f.write_str(")")?;
        (self.caller.as_ref()).map_or(Ok(()), |caller| write!(f, ", called from `{caller}`"))
    }
}

impl Stack {
    /// Leaves out the worker's own frames below the task, which are the same on every stack.
    pub(super) fn new(sort: Sort, mut calls: Vec<Arc<Call>>) -> Self {
        let is_own = |call: &Arc<Call>| call.frames.iter().any(|frame| !frame.is_runtime);
        if let Some(outermost) = calls.iter().rposition(is_own) {
            calls.truncate(outermost + 1);
        }
        let mut stack = Self { sort, calls };
        // `Command::output` waits on the child's pipes.
        let is_process = |frame: &Frame| frame.function.starts_with("std::process::");
        if stack.frames().any(is_process) {
            stack.sort = Sort::ChildProcess;
        }
        stack
    }

    /// From the task's first frame inwards.
    pub(super) fn task_frames(&self) -> impl Iterator<Item = &Frame> {
        let first = self.frames().rev().position(|frame| !frame.is_runtime);
        self.frames().rev().skip(first.unwrap_or(0))
    }

    /// The innermost comes first.
    fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.calls.iter().flat_map(|call| &call.frames)
    }

    pub(super) fn wait(&self) -> Wait {
        let mut own = self.frames().filter(|frame| !frame.is_runtime);
        let named = own.next();
        let own_crate = named.and_then(|frame| names::crate_of(&frame.function));
        let is_foreign = |frame: &&Frame| {
            names::crate_of(&frame.function).is_some_and(|it| Some(it) != own_crate)
        };
        Wait {
            sort: self.sort,
            function: named.map(|frame| frame.function.clone()),
            source: named.and_then(Frame::short_source),
            caller: own.find(is_foreign).map(|frame| frame.function.clone()),
        }
    }
}
