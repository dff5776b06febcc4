// SPDX-License-Identifier: GPL-2.0

//! `SRIO_IOC_TRANSFER`, between a program's own pages and another device's memory.

use kernel::sizes::SZ_4M;
use rapidio::dma::{
    Channels,
    Method, //
};
use srio_hal::prelude::*;
use srio_support::user_pages::UserPages;
use srio_uapi as abi;

use super::tenancy::Tenancy;
use crate::port::Port;

/// The most that a call has pinned at a time. Its pause is small beside the time that this takes.
const PIECE: usize = SZ_4M;

/// What an SWRITE is made of.
const DOUBLE_WORD: u64 = 8;

/// Returns when the transfer has ended. The port's removal ends it, and so need not wait for this.
pub(super) fn perform(tenancy: &Tenancy, raw: abi::Transfer) -> Result {
    let is_whole = (raw.address | raw.buffer | u64::from(raw.length)) % DOUBLE_WORD == 0;
    let method = match raw.method {
        abi::METHOD_NREAD => Method::Read,
        abi::METHOD_NWRITE_R => Method::WriteAcknowledged,
        abi::METHOD_NWRITE => Method::Write,
        abi::METHOD_SWRITE if is_whole => Method::Stream,
        _ => return Err(EINVAL),
    };
    if raw.length == 0 || raw.reserved != [0; 2] {
        return Err(EINVAL);
    }
    let channels = tenancy.with_port(|port| channels_for(port, &raw))?;
    let (buffer, length) = (usize::try_from(raw.buffer), raw.length as usize);
    let buffer = buffer.ok().filter(|it| it.checked_add(length).is_some());
    let buffer = buffer.ok_or(EFAULT)?;

    for done in (0..length).step_by(PIECE) {
        let (start, size) = (UserPtr::from_addr(buffer + done), PIECE.min(length - done));
        let pages = UserPages::pin(start, size, method == Method::Read)?;
        let at = (raw.destid, raw.address + done as u64);
        // Through the tenancy, so that a removal which is kept waiting takes no further piece.
        let pending = tenancy.with_port(|_| channels.start(at, method, pages))?;
        pending.wait()?;
    }
    Ok(())
}

/// Refuses what the port cannot send, before any of it has been.
fn channels_for(port: &Port, raw: &abi::Transfer) -> Result<Arc<Channels>> {
    let transfers = port.hub.transfers.get(port.link.position);
    let channels = transfers.and_then(|it| it.channels()).ok_or(EOPNOTSUPP)?;
    port.mport.check_id(raw.destid)?;
    if raw.address.saturating_add(raw.length.into()) > port.hub.address_limit {
        return Err(EINVAL);
    }
    Ok(channels.clone())
}
