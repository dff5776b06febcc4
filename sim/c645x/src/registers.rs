// SPDX-License-Identifier: GPL-2.0

//! The register map as the host sees it.

use sim_fabric::Context;

use crate::C645x;
use crate::common::Common;
use crate::control::Block;
use crate::cppi::Direction::{self, Receive, Transmit};
use crate::cppi::Queue;

/// Where configuration space starts.
const CONFIG: u32 = 0x1000;
const TRANSMIT_TEARDOWN: u32 = 0x700;
const RECEIVE_TEARDOWN: u32 = 0x740;

/// The block that must be on for an access to reach `offset`. The enables themselves need none.
fn block_of(offset: u32) -> Option<Block> {
    match offset {
        ..0x080 => None,
        0x400..0x480 => Some(Block::Lsu),
        0x500..0x600 | 0x700..0x740 | 0x7e0..0x800 => Some(Block::Txu),
        0x600..0x700 | 0x740..0x748 | 0x800..0x900 => Some(Block::Rxu),
        _ => Some(Block::Registers),
    }
}

enum Pointer {
    Head,
    Completed,
}

fn queue_pointer(offset: u32) -> Option<(Direction, Pointer, usize)> {
    let (direction, pointer) = match offset {
        0x500..0x540 => (Transmit, Pointer::Head),
        0x580..0x5c0 => (Transmit, Pointer::Completed),
        0x600..0x640 => (Receive, Pointer::Head),
        0x680..0x6c0 => (Receive, Pointer::Completed),
        _ => return None,
    };
    Some((direction, pointer, offset as usize / 4 % 16))
}

/// The unit and the register in it.
fn lsu_register(offset: u32) -> (usize, usize) {
    (offset as usize / 0x20 % 4, offset as usize / 4 % 8)
}

impl C645x {
    /// A register that only holds a setting.
    fn table(&mut self, offset: u32) -> Option<&mut u32> {
        let index = |first: u32| (offset - first) as usize / 4;
        Some(match offset {
            0x704..0x724 => &mut self.txu.flow_masks[index(0x704)],
            0x744 => &mut self.rxu.in_order,
            0x7e0..0x7f0 => &mut self.txu.slots[index(0x7e0)],
            0x800..0x900 => &mut self.rxu.map[index(0x800)],
            0x900..0x940 => &mut self.common.flows.ids[index(0x900)],
            _ => return None,
        })
    }

    fn queue(&mut self, direction: Direction, number: usize) -> (&mut Queue, &mut Common) {
        let queues = match direction {
            Transmit => &mut self.txu.queues,
            Receive => &mut self.rxu.queues,
        };
        (&mut queues[number], &mut self.common)
    }

    /// Returns whether `offset` is a control register.
    fn write_control(&mut self, cx: &mut Context, offset: u32, value: u32) -> bool {
        let blocks = [Block::Lsu, Block::Txu, Block::Rxu, Block::Port];
        let were_on = blocks.map(|block| self.common.control.is_on(block));
        let Some(register) = self.common.control.register(offset) else {
            return false;
        };
        *register = value;
        for (block, was_on) in blocks.into_iter().zip(were_on) {
            match block {
                _ if !was_on || self.common.control.is_on(block) => {}
                Block::Lsu => self.lsus.reset(),
                Block::Txu => self.txu = Default::default(),
                Block::Rxu => self.rxu = Default::default(),
                _ => cx.port(0).reset(),
            }
        }
        self.common.control.apply(cx, &self.common.options);
        true
    }

    fn is_reachable(&self, cx: &mut Context, offset: u32) -> bool {
        let reachable = block_of(offset).is_none_or(|block| self.common.control.is_on(block));
        if !reachable {
            cx.violation(format!(
                "register {offset:#x} was accessed while its block was off"
            ));
        }
        reachable
    }

    pub(crate) fn read(&mut self, cx: &mut Context, offset: u32) -> u32 {
        if !self.is_reachable(cx, offset) {
            return 0;
        }
        let value = match (offset, queue_pointer(offset)) {
            (_, Some((direction, Pointer::Head, queue))) => {
                Some(self.queue(direction, queue).0.head)
            }
            (_, Some((direction, Pointer::Completed, queue))) => {
                Some(self.queue(direction, queue).0.completed)
            }
            (..0x200, _) => self
                .common
                .control
                .status(offset)
                .or_else(|| self.common.control.register(offset).copied()),
            (0x200..0x400, _) => self.common.interrupts.read(offset),
            (0x400..0x480, _) => {
                let (unit, register) = lsu_register(offset);
                Some(self.lsus.read(unit, register))
            }
            (TRANSMIT_TEARDOWN, _) => Some(self.txu.teardowns),
            (RECEIVE_TEARDOWN, _) => Some(0),
            (CONFIG.., _) => Some(self.common.config.read(cx, offset - CONFIG)),
            _ => self.table(offset).copied(),
        };
        value.unwrap_or_else(|| {
            cx.violation(format!("no register at {offset:#x} can be read"));
            0
        })
    }

    pub(crate) fn write(&mut self, cx: &mut Context, offset: u32, value: u32) {
        if self.is_reachable(cx, offset) && !self.write_reachable(cx, offset, value) {
            cx.violation(format!("no register at {offset:#x} can be written"));
        }
    }

    /// Returns whether a register at `offset` takes writes.
    fn write_reachable(&mut self, cx: &mut Context, offset: u32, value: u32) -> bool {
        match (offset, queue_pointer(offset)) {
            (_, Some((direction, Pointer::Head, queue))) => {
                let (queue, common) = self.queue(direction, queue);
                queue.write_head(cx, common, value);
            }
            (_, Some((direction, Pointer::Completed, queue))) => {
                let (queue, common) = self.queue(direction, queue);
                queue.write_completed(common, value);
            }
            (..0x200, _) => return self.write_control(cx, offset, value),
            (0x200..0x400, _) => {
                return self.common.interrupts.write(
                    cx,
                    offset,
                    value,
                    !self.common.options.no_pulse_on_rearm,
                );
            }
            (0x400..0x480, _) => {
                let (unit, register) = lsu_register(offset);
                self.lsus.write(cx, &mut self.common, unit, register, value);
            }
            (TRANSMIT_TEARDOWN, _) => self.txu.teardowns |= value & 0xffff,
            (RECEIVE_TEARDOWN, _) => self.rxu.tear_down(cx, &mut self.common, value),
            (CONFIG.., _) => self.common.write_config(cx, offset - CONFIG, value),
            _ => {
                return self
                    .table(offset)
                    .map(|register| *register = value)
                    .is_some();
            }
        }
        true
    }
}
