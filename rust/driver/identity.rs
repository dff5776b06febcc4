// SPDX-License-Identifier: GPL-2.0

//! A port's role and name on the fabric, in the standard registers of any controller.

use kernel::{
    device::Device,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc, //
    }, //
};
use rapidio::Mport;

use crate::hal;

const DEVICE_ID: u32 = 0x60;
const HOST_LOCK: u32 = 0x68;
const COMPONENT_TAG: u32 = 0x6c;

/// The general control register, in the LP-Serial block.
const GENERAL_CONTROL: u32 = 0x3c;
const HOST: u32 = 1 << 31;
const MASTER_ENABLE: u32 = 1 << 30;
const DISCOVERED: u32 = 1 << 29;

/// Keeps a copy of the id, the tag and the role, to put back after a reset of the controller.
pub(crate) struct Identity {
    port: Arc<dyn hal::Port>,
    saved: [(u32, Atomic<u32>); 3],
}

impl Identity {
    /// Makes `mport` a host or an agent, as `hdid=` asks, and lets `port` send requests.
    ///
    /// A controller has one set of these registers. Its `first` port sets them, and a later one
    /// changes them only to become a host.
    pub(crate) fn establish(
        dev: &Device,
        port: Arc<dyn hal::Port>,
        mport: &Mport,
        first: bool,
    ) -> Result<Self> {
        let control_offset = port.layout().serial_block + GENERAL_CONTROL;
        let control = port.read_local(control_offset)?;
        let was_host = control & HOST != 0;

        let host_id = match mport.requested_host_id() {
            Some(id) => id,
            // Reloaded under `rapidio.hdid=`: the controller still shows what that said.
            None if first && was_host && control & DISCOVERED != 0 => current_id(&*port)?.into(),
            None => -1,
        };

        if host_id >= 0 {
            let broadcast = if port.has_large_ids() { 0xffff } else { 0xff };
            let Some(id) = u16::try_from(host_id).ok().filter(|&id| id < broadcast) else {
                dev_err!(
                    dev,
                    "hdid={host_id} is out of range: ids here are below {broadcast}\n"
                );
                return Err(EINVAL);
            };
            mport.set_host_id(id)?;
            port.write_local(control_offset, HOST | MASTER_ENABLE | DISCOVERED)?;
            // Responses come back to this id, so the port needs it before any scan.
            let shift = if port.has_large_ids() { 0 } else { 16 };
            port.write_local(DEVICE_ID, u32::from(id) << shift)?;
            free_own_lock(&*port, mport);
        } else if first {
            // An agent that boots after enumeration must still find itself discovered.
            let discovered = if was_host { 0 } else { control & DISCOVERED };
            port.write_local(control_offset, MASTER_ENABLE | discovered)?;
        }

        if port.read_local(control_offset)? & MASTER_ENABLE == 0 {
            dev_err!(
                dev,
                "Master Enable stays clear, so no request could ever leave\n"
            );
            return Err(EIO);
        }
        let saved = [DEVICE_ID, COMPONENT_TAG, control_offset].map(|at| (at, Atomic::new(0)));
        let identity = Self { port, saved };
        identity.save();
        Ok(identity)
    }

    /// Notes that a client has accessed `offset`.
    ///
    /// A read counts too: a remote host names an agent with no sign, and discovery then reads that.
    pub(crate) fn note_access(&self, offset: u32) {
        if self.saved.iter().any(|&(saved, _)| saved == offset) {
            self.save();
        }
    }

    fn save(&self) {
        let values = self
            .saved
            .each_ref()
            .map(|&(offset, _)| self.port.read(offset));
        // Without Master Enable these are reset values, which are about to be replaced.
        if values[2] & MASTER_ENABLE != 0 {
            for ((_, saved), value) in self.saved.iter().zip(values) {
                saved.store(value, Relaxed);
            }
        }
    }

    pub(crate) fn restore(&self) {
        for (offset, value) in &self.saved {
            let _ = self.port.write_local(*offset, value.load(Relaxed));
        }
    }
}

fn current_id(port: &dyn hal::Port) -> Result<u16> {
    let ids = port.read_local(DEVICE_ID)?;
    Ok(if port.has_large_ids() {
        ids
    } else {
        (ids >> 16) & 0xff
    } as u16)
}

/// Frees the local host lock if this host holds it without having enumerated.
///
/// A scan that finds the link down leaves it so, and the next scan would take that for a rival.
pub(crate) fn free_own_lock(port: &dyn hal::Port, mport: &Mport) {
    let holder = port.read(HOST_LOCK) & 0xffff;
    if !mport.has_network() && mport.device_id().map(u32::from) == Some(holder) {
        port.write(HOST_LOCK, holder);
    }
}
