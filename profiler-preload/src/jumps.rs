//! Sees control leave functions without their exit hooks: by `longjmp`, by an exception, or for another fiber.

use std::ffi::{c_int, c_void};
use std::num::NonZeroU64;
use std::sync::OnceLock;

use rtau::__private::preload::AddressMap;

use crate::loader::{self, hidden};
use crate::runtime::settled_host;
use crate::stubs::{Call, Slot, stub};
use crate::{functions, symbols};

static JUMPS: [&Slot; 4] = [
    stub!(before_jump; "longjmp"),
    stub!(before_jump; "_longjmp"),
    stub!(before_jump; "siglongjmp"),
    stub!(before_jump; "__longjmp_chk"),
];
static CATCH: &Slot = stub!(before_catch; "__cxa_begin_catch");
static SWITCH: &Slot = stub!(before_switch; "swapcontext");

/// What glibc has mixed into the stack pointer in a `jmp_buf`. `None` if two trials do not agree on it.
static KEY: OnceLock<Option<usize>> = OnceLock::new();

/// Looks the real functions up, which would not be safe if the first call came from a handler.
pub fn prepare() {
    JUMPS.iter().chain([&CATCH, &SWITCH]).for_each(|slot| _ = loader::hidden_by(slot));
    KEY.get_or_init(|| find_key().filter(|&key| Some(key) == std::hint::black_box(find_key_lower())));
}

/// # Safety
/// It must be a `jmp_buf`.
unsafe fn mixed_stack_pointer(buffer: *const usize) -> usize {
    let (word, turn) = if cfg!(target_arch = "x86_64") { (6, 17) } else { (13, 0) };
    // SAFETY: the word is within a `jmp_buf`.
    unsafe { buffer.add(word).read() }.rotate_right(turn)
}

#[inline(never)]
fn find_key() -> Option<usize> {
    /// Notes the stack pointer that `setjmp` is about to save.
    #[unsafe(naked)]
    unsafe extern "C" fn note_and_jump(buffer: *mut usize, stack_pointer: *mut usize, setjmp: *mut c_void) {
        #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!("lea rax, [rsp + 8]", "mov [rsi], rax", "jmp rdx");
        #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!("mov x16, sp", "str x16, [x1]", "mov x16, x2", "br x16");
    }
    let (mut buffer, mut stack_pointer) = ([0; 64], 0);
    // SAFETY: the buffer is larger than a `jmp_buf`, and nothing ever jumps to it.
    unsafe {
        note_and_jump(buffer.as_mut_ptr(), &mut stack_pointer, loader::find_next(c"_setjmp")?.as_ptr());
        Some(mixed_stack_pointer(buffer.as_ptr()) ^ stack_pointer)
    }
}

#[inline(never)]
fn find_key_lower() -> Option<usize> {
    std::hint::black_box(find_key())
}

fn before_jump(slot: &'static Slot, call: Call) -> *mut c_void {
    if let Some(Some(key)) = KEY.get() {
        // SAFETY: the first argument is the `jmp_buf`.
        let place = unsafe { mixed_stack_pointer(call.first_argument.cast()) } ^ key;
        // A function that calls `setjmp` is never inlined.
        settled_host().arrive_at(place, 1_usize);
    }
    loader::hidden_by(slot)
}

/// By the address of each `catch`: its C++ library's function, and how many instrumented functions it is in.
static LIBRARIES: AddressMap<NonZeroU64> = AddressMap::new();
static DEPTHS: AddressMap<NonZeroU64> = AddressMap::new();

pub fn forget_catches() {
    [&LIBRARIES, &DEPTHS].iter().for_each(|known| known.retain(|_| false));
}

fn remembered(known: &AddressMap<NonZeroU64>, address: usize, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
    let find = || NonZeroU64::new(find()? as u64).inspect(|&found| known.insert(address, found));
    known.get(address).or_else(find).map(|value| value.get() as usize)
}

/// GCC's code has run its exit hooks by now, and Clang's never does.
fn before_catch(slot: &'static Slot, Call { stack_pointer, return_address, .. }: Call) -> *mut c_void {
    let host = settled_host();
    if host.arrive_at(stack_pointer, usize::MAX) > 1 {
        let depth = || host.uncharged(|| symbols::depth_in_code_of_clang(return_address - 1).unwrap_or(usize::MAX));
        remembered(&DEPTHS, return_address, depth).map(|depth| host.arrive_at(stack_pointer, depth));
    }
    // Modules that Python loads each have their own C++ library, and perhaps not the same one.
    let of_module = || {
        let real = loader::find_next(slot.name).or_else(|| loader::find_for(return_address, slot.name));
        Some(real.or_else(|| loader::find_anywhere_else(slot.name))?.expose_provenance().get())
    };
    match slot.known[0].load(std::sync::atomic::Ordering::Relaxed) {
        of_program if !of_program.is_null() => of_program,
        _ => std::ptr::with_exposed_provenance_mut(remembered(&LIBRARIES, return_address, of_module).unwrap_or(0)),
    }
}

/// Only where it matters, because a context that was saved within our function cannot be resumed twice.
fn before_switch(slot: &'static Slot, _: Call) -> *mut c_void {
    unsafe extern "C" fn switch(from: *mut c_void, to: *const c_void) -> c_int {
        // SAFETY: this is its signature, and the arguments are the caller's.
        let real = || unsafe {
            hidden!("swapcontext", unsafe extern "C" fn(*mut c_void, *const c_void) -> c_int).map(|real| real(from, to))
        };
        settled_host().around_switch(real).flatten().unwrap_or(-1)
    }
    if functions::any() { switch as *mut c_void } else { loader::hidden_by(slot) }
}
