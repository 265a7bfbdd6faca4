//! Defines C's variadic functions, which stable Rust cannot, by way of their forms that take a `va_list`.

/// A `va_list` argument. x86-64 and arm64 both pass it as a pointer.
pub type List = *mut std::ffi::c_void;

/// The body of a naked function that calls `$function` with its own fixed arguments and a list of the others.
///
/// As `va_start` does, it saves the argument registers, and describes them and the caller's stack in the list.
macro_rules! call_with_list {
    (1, $function:path) => { $crate::variadic::call_with_list!(@ 1, "rsi", "x1", $function) };
    (2, $function:path) => { $crate::variadic::call_with_list!(@ 2, "rdx", "x2", $function) };
    (3, $function:path) => { $crate::variadic::call_with_list!(@ 3, "rcx", "x3", $function) };
    (@ $fixed:literal, $x86_register:literal, $arm_register:literal, $function:path) => {
        #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!(
            ".cfi_startproc",
            // The list is at 0, the integer registers at 32, and the vector registers at 80.
            "sub rsp, 216",
            ".cfi_adjust_cfa_offset 216",
            "mov [rsp + 32], rdi; mov [rsp + 40], rsi; mov [rsp + 48], rdx",
            "mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
            "movups [rsp + 80], xmm0; movups [rsp + 96], xmm1; movups [rsp + 112], xmm2; movups [rsp + 128], xmm3",
            "movups [rsp + 144], xmm4; movups [rsp + 160], xmm5; movups [rsp + 176], xmm6; movups [rsp + 192], xmm7",
            // `gp_offset`, `fp_offset`, `overflow_arg_area` and `reg_save_area`.
            "mov dword ptr [rsp], {used}; mov dword ptr [rsp + 4], 48",
            "lea rax, [rsp + 224]; mov [rsp + 8], rax; lea rax, [rsp + 32]; mov [rsp + 16], rax",
            concat!("mov ", $x86_register, ", rsp"),
            "call {function}",
            "add rsp, 216",
            ".cfi_adjust_cfa_offset -216",
            "ret",
            ".cfi_endproc",
            used = const 8 * $fixed,
            function = sym $function,
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!(
            ".cfi_startproc",
            // The list is at 16, the integer registers at 48, and the vector registers at 112.
            "stp x29, x30, [sp, #-240]!",
            ".cfi_def_cfa_offset 240; .cfi_offset x29, -240; .cfi_offset x30, -232",
            "mov x29, sp",
            "stp x0, x1, [sp, #48]; stp x2, x3, [sp, #64]; stp x4, x5, [sp, #80]; stp x6, x7, [sp, #96]",
            "stp q0, q1, [sp, #112]; stp q2, q3, [sp, #144]; stp q4, q5, [sp, #176]; stp q6, q7, [sp, #208]",
            // `__stack`, `__gr_top`, `__vr_top`, `__gr_offs` and `__vr_offs`.
            "add x9, sp, #240; add x10, sp, #112; stp x9, x10, [sp, #16]; str x9, [sp, #32]",
            "mov w9, #{left}; mov w10, #-128; stp w9, w10, [sp, #40]",
            concat!("add ", $arm_register, ", sp, #16"),
            "bl {function}",
            "ldp x29, x30, [sp], #240",
            ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
            "ret",
            ".cfi_endproc",
            left = const 8 * $fixed - 64,
            function = sym $function,
        );
    };
}
pub(crate) use call_with_list;
