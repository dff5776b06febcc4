// SPDX-License-Identifier: GPL-2.0

//! A port's address translation and mapping unit, less the window for maintenance.
//!
//! The table here is the truth, so that the windows can be put back after a reset.

use core::ops::Range;

use kernel::{
    io::Io,
    new_spinlock_irq,
    prelude::*,
    sizes::{
        SZ_1M,
        SZ_4K, //
    },
    sync::{
        Arc,
        SpinLockIrq, //
    }, //
};
use rapidio::window::Windows;

use super::regs::{
    self,
    LLCR,
    RIWAR,
    RIWBAR,
    RIWTAR,
    ROWAR,
    ROWBAR,
    ROWS1R,
    ROWTAR,
    ROWTEAR, //
};
use crate::{
    hal::ADDRESS_LIMIT,
    module_parameters, //
};

/// Window 0 is the default in each direction, and outbound window 1 is for maintenance.
const FIRST_INBOUND: usize = 1;
const FIRST_OUTBOUND: usize = 2;
const INBOUND: usize = 4;
const OUTBOUND: usize = 7;

const LOCAL_LIMIT: u64 = 1 << 36;

/// The window onto the SoC's registers has no enable, and outranks the others. So it is moved from
/// address 0 to where it is in nobody's way, and no stray access finds it.
const REGISTER_WINDOW: u64 = ADDRESS_LIMIT - SZ_1M as u64;

#[derive(Clone, Copy)]
struct Inbound {
    local: u64,
    remote: u64,
    size: u32,
}

/// Where an outbound window leads, and what a load from it sends.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Target {
    pub(super) id: u16,
    pub(super) address: u64,
    pub(super) read_type: u32,
}

impl Target {
    pub(super) fn memory(id: u16, address: u64) -> Self {
        Self {
            id,
            address,
            read_type: regs::NREAD,
        }
    }
}

/// What an outbound window is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Client,
    /// The driver's own loads and stores.
    Cpu,
    /// Two halves that reach the same addresses. A write to the second is an NWRITE_R.
    Dma,
}

#[derive(Clone, Copy)]
struct Outbound {
    local: u64,
    size: u32,
    purpose: Purpose,
    /// The window is shut while this is `None`.
    target: Option<Target>,
}

#[derive(Default)]
struct Table {
    inbound: [Option<Inbound>; INBOUND],
    outbound: [Option<Outbound>; OUTBOUND],
    revoked: bool,
}

#[pin_data]
pub(super) struct Atmu {
    regs: regs::Controller,
    port: u8,
    /// The part of the aperture that outbound windows may use.
    room: Range<u64>,
    #[pin]
    table: SpinLockIrq<Table>,
}

fn span(start: u64, size: u32) -> Range<u64> {
    start..start.saturating_add(size.into())
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Refuses what is not a window below `limit`.
fn check(start: u64, size: u32, limit: u64) -> Result {
    let exact = size.is_power_of_two() && size >= SZ_4K as u32 && start & u64::from(size - 1) == 0;
    (exact && span(start, size).end <= limit)
        .then_some(())
        .ok_or(EINVAL)
}

fn page(address: u64) -> u32 {
    (address >> 12) as u32
}

impl Atmu {
    /// Takes the windows over. They are as firmware left them until [`Atmu::program`].
    pub(super) fn new(regs: &regs::Controller, port: u8, room: Range<u64>) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            regs: regs.clone(),
            port,
            room,
            table <- new_spinlock_irq!(Table::default()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Opens the windows of the table, and shuts every other way in as far as that can be done.
    pub(super) fn program(&self) {
        let table = self.table.lock();
        self.regs
            .write_reg(regs::LCSBA1CSR::from_raw((REGISTER_WINDOW >> 3) as u32));
        let sealed = !module_parameters::fabric_register_access.value();
        self.regs.update(LLCR, |llcr| llcr.with_ecrab(sealed));

        // The default window may not have a working enable. It then leads to PCI, and only reads.
        if let Ok(window) = self.regs.block::<0x20>(regs::inbound_window(self.port, 0)) {
            window.write_reg(RIWAR::AT_RESET.with_en(false).with_pw(true));
        }
        for (slot, window) in table.inbound.iter().enumerate() {
            self.program_inbound(slot, window.as_ref());
        }
        for (slot, window) in table.outbound.iter().enumerate() {
            self.program_outbound(slot, window.as_ref());
        }
    }

    fn program_inbound(&self, slot: usize, window: Option<&Inbound>) {
        let offset = regs::inbound_window(self.port, FIRST_INBOUND + slot);
        let Ok(regs) = self.regs.block::<0x20>(offset) else {
            return;
        };
        regs.write_reg(RIWAR::zeroed());
        if let Some(window) = window {
            let attributes = RIWAR::zeroed()
                .with_en(true)
                .with_const_tgint::<{ regs::LOCAL_MEMORY }>()
                .with_const_rdtyp::<{ regs::SNOOP }>()
                .with_const_wrtyp::<{ regs::SNOOP }>();
            let size = regs::size_code(window.size as usize);
            regs.write_reg(RIWTAR::from_raw(page(window.local)));
            regs.write_reg(RIWBAR::from_raw(page(window.remote)));
            regs.write_reg(RIWAR::from_raw(attributes.into_raw() | size));
        }
        // The caller may be about to free the memory.
        regs.read(RIWAR);
    }

    fn program_outbound(&self, slot: usize, window: Option<&Outbound>) {
        let offset = regs::outbound_window(self.port, FIRST_OUTBOUND + slot);
        let Ok(regs) = self.regs.block::<0x20>(offset) else {
            return;
        };
        let mut attributes = 0;
        if let Some((window, target)) = window.and_then(|window| Some((window, window.target?))) {
            let id = u32::from(target.id);
            regs.write_reg(ROWBAR::from_raw(page(window.local)));
            regs.write_reg(ROWTEAR::from_raw(id >> 10));
            regs.write_reg(ROWTAR::from_raw(
                id << ROWTAR::ID_LOW_SHIFT | page(target.address),
            ));

            let halved = window.purpose == Purpose::Dma;
            if halved {
                let second = ROWS1R::zeroed()
                    .with_const_rdtyp::<{ regs::NREAD }>()
                    .with_const_wrtyp::<{ regs::NWRITE_R }>();
                regs.write_reg(second.with_id_low(target.id as u8));
            }
            let fixed = ROWAR::zeroed()
                .with_en(true)
                .with_const_wrtyp::<{ regs::NWRITE }>();
            attributes = fixed.into_raw()
                | u32::from(halved) << ROWAR::NSEG_SHIFT
                | target.read_type << ROWAR::RDTYP_SHIFT
                | regs::size_code(window.size as usize);
        }
        regs.write_reg(ROWAR::from_raw(attributes));
        // The window is on another path than its registers, so an access could overtake these.
        regs.read(ROWAR);
    }

    /// Finds a free outbound window and the lowest place for it, and returns both.
    fn allocate(
        &self,
        table: &mut Table,
        size: u32,
        purpose: Purpose,
        target: Option<Target>,
    ) -> Result<(usize, u64)> {
        let taken = || {
            table
                .outbound
                .iter()
                .flatten()
                .map(|it| span(it.local, it.size))
        };
        let mask = u64::from(size).saturating_sub(1);
        let local = Iterator::chain(taken().map(|taken| taken.end), [self.room.start])
            .map(|start| span(start.saturating_add(mask) & !mask, size))
            .filter(|place| place.end <= self.room.end && !taken().any(|it| overlap(&it, place)))
            .map(|place| place.start)
            .min()
            .ok_or(ENOSPC)?;

        let mut slots = table.outbound.iter_mut().enumerate();
        let (slot, window) = slots.find(|(_, window)| window.is_none()).ok_or(ENOSPC)?;
        *window = Some(Outbound {
            local,
            size,
            purpose,
            target,
        });
        self.program_outbound(slot, window.as_ref());
        Ok((slot, local))
    }

    /// Keeps an outbound window for the driver for good. `size` is a power of two.
    pub(super) fn reserve(self: &Arc<Self>, size: usize, purpose: Purpose) -> Result<Reserved> {
        let (slot, local) = self.allocate(&mut self.table.lock(), size as u32, purpose, None)?;
        Ok(Reserved {
            atmu: self.clone(),
            slot,
            local,
            target: None,
        })
    }

    pub(super) fn shut_all(&self) {
        self.revoke_inbound();
        self.shut_outbound(|_| true);
    }

    fn shut_inbound(&self, table: &mut Table, chosen: impl Fn(&Inbound) -> bool) {
        for (slot, window) in table.inbound.iter_mut().enumerate() {
            if window.take_if(|window| chosen(window)).is_some() {
                self.program_inbound(slot, None);
            }
        }
    }

    fn shut_outbound(&self, chosen: impl Fn(&Outbound) -> bool) {
        for (slot, window) in self.table.lock().outbound.iter_mut().enumerate() {
            if window.take_if(|window| chosen(window)).is_some() {
                self.program_outbound(slot, None);
            }
        }
    }
}

impl Windows for Atmu {
    fn map_inbound(&self, local: u64, remote: u64, size: u32) -> Result {
        check(local, size, LOCAL_LIMIT)?;
        check(remote, size, REGISTER_WINDOW)?;
        let mut table = self.table.lock();
        if table.revoked {
            return Err(ENODEV);
        }
        // `local` is the key for unmapping, so it has to be unique too.
        let wanted = span(remote, size);
        let clashes =
            |it: &Inbound| it.local == local || overlap(&span(it.remote, it.size), &wanted);
        if table.inbound.iter().flatten().any(clashes) {
            return Err(EBUSY);
        }

        let mut slots = table.inbound.iter_mut().enumerate();
        let (slot, window) = slots.find(|(_, window)| window.is_none()).ok_or(ENOSPC)?;
        *window = Some(Inbound {
            local,
            remote,
            size,
        });
        self.program_inbound(slot, window.as_ref());
        Ok(())
    }

    fn unmap_inbound(&self, local: u64) {
        self.shut_inbound(&mut self.table.lock(), |window| window.local == local);
    }

    fn revoke_inbound(&self) {
        let mut table = self.table.lock();
        table.revoked = true;
        self.shut_inbound(&mut table, |_| true);
    }

    fn map_outbound(&self, id: u16, remote: u64, size: u32) -> Result<u64> {
        check(remote, size, ADDRESS_LIMIT)?;
        let target = Target::memory(id, remote);
        let mut table = self.table.lock();
        if table
            .outbound
            .iter()
            .flatten()
            .any(|window| window.is_clients(target))
        {
            return Err(EBUSY);
        }
        let (_, local) = self.allocate(&mut table, size, Purpose::Client, Some(target))?;
        Ok(local)
    }

    fn unmap_outbound(&self, id: u16, remote: u64) {
        self.shut_outbound(|window| window.is_clients(Target::memory(id, remote)));
    }
}

impl Outbound {
    fn is_clients(&self, target: Target) -> bool {
        self.purpose == Purpose::Client && self.target == Some(target)
    }
}

/// An outbound window of the driver's own.
pub(super) struct Reserved {
    atmu: Arc<Atmu>,
    slot: usize,
    local: u64,
    target: Option<Target>,
}

impl Reserved {
    /// Returns the physical address of the window.
    pub(super) fn local(&self) -> u64 {
        self.local
    }

    pub(super) fn leads_to(&self, target: Target) -> bool {
        self.target == Some(target)
    }

    /// Points the window, which nothing may be using, at `target`.
    pub(super) fn aim(&mut self, target: Target) {
        if self.target.replace(target) == Some(target) {
            return;
        }
        if let Some(Some(window)) = self.atmu.table.lock().outbound.get_mut(self.slot) {
            window.target = Some(target);
            self.atmu.program_outbound(self.slot, Some(window));
        }
    }
}
