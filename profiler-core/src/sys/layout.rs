//! Where the instructions of the short ways lie.

/// Moves the test and branch that follow past a 32-byte boundary that they would touch, and starts the function on one.
///
/// Intel's Skylake cores do not cache a decoded block that ends in such a branch. Without this, the cost of a call
/// varies by a tenth with where the linker happens to put the function.
#[inline(always)]
pub(crate) fn align_branch() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this emits nothing, or instructions that do nothing.
    unsafe {
        std::arch::asm!(".p2align 5, , 9", options(nostack));
    }
}
