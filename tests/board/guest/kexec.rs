// SPDX-License-Identifier: GPL-2.0

//! A `kexec` for this one machine.

use std::fs;
use std::io;

const PAGE: usize = 4096;

#[repr(C)]
struct Segment {
    bytes: *const u8,
    length: usize,
    address: usize,
    room: usize,
}

fn segment(bytes: &[u8], address: usize, room: usize) -> Segment {
    assert!(bytes.len() <= room);
    Segment {
        bytes: bytes.as_ptr(),
        length: bytes.len(),
        address,
        room: room.next_multiple_of(PAGE),
    }
}

fn word(bytes: &[u8], offset: usize) -> usize {
    u32::from_be_bytes(bytes[offset..][..4].try_into().unwrap()) as usize
}

/// Starts `/data/vmlinux` with this boot's device tree, and `/tmp/initrd` in place of its initrd.
pub fn start_data_kernel() {
    let (elf, tree) = (
        fs::read("/data/vmlinux").unwrap(),
        fs::read("/sys/firmware/fdt").unwrap(),
    );
    // The first program header has the whole kernel.
    let header = &elf[word(&elf, 28)..];
    let kernel = &elf[word(header, 4)..][..word(header, 16)];
    let kernel_room = word(header, 20);

    let initrd = fs::read("/tmp/initrd").unwrap();
    let [start, end] = ["start", "end"].map(|bound| {
        let property = format!("/sys/firmware/devicetree/base/chosen/linux,initrd-{bound}");
        word(&fs::read(property).unwrap(), 0)
    });

    // The kernel starts at 0, and wants the tree's address in r3.
    let entry = kernel_room.next_multiple_of(1 << 20);
    let tree_address = entry + (1 << 16);
    let trampoline = [
        0x3c60_0000 | (tree_address >> 16) as u32, // lis r3, tree
        0x3880_0000,                               // li r4, 0
        0x38a0_0000,                               // li r5, 0
        0x4800_0002,                               // ba 0
    ]
    .map(u32::to_be_bytes);

    let segments = [
        segment(kernel, 0, kernel_room),
        segment(trampoline.as_flattened(), entry, PAGE),
        segment(&tree, tree_address, tree.len()),
        segment(&initrd, start, end - start),
    ];
    // SAFETY: The segments point to memory that outlives the call.
    unsafe {
        let (count, first) = (segments.len(), segments.as_ptr());
        if libc::syscall(libc::SYS_kexec_load, entry, count, first, 0) == 0 {
            libc::reboot(libc::LINUX_REBOOT_CMD_KEXEC);
        }
    }
    panic!("kexec: {}", io::Error::last_os_error());
}
