// SPDX-License-Identifier: GPL-2.0

//! Inbound doorbells, each of which is one of 64 status bits.
//!
//! The hardware answers RETRY while the bit is set, and ERROR to a value that has no bit. It keeps
//! neither the sender nor the order of arrival.

use kernel::sync::{
    atomic::{
        Atomic,
        Relaxed, //
    },
    Arc, //
};
use rapidio::doorbell::Doorbell;

use super::{
    hardware::Hardware,
    regs::{
        self,
        Indexed, //
    }, //
};

const BANKS: usize = 4;
/// Where the number of the bank is in a doorbell's payload, above that of the bit.
const BANK_SHIFT: u32 = 5;

pub(super) struct Doorbells {
    hardware: Arc<Hardware>,
    /// The bank that was read last, and those of its bits that are yet to be taken. It is finished
    /// before the next is read, so that a value that keeps coming starves no other.
    bank: Atomic<usize>,
    bits: Atomic<u32>,
}

impl Doorbells {
    pub(super) fn new(hardware: Arc<Hardware>) -> Self {
        Self {
            hardware,
            bank: Atomic::new(BANKS - 1),
            bits: Atomic::new(0),
        }
    }

    fn read(&self, bank: usize) -> u32 {
        let status = self.hardware.regs.get::<regs::DOORBELL_ICSR>(bank);
        // Only a dead controller sets the reserved half.
        match status.into_raw() {
            u32::MAX => 0,
            _ => status.bits().get(),
        }
    }

    pub(super) fn are_waiting(&self) -> bool {
        (0..BANKS).any(|bank| self.read(bank) != 0)
    }

    /// Takes a doorbell, and makes room for the next of its value. Calls are serialised.
    pub(super) fn take(&self) -> Option<Doorbell> {
        let (mut bank, mut bits) = (self.bank.load(Relaxed), self.bits.load(Relaxed));
        if bits == 0 {
            let banks = (1..=BANKS).map(|step| (bank + step) % BANKS);
            (bank, bits) = banks
                .map(|bank| (bank, self.read(bank)))
                .find(|&(_, bits)| bits != 0)?;
        }
        let bit = bits.trailing_zeros();
        self.hardware
            .regs
            .set(bank, regs::DOORBELL_ICCR::from_raw(1 << bit));
        self.bank.store(bank, Relaxed);
        self.bits.store(bits & !(1 << bit), Relaxed);

        let ids = self.hardware.read_config(regs::BASE_ID).ok()?;
        let own_id = if self.hardware.board.large_ids {
            ids
        } else {
            (ids >> 16) & 0xff
        };
        Some(Doorbell {
            // Clients use it as an index. This one is within their tables, and is no peer's.
            source: self.hardware.unassigned_id(),
            destination: own_id as u16,
            info: (((bank as u32) << BANK_SHIFT) | bit) as u16,
        })
    }
}
