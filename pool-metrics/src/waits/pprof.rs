//! The wait profile in pprof's format. The field numbers are those of its `profile.proto`.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::profile::{COMPUTING, WaitProfile};
use super::stack::{Activity, Binary, Call};
use crate::label;

impl WaitProfile {
    /// The profile for `pprof`, compressed with gzip.
    ///
    /// Each stack starts with its kind, and has the tags `pool`, `kind` and `wait`. Given the
    /// binary with its symbols, `pprof` names the addresses of a stripped copy.
    #[must_use]
    pub fn pprof(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.string("");
        for (name, unit) in [("samples", "count"), ("wall", "nanoseconds")] {
            let value_type = numbers(&[(1, out.string(name)), (2, out.string(unit))]);
            out.profile.bytes(1, &value_type.0);
        }
        // pprof takes the first mapping for the program.
        let samples = self.kinds.iter().flat_map(|kind| &kind.samples);
        let mut calls = samples.flat_map(|(activity, _)| match activity {
            Activity::Blocked(stack) => &stack.calls[..],
            Activity::Computing => &[],
        });
        if let Some(call) = calls.find(|call| call.binary.is_program) {
            out.mapping(&call.binary, call.has_symbol);
        }
        let length = self.length.as_nanos() as u64;
        for kind in &self.kinds {
            let name = label::of(&kind.name);
            for (activity, count) in &kind.samples {
                let (mut locations, sort) = match activity {
                    Activity::Blocked(stack) => {
                        let calls = stack.calls.iter().map(|call| out.call(call));
                        (calls.collect(), stack.sort.as_str())
                    }
                    Activity::Computing => (vec![out.heading(COMPUTING)], "computing"),
                };
                locations.push(out.heading(&name));
                let mut sample = Message::default();
                locations.into_iter().for_each(|id| sample.number(1, id));
                sample.number(2, *count);
                sample.number(2, count * (length / u64::from(self.rounds)));
                for (key, text) in [("pool", &*kind.pool), ("kind", &name), ("wait", sort)] {
                    sample.bytes(
                        3,
                        &numbers(&[(1, out.string(key)), (2, out.string(text))]).0,
                    );
                }
                out.profile.bytes(2, &sample.0);
            }
        }
        out.profile.number(10, length);

        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        (gzip.write_all(&out.profile.0).and_then(|()| gzip.finish()))
            .expect("writing to memory cannot fail")
    }
}

/// Adds each string, mapping, function and location to the profile when it is first met.
#[derive(Default)]
struct Encoder<'a> {
    profile: Message,
    strings: HashMap<String, u64>,
    mappings: HashMap<&'a Binary, u64>,
    functions: HashMap<(u64, u64), u64>,
    locations: HashMap<Result<&'a Call, u64>, u64>,
}

impl<'a> Encoder<'a> {
    fn string(&mut self, text: &str) -> u64 {
        let (id, is_new) = id_of(&mut self.strings, text.to_owned());
        if is_new {
            self.profile.bytes(6, text.as_bytes());
        }
        id - 1
    }

    fn mapping(&mut self, binary: &'a Binary, has_symbols: bool) -> u64 {
        let (id, is_new) = id_of(&mut self.mappings, binary);
        if is_new {
            let mapping = numbers(&[
                (1, id),
                (2, binary.addresses.start),
                (3, binary.addresses.end),
                (4, binary.file_offset),
                (5, self.string(&binary.path)),
                (6, self.string(&binary.build_id)),
                (7, has_symbols.into()),
            ]);
            self.profile.bytes(3, &mapping.0);
        }
        id
    }

    fn line(&mut self, function: &str, file: &str, line: u32) -> Message {
        let (name, file) = (self.string(function), self.string(file));
        let (id, is_new) = id_of(&mut self.functions, (name, file));
        if is_new {
            let function = numbers(&[(1, id), (2, name), (4, file)]);
            self.profile.bytes(5, &function.0);
        }
        numbers(&[(1, id), (2, line.into())])
    }

    fn call(&mut self, call: &'a Call) -> u64 {
        let (id, is_new) = id_of(&mut self.locations, Ok(call));
        if is_new {
            let mapping = self.mapping(&call.binary, call.has_symbol);
            let mut location = numbers(&[(1, id), (2, mapping), (3, call.address)]);
            for frame in &call.frames {
                let (file, line) = frame.source.clone().unwrap_or_default();
                location.bytes(4, &self.line(&frame.function, &file, line).0);
            }
            self.profile.bytes(4, &location.0);
        }
        id
    }

    /// A frame that stands for no code.
    fn heading(&mut self, name: &str) -> u64 {
        let key = Err(self.string(name));
        let (id, is_new) = id_of(&mut self.locations, key);
        if is_new {
            let mut location = numbers(&[(1, id)]);
            location.bytes(4, &self.line(name, "", 0).0);
            self.profile.bytes(4, &location.0);
        }
        id
    }
}

/// Counts from 1, and says whether the key is new.
fn id_of<K: Hash + Eq>(ids: &mut HashMap<K, u64>, key: K) -> (u64, bool) {
    let next = ids.len() as u64 + 1;
    let id = *ids.entry(key).or_insert(next);
    (id, id == next)
}

/// A protocol buffer.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(&mut self, field: u64, value: u64) {
        self.varint(field << 3);
        self.varint(value);
    }

    fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

fn numbers(fields: &[(u64, u64)]) -> Message {
    let mut message = Message::default();
    (fields.iter()).for_each(|&(field, value)| message.number(field, value));
    message
}
