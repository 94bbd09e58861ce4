//! Walks an x86-64 stack from its program counter and stack pointer alone.
//!
//! The kernel does not give `rbp`, and std finds its frames by it. So the first such frame's return
//! address is searched for. That frame has saved its caller's `rbp`, and the rest is exact.

use super::code::Code;
use super::memory::{Memory, StackReader};
use super::object::Cfa;

const MOST_FRAMES: usize = 256;
/// A larger frame means that the walk has gone wrong.
const LARGEST_FRAME: u64 = 8 << 20;
const LONGEST_SEARCH: u64 = 64 << 10;
/// The ABI aligns the stack pointer to this at each call.
const ALIGNMENT: u64 = 16;

#[derive(Clone, Copy)]
struct Registers {
    pc: u64,
    sp: u64,
    bp: Option<u64>,
}

/// Why a frame has no caller.
#[derive(PartialEq)]
enum End {
    Root,
    /// Its code has no unwind table, or the table needs a register that is not known.
    NoRule,
    /// What the table points to is not a return address.
    Invalid,
}

/// An address within each call, the innermost first. A stack that changes gives some list.
pub(super) fn stack(code: &mut Code, memory: &Memory, pc: u64, sp: u64) -> Vec<u64> {
    let stack = StackReader::new(memory);
    let mut walk = Walk {
        code,
        memory,
        stack,
    };
    let mut frames = vec![Registers { pc, sp, bp: None }];
    // Saved registers lie below their return address, so the window should start below both.
    walk.stack.word(sp);
    while walk.follow(&mut frames) == End::NoRule
        && let Some(callers) = walk.search(frames[frames.len() - 1])
    {
        frames.extend(callers);
        frames.truncate(MOST_FRAMES);
    }
    frames.iter().map(|it| it.pc.wrapping_sub(1)).collect()
}

struct Walk<'a> {
    code: &'a mut Code,
    memory: &'a Memory,
    stack: StackReader<'a>,
}

impl Walk<'_> {
    /// Adds the callers of the last frame, as far as the tables lead.
    fn follow(&mut self, frames: &mut Vec<Registers>) -> End {
        while frames.len() < MOST_FRAMES {
            match self.step(frames[frames.len() - 1]) {
                Ok(caller) => frames.push(caller),
                Err(end) => return end,
            }
        }
        End::Root
    }

    fn step(&mut self, frame: Registers) -> Result<Registers, End> {
        let site = self.code.site(frame.pc, self.memory).ok_or(End::Invalid)?;
        let rule = site.rule.ok_or(End::NoRule)?;
        let cfa = match rule.cfa {
            Cfa::Sp(offset) => frame.sp.wrapping_add_signed(offset),
            Cfa::Bp(offset) => frame.bp.ok_or(End::NoRule)?.wrapping_add_signed(offset),
            Cfa::Root => return Err(End::Root),
        };
        let caller = self.caller(frame, cfa, rule.saved_bp);
        caller.ok_or(End::Invalid)
    }

    fn caller(&mut self, frame: Registers, cfa: u64, saved_bp: Option<i64>) -> Option<Registers> {
        if !(8..=LARGEST_FRAME).contains(&cfa.checked_sub(frame.sp)?) {
            return None;
        }
        let pc = self.stack.word(cfa - 8)?;
        (self.code.site(pc, self.memory)).filter(|site| site.follows_call)?;
        let bp = saved_bp.map_or(frame.bp, |it| self.stack.word(cfa.wrapping_add_signed(it)));
        Some(Registers { pc, sp: cfa, bp })
    }

    /// Finds the nearest return address from which the tables lead on. Gives one caller or more.
    fn search(&mut self, frame: Registers) -> Option<Vec<Registers>> {
        let rule = self.code.site(frame.pc, self.memory)?.rule;
        let (function, saved_bp) = (rule.map(|it| it.function), rule.and_then(|it| it.saved_bp));
        // Code with no table may have changed it.
        let frame = Registers { bp: None, ..frame };
        let first = frame
            .sp
            .checked_add(1)?
            .checked_next_multiple_of(ALIGNMENT)?;
        for cfa in (first..first.checked_add(LONGEST_SEARCH)?).step_by(ALIGNMENT as usize) {
            self.stack.word(cfa - 8)?;
            let mut chain = Vec::from_iter(self.caller(frame, cfa, saved_bp));
            if chain.is_empty() || self.follow(&mut chain) == End::Invalid {
                continue;
            }
            // Calls that have returned leave their addresses in a frame's unused space, and those
            // lead on to the true one. It is the one that called this function.
            let called_this = |it: &&Registers| {
                let callee = (self.code.site(it.pc, self.memory)).and_then(|site| site.callee);
                callee.is_some() && callee == function
            };
            return match chain.iter().find(called_this) {
                Some(it) if it.sp != cfa => Some(vec![self.caller(frame, it.sp, saved_bp)?]),
                _ => Some(chain),
            };
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::super::Inspector;
    use super::*;

    #[test]
    fn a_stack_of_garbage_ends_and_gives_only_addresses_of_code() {
        let Inspector { memory, mut code } = Inspector::refreshed(None).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let near = stack as *const () as u64;
        let mut words = vec![0_u64; 512];
        for _ in 0..200 {
            let sp = words.as_ptr() as u64;
            words.fill_with(|| match random.u8(..3) {
                0 => near + random.u64(..4096),
                1 => sp + random.u64(..4096),
                _ => random.u64(..),
            });
            let sp = [sp, sp + 3, 0, u64::MAX - 7][random.usize(..4)];
            let frames = stack(&mut code, &memory, near + random.u64(..4096), sp);
            assert!(frames.len() <= MOST_FRAMES);
            let mut is_code = |it: &u64| code.site(it + 1, &memory).unwrap().follows_call;
            assert!(frames[1..].iter().all(&mut is_code));
        }
    }
}
