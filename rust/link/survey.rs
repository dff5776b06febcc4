// SPDX-License-Identifier: GPL-2.0

//! Gets past a port of the neighbouring switch that takes no packets.
//!
//! A switch keeps packets for such a port for ever, and ours for other ports then wait behind them.
//! A time-to-live would clear them, but it also drops what other cards send to a receiver that is
//! only slow. So once a request has failed the ports are watched, and one that has been stuck for
//! [`STUCK`] is locked out for a moment, which empties its queue. Maintenance has a higher priority
//! than data, and so still reaches the switch.

use crate::{
    partner::{self, Silent},
    regs::{self, control, link, status, Register},
    AckIds, Maintenance, Micros, Numbering, Partner,
};
use srio_uapi::StuckPort;

/// How long a port has to be seen stuck before its packets are dropped.
const STUCK: Micros = 100_000;
/// How often it has to be seen so. A port that moves shows the same ackID once in 32 times.
const LOOKS: u8 = 5;
/// The least time between two looks.
const INTERVAL: u32 = 5_000;
/// How long the ports are watched after trouble. While it keeps coming, none needs new proof.
const MEMORY: Micros = 1_000_000;
/// How long after a failure a stuck port is taken for its cause.
const BLAME: Micros = 3 * STUCK;
/// How long the lockout lasts: enough for the packets that wait in the inputs too.
const LOCKOUT: u32 = 200;
const MAX_PORTS: usize = u32::BITS as usize;

/// What has happened to our own traffic, from the least telling.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Trouble {
    /// The switch asked for retries, as under any congestion.
    Retries,
    /// A request got no response.
    Failure,
    /// Both: the switch takes nothing more from us.
    Blocked,
}

/// A port that takes no packets.
#[derive(Clone, Copy)]
struct Stall {
    since: Micros,
    looks: u8,
    status: u32,
    ack_ids: AckIds,
    /// It has been seen with a link.
    had_link: bool,
}

impl Stall {
    /// A port with no link does not show whether packets wait for it. One that was never seen
    /// with a link, and whose ackIDs are zero, is most likely an empty slot.
    fn is_in_use(&self) -> bool {
        self.had_link || self.ack_ids != AckIds::default()
    }
}

/// The registers of one of the switch's ports.
#[derive(Clone, Copy)]
struct SwitchPort<'a> {
    remote: &'a dyn Maintenance,
    switch: Partner,
    number: u8,
}

impl SwitchPort<'_> {
    fn get(self, register: Register) -> Result<u32, Silent> {
        partner::read(self.remote, self.switch.offset_for(self.number, register))
    }

    fn set(self, register: Register, value: u32) -> Result<(), Silent> {
        partner::write(
            self.remote,
            self.switch.offset_for(self.number, register),
            value,
        )
    }

    /// `status` is that of the port.
    fn numbering(self, status: u32) -> Numbering {
        Numbering::new(self.switch.map, status)
    }

    fn ack_ids(self, status: u32) -> Result<AckIds, Silent> {
        self.numbering(status).read(|register| self.get(register))
    }

    fn bit(self) -> u32 {
        1 << self.number
    }
}

/// The watch over the ports of the neighbouring switch. Each mask has a bit for each port.
#[derive(Default)]
pub(crate) struct Survey {
    watch_until: Micros,
    blame_until: Micros,
    blocked_until: Micros,
    next_look: Micros,
    /// When all ports were first looked at after the last failure.
    first_look: Option<Micros>,
    /// How many ports the switch has, once it has been asked in this watch.
    ports: Option<u8>,
    stalls: [Option<Stall>; MAX_PORTS],
    /// The partner of which `unused` is known, and how many ports it has.
    met: Option<(Partner, u8)>,
    /// Never seen with a link.
    unused: u32,
    /// Had no link when last looked at.
    empty: u32,
    /// All ports have to be looked at again.
    pub(crate) owes_look: bool,
    /// Emptied since the last failure.
    emptied: u32,
    /// Locked out by us.
    locked: u32,
    /// Lost packets that held ackIDs while their link was down, so that it will return out of step.
    owed: u32,
    /// Lost packets, and not yet reported.
    dropped: u32,
}

impl Survey {
    pub(crate) fn note(&mut self, trouble: Trouble, now: Micros) {
        if now >= self.watch_until {
            (self.ports, self.stalls) = Default::default();
        }
        self.watch_until = now.saturating_add(MEMORY);
        if trouble >= Trouble::Failure {
            (self.blame_until, self.emptied) = (now.saturating_add(BLAME), 0);
            self.first_look = None;
        }
        if trouble == Trouble::Blocked {
            self.blocked_until = self.blame_until;
        }
    }

    /// How soon the next step is wanted, if at all.
    pub(crate) fn pause(&self, now: Micros) -> Option<u32> {
        if self.locked != 0 {
            Some(LOCKOUT)
        } else {
            (now < self.watch_until && self.ports != Some(0)).then_some(2 * INTERVAL)
        }
    }

    /// Does what is due. After an error, a later step takes up what was left.
    pub(crate) fn step(
        &mut self,
        remote: &dyn Maintenance,
        switch: Partner,
        now: Micros,
    ) -> Result<(), Silent> {
        match self.met.filter(|&(met, _)| met == switch) {
            None => {
                let count = partner::switch_ports(remote)?.min(MAX_PORTS as u8);
                self.empty = unlinked(remote, switch, count)?;
                (self.met, self.unused) = (Some((switch, count)), self.empty);
            }
            Some((_, count)) if self.owes_look => {
                self.empty = unlinked(remote, switch, count)?;
                self.unused &= self.empty;
            }
            Some(_) => {}
        }
        self.owes_look = false;

        let watching = now < self.watch_until;
        if now < self.next_look || (!watching && self.locked | self.owed == 0) {
            return Ok(());
        }
        self.next_look = now.saturating_add(INTERVAL.into());
        if self.locked != 0 {
            return self.unlock_all(remote, switch);
        }

        let count = match self.ports {
            Some(count) => count,
            None => *self.ports.insert(partner::switch_ports(remote)?),
        };
        for number in (0..count.min(MAX_PORTS as u8)).filter(|&number| number != switch.port) {
            let port = SwitchPort {
                remote,
                switch,
                number,
            };
            if (watching || self.owed & port.bit() != 0) && self.look(port, now)? {
                self.lock(port)?;
                self.next_look = now.saturating_add(LOCKOUT.into());
            }
        }
        self.first_look.get_or_insert(now);
        Ok(())
    }

    /// The ports that have no link, unless a look at them is owed.
    pub(crate) fn empty_slots(&self) -> Option<u32> {
        (!self.owes_look).then_some(self.empty)
    }

    /// Whether a port may have been stalled ever since the last failure, and is yet to be emptied.
    pub(crate) fn may_hold(&self, now: Micros) -> bool {
        let holds = |first_look| {
            self.stalls.iter().enumerate().any(|(number, stall)| {
                self.emptied & (1 << number) == 0
                    && stall.is_some_and(|it| it.since <= first_look && it.is_in_use())
            })
        };
        now < self.blame_until
            && self.ports != Some(0)
            && (self.locked != 0 || self.first_look.is_none_or(holds))
    }

    /// Returns whether `port` should be locked out.
    fn look(&mut self, port: SwitchPort<'_>, now: Micros) -> Result<bool, Silent> {
        let status = port.get(regs::STATUS)?;
        let trained = status::is_trained(status);
        if trained {
            self.unused &= !port.bit();
            self.empty &= !port.bit();
        } else {
            self.empty |= port.bit();
        }
        let had_link = self.unused & port.bit() == 0;
        let Some(slot) = self.stalls.get_mut(usize::from(port.number)) else {
            return Ok(false);
        };
        if trained && status & status::OUTPUT_HELD == 0 {
            *slot = None;
            self.owed &= !port.bit();
            return Ok(false);
        }

        let ack_ids = port.ack_ids(status)?;
        let unmoved = slot.filter(|stall| {
            stall.ack_ids.outstanding == ack_ids.outstanding
                && status::is_trained(stall.status) == trained
        });
        let stall = slot.insert(Stall {
            since: unmoved.map_or(now, |stall| stall.since),
            looks: unmoved.map_or(1, |stall| stall.looks.saturating_add(1)),
            status,
            ack_ids,
            had_link,
        });

        let is_stuck = now.saturating_sub(stall.since) >= STUCK && stall.looks >= LOOKS;
        let blamed = now < self.blocked_until || (now < self.blame_until && stall.is_in_use());
        let out_of_step =
            trained && status & status::PORT_ERROR != 0 && self.owed & port.bit() != 0;
        Ok(out_of_step || (is_stuck && blamed && self.emptied & port.bit() == 0))
    }

    fn lock(&mut self, port: SwitchPort<'_>) -> Result<(), Silent> {
        self.emptied |= port.bit();
        let control = port.get(regs::CONTROL)?;
        if control & (control::LOCKOUT | control::PORT_DISABLE) != 0 {
            // Somebody else looks after it.
            self.owed &= !port.bit();
            return Ok(());
        }
        let status = port.get(regs::STATUS)?;
        if !port.ack_ids(status)?.is_idle() {
            self.owed |= port.bit();
        }
        if status & status::DROPPED != 0 {
            port.set(regs::STATUS, status::clearing(status, status::DROPPED))?;
        }

        // A write whose response is lost may still have landed.
        self.locked |= port.bit();
        port.set(regs::CONTROL, control | control::LOCKOUT)?;
        if status::is_trained(status) {
            port.get(regs::LINK_RESPONSE)?;
            port.set(regs::LINK_REQUEST, link::INPUT_STATUS)?;
        }
        Ok(())
    }

    /// Ends every lockout of ours.
    pub(crate) fn unlock_all(
        &mut self,
        remote: &dyn Maintenance,
        switch: Partner,
    ) -> Result<(), Silent> {
        while self.locked != 0 {
            let number = self.locked.trailing_zeros() as u8;
            self.unlock(SwitchPort {
                remote,
                switch,
                number,
            })?;
        }
        Ok(())
    }

    fn unlock(&mut self, port: SwitchPort<'_>) -> Result<(), Silent> {
        let status = port.get(regs::STATUS)?;
        let (numbering, mut ack_ids) = (port.numbering(status), port.ack_ids(status)?);
        let response = if status::is_trained(status) {
            port.get(regs::LINK_RESPONSE)?
        } else {
            0
        };
        if let Some(expected) = numbering.expected(response) {
            // The packets that were dropped have used up ackIDs which the card still expects.
            if ack_ids.outbound != expected {
                ack_ids = numbering.idle(ack_ids.inbound, expected);
                let (register, value) = numbering.output_write(ack_ids);
                port.set(register, value)?;
                port.set(
                    regs::STATUS,
                    status & (status::PORT_ERROR | status::SETTINGS),
                )?;
                port.set(regs::LINK_REQUEST, link::INPUT_STATUS)?;
            }
            self.owed &= !port.bit();
        }
        port.set(regs::CONTROL, port.get(regs::CONTROL)? & !control::LOCKOUT)?;
        self.locked &= !port.bit();

        if status & status::DROPPED != 0 {
            self.dropped |= port.bit();
        }
        // What the lockout did to the ackIDs was no progress.
        if let Some(Some(stall)) = self.stalls.get_mut(usize::from(port.number)) {
            stall.ack_ids = ack_ids;
        }
        Ok(())
    }

    /// Returns and forgets a port that has lost packets.
    pub(crate) fn take_dropped(&mut self) -> Option<StuckPort> {
        let port = self.dropped.trailing_zeros();
        let stall = self.stalls.get(port as usize)?;
        self.dropped &= !(1 << port);
        Some(StuckPort {
            port,
            status: stall.map_or(0, |stall| stall.status),
        })
    }
}

/// Those of the switch's `count` ports that have no link now.
fn unlinked(remote: &dyn Maintenance, switch: Partner, count: u8) -> Result<u32, Silent> {
    (0..count).try_fold(0, |unlinked, number| {
        let status = partner::read(remote, switch.offset_for(number, regs::STATUS))?;
        Ok(unlinked | (u32::from(!status::is_trained(status)) << number))
    })
}
