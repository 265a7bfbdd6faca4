//! A small function for each body of a task, which runs that body through a hook.
//!
//! The runtime copies a task's arguments, and for `taskloop` and `detach` writes into them. So they cannot carry the
//! body's address, and the function that the runtime is given has to stand for it.

use std::num::NonZeroU64;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use rtau::__private::preload::AddressMap;

pub const COUNT: usize = 4096;
const BYTES: usize = 16;

static BODIES: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; _];
static USED: AtomicUsize = AtomicUsize::new(0);
static OF_BODIES: AddressMap<NonZeroU64> = AddressMap::new();

/// Defines a function that holds all thunks. Each jumps to the hook, with its own address as a second argument.
macro_rules! thunks {
    ($name:ident => $hook:ident) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".cfi_startproc", ".rept {0}", ".balign 16", "lea rsi, [rip]", "jmp {1}", ".endr", ".cfi_endproc",
                const super::thunks::COUNT, sym $hook,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc", ".rept {0}", ".balign 16", "adr x1, .", "b {1}", ".endr", ".cfi_endproc",
                const super::thunks::COUNT, sym $hook,
            );
        }
    };
}
pub(super) use thunks;

/// `all` is the function that holds the thunks. `None` once they are used up.
#[inline]
pub fn of_body(all: usize, body: usize) -> Option<usize> {
    let known = OF_BODIES.get(body).or_else(|| {
        let index = USED.fetch_update(SeqCst, SeqCst, |used| (used < COUNT).then_some(used + 1)).ok()?;
        BODIES[index].store(body, SeqCst);
        NonZeroU64::new((all.next_multiple_of(BYTES) + BYTES * index) as u64).inspect(|&it| OF_BODIES.insert(body, it))
    });
    Some(known?.get() as usize)
}

/// For an address within a thunk.
#[inline]
pub fn body_of(all: usize, thunk: usize) -> usize {
    BODIES[(thunk - all.next_multiple_of(BYTES)) / BYTES % COUNT].load(SeqCst)
}
