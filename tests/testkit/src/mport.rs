// SPDX-License-Identifier: GPL-2.0

//! `/dev/rio_mportN`, as `linux/rio_mport_cdev.h` defines it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::time::Duration;

use libc::{_IOR, _IOW};

use crate::device::{self, Request, address, ioctl};
use crate::system::first_port_id;

/// The type of every ioctl of this device.
pub const MAGIC: u32 = b'm' as u32;
/// The hop count that reaches an endpoint.
pub const ENDPOINT: u8 = 0xff;

/// Offsets of standard registers.
pub mod register {
    pub const IDENTITY: u32 = 0x00;
    pub const BASE_ID: u32 = 0x60;
    pub const HOST_LOCK: u32 = 0x68;
    pub const COMPONENT_TAG: u32 = 0x6c;
}

const ANY_SOURCE: u16 = 0xffff;
const DOORBELL_EVENT: u32 = 1;
const PORT_WRITE_EVENT: u32 = 2;
const EVENT_SIZE: usize = 72;

#[repr(C)]
struct Maintenance {
    id: u16,
    hops: u8,
    pad: [u8; 5],
    offset: u32,
    length: u32,
    buffer: u64,
}

#[repr(C)]
#[derive(Debug, Default)]
pub struct Properties {
    pub host_id: u16,
    pub id: u8,
    pub index: u8,
    pub flags: u32,
    pub sys_size: u32,
    pub port_ok: u8,
    pub link_speed: u8,
    pub link_width: u8,
    pad: u8,
    pub dma_max_sge: u32,
    pub dma_max_size: u32,
    pub dma_align: u32,
    pub transfer_mode: u32,
    capabilities: [u32; 4],
}

#[repr(C)]
struct DeviceInfo {
    id: u16,
    hops: u8,
    pad: u8,
    tag: u32,
    name: [u8; 21],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Doorbell { source: u16, info: u16 },
    PortWrite([u32; 16]),
}

pub struct Mport {
    pub file: File,
}

impl Mport {
    /// Opens the first port.
    #[track_caller]
    pub fn open() -> Self {
        Self::open_id(first_port_id()).expect("cannot open the port")
    }

    pub fn open_id(port_id: u8) -> io::Result<Self> {
        Ok(Self {
            file: device::open(format!("/dev/rio_mport{port_id}"))?,
        })
    }

    /// Makes an ioctl whose argument holds no address.
    fn plain<T>(
        &self,
        request: fn(u32, u32) -> Request,
        number: u32,
        mut value: T,
    ) -> io::Result<T> {
        // SAFETY: The request's number holds the size of `T`, so the kernel knows it only if the
        // type is right.
        unsafe { ioctl(&self.file, request(MAGIC, number), &mut value) }?;
        Ok(value)
    }

    fn set<T>(&self, number: u32, value: T) -> io::Result<()> {
        self.plain(_IOW::<T>, number, value).map(drop)
    }

    fn get<T: Default>(&self, number: u32) -> io::Result<T> {
        self.plain(_IOR::<T>, number, T::default())
    }

    fn maintain(
        &self,
        request: Request,
        to: (u16, u8),
        offset: u32,
        words: &mut [u32],
    ) -> io::Result<()> {
        let mut access = Maintenance {
            id: to.0,
            hops: to.1,
            pad: [0; 5],
            offset,
            length: size_of_val(words) as u32,
            buffer: address(words.as_mut_ptr()),
        };
        // SAFETY: The four maintenance requests take this type and use `length` bytes at `buffer`.
        unsafe { ioctl(&self.file, request, &mut access) }.map(drop)
    }

    pub fn read_local(&self, offset: u32) -> io::Result<u32> {
        let mut words = [0];
        self.maintain(_IOR::<Maintenance>(MAGIC, 5), (0, 0), offset, &mut words)?;
        Ok(words[0])
    }

    pub fn write_local(&self, offset: u32, value: u32) -> io::Result<()> {
        self.maintain(_IOW::<Maintenance>(MAGIC, 6), (0, 0), offset, &mut [value])
    }

    pub fn read_block(&self, id: u16, hops: u8, offset: u32, words: &mut [u32]) -> io::Result<()> {
        self.maintain(_IOR::<Maintenance>(MAGIC, 7), (id, hops), offset, words)
    }

    pub fn read(&self, id: u16, hops: u8, offset: u32) -> io::Result<u32> {
        let mut words = [0];
        self.read_block(id, hops, offset, &mut words)?;
        Ok(words[0])
    }

    pub fn write(&self, id: u16, hops: u8, offset: u32, value: u32) -> io::Result<()> {
        self.maintain(
            _IOW::<Maintenance>(MAGIC, 8),
            (id, hops),
            offset,
            &mut [value],
        )
    }

    pub fn set_host_id(&self, id: u16) -> io::Result<()> {
        self.set(1, id)
    }

    pub fn set_component_tag(&self, tag: u32) -> io::Result<()> {
        self.set(2, tag)
    }

    pub fn index(&self) -> io::Result<u32> {
        self.get(3)
    }

    pub fn properties(&self) -> io::Result<Properties> {
        self.get(4)
    }

    fn device_info(id: u16, hops: u8, tag: u32, name: &str) -> DeviceInfo {
        let mut info = DeviceInfo {
            id,
            hops,
            pad: 0,
            tag,
            name: [0; 21],
        };
        info.name[..name.len()].copy_from_slice(name.as_bytes());
        info
    }

    pub fn add_device(&self, id: u16, hops: u8, tag: u32, name: &str) -> io::Result<()> {
        self.set(23, Self::device_info(id, hops, tag, name))
    }

    pub fn delete_device(&self, name: &str) -> io::Result<()> {
        self.set(24, Self::device_info(0, 0, 0, name))
    }

    pub fn doorbell(&self, id: u16, info: u16) -> io::Result<()> {
        let mut event = [0; EVENT_SIZE];
        event[..4].copy_from_slice(&DOORBELL_EVENT.to_ne_bytes());
        event[4..6].copy_from_slice(&id.to_ne_bytes());
        event[6..8].copy_from_slice(&info.to_ne_bytes());
        (&self.file).write_all(&event)
    }

    fn unmask_events(&self) -> io::Result<()> {
        let mask = libc::c_ulong::from(DOORBELL_EVENT | PORT_WRITE_EVENT);
        // SAFETY: This request takes its argument by value.
        let returned = unsafe { libc::ioctl(self.file.as_raw_fd(), _IOW::<u32>(MAGIC, 13), mask) };
        device::result(returned).map(drop)
    }

    /// Closing the file does not give the range back; only `disable_doorbells` does.
    pub fn enable_doorbells(&self, low: u16, high: u16) -> io::Result<()> {
        self.unmask_events()?;
        self.set(9, [ANY_SOURCE, low, high, 0])
    }

    pub fn disable_doorbells(&self, low: u16, high: u16) -> io::Result<()> {
        self.set(10, [ANY_SOURCE, low, high, 0])
    }

    /// Takes port-writes with any tag. Undo it before closing the file.
    pub fn enable_port_writes(&self) -> io::Result<()> {
        self.unmask_events()?;
        self.set(11, [0u32; 4])
    }

    pub fn disable_port_writes(&self) -> io::Result<()> {
        self.set(12, [0u32; 4])
    }

    /// The file queues only 14 events. [`crate::Client`] queues thousands.
    pub fn next_event(&self, timeout: Duration) -> Option<Event> {
        if !device::readable_within(&self.file, timeout) {
            return None;
        }
        let mut bytes = [0; EVENT_SIZE];
        (&self.file)
            .read_exact(&mut bytes)
            .expect("cannot read an event");
        let word = |index: usize| u32::from_ne_bytes(bytes.as_chunks().0[index]);
        let half = |index: usize| u16::from_ne_bytes(bytes.as_chunks().0[index]);
        Some(match word(0) {
            DOORBELL_EVENT => Event::Doorbell {
                source: half(2),
                info: half(3),
            },
            _ => Event::PortWrite(std::array::from_fn(|index| word(index + 1))),
        })
    }
}
