//! A thread's registers, by their numbers in DWARF.

/// The stack pointer's, the frame pointer's and the return address's.
const NUMBERS: [usize; 3] = if cfg!(target_arch = "aarch64") { [31, 29, 30] } else { [7, 6, 16] };
pub(crate) const SP: usize = NUMBERS[0];
pub(crate) const FP: usize = NUMBERS[1];
pub(crate) const RA: usize = NUMBERS[2];

#[derive(Clone, Copy)]
pub(crate) struct Registers {
    pub(crate) pc: u64,
    pub(crate) values: [Option<u64>; 32],
}

impl Registers {
    pub(crate) fn new(pc: u64, sp: u64) -> Self {
        let mut values = [None; _];
        values[SP] = Some(sp);
        Self { pc, values }
    }

    /// Those of the code that a signal has interrupted.
    pub(crate) fn of_context(context: &libc::ucontext_t) -> Self {
        let (mut registers, machine) = (Self::new(0, 0), &context.uc_mcontext);
        #[cfg(target_arch = "x86_64")]
        {
            use libc::{REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP};
            let order = [REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP];
            let values = order.into_iter().chain(REG_R8..REG_R8 + 8).map(|at| machine.gregs[at as usize] as u64);
            registers.values.iter_mut().zip(values).for_each(|(register, value)| *register = Some(value));
            registers.pc = machine.gregs[REG_RIP as usize] as u64;
        }
        #[cfg(target_arch = "aarch64")]
        {
            registers.values.iter_mut().zip(machine.regs).for_each(|(register, value)| *register = Some(value));
            (registers.pc, registers.values[SP]) = (machine.pc, Some(machine.sp));
        }
        registers
    }

    /// Those of the calling function, which must not return while they are used.
    #[inline(always)]
    pub(crate) fn here() -> Self {
        let (mut pc, mut sp, mut link) = (0, 0, None);
        // SAFETY: it copies registers. The address is within this code, where the tables describe the same frame.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("lea rax, [rip]", "mov rcx, rsp", inout("rax") pc, inout("rcx") sp, options(nomem, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("adr x9, .", "mov x10, sp", "mov x11, x30", inout("x9") pc, inout("x10") sp,
                out("x11") *link.insert(0), options(nomem, preserves_flags));
        }
        let mut registers = Self::new(pc, sp);
        (registers.values[FP], registers.values[RA]) = (Some(frame_pointer() as u64), link.take());
        registers
    }
}

/// What the calling function has in that register, whether or not it keeps a frame pointer.
#[inline(always)]
pub fn frame_pointer() -> usize {
    let mut pointer = 0;
    // SAFETY: it copies a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov rdx, rbp", lateout("rdx") pointer, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov x9, x29", lateout("x9") pointer, options(nomem, nostack, preserves_flags));
    }
    std::mem::take(&mut pointer)
}
