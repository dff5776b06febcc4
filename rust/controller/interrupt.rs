// SPDX-License-Identifier: GPL-2.0

//! Interrupt handlers. A chip says why a line was raised; what is done about it is decided here.

mod storm;

use srio_hal::{
    prelude::*,
    Causes, //
};
use srio_support::irq::{
    Handler,
    Line, //
};

use self::storm::{
    Guard,
    Storms, //
};
use crate::hub::Hub;

/// A controller's requested lines. Dropping this waits for their handlers.
pub(crate) struct Interrupts {
    _polling: Option<Attached>,
    _handlers: KVec<Handler>,
    _storm_timers: [Attached; 2],
}

/// Serves `line`, and returns whether it had a cause and whether there was anything to do.
#[inline]
fn serve(hub: &Hub, line: usize, has_taken_port_writes: bool) -> (bool, bool) {
    let causes = hub.chip.begin_interrupt(line);
    let mut found = causes.progress;
    if causes.port_writes && !has_taken_port_writes {
        found |= hub.port_writes.as_ref().is_some_and(|it| it.interrupt());
    }
    if causes.errors {
        hub.links
            .iter()
            .for_each(|link| found |= hub.errors.interrupt(link));
    }
    if causes.doorbells {
        hub.doorbells.as_ref().inspect(|unit| unit.interrupt());
    }
    if causes.transfers {
        hub.transfers.iter().for_each(|port| port.wake());
    }
    let mut raised = causes.sent | causes.received;
    while let Some(mailbox) = hub.mailboxes.get(raised.trailing_zeros() as usize) {
        let bit = raised & raised.wrapping_neg();
        raised ^= bit;
        if causes.received & bit != 0 {
            found |= mailbox.inbox.service();
        } else {
            // A quick answer comes while its request's interrupt is being taken, and is the more
            // urgent of the two.
            mailbox.inbox.service_early();
        }
        found |= causes.sent & bit != 0 && mailbox.outbox.service();
    }
    let found = hub.chip.end_interrupt(line, causes, found);
    (causes != Causes::default(), found)
}

/// Requests all of the controller's `lines`, and has the chip poll for what they will not report.
#[inline(never)]
pub(crate) fn request_all(
    hub: &Arc<Hub>,
    lines: &[(Arc<Line>, &'static CStr)],
) -> Result<Interrupts> {
    let storms = Storms::new(lines.iter().map(|(line, _)| line.clone()))?;
    let storm_timers = storms.start()?;

    let mut handlers = KVec::new();
    for (index, &(ref line, name)) in lines.iter().enumerate() {
        let handler = {
            let (hub, guard) = (hub.clone(), Guard::new(&storms, line));
            let is_shared = line.is_shared();
            let urgent =
                (hub.port_writes.clone()).filter(|_| hub.chip.has_urgent_port_writes(index));
            move || {
                let took = urgent.as_ref().map(|it| it.interrupt());
                let (is_ours, found) = serve(&hub, index, took.is_some());
                let (is_ours, found) = (is_ours || took == Some(true), found || took == Some(true));
                if is_shared && !is_ours {
                    return false;
                }
                if guard.masks_after(found) {
                    hub.statistics.count(Counter::StuckInterrupts);
                    let dev = hub.statistics.dev();
                    dev_warn_ratelimited!(dev, "interrupt {name} is stuck; masking it for now\n");
                }
                true
            }
        };
        let handler = line.attach(name, handler).inspect_err(|error| {
            dev_err!(
                hub.statistics.dev(),
                "cannot request interrupt {name}: {error:?}\n"
            );
        })?;
        handlers.push(handler, GFP_KERNEL)?;
    }
    let polled = hub.clone();
    let poll = KBox::new(move || _ = serve(&polled, 0, false), GFP_KERNEL)?;
    Ok(Interrupts {
        _polling: hub.chip.start_polling(poll)?,
        _handlers: handlers,
        _storm_timers: storm_timers,
    })
}
