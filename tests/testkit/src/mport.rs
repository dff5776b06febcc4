// SPDX-License-Identifier: GPL-2.0

//! `/dev/rio_mportN`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::time::Duration;

use srio_uapi::mport::{
    self as abi, Doorbell, DoorbellFilter, MaintIo, Properties, PwFilter, RdevInfo,
};
use zerocopy::IntoBytes;

use crate::device::{self, address, ioctl};
use crate::system::first_port_id;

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
    fn plain<T>(&self, request: u32, mut value: T) -> io::Result<T> {
        const SIZE_MASK: u32 = 0x1fff;
        assert_eq!((request >> 16 & SIZE_MASK) as usize, size_of::<T>());
        // SAFETY: The argument has the request's size, and its callers' types are plain numbers.
        unsafe { ioctl(&self.file, request, &mut value) }?;
        Ok(value)
    }

    fn set<T>(&self, request: u32, value: T) -> io::Result<()> {
        self.plain(request, value).map(drop)
    }

    fn get<T: Default>(&self, request: u32) -> io::Result<T> {
        self.plain(request, T::default())
    }

    fn maintain(
        &self,
        request: u32,
        to: (u16, u8),
        offset: u32,
        words: &mut [u32],
    ) -> io::Result<()> {
        let mut access = MaintIo {
            rioid: to.0,
            hopcount: to.1,
            pad0: [0; 5],
            offset,
            length: size_of_val(words) as u32,
            buffer: address(words.as_mut_ptr()),
        };
        // SAFETY: The four maintenance requests take this type and use `length` bytes at `buffer`.
        unsafe { ioctl(&self.file, request, &mut access) }.map(drop)
    }

    pub fn read_local(&self, offset: u32) -> io::Result<u32> {
        let mut words = [0];
        self.maintain(abi::MPORT_MAINT_READ_LOCAL, (0, 0), offset, &mut words)?;
        Ok(words[0])
    }

    pub fn write_local(&self, offset: u32, value: u32) -> io::Result<()> {
        self.maintain(abi::MPORT_MAINT_WRITE_LOCAL, (0, 0), offset, &mut [value])
    }

    pub fn read_block(&self, id: u16, hops: u8, offset: u32, words: &mut [u32]) -> io::Result<()> {
        self.maintain(abi::MPORT_MAINT_READ_REMOTE, (id, hops), offset, words)
    }

    pub fn read(&self, id: u16, hops: u8, offset: u32) -> io::Result<u32> {
        let mut words = [0];
        self.read_block(id, hops, offset, &mut words)?;
        Ok(words[0])
    }

    pub fn write(&self, id: u16, hops: u8, offset: u32, value: u32) -> io::Result<()> {
        self.maintain(
            abi::MPORT_MAINT_WRITE_REMOTE,
            (id, hops),
            offset,
            &mut [value],
        )
    }

    pub fn set_host_id(&self, id: u16) -> io::Result<()> {
        self.set(abi::MPORT_MAINT_HDID_SET, id)
    }

    pub fn set_component_tag(&self, tag: u32) -> io::Result<()> {
        self.set(abi::MPORT_MAINT_COMPTAG_SET, tag)
    }

    pub fn index(&self) -> io::Result<u32> {
        self.get(abi::MPORT_MAINT_PORT_IDX_GET)
    }

    pub fn properties(&self) -> io::Result<Properties> {
        self.get(abi::MPORT_GET_PROPERTIES)
    }

    fn device_info(id: u16, hops: u8, tag: u32, name: &str) -> RdevInfo {
        let mut info = RdevInfo {
            destid: id,
            hopcount: hops,
            pad0: 0,
            comptag: tag,
            name: [0; 21],
        };
        info.name[..name.len()].copy_from_slice(name.as_bytes());
        info
    }

    pub fn add_device(&self, id: u16, hops: u8, tag: u32, name: &str) -> io::Result<()> {
        self.set(abi::DEV_ADD, Self::device_info(id, hops, tag, name))
    }

    pub fn delete_device(&self, name: &str) -> io::Result<()> {
        self.set(abi::DEV_DEL, Self::device_info(0, 0, 0, name))
    }

    pub fn doorbell(&self, id: u16, info: u16) -> io::Result<()> {
        let event = abi::Event::from_doorbell(Doorbell {
            rioid: id,
            payload: info,
        });
        (&self.file).write_all(event.as_bytes())
    }

    fn unmask_events(&self) -> io::Result<()> {
        let mask = libc::c_ulong::from(abi::DOORBELL | abi::PORTWRITE);
        // SAFETY: This request takes its argument by value.
        let returned =
            unsafe { libc::ioctl(self.file.as_raw_fd(), abi::SET_EVENT_MASK as _, mask) };
        device::result(returned).map(drop)
    }

    /// Closing the file does not give the range back; only `disable_doorbells` does.
    pub fn enable_doorbells(&self, low: u16, high: u16) -> io::Result<()> {
        self.unmask_events()?;
        self.set(abi::ENABLE_DOORBELL_RANGE, doorbells(low, high))
    }

    pub fn disable_doorbells(&self, low: u16, high: u16) -> io::Result<()> {
        self.set(abi::DISABLE_DOORBELL_RANGE, doorbells(low, high))
    }

    /// Takes port-writes with any tag. Undo it before closing the file.
    pub fn enable_port_writes(&self) -> io::Result<()> {
        self.unmask_events()?;
        self.set(abi::ENABLE_PORTWRITE_RANGE, PwFilter::default())
    }

    pub fn disable_port_writes(&self) -> io::Result<()> {
        self.set(abi::DISABLE_PORTWRITE_RANGE, PwFilter::default())
    }

    /// The file queues only 14 events. [`crate::Client`] queues thousands.
    pub fn next_event(&self, timeout: Duration) -> Option<Event> {
        if !device::readable_within(&self.file, timeout) {
            return None;
        }
        let mut event = abi::Event::default();
        (&self.file)
            .read_exact(event.as_mut_bytes())
            .expect("cannot read an event");
        Some(match event.doorbell() {
            Some(doorbell) => Event::Doorbell {
                source: doorbell.rioid,
                info: doorbell.payload,
            },
            None => Event::PortWrite(event.u),
        })
    }
}

fn doorbells(low: u16, high: u16) -> DoorbellFilter {
    DoorbellFilter {
        rioid: ANY_SOURCE,
        low,
        high,
        pad0: 0,
    }
}
