//! One loaded file: its unwind tables and its symbols.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fs::{self, File};
use std::ops::Range;
use std::sync::Arc;

use addr2line::Loader;
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection, X86_64,
};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Object as _, ObjectSection, ReadCache, elf};

use crate::waits::names;
use crate::waits::stack::{Binary, Call, Frame};

/// This opens the running program even after a deployment has replaced its file.
const PROGRAM: &str = "/proc/self/exe";

/// A line of `/proc/self/maps`.
#[derive(PartialEq)]
pub(super) struct Mapping {
    pub addresses: Range<u64>,
    offset: u64,
    path: String,
}

impl Mapping {
    /// Those that hold code, in order of address.
    pub(super) fn executable(maps: &str) -> Vec<Self> {
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let parse = |line| {
            let mut fields = str::splitn(line, 6, ' ');
            let (start, end) = fields.next()?.split_once('-')?;
            fields.next().filter(|access| access.contains('x'))?;
            Some(Self {
                addresses: hex(start)?..hex(end)?,
                offset: hex(fields.next()?)?,
                path: fields.nth(2)?.trim_start().to_owned(),
            })
        };
        maps.lines().filter_map(parse).collect()
    }
}

/// How to find the caller of the function at some address.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// Where the function starts.
    pub function: u64,
    /// The canonical frame address, which is the caller's stack pointer.
    pub cfa: Cfa,
    /// Where the caller's `rbp` is saved, from the canonical frame address.
    pub saved_bp: Option<i64>,
}

#[derive(Clone, Copy)]
pub(super) enum Cfa {
    Sp(i64),
    Bp(i64),
    /// A thread's first function has no caller.
    Root,
}

pub(super) struct Object {
    /// What opens the file.
    path: String,
    /// An address in memory, less the same address in the file.
    bias: u64,
    binary: Arc<Binary>,
    tables: Option<Tables>,
    symbols: OnceCell<Option<Loader>>,
}

struct Tables {
    bases: BaseAddresses,
    eh_frame: Vec<u8>,
    eh_frame_hdr: Vec<u8>,
}

impl Object {
    /// If the file cannot be read, its code has only addresses.
    pub(super) fn load(mapping: &Mapping) -> Self {
        let is_program = fs::read_link(PROGRAM).is_ok_and(|it| it.as_os_str() == &*mapping.path);
        let path = if is_program { PROGRAM } else { &mapping.path };
        let file = path.starts_with('/').then(|| File::open(path).ok());
        let file = file.flatten().map(ReadCache::new);
        let elf = file.as_ref().and_then(|file| Elf::parse(file).ok());

        let shift = elf.as_ref().and_then(|elf| shift(elf, mapping.offset));
        let start = mapping.offset.wrapping_add(shift.unwrap_or(0));
        let bias = mapping.addresses.start.wrapping_sub(start);
        let build_id = elf.as_ref().and_then(|elf| elf.build_id().ok()?);
        let hex = |byte| format!("{byte:02x}");
        Self {
            path: path.to_owned(),
            bias,
            binary: Arc::new(Binary {
                path: mapping.path.clone(),
                is_program,
                build_id: build_id.into_iter().flatten().map(hex).collect(),
                addresses: start..mapping.addresses.end.wrapping_sub(bias),
                file_offset: mapping.offset,
            }),
            tables: elf.as_ref().and_then(Tables::of),
            symbols: OnceCell::new(),
        }
    }

    pub(super) fn rule(&self, address: u64) -> Option<Rule> {
        let (tables, address) = (self.tables.as_ref()?, address.wrapping_sub(self.bias));
        let (bases, frames) = (&tables.bases, EhFrame::new(&tables.eh_frame, LittleEndian));
        let index = EhFrameHdr::new(&tables.eh_frame_hdr, LittleEndian);
        let index = index.parse(bases, 8).ok()?;
        let entry = (index.table()?)
            .fde_for_address(&frames, bases, address, EhFrame::cie_from_offset)
            .ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&frames, bases, &mut context, address);
        let row = row.ok()?;
        let saved = |register| match row.register(register)? {
            RegisterRule::Offset(offset) => Some(offset),
            _ => None,
        };
        let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else {
            return None;
        };
        Some(Rule {
            function: entry.initial_address().wrapping_add(self.bias),
            cfa: match register {
                _ if saved(X86_64::RA).is_none() => Cfa::Root,
                X86_64::RSP => Cfa::Sp(offset),
                X86_64::RBP => Cfa::Bp(offset),
                _ => return None,
            },
            saved_bp: saved(X86_64::RBP),
        })
    }

    pub(super) fn call(&self, address: u64) -> Call {
        let address = address.wrapping_sub(self.bias);
        let load = || {
            self.tables
                .as_ref()
                .and_then(|_| Loader::new(&self.path).ok())
        };
        let symbols = self.symbols.get_or_init(load).as_ref();
        let mut found = symbols.map_or_else(Vec::new, |it| debug_frames(it, address));
        // Line tables alone give a function no path, and the symbol table does.
        if let Some(symbol) = symbols.and_then(|it| it.find_symbol(address)) {
            let source = found.pop().and_then(|(_, source)| source);
            let name = addr2line::demangle_auto(Cow::from(symbol), None);
            found.push((name.into_owned(), source));
        }
        let has_symbol = !found.is_empty();
        if !has_symbol {
            let file = names::file_name(&self.binary.path);
            found.push((format!("{file}+{address:#x}"), None));
        }
        let frame = |(name, source): (String, _)| Frame::new(&name, source, &self.binary);
        Call {
            binary: Arc::clone(&self.binary),
            address,
            frames: found.into_iter().map(frame).collect(),
            has_symbol,
        }
    }
}

type Elf<'a> = ElfFile64<'a, object::LittleEndian, &'a ReadCache<File>>;

impl Tables {
    fn of(elf: &Elf<'_>) -> Option<Self> {
        let frames = elf.section_by_name(".eh_frame")?;
        let index = elf.section_by_name(".eh_frame_hdr")?;
        Some(Self {
            bases: BaseAddresses::default()
                .set_eh_frame(frames.address())
                .set_eh_frame_hdr(index.address()),
            eh_frame: frames.data().ok()?.to_vec(),
            eh_frame_hdr: index.data().ok()?.to_vec(),
        })
    }
}

/// An address in the file less its offset, in the segment of code that is mapped from `offset`.
fn shift(elf: &Elf<'_>, offset: u64) -> Option<u64> {
    let endian = elf.endian();
    let segment = elf.elf_program_headers().iter().find(|it| {
        it.p_type(endian) == elf::PT_LOAD
            && it.p_flags(endian).contains(elf::PF_X)
            && offset < it.p_offset(endian).saturating_add(it.p_filesz(endian))
    })?;
    Some(
        segment
            .p_vaddr(endian)
            .wrapping_sub(segment.p_offset(endian)),
    )
}

/// Each function's name, file and line. Inlined functions come first.
fn debug_frames(symbols: &Loader, address: u64) -> Vec<(String, Option<(String, u32)>)> {
    let mut found = Vec::new();
    let Ok(mut frames) = symbols.find_frames(address) else {
        return found;
    };
    while let Ok(Some(frame)) = frames.next() {
        let name = (frame.function.as_ref()).and_then(|it| it.demangle().ok());
        let source = (frame.location).and_then(|it| Some((it.file?.to_owned(), it.line?)));
        found.push((name.map_or("?".to_owned(), Cow::into_owned), source));
    }
    found
}
