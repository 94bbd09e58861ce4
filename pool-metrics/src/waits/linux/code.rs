//! What is known about each address of the process's code. It is all found on demand.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::memory::Memory;
use super::object::{Mapping, Object, Rule};
use crate::waits::stack::Call;

pub(super) struct Code {
    objects: Vec<(Mapping, OnceCell<Object>)>,
    sites: HashMap<u64, Site>,
    calls: HashMap<u64, Arc<Call>>,
}

/// An address at which a frame will go on.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub rule: Option<Rule>,
    /// Only such an address is taken from a stack, so no other contents of memory get out.
    pub follows_call: bool,
    /// The function that it called, unless that was in a register.
    pub callee: Option<u64>,
}

impl Code {
    pub(super) fn new(mappings: Vec<Mapping>) -> Self {
        let unloaded = |mapping| (mapping, OnceCell::new());
        Self {
            objects: mappings.into_iter().map(unloaded).collect(),
            sites: HashMap::new(),
            calls: HashMap::new(),
        }
    }

    pub(super) fn has(&self, mappings: &[Mapping]) -> bool {
        self.objects.iter().map(|(it, _)| it).eq(mappings)
    }

    /// `None` if the address is not in code.
    pub(super) fn site(&mut self, address: u64, memory: &Memory) -> Option<Site> {
        if let Some(site) = self.sites.get(&address) {
            return Some(*site);
        }
        let rule = self.object(address.checked_sub(1)?)?.rule(address - 1);
        let before = memory.bytes(address.wrapping_sub(7)).unwrap_or_default();
        let site = Site {
            rule,
            follows_call: ends_with_call(&before),
            callee: callee(before, address, memory),
        };
        self.sites.insert(address, site);
        Some(site)
    }

    pub(super) fn call(&mut self, address: u64) -> Option<Arc<Call>> {
        if !self.calls.contains_key(&address) {
            let call = self.object(address)?.call(address);
            self.calls.insert(address, Arc::new(call));
        }
        self.calls.get(&address).cloned()
    }

    fn object(&self, address: u64) -> Option<&Object> {
        let index = (self.objects).partition_point(|(it, _)| it.addresses.end <= address);
        let (mapping, object) = self.objects.get(index)?;
        (mapping.addresses.contains(&address)).then(|| object.get_or_init(|| Object::load(mapping)))
    }
}

/// A call is `E8` and a 32-bit offset, or `FF /2` with an operand of up to five bytes.
fn ends_with_call(code: &[u8; 7]) -> bool {
    let is_indirect = |pair: &[u8]| pair[0] == 0xff && pair[1] >> 3 & 7 == 2;
    code[2] == 0xe8 || code.windows(2).any(is_indirect)
}

fn callee(code: [u8; 7], next: u64, memory: &Memory) -> Option<u64> {
    let [_, first, second, offset @ ..] = code;
    let target = next.wrapping_add_signed(i32::from_le_bytes(offset).into());
    match [first, second] {
        [_, 0xe8] => Some(target),
        // Through the global offset table.
        [0xff, 0x15] => memory.bytes(target).map(u64::from_le_bytes),
        _ => None,
    }
}
