// SPDX-License-Identifier: GPL-2.0

//! Inbound doorbells, each of which is one of 64 status bits.
//!
//! The hardware answers RETRY while the bit is set, and ERROR to a value that has no bit. It keeps
//! neither the sender nor the order of arrival.

use rapidio::doorbell::Doorbell;
use srio_hal::{
    base_id,
    prelude::*,
    unassigned_id,
    DoorbellReceiver,
    DoorbellTraits, //
};

use crate::{
    hardware::Hardware,
    interrupts::{
        Interrupts,
        Source, //
    },
    regs::{
        self,
        Indexed, //
    }, //
};

const BANKS: usize = 4;
/// Where the number of the bank is in a doorbell's payload, above that of the bit.
const BANK_SHIFT: u32 = 5;

pub(crate) struct Doorbells {
    hardware: Arc<Hardware>,
    interrupts: Arc<Interrupts>,
    /// The bank that was read last, and those of its bits that are yet to be taken. It is finished
    /// before the next is read, so that a value that keeps coming starves no other.
    bank: Atomic<usize>,
    bits: Atomic<u32>,
}

impl Doorbells {
    pub(crate) fn new(hardware: &Arc<Hardware>, interrupts: &Arc<Interrupts>) -> Result<Arc<Self>> {
        let doorbells = Self {
            hardware: hardware.clone(),
            interrupts: interrupts.clone(),
            bank: Atomic::new(BANKS - 1),
            bits: Atomic::new(0),
        };
        Ok(Arc::new(doorbells, GFP_KERNEL)?)
    }

    fn read(&self, bank: usize) -> u32 {
        let status = self.hardware.regs.get::<regs::DOORBELL_ICSR>(bank);
        // Only a dead controller sets the reserved half.
        match status.into_raw() {
            u32::MAX => 0,
            _ => status.bits().get(),
        }
    }

    pub(crate) fn are_waiting(&self) -> bool {
        (0..BANKS).any(|bank| self.read(bank) != 0)
    }
}

impl DoorbellReceiver for Doorbells {
    fn traits(&self) -> DoorbellTraits {
        DoorbellTraits {
            has_queue: false,
            payload_bits: (BANKS as u16 - 1) << BANK_SHIFT | 0xf,
        }
    }

    fn listen(&self, listen: bool) {
        self.interrupts.listen(Source::Doorbells, listen);
    }

    fn take(&self) -> Option<Doorbell> {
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
        let large_ids = self.hardware.board.large_ids;
        Some(Doorbell {
            // Clients use it as an index. This one is within their tables, and is no peer's.
            source: unassigned_id(large_ids),
            destination: base_id(ids, large_ids),
            info: (((bank as u32) << BANK_SHIFT) | bit) as u16,
        })
    }
}
