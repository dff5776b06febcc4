// SPDX-License-Identifier: GPL-2.0

//! A controller's role and name on the fabric, in the standard registers of any controller.

use rapidio::Mport;
use srio_hal::{
    base_id,
    prelude::*,
    unassigned_id,
    Chip, //
};
use srio_link::regs::{
    GENERAL_CONTROL,
    MASTER_ENABLE, //
};

pub(crate) const DEVICE_ID: u32 = 0x60;
const HOST_LOCK: u32 = 0x68;
const COMPONENT_TAG: u32 = 0x6c;

// In the general control register.
const HOST: u32 = 1 << 31;
const DISCOVERED: u32 = 1 << 29;

#[derive(Clone, Copy)]
struct Saved {
    ids: u32,
    tag: u32,
    control: u32,
}

/// Keeps a copy of the id, the tag and the role, to put back after a reset or tampering.
#[pin_data]
pub(crate) struct Identity {
    /// Any port, since they share these registers.
    port: Arc<dyn srio_hal::Port>,
    #[pin]
    saved: SpinLockIrq<Option<Saved>>,
}

impl Identity {
    pub(crate) fn new(port: Arc<dyn srio_hal::Port>) -> Result<Pin<KBox<Self>>> {
        KBox::pin_init(
            pin_init!(Self { port, saved <- new_spinlock_irq!(None) }),
            GFP_KERNEL,
        )
    }

    fn control_offset(&self) -> u32 {
        self.port.layout().offset(GENERAL_CONTROL)
    }

    /// Makes `mport` a host or an agent, as `hdid=` asks, and lets it send requests.
    ///
    /// A controller has one set of these registers. Its `first` port sets them, and a later one
    /// changes them only to become a host.
    pub(crate) fn establish(&self, dev: &Device, mport: &Mport, first: bool) -> Result {
        let (port, control_offset) = (&self.port, self.control_offset());
        let control = port.read_local(control_offset)?;
        let was_host = control & HOST != 0;

        let host_id = match mport.requested_host_id() {
            Some(id) => id,
            // Reloaded under `rapidio.hdid=`: the controller still shows what that said.
            None if first && was_host && control & DISCOVERED != 0 => current_id(&**port)?.into(),
            None => -1,
        };

        if host_id >= 0 {
            let broadcast = unassigned_id(port.has_large_ids());
            let Some(id) = u16::try_from(host_id).ok().filter(|&id| id < broadcast) else {
                dev_err!(
                    dev,
                    "hdid={host_id} is out of range: ids here are below {broadcast}\n"
                );
                return Err(EINVAL);
            };
            mport.set_host_id(id)?;
            self.write(control_offset, HOST | MASTER_ENABLE | DISCOVERED)?;
            // Responses come back to this id, so the port needs it before any scan.
            let shift = if port.has_large_ids() { 0 } else { 16 };
            self.write(DEVICE_ID, u32::from(id) << shift)?;
            free_own_lock(&**port, mport);
        } else if first {
            // An agent that boots after enumeration must still find itself discovered.
            let discovered = if was_host { 0 } else { control & DISCOVERED };
            self.write(control_offset, MASTER_ENABLE | discovered)?;
        }

        if port.read_local(control_offset)? & MASTER_ENABLE == 0 {
            dev_err!(
                dev,
                "Master Enable stays clear, so no request could ever leave\n"
            );
            return Err(EIO);
        }
        Ok(())
    }

    /// Writes configuration space for the driver or a client, whose word counts.
    pub(crate) fn write(&self, offset: u32, value: u32) -> Result {
        let mut saved = self.saved.lock();
        self.port.write_local(offset, value)?;
        let saved = saved.get_or_insert_with(|| self.read());
        match offset {
            DEVICE_ID => saved.ids = self.port.read(offset),
            COMPONENT_TAG => saved.tag = self.port.read(offset),
            _ if offset == self.control_offset() => saved.control = value,
            _ => {}
        }
        Ok(())
    }

    fn read(&self) -> Saved {
        Saved {
            ids: self.port.read(DEVICE_ID),
            tag: self.port.read(COMPONENT_TAG),
            control: self.port.read(self.control_offset()),
        }
    }

    /// Takes over what an enumerator has written, and undoes the rest.
    ///
    /// An agent is there to be named. So is a host that has lost the enumeration to another, which
    /// then gives it a tag too.
    pub(crate) fn audit(&self, chip: &dyn Chip, audit: &mut Audit) {
        let mut guard = self.saved.lock();
        let found = self.read();
        let Some(saved) = Option::as_mut(&mut guard).filter(|_| !chip.was_reset()) else {
            return;
        };
        let is_host = saved.control & HOST != 0;
        if !is_host || found.tag != saved.tag {
            (saved.ids, saved.tag) = (found.ids, found.tag);
        }
        if !is_host {
            saved.control = found.control & !HOST;
        }

        // An enumerator may have marked an agent as discovered since the read above.
        let roles = HOST | MASTER_ENABLE | if is_host { DISCOVERED } else { 0 };
        audit.keep(
            &*self.port,
            self.control_offset(),
            roles,
            saved.control | MASTER_ENABLE,
        );
        if !audit.check(DEVICE_ID, found.ids, u32::MAX, saved.ids) {
            let _ = self.port.write_local(DEVICE_ID, saved.ids);
        }
    }

    pub(crate) fn restore(&self) {
        if let Some(saved) = *self.saved.lock() {
            let control = (self.control_offset(), saved.control | MASTER_ENABLE);
            for (offset, value) in [(DEVICE_ID, saved.ids), (COMPONENT_TAG, saved.tag), control] {
                let _ = self.port.write_local(offset, value);
            }
        }
    }
}

pub(crate) fn current_id(port: &dyn srio_hal::Port) -> Result<u16> {
    Ok(base_id(port.read_local(DEVICE_ID)?, port.has_large_ids()))
}

/// Frees the local host lock if this host holds it without having enumerated.
///
/// A scan that finds the link down leaves it so, and the next scan would take that for a rival.
pub(crate) fn free_own_lock(port: &dyn srio_hal::Port, mport: &Mport) {
    let holder = port.read(HOST_LOCK) & 0xffff;
    if !mport.has_network() && mport.device_id().map(u32::from) == Some(holder) {
        port.write(HOST_LOCK, holder);
    }
}
