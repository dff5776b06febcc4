// SPDX-License-Identifier: GPL-2.0

//! Interrupt handlers.

mod storm;

use kernel::{
    prelude::*,
    sync::Arc, //
};
use srio_support::{
    dev_warn_ratelimited,
    Attached, //
};

use self::storm::{
    Guard,
    Storms, //
};
use crate::{
    hub::Hub,
    statistics::Counter, //
};

/// A controller's requested lines. Dropping this waits for their handlers.
pub(crate) struct Interrupts {
    _handlers: KVec<Attached>,
    _storm_timers: [Attached; 2],
}

/// Requests all of the controller's lines.
#[inline(never)]
pub(crate) fn request_all(hub: &Arc<Hub>) -> Result<Interrupts> {
    let lines = || (0..).map_while(|index| hub.controller.line(index));
    let storms = Storms::new(lines().map(|(line, _)| line))?;
    let storm_timers = storms.start()?;

    let mut handlers = KVec::new();
    for (index, (line, name)) in lines().enumerate() {
        let handler = {
            let (hub, guard) = (hub.clone(), Guard::new(&storms, &line));
            move || {
                if guard.masks_after(hub.controller.interrupt(index, &hub)) {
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
        handlers.push(handler, GFP_KERNEL)?;
    }
    Ok(Interrupts {
        _handlers: handlers,
        _storm_timers: storm_timers,
    })
}
