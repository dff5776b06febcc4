// SPDX-License-Identifier: GPL-2.0

//! Keeps one port of a switch from holding up the others.
//!
//! A switch queues packets for a card that has gone or hangs, and then blocks every sender whose
//! next packet is for it. A port that is locked out drops them instead.

use crate::fabric::{
    changes::Setting,
    node::{Node, PATIENCE},
    port_state::PortState,
    resync::resync_output,
};
use anyhow::Result;
use std::{
    thread,
    time::{Duration, Instant},
};

/// How often a port has to be seen stalled. A port that moves shows the same ackID once in 32 times.
const LOOKS: u8 = 5;
/// A hung card's port is opened now and then: how long for packets to come, and for one to pass.
const REFILL: Duration = Duration::from_millis(1);
const TRIAL: Duration = Duration::from_millis(4);
/// The pauses between those trials.
const FIRST_TRIAL: Duration = Duration::from_millis(500);
const LAST_TRIAL: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Default, PartialEq)]
enum Lockout {
    #[default]
    None,
    /// It came while the link was up, and stays.
    Operator,
    /// Until the link is up. Linux does that to empty ports, and lifts it only if a report arrives.
    Empty { is_ours: bool },
    /// Until this time, when the card gets another chance.
    Hung(Instant),
}

#[derive(Clone, Copy)]
struct Stall {
    since: Instant,
    looks: u8,
    outstanding: u32,
}

#[derive(Default)]
pub struct Gate {
    lockout: Lockout,
    down_since: Option<Instant>,
    stall: Option<Stall>,
    /// While the card counts as hung, how long its port is shut between trials.
    hung: Option<Duration>,
    /// Whether a lockout of an empty port has been lifted since the healer last asked.
    pub was_unlocked: bool,
}

fn lock(switch: &Node, port: u8, is_locked: bool) -> Result<()> {
    let lockout = Setting::lockout(switch, port)?;
    (if is_locked {
        lockout
    } else {
        lockout.cleared()
    })
    .apply(switch)
    .map(drop)
}

impl Gate {
    pub fn is_hung(&self) -> bool {
        self.hung.is_some()
    }

    /// Whether it needs another look soon.
    pub fn is_in_doubt(&self) -> bool {
        match self.hung {
            Some(wait) => wait > FIRST_TRIAL && !self.is_shut(),
            None => self.stall.is_some_and(|stall| stall.looks > 1),
        }
    }

    pub fn is_shut(&self) -> bool {
        self.lockout != Lockout::None
    }

    pub fn is_shut_by_us(&self) -> bool {
        matches!(
            self.lockout,
            Lockout::Hung(_) | Lockout::Empty { is_ours: true }
        )
    }

    pub fn down_for(&self, now: Instant) -> Duration {
        self.down_since.map_or(Duration::ZERO, |since| now - since)
    }

    pub fn card_has_answered(&mut self) {
        self.hung = None;
    }

    /// Takes note of the port's state. Only if it `may_hang` is it watched for that.
    pub fn look(
        &mut self,
        switch: &Node,
        port: u8,
        state: PortState,
        has_bounced: bool,
        may_hang: bool,
    ) -> Result<()> {
        let now = Instant::now();
        self.down_since = (!state.is_up()).then(|| self.down_since.unwrap_or(now));
        let is_new_card = has_bounced || !state.is_up();
        self.lockout = match self.lockout {
            _ if !state.is_locked_out() => Lockout::None,
            Lockout::None if is_new_card => Lockout::Empty { is_ours: false },
            Lockout::None => Lockout::Operator,
            Lockout::Hung(_) if is_new_card => Lockout::Empty { is_ours: true },
            known => known,
        };
        if is_new_card {
            self.hung = None;
        }
        let is_watched = may_hang && !self.is_shut();
        let Some(outstanding) = switch
            .refused_packet(port, state.status)?
            .filter(|_| is_watched)
        else {
            // With nobody to lock it out, a port that moves again shows that the card does.
            self.hung = self.hung.filter(|&wait| wait > FIRST_TRIAL);
            self.stall = None;
            return Ok(());
        };
        let unmoved = self.stall.filter(|stall| stall.outstanding == outstanding);
        let stall = self.stall.insert(Stall {
            since: unmoved.map_or(now, |stall| stall.since),
            looks: unmoved.map_or(1, |stall| stall.looks.saturating_add(1)),
            outstanding,
        });
        if now - stall.since >= PATIENCE && stall.looks >= LOOKS {
            self.hung.get_or_insert(FIRST_TRIAL);
        }
        Ok(())
    }

    /// Shuts or opens the port, if that is due, and returns whether it was.
    pub fn tend(&mut self, switch: &Node, port: u8, is_in_use: bool, now: Instant) -> Result<bool> {
        self.lockout = match (self.lockout, self.hung) {
            (Lockout::None, _) if is_in_use && self.down_for(now) >= PATIENCE => {
                lock(switch, port, true)?;
                Lockout::Empty { is_ours: true }
            }
            (Lockout::None, Some(wait)) if self.stall.is_some() => self.shut(switch, port, wait)?,
            (Lockout::Empty { .. }, _) if self.down_since.is_none() => {
                lock(switch, port, false)?;
                self.was_unlocked = true;
                Lockout::None
            }
            (Lockout::Hung(trial), Some(wait)) if now >= trial => {
                // Its neighbours' packets wait meanwhile, so this cannot be left to the next poll.
                self.open(switch, port)?;
                thread::sleep(REFILL);
                match switch.is_stalled(port, TRIAL)? {
                    true => self.shut(switch, port, wait)?,
                    false => Lockout::None,
                }
            }
            _ => return Ok(false),
        };
        Ok(true)
    }

    fn shut(&mut self, switch: &Node, port: u8, wait: Duration) -> Result<Lockout> {
        lock(switch, port, true)?;
        self.hung = Some(LAST_TRIAL.min(2 * wait));
        Ok(Lockout::Hung(Instant::now() + wait))
    }

    /// Lifts a lockout of our own.
    pub fn open(&mut self, switch: &Node, port: u8) -> Result<()> {
        if !self.is_shut_by_us() {
            return Ok(());
        }
        if let Lockout::Hung(_) = self.lockout {
            // The packets that were dropped have used up ackIDs which the card still expects.
            let _ = resync_output(switch, port);
        }
        self.lockout = Lockout::None;
        lock(switch, port, false)
    }
}
