// SPDX-License-Identifier: GPL-2.0

//! What programs use of the kernel's `<linux/rio_mport_cdev.h>`, without the prefix `RIO_`.

use crate::ioctl::{ioctl, READ, WRITE};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

const MAGIC: u8 = b'm';

pub const MPORT_MAINT_HDID_SET: u32 = ioctl::<u16>(WRITE, MAGIC, 1);
pub const MPORT_MAINT_COMPTAG_SET: u32 = ioctl::<u32>(WRITE, MAGIC, 2);
pub const MPORT_MAINT_PORT_IDX_GET: u32 = ioctl::<u32>(READ, MAGIC, 3);
pub const MPORT_GET_PROPERTIES: u32 = ioctl::<Properties>(READ, MAGIC, 4);
pub const MPORT_MAINT_READ_LOCAL: u32 = ioctl::<MaintIo>(READ, MAGIC, 5);
pub const MPORT_MAINT_WRITE_LOCAL: u32 = ioctl::<MaintIo>(WRITE, MAGIC, 6);
pub const MPORT_MAINT_READ_REMOTE: u32 = ioctl::<MaintIo>(READ, MAGIC, 7);
pub const MPORT_MAINT_WRITE_REMOTE: u32 = ioctl::<MaintIo>(WRITE, MAGIC, 8);
pub const ENABLE_DOORBELL_RANGE: u32 = ioctl::<DoorbellFilter>(WRITE, MAGIC, 9);
pub const DISABLE_DOORBELL_RANGE: u32 = ioctl::<DoorbellFilter>(WRITE, MAGIC, 10);
pub const ENABLE_PORTWRITE_RANGE: u32 = ioctl::<PwFilter>(WRITE, MAGIC, 11);
pub const DISABLE_PORTWRITE_RANGE: u32 = ioctl::<PwFilter>(WRITE, MAGIC, 12);
pub const SET_EVENT_MASK: u32 = ioctl::<u32>(WRITE, MAGIC, 13);
pub const MAP_OUTBOUND: u32 = ioctl::<Mmap>(READ | WRITE, MAGIC, 15);
pub const UNMAP_OUTBOUND: u32 = ioctl::<Mmap>(WRITE, MAGIC, 16);
pub const MAP_INBOUND: u32 = ioctl::<Mmap>(READ | WRITE, MAGIC, 17);
pub const UNMAP_INBOUND: u32 = ioctl::<u64>(WRITE, MAGIC, 18);
pub const ALLOC_DMA: u32 = ioctl::<DmaMem>(READ | WRITE, MAGIC, 19);
pub const TRANSFER: u32 = ioctl::<Transaction>(READ | WRITE, MAGIC, 21);
pub const WAIT_FOR_ASYNC: u32 = ioctl::<AsyncTxWait>(WRITE, MAGIC, 22);
pub const DEV_ADD: u32 = ioctl::<RdevInfo>(WRITE, MAGIC, 23);
pub const DEV_DEL: u32 = ioctl::<RdevInfo>(WRITE, MAGIC, 24);

pub const DOORBELL: u32 = 1;
pub const PORTWRITE: u32 = 2;

pub const MAP_ANY_ADDR: u64 = u64::MAX;

pub const TRANSFER_SYNC: u16 = 0;
pub const TRANSFER_ASYNC: u16 = 1;
pub const TRANSFER_FAF: u16 = 2;

pub const TRANSFER_DIR_READ: u16 = 0;
pub const TRANSFER_DIR_WRITE: u16 = 1;

pub const EXCHANGE_DEFAULT: u16 = 0;
pub const EXCHANGE_NWRITE: u16 = 1;
pub const EXCHANGE_SWRITE: u16 = 2;
pub const EXCHANGE_NWRITE_R: u16 = 3;
pub const EXCHANGE_NWRITE_R_ALL: u16 = 5;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Properties {
    pub hdid: u16,
    pub id: u8,
    pub index: u8,
    pub flags: u32,
    pub sys_size: u32,
    pub port_ok: u8,
    pub link_speed: u8,
    pub link_width: u8,
    pub pad0: u8,
    pub dma_max_sge: u32,
    pub dma_max_size: u32,
    pub dma_align: u32,
    pub transfer_mode: u32,
    pub cap_sys_size: u32,
    pub cap_addr_size: u32,
    pub cap_transfer_mode: u32,
    pub cap_mport: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct MaintIo {
    pub rioid: u16,
    pub hopcount: u8,
    pub pad0: [u8; 5],
    pub offset: u32,
    pub length: u32,
    pub buffer: u64,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Doorbell {
    pub rioid: u16,
    pub payload: u16,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct DoorbellFilter {
    pub rioid: u16,
    pub low: u16,
    pub high: u16,
    pub pad0: u16,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct PwFilter {
    pub mask: u32,
    pub low: u32,
    pub high: u32,
    pub pad0: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Mmap {
    pub rioid: u16,
    pub pad0: [u16; 3],
    pub rio_addr: u64,
    pub length: u64,
    pub handle: u64,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct DmaMem {
    pub length: u64,
    pub dma_handle: u64,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct TransferIo {
    pub rio_addr: u64,
    pub loc_addr: u64,
    pub handle: u64,
    pub offset: u64,
    pub length: u64,
    pub rioid: u16,
    pub method: u16,
    pub completion_code: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Transaction {
    pub block: u64,
    pub count: u32,
    pub transfer_mode: u32,
    pub sync: u16,
    pub dir: u16,
    pub pad0: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct AsyncTxWait {
    pub token: u32,
    pub timeout: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes)]
#[repr(C)]
pub struct RdevInfo {
    pub destid: u16,
    pub hopcount: u8,
    pub pad0: u8,
    pub comptag: u32,
    pub name: [u8; 21],
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Event {
    pub header: u32,
    pub u: [u32; 16],
    pub pad0: u32,
}

impl Event {
    pub fn from_doorbell(doorbell: Doorbell) -> Self {
        let mut event = Self {
            header: DOORBELL,
            ..Self::default()
        };
        event.u[0] = zerocopy::transmute!(doorbell);
        event
    }

    /// The doorbell, if it is one. The payload of a port-write is `u` itself.
    pub fn doorbell(&self) -> Option<Doorbell> {
        (self.header == DOORBELL).then(|| zerocopy::transmute!(self.u[0]))
    }
}
