// SPDX-License-Identifier: GPL-2.0

//! Interrupt handlers, and what is done about a line that is stuck.

use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc, //
    },
    time::Delta, //
};
use srio_support::{
    dev_warn_ratelimited,
    irq::Reason,
    timer::Timer,
    Attached, //
};

use crate::{
    hub::Hub,
    statistics::Counter, //
};

/// A line that fires this many times running with nothing to do is masked for a while.
const IDLE_LIMIT: u32 = 100;
const REST: Delta = Delta::from_millis(20);

/// A requested line. Dropping it waits for its handler.
pub(crate) struct Interrupt {
    _handler: Attached,
    _unmask: Attached,
}

/// Requests all of the controller's lines.
#[inline(never)]
pub(crate) fn request_all(hub: &Arc<Hub>) -> Result<KVec<Interrupt>> {
    let mut interrupts = KVec::new();
    while let Some((line, name)) = hub.controller.line(interrupts.len()) {
        let index = interrupts.len();
        let timer = Timer::new()?;
        let unmask = {
            let line = line.clone();
            timer.attach(move || line.set_masked(Reason::Storm, false))?
        };

        let handler = {
            let (hub, line, idle) = (hub.clone(), line.clone(), Atomic::new(0u32));
            move || {
                if hub.controller.interrupt(index, &hub) {
                    idle.store(0, Relaxed);
                } else if idle.fetch_add(1, Relaxed) >= IDLE_LIMIT {
                    idle.store(0, Relaxed);
                    line.set_masked(Reason::Storm, true);
                    timer.start(REST);
                    hub.statistics.count(Counter::StuckInterrupts);
                    let dev = hub.statistics.dev();
                    dev_warn_ratelimited!(dev, "interrupt {name} is stuck; masking it for now\n");
                }
            }
        };
        let handler = line.attach(name, handler).inspect_err(|error| {
            dev_err!(
                hub.statistics.dev(),
                "cannot request interrupt {name}: {error:?}\n"
            );
        })?;

        let interrupt = Interrupt {
            _handler: handler,
            _unmask: unmask,
        };
        interrupts.push(interrupt, GFP_KERNEL)?;
    }
    Ok(interrupts)
}
