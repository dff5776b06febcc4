// SPDX-License-Identifier: GPL-2.0

//! The instructions that an e500v2 lacks.

use std::time::Instant;

const RETURN: u32 = 0x4e80_0020;
const REPEATS: usize = 1000;

/// Whether the core traps `instruction`, which may use the memory at r3 and change r4, cr0 and f0.
///
/// The kernel then kills the process or emulates it. That shows in the time, under `-icount`.
fn traps(instruction: u32) -> bool {
    let code = [[instruction; REPEATS].as_slice(), &[RETURN]].concat();
    let mut status = 0;
    // SAFETY: The program has one thread, and only its child runs the code, in a mapping of its own.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let (access, flags) = (
                libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            );
            let page = libc::mmap(std::ptr::null_mut(), 4096, access, flags, -1, 0);
            page.cast::<u32>().copy_from(code.as_ptr(), code.len());
            let run: extern "C" fn(&mut u64) = std::mem::transmute(page);
            let time = || {
                let started = Instant::now();
                run(&mut 0);
                started.elapsed()
            };
            let least = (0..5).map(|_| time()).min().unwrap();
            libc::_exit((least.as_nanos() > 20 * REPEATS as u128).into());
        }
        libc::waitpid(child, &mut status, 0);
    }
    let is_illegal = libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGILL;
    assert!(is_illegal || libc::WIFEXITED(status), "status {status:#x}");
    status != 0
}

pub fn foreign_instructions_trap() {
    for (name, instruction, is_foreign) in [
        ("msync", 0x7c00_04ac, false),
        ("lwsync", 0x7c20_04ac, true),
        ("ptesync", 0x7c40_04ac, true),
        ("lwarx", 0x7c80_1828, false),
        ("lwarx with a hint", 0x7c80_1829, true),
        ("mfcr", 0x7c80_0026, false),
        ("mfocrf", 0x7c98_0026, true),
        ("mtcrf", 0x7c88_0120, false),
        ("mtocrf", 0x7c98_0120, true),
        ("mfspr from the time base", 0x7c8c_42a6, false),
        ("mftb", 0x7c8c_42e6, true),
        ("lswi", 0x7c83_24aa, true),
        ("popcntb", 0x7c84_00f4, true),
        ("lfd", 0xc803_0000, true),
    ] {
        assert_eq!(traps(instruction), is_foreign, "{name}");
    }
}
