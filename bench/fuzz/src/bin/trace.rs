//! Reads a trace or a recording, and checks what the simulator relies on.
//!
//! An input's first line holds the command's flags, and the rest is the file.

#![no_main]

use std::cell::RefCell;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use littlepool_bench::trace::{MAX_ROWS, MAX_TASKS, Options, Playback, Trace};

thread_local! {
    static COMMAND: RefCell<Command> =
        Options::augment_args(Command::new("trace").no_binary_name(true)).into();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((options, file)) = split(input) else {
        return;
    };
    match Trace::read(file, &options) {
        Ok(trace) => check(trace),
        Err(error) => assert_printable(&format!("{error:#}")),
    }
});

fn split(input: &[u8]) -> Option<(Options, &[u8])> {
    let (flags, file) = input.split_at(input.iter().position(|&byte| byte == b'\n')?);
    let flags = str::from_utf8(flags).ok()?.split_whitespace();
    let matches = COMMAND.with_borrow_mut(|command| command.try_get_matches_from_mut(flags));
    Some((Options::from_arg_matches(&matches.ok()?).ok()?, &file[1..]))
}

fn check(trace: Trace) {
    assert!((1..=MAX_ROWS).contains(&trace.rows.len()));
    assert!((1..=MAX_TASKS).contains(&trace.tasks()));
    assert_eq!(trace.rows[0].at, Duration::ZERO);
    assert!(trace.rows.is_sorted_by_key(|row| row.at));
    for row in &trace.rows {
        assert!(usize::from(row.kind) < trace.kinds.len().max(1));
        assert!((0.0..=1.0).contains(&row.cpu_share));
    }
    trace.notes.iter().for_each(|note| assert_printable(note));
    for kind in &trace.kinds {
        assert_printable(&kind.name);
        assert_printable(kind.location.as_deref().unwrap_or_default());
    }

    let tasks = trace.tasks();
    let schedule = trace.schedule(&Playback {
        window: Duration::ZERO..Duration::MAX,
        speed: 1.0,
        scale: 2.0,
        length_scale: 1.0,
        service: Duration::from_millis(1),
        seed: 0,
    });
    assert_eq!(schedule.tasks(), 2 * tasks);
    let demand = schedule.demand();
    assert!((demand.on_core + demand.blocked).is_finite());
}

/// A file's text must not reach the terminal as control codes.
fn assert_printable(text: &str) {
    assert!(
        !text.contains(|c: char| c.is_control() && c != '\n'),
        "{text:?}"
    );
}
