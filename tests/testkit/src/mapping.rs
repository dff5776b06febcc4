// SPDX-License-Identifier: GPL-2.0

//! Windows, through the ioctls of `/dev/rio_mportN` and `mmap`.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use crate::Mport;
use crate::device::{Request, ioctl};
use crate::mport::MAGIC;
use crate::transfer::Remote;
use libc::{_IOW, _IOWR};

/// Lets the kernel choose an inbound window's RapidIO address.
pub const ANY_ADDRESS: u64 = u64::MAX;

#[repr(C)]
#[derive(Default)]
struct Map {
    id: u16,
    pad: [u16; 3],
    remote: u64,
    length: u64,
    handle: u64,
    address: u64,
}

/// A window that is mapped into this process. It keeps the file open.
pub struct Window {
    file: File,
    unmap: Request,
    handle: u64,
    memory: *mut u8,
    length: usize,
    /// The RapidIO address.
    pub remote: u64,
}

impl Window {
    pub fn inbound(port: &Mport, address: u64, length: usize) -> io::Result<Self> {
        Self::new(port, (0, address), length, 17, _IOW::<u64>(MAGIC, 18))
    }

    pub fn outbound(port: &Mport, to: Remote, length: usize) -> io::Result<Self> {
        Self::new(port, to, length, 15, _IOW::<Map>(MAGIC, 16))
    }

    fn new(port: &Mport, at: Remote, length: usize, map: u32, unmap: Request) -> io::Result<Self> {
        let file = port.file.try_clone()?;
        let mut request = Map {
            id: at.0,
            remote: at.1,
            length: length as u64,
            address: ANY_ADDRESS,
            ..Map::default()
        };
        // SAFETY: Both requests take this type, and follow no pointer.
        unsafe { ioctl(&file, _IOWR::<Map>(MAGIC, map), &mut request) }?;

        let (access, offset) = (libc::PROT_READ | libc::PROT_WRITE, request.handle as i64);
        // SAFETY: The kernel chooses the place, so nothing is replaced.
        let memory = unsafe {
            let anywhere = std::ptr::null_mut();
            libc::mmap64(
                anywhere,
                length,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                offset,
            )
        };
        assert_ne!(memory, libc::MAP_FAILED, "{}", io::Error::last_os_error());
        Ok(Self {
            file,
            unmap,
            handle: request.handle,
            memory: memory.cast(),
            length,
            remote: request.remote,
        })
    }

    fn word(&self, offset: usize) -> *mut u32 {
        assert!(offset.is_multiple_of(4) && offset < self.length);
        self.memory.wrapping_add(offset).cast()
    }

    pub fn load(&self, offset: usize) -> u32 {
        // SAFETY: The word is mapped and aligned.
        u32::from_be(unsafe { self.word(offset).read_volatile() })
    }

    pub fn store(&self, offset: usize, value: u32) {
        // SAFETY: The word is mapped and aligned.
        unsafe { self.word(offset).write_volatile(value.to_be()) }
    }

    pub fn contents(&self) -> Vec<u8> {
        let offsets = (0..self.length).step_by(4);
        offsets.flat_map(|at| self.load(at).to_be_bytes()).collect()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: Nothing refers to the mapping. Both requests read only a handle. They fail once
        // the port has gone, and closing the file then does their work.
        unsafe {
            libc::munmap(self.memory.cast(), self.length);
            let _ = ioctl(&self.file, self.unmap, &mut self.handle);
        }
    }
}
