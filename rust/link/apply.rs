// SPDX-License-Identifier: GPL-2.0

//! Puts the settings into a port's registers, and keeps them there.

use crate::{
    errors,
    regs::{self, control},
    settings::DRAIN,
    storm::Source,
    Audit, Port, Setting, Settings,
};

impl Settings {
    /// For how many microseconds the hardware of `port` waits for a response.
    pub fn hardware_timeout(&self, port: &dyn Port) -> u32 {
        if port.holds_requests() {
            self.answer_life()
        } else {
            self.get(Setting::ResponseTimeout)
        }
    }

    /// The value of [`regs::RESPONSE_TIMEOUT`].
    pub fn response_register(&self, port: &dyn Port) -> u32 {
        regs::timeout(port.response_ticks(self.hardware_timeout(port)))
    }

    /// Programs the port and unmasks its error interrupts.
    pub(crate) fn apply(&self, port: &dyn Port) {
        let audit = &mut Audit::default();
        self.keep_timers(port, audit);
        self.keep_own(port, audit);
        for source in Source::ALL {
            source.unmask(port, self);
        }
    }

    /// Keeps the time-outs, which the ports of a controller share.
    pub(crate) fn keep_timers(&self, port: &dyn Port, audit: &mut Audit) {
        let link = regs::timeout(port.link_ticks(self.get(Setting::LinkTimeout)));
        let response = self.response_register(port);
        for (register, value) in [
            (regs::LINK_TIMEOUT, link),
            (regs::RESPONSE_TIMEOUT, response),
        ] {
            audit.keep(
                port,
                port.layout().offset(register),
                regs::timeout(u32::MAX),
                value,
            );
        }
    }

    /// Keeps the settings that each port has for itself.
    pub(crate) fn keep_own(&self, port: &dyn Port, audit: &mut Audit) {
        let layout = port.layout();
        audit.keep(
            port,
            layout.offset(regs::RATE_ENABLE),
            errors::mask(errors::PHYSICAL),
            self.get(Setting::CountedErrors),
        );
        audit.keep(
            port,
            layout.offset(regs::CONTROL),
            DRAIN | control::CHECKING_OFF | control::WIDTH_OVERRIDE,
            self.get(Setting::FailedPolicy)
                | (self.get(Setting::WidthOverride) << control::WIDTH_OVERRIDE_SHIFT),
        );
        port.configure(self, audit);
    }
}
