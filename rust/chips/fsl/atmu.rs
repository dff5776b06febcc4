// SPDX-License-Identifier: GPL-2.0

//! A port's address translation and mapping unit.
//!
//! The table here is the truth, so that the windows can be put back after a reset or tampering.

mod inbound;
mod layout;

pub(crate) use inbound::{
    Inbound,
    INBOUND, //
};
pub(crate) use layout::overlap;

use core::ops::Range;

use kernel::io::register::Register;
use rapidio::window::Windows;
use srio_hal::prelude::*;
use srio_support::io::Span;

use self::layout::{
    check,
    page,
    span,
    Contents,
    ADDRESS_LIMIT,
    FIRST, //
};
use crate::regs::{
    self,
    LLCR,
    RIWAR,
    ROWAR,
    ROWBAR,
    ROWTAR,
    ROWTEAR, //
};

const OUTBOUND: usize = 8;

/// Where an outbound window leads, and what an access to it sends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Target {
    pub(crate) id: u16,
    /// For maintenance, the hop count above the offset.
    pub(crate) address: u64,
    pub(crate) read_type: u32,
    pub(crate) write_type: u32,
    pub(crate) priority: u32,
}

impl Target {
    pub(crate) fn memory(id: u16, address: u64) -> Self {
        Self {
            id,
            address,
            read_type: regs::NREAD,
            write_type: regs::NWRITE,
            priority: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Driver,
    /// One of the RapidIO core's, which knows the window by its target.
    Client,
    /// A [`Lent`].
    Program,
}

#[derive(Clone, Copy)]
struct Outbound {
    local: u64,
    size: u32,
    owner: Owner,
    /// The window is shut while this is `None`.
    target: Option<Target>,
    /// It was found changed, and has been put right, since it was last aimed.
    repaired: bool,
}

#[derive(Default)]
struct Table {
    inbound: [Option<Inbound>; INBOUND],
    outbound: [Option<Outbound>; OUTBOUND],
    revoked: bool,
    /// What has been put right since the last audit.
    repairs: Audit,
}

impl Table {
    fn outbound(&self) -> impl Iterator<Item = &Outbound> {
        self.outbound.iter().flatten()
    }
}

#[pin_data]
pub(crate) struct Atmu {
    regs: regs::Controller,
    pub(crate) port: u8,
    /// The fabric may not access the registers.
    is_sealed: bool,
    /// Where the fabric finds the SoC's registers. This window has no enable, and outranks the others.
    register_window: Range<u64>,
    /// The addresses that outbound windows may use.
    pub(crate) aperture: Span,
    #[pin]
    table: SpinLockIrqSave<Table>,
}

impl Atmu {
    /// Takes the windows over. They are as firmware left them until [`Atmu::audit`], and those that
    /// are `kept` for good.
    pub(crate) fn new(
        regs: &regs::Controller,
        port: u8,
        is_sealed: bool,
        register_window: Range<u64>,
        kept: [Option<Inbound>; INBOUND],
        aperture: Span,
    ) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            regs: regs.clone(),
            port,
            is_sealed,
            register_window,
            aperture,
            table <- new_spinlock_irqsave!(Table { inbound: kept, ..Table::default() }),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Opens the windows of the table, and shuts every other way in as far as that can be done.
    pub(crate) fn audit(&self, audit: &mut Audit) {
        let table = &mut *self.table.lock();
        audit.include(core::mem::take(&mut table.repairs));

        let sealed = LLCR::zeroed().with_ecrab(self.is_sealed);
        // The default window may not have a working enable. It then leads to PCI, and only reads.
        let default = regs::inbound_window(self.port, 0) + RIWAR::OFFSET;
        for (offset, mask, value) in [
            (
                regs::LCSBA1CSR::OFFSET,
                u32::MAX,
                (self.register_window.start >> 3) as u32,
            ),
            (LLCR::OFFSET, LLCR::ECRAB_MASK, sealed.into_raw()),
            (
                default,
                !RIWAR::EN_MASK,
                RIWAR::AT_RESET.with_pw(true).into_raw(),
            ),
        ] {
            let found = self.regs.try_read32(offset).unwrap_or(value);
            if !audit.check(offset as u32, found, mask, value) {
                let _ = self.regs.try_write32(value, offset);
            }
        }

        for (slot, window) in table.inbound.iter().enumerate() {
            let base = regs::inbound_window(self.port, FIRST + slot);
            if !self.holds(base, window.map(Inbound::contents), audit) {
                self.program_inbound(slot, window.as_ref());
            }
        }
        for (slot, window) in table.outbound.iter_mut().enumerate() {
            self.keep_outbound(slot, window, audit);
        }
    }

    /// Returns whether the window at `base` has `contents`, or without any is shut.
    fn holds<const N: usize>(
        &self,
        base: usize,
        contents: Option<Contents<N>>,
        audit: &mut Audit,
    ) -> bool {
        let mut holds = |offset: usize, mask, value| {
            let found = self.regs.try_read32(base + offset).unwrap_or(value);
            audit.check((base + offset) as u32, found, mask, value)
        };
        match contents {
            Some(contents) => contents
                .iter()
                .all(|&(offset, value)| holds(offset, u32::MAX, value)),
            None => holds(ROWAR::OFFSET, ROWAR::EN_MASK, 0),
        }
    }

    fn keep_outbound(&self, slot: usize, window: &mut Option<Outbound>, audit: &mut Audit) {
        let base = regs::outbound_window(self.port, FIRST + slot);
        if !self.holds(base, window.and_then(Outbound::contents), audit) {
            self.program_outbound(slot, window.as_ref());
            if let Some(window) = window {
                window.repaired = true;
            }
        }
    }

    fn write<const N: usize>(&self, base: usize, contents: Option<Contents<N>>) {
        let shut = [(ROWAR::OFFSET, 0)];
        for &(offset, value) in contents.as_ref().map_or(&shut[..], |it| it) {
            let _ = self.regs.try_write32(value, base + offset);
        }
        // A window is on another path than its registers, so an access could overtake these. And
        // the caller may be about to free the memory behind an inbound one.
        let _ = self.regs.try_read32(base + ROWAR::OFFSET);
    }

    fn program_inbound(&self, slot: usize, window: Option<&Inbound>) {
        let base = regs::inbound_window(self.port, FIRST + slot);
        self.write::<0>(base, None);
        self.write(base, window.copied().map(Inbound::contents));
    }

    fn program_outbound(&self, slot: usize, window: Option<&Outbound>) {
        let base = regs::outbound_window(self.port, FIRST + slot);
        self.write(base, window.copied().and_then(Outbound::contents));
    }

    /// Returns whether anybody but the driver has an outbound window.
    pub(crate) fn has_mappings(&self) -> bool {
        let table = self.table.lock();
        let mut windows = table.outbound();
        windows.any(|it| it.owner != Owner::Driver)
    }

    /// Finds a free outbound window and the lowest place for it, and returns both.
    fn allocate(
        &self,
        table: &mut Table,
        size: u32,
        owner: Owner,
        target: Option<Target>,
    ) -> Result<(usize, u64)> {
        let taken = || table.outbound().map(|it| span(it.local, it.size));
        #[allow(clippy::useless_conversion)]
        let start = u64::from(self.aperture.start());
        let mask = u64::from(size).saturating_sub(1);
        let local = Iterator::chain(taken().map(|taken| taken.end), [start])
            .map(|start| span(start.saturating_add(mask) & !mask, size))
            .filter(|place| {
                self.aperture.part(place.start, size as usize).is_ok()
                    && !taken().any(|it| overlap(&it, place))
            })
            .map(|place| place.start)
            .min()
            .ok_or(ENOSPC)?;

        let mut slots = table.outbound.iter_mut().enumerate();
        let (slot, window) = slots.find(|(_, window)| window.is_none()).ok_or(ENOSPC)?;
        *window = Some(Outbound {
            local,
            size,
            owner,
            target,
            repaired: false,
        });
        self.program_outbound(slot, window.as_ref());
        Ok((slot, local))
    }

    /// Keeps an outbound window for the driver for good. `size` is a power of two.
    pub(crate) fn reserve(self: &Arc<Self>, size: usize) -> Result<Reserved> {
        let (slot, local) =
            self.allocate(&mut self.table.lock(), size as u32, Owner::Driver, None)?;
        Ok(Reserved {
            atmu: self.clone(),
            slot,
            local,
            size,
            target: None,
        })
    }

    /// Opens a window for a program, whoever else has one onto the same place.
    pub(crate) fn lend(self: &Arc<Self>, target: Target, size: u32) -> Result<Lent> {
        check(target.address, size, ADDRESS_LIMIT)?;
        let (_, local) =
            self.allocate(&mut self.table.lock(), size, Owner::Program, Some(target))?;
        Ok(Lent {
            atmu: self.clone(),
            span: self.aperture.part(local, size as usize)?,
        })
    }

    pub(crate) fn shut_all(&self) {
        self.revoke_inbound();
        self.shut_outbound(|_| true);
    }

    fn shut_inbound(&self, table: &mut Table, chosen: impl Fn(&Inbound) -> bool) {
        for (slot, window) in table.inbound.iter_mut().enumerate() {
            if window
                .take_if(|it| !it.is_firmwares && chosen(it))
                .is_some()
            {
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
        let wanted = Inbound::onto_memory(local, remote, size)?;
        if overlap(&wanted.remote(), &self.register_window) {
            return Err(EINVAL);
        }
        let mut table = self.table.lock();
        if table.revoked {
            return Err(ENODEV);
        }
        // `local` is the key for unmapping, so it has to be unique too.
        let clashes =
            |it: &Inbound| it.local().start == local || overlap(&it.remote(), &wanted.remote());
        if table.inbound.iter().flatten().any(clashes) {
            return Err(EBUSY);
        }

        let mut slots = table.inbound.iter_mut().enumerate();
        let (slot, window) = slots.find(|(_, window)| window.is_none()).ok_or(ENOSPC)?;
        *window = Some(wanted);
        self.program_inbound(slot, window.as_ref());
        Ok(())
    }

    fn unmap_inbound(&self, local: u64) {
        self.shut_inbound(&mut self.table.lock(), |it| it.local().start == local);
    }

    fn revoke_inbound(&self) {
        let mut table = self.table.lock();
        table.revoked = true;
        self.shut_inbound(&mut table, |_| true);
    }

    fn map_outbound(&self, id: u16, remote: u64, size: u32) -> Result<Span> {
        check(remote, size, ADDRESS_LIMIT)?;
        let target = Target::memory(id, remote);
        let mut table = self.table.lock();
        if table.outbound().any(|window| window.is_clients(target)) {
            return Err(EBUSY);
        }
        let (_, local) = self.allocate(&mut table, size, Owner::Client, Some(target))?;
        self.aperture.part(local, size as usize)
    }

    fn unmap_outbound(&self, id: u16, remote: u64) {
        self.shut_outbound(|window| window.is_clients(Target::memory(id, remote)));
    }
}

impl Outbound {
    fn is_clients(&self, target: Target) -> bool {
        self.owner == Owner::Client && self.target == Some(target)
    }

    fn contents(self) -> Option<Contents<4>> {
        let target = self.target?;
        let id = u32::from(target.id);
        let attributes = ROWAR::EN_MASK
            | target.priority << ROWAR::PRIORITY_SHIFT
            | target.read_type << ROWAR::RDTYP_SHIFT
            | target.write_type << ROWAR::WRTYP_SHIFT
            | regs::size_code(self.size as usize);
        Some([
            (ROWBAR::OFFSET, page(self.local)),
            (ROWTEAR::OFFSET, id >> 10),
            (
                ROWTAR::OFFSET,
                id << ROWTAR::ID_LOW_SHIFT | page(target.address),
            ),
            (ROWAR::OFFSET, attributes),
        ])
    }
}

/// An outbound window of a program's.
pub(crate) struct Lent {
    atmu: Arc<Atmu>,
    span: Span,
}

impl srio_hal::Window for Lent {
    fn span(&self) -> Span {
        self.span
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        #[allow(clippy::useless_conversion)]
        let local = u64::from(self.span.start());
        self.atmu.shut_outbound(|window| window.local == local);
    }
}

/// An outbound window of the driver's own.
pub(crate) struct Reserved {
    atmu: Arc<Atmu>,
    slot: usize,
    local: u64,
    size: usize,
    target: Option<Target>,
}

impl Reserved {
    /// Returns the physical address of the window.
    pub(crate) fn local(&self) -> u64 {
        self.local
    }

    /// Returns the offset that `address` has once the window is aimed at it.
    pub(crate) fn offset_of(&self, address: u64) -> usize {
        address as usize & (self.size - 1)
    }

    /// A window's target has to be aligned to its size.
    fn around(&self, at: Target) -> Target {
        let address = at.address - self.offset_of(at.address) as u64;
        Target { address, ..at }
    }

    pub(crate) fn leads_to(&self, at: Target) -> bool {
        self.target == Some(self.around(at))
    }

    /// Points the window, which nothing may be using, at `at`, and returns the offset of that.
    pub(crate) fn aim(&mut self, at: Target) -> usize {
        let target = self.around(at);
        self.target = Some(target);
        self.with_window(|window| {
            window.repaired = false;
            if window.target.replace(target) != Some(target) {
                self.atmu.program_outbound(self.slot, Some(window));
            }
        });
        self.offset_of(at.address)
    }

    /// Returns whether the window has led where it was aimed ever since, as far as can be known.
    pub(crate) fn has_held(&self) -> bool {
        self.with_window(|window| !window.repaired).unwrap_or(false)
    }

    /// Puts the window right, and then runs `action` on it.
    fn with_window<R>(&self, action: impl FnOnce(&mut Outbound) -> R) -> Option<R> {
        let table = &mut *self.atmu.table.lock();
        let window = table.outbound.get_mut(self.slot)?;
        self.atmu
            .keep_outbound(self.slot, window, &mut table.repairs);
        window.as_mut().map(action)
    }
}
