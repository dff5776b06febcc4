// SPDX-License-Identifier: GPL-2.0

//! The transmit unit, whose queues all mailboxes share: one for each active destination.

use srio_common::LinkState;
use srio_hal::{
    prelude::*,
    unassigned_id,
    Finished, //
};

use crate::{
    flows::{
        Flow,
        Table,
        FLOWS,
        OTHERS, //
    },
    hardware::{
        Hardware,
        Unit, //
    },
    lane::{
        Lane,
        Standing, //
    },
    memory::Frame,
    outgoing::{
        Message,
        Outgoing, //
    }, //
};

/// What can be known of a flow. The hardware does not show whether it is stopped.
pub(crate) struct FlowState {
    pub(crate) flow: Flow,
    pub(crate) queued: usize,
    pub(crate) stalled: Delta,
}

struct State {
    table: Table,
    /// One for each entry of the table.
    lanes: KVec<Lane>,
    outgoing: Outgoing,
}

impl State {
    /// Returns the flow entry for `id`, which is its own if that can be had.
    #[inline]
    fn entry(&mut self, id: u16) -> usize {
        if let Some(entry) = self.table.find(id) {
            return entry;
        }
        // In a queue of its own, a message could overtake one that is in the shared queue.
        if self.outgoing.may_be_sharing(id) {
            return OTHERS;
        }
        let is_idle = |entry: usize| self.lanes.get(entry).is_some_and(Lane::is_idle);
        self.table.assign(id, is_idle).unwrap_or(OTHERS)
    }

    fn restart(&mut self) {
        for lane in &mut self.lanes {
            lane.abandon(&mut self.outgoing);
        }
        self.table.program();
    }
}

#[pin_data]
pub(crate) struct Scheduler {
    hardware: Arc<Hardware>,
    #[pin]
    state: SpinLockIrq<State>,
}

impl Scheduler {
    #[inline(never)]
    pub(crate) fn new(hardware: Arc<Hardware>) -> Result<Arc<Self>> {
        let mut lanes = KVec::new();
        for number in 0..FLOWS {
            lanes.push(Lane::new(&hardware, number)?, GFP_KERNEL)?;
        }
        let state = State {
            table: Table::new(hardware.clone()),
            lanes,
            outgoing: Outgoing::new(hardware.memory.frames(), hardware.board.large_ids)?,
        };
        let init = pin_init!(Self {
            hardware,
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Programs a unit that has been reset, and fails the messages that it had.
    pub(crate) fn restart(&self) {
        self.state.lock().restart();
    }

    pub(crate) fn open(&self, mailbox: usize, link: Arc<LinkState>) {
        self.state.lock().outgoing.set_link(mailbox, Some(link));
    }

    /// Begins to take a mailbox's messages out of the queues.
    pub(crate) fn close(&self, mailbox: usize) {
        let state = &mut *self.state.lock();
        state.outgoing.set_link(mailbox, None);
        for lane in &mut state.lanes {
            lane.withdraw(&state.outgoing);
        }
    }

    /// Queues the message whose payload is in `frame`.
    pub(crate) fn send(&self, frame: Frame, mut message: Message, link: &LinkState) -> Result {
        let state = &mut *self.state.lock();
        let entry = state.entry(message.destination);
        let lane = state.lanes.get_mut(entry).ok_or(EIO)?;
        message.shares_queue = entry == OTHERS;
        state.outgoing.add(frame, message);
        lane.send(frame, &mut state.outgoing, link);
        Ok(())
    }

    /// Serves the queues that have a bit in `queues`, and returns whether any had a cause.
    pub(crate) fn interrupt(&self, queues: u32) -> bool {
        let state = &mut *self.state.lock();
        let mut found = false;
        for (number, lane) in state.lanes.iter_mut().enumerate() {
            found |= queues & (1 << number) != 0 && lane.interrupt(&mut state.outgoing);
        }
        found
    }

    /// Looks after every queue, and reports a mailbox's results.
    ///
    /// Returns how soon to call again, unless the mailbox has no message left.
    pub(crate) fn reap(
        &self,
        mailbox: usize,
        link: &LinkState,
        finished: Finished<'_>,
    ) -> Option<Delta> {
        let (timing, state) = (link.timing(), &mut *self.state.lock());
        let State {
            lanes,
            outgoing,
            table,
        } = state;
        let (mut overdue, mut stalled, mut moving) = (false, false, false);
        for lane in lanes.iter_mut().filter(|lane| !lane.is_idle()) {
            lane.supervise(outgoing, link, &timing);
            match lane.standing(outgoing, &timing) {
                Standing::Clear => {}
                Standing::Moving => moving = true,
                Standing::Stalled => stalled = true,
                Standing::Overdue => overdue = true,
            }
        }

        // A reset ends the oldest message of every queue. So those that have stalled are first
        // left to end or to run out of patience, and then the rest are recalled.
        if overdue && !stalled && !moving {
            self.hardware.statistics.count(Counter::UnitRestarts);
            self.hardware.reset(Unit::Transmit);
            lanes
                .iter_mut()
                .for_each(|lane| lane.cut_off(outgoing, &timing));
            table.program();
            overdue = false;
        }
        let mut again = timing.timeout;
        for lane in lanes.iter_mut().filter(|lane| !lane.is_idle()) {
            if overdue && !stalled {
                lane.recall();
            }
            lane.proceed(
                outgoing,
                !link.is_up() || (overdue && (!stalled || lane.is_careful())),
            );
            again = lane.next_look().map_or(again, |soon| soon.min(again));
        }

        while let Some((slot, result)) = outgoing.take_result(mailbox) {
            finished(&[slot], result);
        }
        (outgoing.queued(mailbox) != 0).then_some(again)
    }

    /// Returns the flow entry whose Xoff a request for `id` has to obey.
    pub(crate) fn entry(&self, id: u16) -> usize {
        self.state.lock().entry(id)
    }

    pub(crate) fn count_xoff(&self, entry: usize) {
        self.state.lock().table.count_xoff(entry);
    }

    /// Keeps an entry for `id` until it is unpinned. Fails with `EBUSY` if none can be had now.
    pub(crate) fn pin(&self, id: u16, weight: u8) -> Result {
        if id >= unassigned_id(self.hardware.board.large_ids) || !Table::is_weight(weight) {
            return Err(EINVAL);
        }
        let mut state = self.state.lock();
        match state.entry(id) {
            OTHERS => return Err(EBUSY),
            entry => state.table.pin(entry, Some(weight)),
        }
        Ok(())
    }

    /// Fails with `ENOENT` unless `id` is pinned.
    pub(crate) fn unpin(&self, id: u16) -> Result {
        let table = &mut self.state.lock().table;
        let is_pin = |flow: &Flow| flow.id == Some(id) && flow.pinned.is_some();
        let entry = table.flows().iter().position(is_pin).ok_or(ENOENT)?;
        table.pin(entry, None);
        Ok(())
    }

    pub(crate) fn flow(&self, entry: usize) -> Option<FlowState> {
        let state = self.state.lock();
        let lane = state.lanes.get(entry)?;
        Some(FlowState {
            flow: *state.table.flows().get(entry)?,
            queued: lane.queued(),
            stalled: lane.stalled(),
        })
    }
}
