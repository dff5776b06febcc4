// SPDX-License-Identifier: GPL-2.0

//! Registers and descriptors, under the names that TI's guides give them.

#![allow(non_camel_case_types, clippy::upper_case_acronyms)]

use kernel::io::{
    register,
    register::{
        Array,
        RegisterArray, //
    }, //
};
use srio_hal::prelude::*;
use srio_support::io::Block;

pub(crate) type Registers = Block<0x21000>;
pub(crate) type Descriptors = Block<0x4000>;

/// Where the port's configuration space is among the registers.
pub(crate) const CONFIGURATION: usize = 0x1000;

// Offsets in configuration space.
pub(crate) const BASE_ID: u32 = 0x60;
pub(crate) const SERIAL_BLOCK: u32 = 0x100;
pub(crate) const RESPONSE_TIMEOUT: u32 = SERIAL_BLOCK + 0x24;
pub(crate) const GENERAL_CONTROL: u32 = SERIAL_BLOCK + 0x3c;
pub(crate) const ERROR_BLOCK: u32 = 0x1000;
/// Where the standard registers end and TI's own begin.
pub(crate) const IMPLEMENTATION: u32 = 0x10000;

/// One of several like registers.
pub(crate) trait Element:
    RegisterArray<Storage = u32> + Array + From<u32> + Into<u32>
{
}

impl<R: RegisterArray<Storage = u32> + Array + From<u32> + Into<u32>> Element for R {}

/// Access to an [`Element`], by an index that is known only at run time.
///
/// One that does not exist reads as all ones and ignores writes, as on a bus.
pub(crate) trait Indexed {
    fn get<R: Element>(&self, index: usize) -> R;
    fn set<R: Element>(&self, index: usize, value: R);
}

impl<const SIZE: usize> Indexed for Block<SIZE> {
    #[inline]
    fn get<R: Element>(&self, index: usize) -> R {
        let value = R::try_at(index).and_then(|at| self.try_read(at).ok());
        value.unwrap_or(u32::MAX.into())
    }

    #[inline]
    fn set<R: Element>(&self, index: usize, value: R) {
        _ = R::try_at(index).map(|at| self.try_write(at, value));
    }
}

// Control.
register! {
    /// Peripheral control.
    pub(crate) PCR(u32) @ 0x004 {
        /// Lets the logical layer's traffic flow.
        2:2 peren => bool;
        /// Keeps running while an emulator halts the DSP.
        0:0 free => bool;
    }

    /// Peripheral settings.
    pub(crate) PER_SET_CNTL(u32) @ 0x020 {
        26:26 sw_mem_sleep_override => bool;
        /// Until this is set, the capability registers can be written.
        24:24 boot_complete => bool;
        20:18 tx_pri2_wm;
        17:15 tx_pri1_wm;
        14:12 tx_pri0_wm;
        11:9 cba_trans_pri;
        8:8 mode_1x => bool;
        /// The time-outs run on the DMA clock divided by one more than this.
        7:4 prescaler_select;
        3:0 enpll;
    }

    pub(crate) GBL_EN(u32) @ 0x030 {
        0:0 en => bool;
    }

    pub(crate) BLK_EN(u32)[9, stride = 8] @ 0x038 {
        0:0 en => bool;
    }

    /// The logical layer's copy of the base device id.
    pub(crate) DEVICEID_REG1(u32) @ 0x080 {}
    /// A second id for which it accepts packets.
    pub(crate) DEVICEID_REG2(u32) @ 0x084 {}

    pub(crate) SERDES_CFGRX(u32)[4] @ 0x100 {
        22:19 equaliser;
        13:12 align;
        10:8 term;
        5:5 half_rate => bool;
        0:0 enrx => bool;
    }

    pub(crate) SERDES_CFGTX(u32)[4] @ 0x110 {
        16:16 enftp => bool;
        11:9 swing;
        8:8 cm => bool;
        5:5 half_rate => bool;
        0:0 entx => bool;
    }

    pub(crate) SERDES_CFG(u32) @ 0x120 {
        5:1 mpy;
        0:0 enpll => bool;
    }
}

// Interrupts. An ICSR shows sources, its ICCR clears them, and an ICRR has a nibble for each that
// names its destination.
register! {
    pub(crate) DOORBELL_ICSR(u32)[4, stride = 0x10] @ 0x200 {
        15:0 bits;
    }

    pub(crate) DOORBELL_ICCR(u32)[4, stride = 0x10] @ 0x208 {}

    pub(crate) RX_CPPI_ICSR(u32) @ 0x240 {}
    pub(crate) RX_CPPI_ICCR(u32) @ 0x248 {}
    pub(crate) TX_CPPI_ICSR(u32) @ 0x250 {}
    pub(crate) TX_CPPI_ICCR(u32) @ 0x258 {}

    pub(crate) ERR_RST_EVNT_ICSR(u32) @ 0x270 {
        8:8 port_error => bool;
        2:2 logical_error => bool;
        1:1 port_write => bool;
    }

    pub(crate) ERR_RST_EVNT_ICCR(u32) @ 0x278 {
        8:8 port_error => bool;
        2:2 logical_error => bool;
        1:1 port_write => bool;
    }

    pub(crate) DOORBELL_ICRR(u32)[4, stride = 0x10] @ 0x280 {}
    pub(crate) DOORBELL_ICRR2(u32)[4, stride = 0x10] @ 0x284 {}
    pub(crate) RX_CPPI_ICRR(u32)[2] @ 0x2c0 {}
    pub(crate) TX_CPPI_ICRR(u32)[2] @ 0x2d0 {}
    pub(crate) LSU_ICRR(u32)[4] @ 0x2e0 {}
    pub(crate) ERR_RST_EVNT_ICRR(u32)[3] @ 0x2f0 {}

    /// Not zero while any source that is routed to destination 0 is set.
    pub(crate) INTDST0_DECODE(u32) @ 0x300 {}

    /// Writing it arms destination 0, which then waits at least this many DMA clocks.
    pub(crate) INTDST0_RATE_CNTL(u32) @ 0x320 {}
}

// Load/store units.
register! {
    /// Address bits above 33.
    pub(crate) LSU_REG0(u32)[4, stride = 0x20] @ 0x400 {}
    /// Address bits 31:0, or an offset in configuration space.
    pub(crate) LSU_REG1(u32)[4, stride = 0x20] @ 0x404 {}
    /// The DSP's address of the payload.
    pub(crate) LSU_REG2(u32)[4, stride = 0x20] @ 0x408 {}
    /// The number of bytes, modulo 4096.
    pub(crate) LSU_REG3(u32)[4, stride = 0x20] @ 0x40c {}

    pub(crate) LSU_REG4(u32)[4, stride = 0x20] @ 0x410 {
        29:28 priority;
        /// Address bits 33:32.
        27:26 xamsb;
        24:24 large_id => bool;
        23:8 destid;
    }

    /// Writing it starts the request.
    pub(crate) LSU_REG5(u32)[4, stride = 0x20] @ 0x414 {
        31:16 drbll_info;
        15:8 hop_count;
        7:0 packet_type;
    }

    pub(crate) LSU_REG6(u32)[4, stride = 0x20] @ 0x418 {
        4:1 completion_code;
        0:0 bsy => bool;
    }

    /// A bit for each flow whose Xoff stops the unit.
    pub(crate) LSU_FLOW_MASKS(u32)[4, stride = 0x20] @ 0x41c {}
}

// Message queues.
register! {
    /// The head of each transmit queue. Zero while the queue stands still.
    pub(crate) TXDMA_HDP(u32)[16] @ 0x500 {}
    /// The last descriptor that it completed. Writing that back drops its interrupt.
    pub(crate) TXDMA_CP(u32)[16] @ 0x580 {}
    pub(crate) RXDMA_HDP(u32)[16] @ 0x600 {}
    pub(crate) RXDMA_CP(u32)[16] @ 0x680 {}

    /// A bit for each queue, which clears itself.
    pub(crate) TX_QUEUE_TEARDOWN(u32) @ 0x700 {}
    pub(crate) RX_QUEUE_TEARDOWN(u32) @ 0x740 {}

    /// For two transmit queues, a bit for each flow whose Xoff stops them.
    pub(crate) TX_CPPI_FLOW_MASKS(u32)[8] @ 0x704 {
        31:16 odd;
        15:0 even;
    }

    /// A bit for each receive queue that is in in-order mode.
    pub(crate) RX_CPPI_CNTL(u32) @ 0x744 {}

    /// Four turns of the round robin, a byte each: the messages less one, above the queue.
    pub(crate) TX_QUEUE_CNTL(u32)[4] @ 0x7e0 {}

    pub(crate) RXU_MAP_L(u32)[32, stride = 8] @ 0x800 {
        29:24 mailbox_mask;
        21:16 mailbox;
    }

    pub(crate) RXU_MAP_H(u32)[32, stride = 8] @ 0x804 {
        8:8 large_id => bool;
        5:2 queue_id;
        1:1 promiscuous => bool;
        0:0 multi_segment => bool;
    }

    pub(crate) FLOW_CNTL(u32)[16] @ 0x900 {
        16:16 large_id => bool;
        15:0 id;
    }
}

// TI's part of configuration space.
register! {
    pub(crate) SP_IP_DISCOVERY_TIMER(u32) @ 0x12000 {
        /// In steps of 0.84 ms.
        31:28 discovery_timer;
    }

    /// Never `update` it: `f8_tgt_id_dis` reads as zero, and `pw_irq` is write-one-to-clear.
    pub(crate) SP_IP_MODE(u32) @ 0x12004 {
        /// Four ports of one lane each.
        30:30 separate_ports => bool;
        /// Sends no port-writes.
        27:27 pw_dis => bool;
        /// Accepts packets for any id.
        26:26 tgt_id_dis => bool;
        /// The same for maintenance packets.
        24:24 f8_tgt_id_dis => bool;
        1:1 pw_en => bool;
        /// A port-write has been captured.
        0:0 pw_irq => bool;
    }

    /// The physical layer's timers run on the DMA clock divided by one more than this.
    pub(crate) IP_PRESCAL(u32) @ 0x12008 {}

    pub(crate) SP_IP_PW_IN_CAPT(u32)[4] @ 0x12010 {}

    pub(crate) SP0_CTL_INDEP(u32) @ 0x14004 {
        7:7 irq_en => bool;
        /// Write-one-to-clear.
        6:6 irq_err => bool;
    }

    pub(crate) SP0_SILENCE_TIMER(u32) @ 0x14008 {
        /// In steps of 13.1 us.
        31:28 silence_timer;
    }
}

// The words of each descriptor.
register! {
    /// The DSP's address of the next descriptor, or zero.
    pub(crate) NEXT(u32)[1024, stride = 16] @ 0x0 {}

    /// The DSP's address of the payload.
    pub(crate) BUFFER(u32)[1024, stride = 16] @ 0x4 {}

    pub(crate) ROUTE(u32)[1024, stride = 16] @ 0x8 {
        /// The destination, or the source of a message that has been received.
        31:16 id;
        12:12 large_id => bool;
        /// A segment has two to the power of six less than this many bytes.
        9:6 ssize;
        5:0 mailbox;
    }

    pub(crate) STATUS(u32)[1024, stride = 16] @ 0xc {
        31:31 sop => bool;
        30:30 eop => bool;
        /// The hardware owns the descriptor.
        29:29 ownership => bool;
        /// The hardware found no next descriptor, and has stopped.
        28:28 eoq => bool;
        27:27 teardown_complete => bool;
        /// Zero means no limit.
        17:12 retry_count;
        11:9 cc;
        /// In double-words, modulo 512.
        8:0 message_length;
    }
}
