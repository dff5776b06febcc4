// SPDX-License-Identifier: GPL-2.0

//! Takes the log's records, and throttles the sources that flood it.

use super::finding::What;
use super::{flood, state::Watch};
use crate::fabric::cps::Origin;
use anyhow::Result;
use srioctl::event::{Body, Event, TAG_DEVICE};

impl Watch<'_> {
    /// Takes note of `event`, and returns whether it should be shown.
    fn hear(&mut self, event: &Event) -> Result<bool> {
        let (switch, origin) = match &event.body {
            Body::PortWrite { report, .. } => {
                let index = self
                    .senders
                    .get(&(report.tag & TAG_DEVICE))
                    .copied()
                    .flatten();
                let index = index.filter(|index| self.switches.0.contains_key(index));
                if let Some(switch) = index.and_then(|index| self.switches.0.get_mut(&index)) {
                    switch.hear(report);
                }
                (index, Origin::new(report.class, report.port))
            }
            // The host's own errors include those of the sweeps, so they must not cause more.
            Body::Error { .. } => return Ok(true),
            // A ring of failed messages says nothing new about the switches.
            Body::Undelivered { .. } => return Ok(true),
            Body::Gap { .. } => {
                self.sweep_wanted = true;
                return Ok(self.floods.admit_gap());
            }
            other => {
                if let Body::Link { state, .. } = other {
                    self.note_host_link(state);
                }
                self.sweep_wanted = true;
                return Ok(true);
            }
        };
        let source = flood::Source { switch, origin };
        let shown = match self.floods.count(source, event.time_ns) {
            flood::Verdict::Admitted => true,
            flood::Verdict::Suppressed => false,
            flood::Verdict::Throttled(hold) => {
                if let Some(switch) = switch.and_then(|index| self.switches.0.get_mut(&index)) {
                    switch.throttle(origin)?;
                }
                self.tell(source.switch, What::throttled(origin, hold))?;
                false
            }
        };
        match switch.and_then(|index| self.switches.0.get_mut(&index)) {
            Some(switch) => switch.is_due |= shown,
            None => self.sweep_wanted |= shown,
        }
        Ok(shown)
    }

    /// Takes one batch, so that a flood cannot keep the sweeps from running.
    pub(super) fn take_events(&mut self) -> Result<()> {
        let decoder = self.decoder.clone();
        for record in self.log.read()? {
            let event = decoder.decode(&record);
            if self.hear(&event)? {
                self.output.event(&event)?;
            }
        }
        Ok(())
    }

    pub(super) fn release(&mut self, everything: bool) -> Result<()> {
        let released = self.floods.release(everything);
        // The switches first: printing can fail.
        for (source, _) in &released {
            if let Some(switch) = source
                .switch
                .and_then(|index| self.switches.0.get_mut(&index))
            {
                switch.release(source.origin)?;
            }
        }
        for (source, counts) in released {
            self.tell(source.switch, What::released(source.origin, counts))?;
        }
        Ok(())
    }
}
