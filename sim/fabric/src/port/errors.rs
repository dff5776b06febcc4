// SPDX-License-Identifier: GPL-2.0

//! A port's part of the Error Management block: detection, capture and the error rate.

use super::state::errors::Capture;
use super::{Notice, Port, detect, status};

impl Port {
    pub(super) fn detect(&mut self, bit: u32, capture: Capture) {
        self.counters.errors += 1;
        if self.errors.rate_enable & bit != 0 {
            self.errors.capture(bit, capture, self.idle);
        }
        self.set_detect(self.errors.detect | bit, bit);
    }

    /// Shows a vendor's error in the detect register, and in the error rate if it is `counted`.
    pub(crate) fn detect_vendor_error(&mut self, counted: bool) {
        self.errors.detect |= detect::VENDOR;
        if counted && self.errors.rate_enable & detect::VENDOR != 0 {
            self.count_error();
        }
    }

    /// Sets Failed for a cause other than the error rate.
    pub(crate) fn fail(&mut self) {
        self.sticky |= status::FAILED;
    }

    pub(crate) fn detected(&self) -> u32 {
        self.errors.detect
    }

    fn set_detect(&mut self, value: u32, bits: u32) {
        let [value, bits] = [value, bits].map(|word| word & self.profile.detectable);
        let fresh = bits & !self.errors.detect;
        self.errors.detect = value;
        if bits != 0 {
            self.notify(Notice::Detected { bits, fresh });
        }
        if bits & self.errors.rate_enable != 0 {
            self.count_error();
        }
    }

    fn count_error(&mut self) {
        let errors = &mut self.errors;
        errors.leak(self.now);
        if errors.counter >= errors.ceiling() {
            return;
        }
        errors.counter += 1;
        errors.peak = errors.peak.max(errors.counter);
        if self.errors.counter == self.errors.degraded {
            self.sticky |= status::DEGRADED;
            self.notify(Notice::Degraded);
        }
        if self.errors.counter == self.errors.failed {
            self.sticky |= status::FAILED;
            self.notify(Notice::Failed);
        }
    }

    /// `offset` counts from the port's detect register.
    pub(crate) fn read_errors(&mut self, offset: u32) -> u32 {
        let errors = &mut self.errors;
        errors.leak(self.now);
        match offset {
            0x00 => errors.detect,
            0x04 => errors.rate_enable,
            0x08 => errors.attributes,
            0x0c..0x1c => errors.capture[(offset as usize - 0x0c) / 4],
            0x28 => u32::from_be_bytes([errors.bias, errors.recovery, errors.peak, errors.counter]),
            0x2c => u32::from_be_bytes([errors.failed, errors.degraded, 0, 0]),
            _ => 0,
        }
    }

    pub(crate) fn write_errors(&mut self, offset: u32, value: u32) {
        let errors = &mut self.errors;
        match offset {
            0x00 => self.set_detect(value, value),
            0x04 => errors.rate_enable = value,
            0x08 => errors.attributes = value,
            0x0c..0x1c => errors.capture[(offset as usize - 0x0c) / 4] = value,
            0x28 => {
                [errors.bias, errors.recovery, errors.peak, errors.counter] =
                    (value & 0xff03_ffff).to_be_bytes();
                errors.leaked_at = self.now;
            }
            0x2c => [errors.failed, errors.degraded, _, _] = value.to_be_bytes(),
            _ => {}
        }
    }
}
