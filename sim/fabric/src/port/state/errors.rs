// SPDX-License-Identifier: GPL-2.0

//! The error registers.

use crate::{Frame, Idle, Time};

const CAPTURE_VALID: u32 = 0x1;
const SYMBOL_DELIMITER: u32 = 0x1c;

/// What an error was found in.
#[derive(Clone, Copy)]
pub enum Capture<'a> {
    Frame(&'a Frame),
    Symbol(u64),
    Nothing,
}

pub struct Errors {
    pub detect: u32,
    pub rate_enable: u32,
    pub attributes: u32,
    pub capture: [u32; 4],
    pub bias: u8,
    /// Chooses how far the counter may pass the failed threshold.
    pub recovery: u8,
    pub peak: u8,
    pub counter: u8,
    pub leaked_at: Time,
    pub failed: u8,
    pub degraded: u8,
}

impl Default for Errors {
    fn default() -> Self {
        Self {
            detect: 0,
            rate_enable: 0,
            attributes: 0,
            capture: [0; 4],
            bias: 0x80,
            recovery: 0,
            peak: 0,
            counter: 0,
            leaked_at: 0,
            failed: 0xff,
            degraded: 0xff,
        }
    }
}

impl Errors {
    pub fn is_failing(&self) -> bool {
        self.failed != 0 && self.counter >= self.failed
    }

    /// Takes off the counter what the bias has leaked since it was last looked at.
    pub fn leak(&mut self, now: Time) {
        if self.bias == 0 {
            return;
        }
        let period = 1_000_000 * 10u64.pow(self.bias.trailing_zeros());
        let periods = (now - self.leaked_at) / period;
        self.leaked_at += periods * period;
        self.counter = self
            .counter
            .saturating_sub(periods.try_into().unwrap_or(u8::MAX));
    }

    pub fn ceiling(&self) -> u8 {
        match [2, 4, 16].get(usize::from(self.recovery)) {
            Some(&margin) if self.failed != 0 => self.failed.saturating_add(margin),
            _ => u8::MAX,
        }
    }

    pub fn capture(&mut self, bit: u32, capture: Capture, idle: Idle) {
        if self.attributes & CAPTURE_VALID != 0 {
            return;
        }
        self.capture = [0; 4];
        let kind = match capture {
            Capture::Frame(frame) => {
                for (word, bytes) in self.capture.iter_mut().zip(frame.0.as_chunks().0) {
                    *word = u32::from_be_bytes(*bytes);
                }
                0
            }
            Capture::Symbol(bits) if idle == Idle::One => {
                self.capture[0] = SYMBOL_DELIMITER << 24 | bits as u32;
                2
            }
            Capture::Symbol(bits) => {
                self.capture[0] = SYMBOL_DELIMITER << 24 | (bits >> 24) as u32;
                self.capture[1] = (bits as u32) << 8 | SYMBOL_DELIMITER;
                3
            }
            Capture::Nothing => 4,
        };
        self.attributes = kind << 29 | bit.leading_zeros() << 24 | CAPTURE_VALID;
    }
}
