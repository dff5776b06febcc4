// SPDX-License-Identifier: GPL-2.0

//! The folder `c645x` in sysfs: interrupt pacing and the flow table.

use kernel::fmt;
use srio_hal::prelude::*;
use srio_support::sysfs::{
    self,
    Directory,
    Mode, //
};

use crate::{
    flows::OTHERS,
    interrupts::Interrupts,
    scheduler::Scheduler, //
};

#[derive(Clone, Copy)]
pub(crate) enum File {
    Pacing,
    Flows,
    Pin,
    Unpin,
}

const FILES: [(File, &str, Mode); 4] = [
    (File::Pacing, "pacing_us", Mode::ReadWrite),
    (File::Flows, "flows", Mode::ReadOnly),
    (File::Pin, "pin", Mode::WriteOnly),
    (File::Unpin, "unpin", Mode::WriteOnly),
];

pub(crate) struct Files {
    pub(crate) interrupts: Arc<Interrupts>,
    pub(crate) scheduler: Arc<Scheduler>,
}

impl Files {
    pub(crate) fn publish(self, port: &Directory) -> Result {
        port.add(
            c"c645x",
            &Arc::new(self, GFP_KERNEL)?,
            &mut FILES.into_iter(),
        )
    }

    fn show_flows(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        for (entry, state) in (0..).map_while(|entry| Some((entry, self.scheduler.flow(entry)?))) {
            match state.flow.id {
                Some(id) => out.write_fmt(fmt!("entry={entry} id={id:#06x}"))?,
                None if entry == OTHERS => out.write_fmt(fmt!("entry={entry} id=others"))?,
                None => continue,
            }
            out.write_fmt(fmt!(
                " pinned={} weight={} queued={} stalled_ms={} xoffs={}",
                u8::from(state.flow.pinned.is_some()),
                state.flow.weight(),
                state.queued,
                state.stalled.as_millis() as u32,
                state.flow.xoffs
            ))?;
            if entry != OTHERS {
                out.write_char('\n')?;
            }
        }
        Ok(())
    }
}

fn number<T: TryFrom<u32>>(word: &str) -> Result<T> {
    srio_link::parse_number(word)
        .and_then(|number| number.try_into().ok())
        .ok_or(EINVAL)
}

impl sysfs::Files for Files {
    type File = File;

    fn show(&self, file: File, out: &mut dyn fmt::Write) -> fmt::Result {
        match file {
            File::Pacing => out.write_fmt(fmt!("{}", self.interrupts.pacing_us())),
            File::Flows => self.show_flows(out),
            File::Pin | File::Unpin => Err(fmt::Error),
        }
    }

    fn store(&self, file: File, text: &str) -> Result {
        let mut words = text.split_ascii_whitespace();
        match (file, words.next(), words.next(), words.next()) {
            (File::Pacing, Some(micros), None, _) => self.interrupts.set_pacing_us(number(micros)?),
            (File::Pin, Some(id), weight, None) => self
                .scheduler
                .pin(number(id)?, weight.map_or(Ok(1), number)?),
            (File::Unpin, Some(id), None, _) => self.scheduler.unpin(number(id)?),
            _ => Err(EINVAL),
        }
    }
}
