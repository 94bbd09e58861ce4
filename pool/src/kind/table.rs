//! Gives each kind of a pool its id. Only a kind's first task takes a lock.

use std::any::{TypeId, type_name};
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use once_cell::race::OnceBox;

use super::name::short_name;
use super::{KIND_BITS, KindId, MOST_KINDS};
use crate::sync::Mutex;

type Place = &'static Location<'static>;
/// A type, and the address of the function if that type is a function pointer.
type Code = (TypeId, usize);

const OTHER: KindId = (MOST_KINDS - 1) as KindId;
const OTHER_NAME: &str = "(other)";

/// Chains stay short with the most kinds.
const BUCKET_BITS: u32 = KIND_BITS + 1;

/// What tells a person which kind this is.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub name: Arc<str>,
    pub location: Place,
}

pub(crate) struct KindTable {
    /// A hash table whose chains only grow, and only under the lock.
    buckets: Box<[OnceBox<Node>; 1 << BUCKET_BITS]>,
    hasher: RandomState,
    is_full: AtomicBool,
    known: Mutex<Known>,
    /// Told of each new kind's name, before any task of that kind can be queued.
    on_new_kind: Box<dyn Fn(&str) + Send + Sync>,
}

struct Node {
    key: Key,
    kind: KindId,
    next: OnceBox<Node>,
}

enum Key {
    /// Compared by the place's address.
    Code(Place, Code),
    Name(Arc<str>),
}

#[derive(Default)]
struct Known {
    identities: Vec<Identity>,
    /// By value, because the compiler may give one place several addresses.
    by_code: HashMap<(Place, Code), KindId>,
    by_name: HashMap<Arc<str>, KindId>,
}

impl KindTable {
    pub(crate) fn new(on_new_kind: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            buckets: Box::new(std::array::from_fn(|_| OnceBox::new())),
            hasher: RandomState::new(),
            is_full: AtomicBool::new(false),
            known: Mutex::default(),
            on_new_kind: Box::new(on_new_kind),
        }
    }

    /// The kind of a closure or future of type `T` that is spawned at `place`.
    #[inline]
    pub(crate) fn of_type<T>(&self, place: Place) -> KindId {
        self.of_function::<T>(0, place)
    }

    /// The kind of a function pointer of type `T`, whose type does not tell what it runs.
    #[inline]
    pub(crate) fn of_function<T>(&self, address: usize, place: Place) -> KindId {
        let code = (typeid::of::<T>(), address);
        (self.find_code(place, code))
            .unwrap_or_else(|_| self.add_code(place, code, type_name::<T>()))
    }

    /// An explicit kind, which is the same wherever it is spawned.
    pub(crate) fn named(&self, name: &str, place: Place) -> KindId {
        let hash = self.hasher.hash_one(name);
        let find = || self.find(hash, |key| matches!(key, Key::Name(it) if **it == *name));
        let is_full = self.is_full.load(Acquire);
        match find() {
            Ok(kind) => return kind,
            Err(_) if is_full => return OTHER,
            Err(_) => {}
        }
        let mut known = self.known.lock();
        let kind = known.by_name.get(name).copied();
        let kind = kind.unwrap_or_else(|| self.add(&mut known, name, place));
        // Names are endless, unlike places, so those that are folded are not remembered.
        if kind != OTHER {
            let name = Arc::clone(&known.identities[usize::from(kind)].name);
            known.by_name.insert(Arc::clone(&name), kind);
            drop(known);
            self.publish(Key::Name(name), kind, find);
        }
        kind
    }

    /// Every id below this is in use.
    pub(crate) fn count(&self) -> KindId {
        self.known.lock().identities.len() as KindId
    }

    pub(crate) fn identity(&self, kind: KindId) -> Identity {
        self.known.lock().identities[usize::from(kind)].clone()
    }

    /// The kinds of this name, in ascending order.
    pub(crate) fn all_named(&self, name: &str) -> Vec<KindId> {
        let known = self.known.lock();
        let kinds = (0..).zip(&known.identities);
        kinds
            .filter(|(_, it)| *it.name == *name)
            .map(|(id, _)| id)
            .collect()
    }

    #[inline]
    fn find_code(&self, place: Place, code: Code) -> Result<KindId, &OnceBox<Node>> {
        let mut hasher = WordHasher(std::ptr::from_ref(place).addr() as u64);
        code.hash(&mut hasher);
        let is_it =
            |key: &Key| matches!(*key, Key::Code(at, of) if std::ptr::eq(at, place) && of == code);
        self.find(hasher.finish(), is_it)
    }

    /// The error is the end of the chain.
    #[inline]
    fn find(&self, hash: u64, is_it: impl Fn(&Key) -> bool) -> Result<KindId, &OnceBox<Node>> {
        let mut link = &self.buckets[(hash >> (u64::BITS - BUCKET_BITS)) as usize];
        while let Some(node) = link.get() {
            if is_it(&node.key) {
                return Ok(node.kind);
            }
            link = &node.next;
        }
        Err(link)
    }

    #[cold]
    fn add_code(&self, place: Place, code: Code, type_name: &str) -> KindId {
        let mut known = self.known.lock();
        let kind = known.by_code.get(&(place, code)).copied();
        let kind = kind.unwrap_or_else(|| self.add(&mut known, short_name(type_name), place));
        known.by_code.insert((place, code), kind);
        drop(known);
        self.publish(Key::Code(place, code), kind, || self.find_code(place, code));
        kind
    }

    /// Lets a kind be found without the lock. Until then, each of its submitters comes here.
    fn publish<'a>(
        &'a self,
        key: Key,
        kind: KindId,
        find: impl Fn() -> Result<KindId, &'a OnceBox<Node>>,
    ) {
        (self.on_new_kind)(&self.identity(kind).name);
        let _known = self.known.lock();
        if let Err(end) = find() {
            let next = OnceBox::new();
            end.get_or_init(|| Box::new(Node { key, kind, next }));
        }
    }

    fn add(&self, known: &mut Known, name: &str, location: Place) -> KindId {
        let kind = known.identities.len() as KindId;
        if kind <= OTHER {
            let name = if kind == OTHER { OTHER_NAME } else { name }.into();
            known.identities.push(Identity { name, location });
            self.is_full.store(kind == OTHER, Release);
        }
        kind.min(OTHER)
    }
}

/// Fibonacci hashing. A type's id is a constant and a hash already, so this is one multiplication.
struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = self.0.rotate_left(8) ^ u64::from(byte);
        }
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 ^= word;
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.0 ^= word as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}
