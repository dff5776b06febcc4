// SPDX-License-Identifier: GPL-2.0

//! Shares the engines among the virtual channels, a part at a time.

use rapidio::dma::{
    Channels,
    Part,
    CHANNELS, //
};
use srio_hal::{
    prelude::*,
    Engine, //
};
use srio_support::work::Work;

use super::lane::{
    self,
    Lane,
    Outlook, //
};
use crate::link::Link;

/// How often one run goes round before it lets other work have the CPU.
const ROUNDS: usize = 16;

/// A channel that has something to start.
struct Contender {
    channel: usize,
    /// What is left of the transfer that is being cut up.
    rest: Option<Part>,
}

pub(super) struct Scheduler {
    channels: Arc<Channels>,
    lanes: KVec<Lane>,
    /// The one that has waited longest comes first.
    contenders: KVec<Contender>,
    link: Arc<Link>,
}

impl Scheduler {
    pub(super) fn new(
        channels: Arc<Channels>,
        engines: KVec<KBox<dyn Engine>>,
        link: &Arc<Link>,
    ) -> Result<Self> {
        let mut lanes = KVec::new();
        for engine in engines {
            lanes.push(Lane::new(engine, link)?, GFP_KERNEL)?;
        }
        Ok(Self {
            channels,
            lanes,
            contenders: KVec::with_capacity(CHANNELS, GFP_KERNEL)?,
            link: link.clone(),
        })
    }

    /// Does all that can be done now, and has `work` kicked when more can.
    pub(super) fn run(&mut self, work: &Work) {
        for _ in 0..ROUNDS {
            let fed = self.feed();
            let outlooks = self.lanes.iter_mut().map(Lane::advance);
            match outlooks.fold(fed, Outlook::min) {
                Outlook::Changed => {}
                Outlook::Wait(delay) => return work.kick_after(delay),
                Outlook::Idle => return,
            }
        }
        work.kick();
    }

    /// Gives each contender in turn one part's worth of room.
    fn feed(&mut self) -> Outlook {
        self.admit();
        let mut outlook = Outlook::Idle;
        let mut position = 0;
        for _ in 0..self.contenders.len() {
            if self.serve(position).is_none() {
                position += 1;
                continue;
            }
            let Ok(served) = self.contenders.remove(position) else {
                break;
            };
            if served.rest.is_some() || self.channels.waiting() & 1 << served.channel != 0 {
                outlook = Outlook::Changed;
                self.enlist(served);
            }
        }
        outlook
    }

    /// Enlists the channels on which something new has been issued.
    fn admit(&mut self) {
        let known = self.contenders.iter();
        let mut new = known.fold(self.channels.waiting(), |new, it| new & !(1 << it.channel));
        while new != 0 {
            let channel = new.trailing_zeros() as usize;
            new &= new - 1;
            self.enlist(Contender {
                channel,
                rest: None,
            });
        }
    }

    fn enlist(&mut self, contender: Contender) {
        // There is room for every channel, and none is listed twice.
        let _ = self.contenders.push_within_capacity(contender);
    }

    /// Moves the next part of a contender to a lane, unless that has no room.
    fn serve(&mut self, position: usize) -> Option<()> {
        let Contender { channel, rest } = self.contenders.get_mut(position)?;
        if rest.is_none() {
            *rest = self.channels.take(*channel);
        }
        let next = rest.as_mut()?;
        if !self.link.is_up() {
            self.link.lookout.look();
            lane::fail(&self.link.statistics, next, ENOLINK);
        }

        // A channel keeps to one lane while it has parts there, and so its transfers keep order.
        let lane = match self.lanes.iter_mut().find(|lane| lane.carries(*channel)) {
            Some(lane) => lane,
            None if !next.is_wanted() => {
                lane::retire(&self.link.statistics, rest.take()?, false);
                return Some(());
            }
            None => self.lanes.iter_mut().min_by_key(|lane| lane.load())?,
        };
        lane.accept(*channel, rest)
    }
}
