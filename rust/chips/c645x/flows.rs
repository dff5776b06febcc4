// SPDX-License-Identifier: GPL-2.0

//! The flow table, which decides whom an Xoff stops.
//!
//! Each of the first 15 entries follows one destination, and the last all others. An Xoff may stop
//! every source that has the flow in its mask. So transmit queue `n` serves entry `n` alone, and a
//! load/store unit is given the mask of its destination for each request.

use core::ops::RangeInclusive;

use srio_hal::{
    prelude::*,
    unassigned_id, //
};

use crate::{
    hardware::Hardware,
    regs::{
        self,
        Indexed, //
    }, //
};

pub(crate) const FLOWS: usize = 16;

/// The entry of every destination that has none of its own.
pub(crate) const OTHERS: usize = FLOWS - 1;

const WEIGHTS: RangeInclusive<u8> = 1..=16;

#[derive(Clone, Copy, Default)]
pub(crate) struct Flow {
    pub(crate) id: Option<u16>,
    /// The weight that an operator gave it. Such an entry is never given to another destination.
    pub(crate) pinned: Option<u8>,
    /// How many requests of load/store units an Xoff has turned away.
    pub(crate) xoffs: u32,
    last_use: u32,
}

impl Flow {
    /// Returns how many messages its queue sends in one turn.
    pub(crate) fn weight(&self) -> u8 {
        self.pinned.unwrap_or(1)
    }
}

pub(crate) struct Table {
    hardware: Arc<Hardware>,
    flows: [Flow; FLOWS],
    uses: u32,
}

impl Table {
    pub(crate) fn new(hardware: Arc<Hardware>) -> Self {
        Self {
            hardware,
            flows: Default::default(),
            uses: 0,
        }
    }

    pub(crate) fn program(&self) {
        for pair in 0..FLOWS / 2 {
            let masks = regs::TX_CPPI_FLOW_MASKS::zeroed()
                .with_even(1u16 << (2 * pair))
                .with_odd(2u16 << (2 * pair));
            self.hardware.regs.set(pair, masks);
        }
        (0..OTHERS).for_each(|entry| self.program_id(entry));
        self.program_weights();
    }

    fn program_id(&self, entry: usize) {
        let id = self.flows.get(entry).and_then(|flow| flow.id);
        let control = regs::FLOW_CNTL::zeroed()
            .with_large_id(self.hardware.board.large_ids)
            .with_id(id.unwrap_or(unassigned_id(self.hardware.board.large_ids)));
        self.hardware.regs.set(entry, control);
    }

    fn program_weights(&self) {
        let mut turns = [0; FLOWS];
        for ((turn, flow), queue) in turns.iter_mut().zip(&self.flows).zip(0..) {
            *turn = ((flow.weight() - 1) << 4) | queue;
        }
        for (index, &four) in turns.as_chunks().0.iter().enumerate() {
            self.hardware.regs.set(
                index,
                regs::TX_QUEUE_CNTL::from_raw(u32::from_le_bytes(four)),
            );
        }
    }

    pub(crate) fn flows(&self) -> &[Flow; FLOWS] {
        &self.flows
    }

    /// Returns the entry that `id` has to itself, and notes the use.
    #[inline]
    pub(crate) fn find(&mut self, id: u16) -> Option<usize> {
        let mut flows = self.flows.iter_mut().enumerate();
        let (entry, flow) = flows.find(|(_, flow)| flow.id == Some(id))?;
        self.uses = self.uses.wrapping_add(1);
        flow.last_use = self.uses;
        Some(entry)
    }

    /// Gives `id` an entry that `is_idle`, if there is one.
    ///
    /// An entry keeps its Xoff count until its timer ends, so the one longest out of use is taken.
    pub(crate) fn assign(&mut self, id: u16, is_idle: impl Fn(usize) -> bool) -> Option<usize> {
        let uses = self.uses;
        let (entry, flow) = (self.flows.iter_mut().take(OTHERS).enumerate().rev())
            .filter(|(entry, flow)| flow.pinned.is_none() && is_idle(*entry))
            .max_by_key(|(_, flow)| {
                flow.id
                    .map_or(u32::MAX, |_| uses.wrapping_sub(flow.last_use))
            })?;
        *flow = Flow {
            id: Some(id),
            ..Flow::default()
        };
        self.program_id(entry);
        self.find(id)
    }

    /// Pins an entry with a weight, or unpins it.
    pub(crate) fn pin(&mut self, entry: usize, weight: Option<u8>) {
        if let Some(flow) = self.flows.get_mut(entry) {
            flow.pinned = weight;
        }
        self.program_weights();
    }

    pub(crate) fn is_weight(weight: u8) -> bool {
        WEIGHTS.contains(&weight)
    }

    pub(crate) fn count_xoff(&mut self, entry: usize) {
        if let Some(flow) = self.flows.get_mut(entry) {
            flow.xoffs = flow.xoffs.wrapping_add(1);
        }
    }
}
