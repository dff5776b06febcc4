// SPDX-License-Identifier: GPL-2.0

//! One end of an LP-Serial link.
//!
//! A port touches nothing outside itself. It is told the time and what arrived, and leaves a list
//! of [`Action`]s for the fabric to carry out.

mod bits;
mod errors;
mod input;
mod output;
mod recovery;
mod registers;
mod state;

use std::collections::VecDeque;

pub use bits::{control, detect, status};

use crate::queue::Alarm;
use crate::{Frame, Idle, Order, Profile, Symbol, Time};
use state::errors::Errors;
use state::input::Input;
use state::output::Output;

/// From the last bit leaving one port to the other port acting on it.
const LATENCY: Time = 60;

/// What a port tells its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The link trained. Links that are up from the start give no notice.
    Up,
    Down,
    /// A packet was acknowledged or dropped, so there is room for another.
    Left {
        tag: Option<u64>,
        accepted: bool,
    },
    /// Bits were set in the error detect register; the `fresh` ones had been clear.
    Detected {
        bits: u32,
        fresh: u32,
    },
    Degraded,
    Failed,
    PortError,
    /// A packet outlived the time to live.
    Expired,
    RetryLimit,
    /// The fourth reset-device request in a row arrived.
    ResetRequested,
}

/// What travels on a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    /// With the number of switches that it has crossed, which is on no real wire.
    Frame(Frame, u16),
    Symbol(u64),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Transmit {
        item: Item,
        arrival: Time,
    },
    Deliver(Frame, u16),
    Notify(Notice),
    /// Call [`Port::run`] at this time.
    Wake(Time),
    Retrain,
}

/// How a port's lanes are set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Serdes {
    /// Strapped to suit the link.
    Automatic,
    Off,
    /// The link trains only if this is its rate.
    On {
        lanes: u8,
        megabaud: u64,
    },
}

/// The outcome of training.
#[derive(Clone, Copy)]
pub(crate) struct Training {
    pub lanes: u8,
    /// The lane that a 1x link runs on: 0 or 2.
    pub first_lane: u8,
    /// Picoseconds for one byte.
    pub byte_time: u64,
    pub idle: Idle,
}

/// What the board has made of a port's link. No reset changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wiring {
    pub lanes: u8,
    pub megabaud: u64,
    /// The best that both ends support.
    pub idle: Idle,
}

impl Default for Wiring {
    fn default() -> Self {
        Self {
            lanes: 4,
            megabaud: 3125,
            idle: Idle::One,
        }
    }
}

impl Wiring {
    /// Revision 1 has no 2x, and only IDLE2 marks a 4x port as a later one.
    pub fn supports_2x(self) -> bool {
        self.lanes == 2 || self.lanes == 4 && self.idle == Idle::Two
    }

    pub fn needs_idle2(self) -> bool {
        self.megabaud > 5500
    }
}

/// Totals since the fabric was built. No reset clears them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counters {
    pub sent: u64,
    pub received: u64,
    pub dropped: u64,
    pub retries: u64,
    pub errors: u64,
    pub reset_requests: u64,
    /// Writes to the port's LP-Serial registers.
    pub register_writes: u64,
    /// When the link last came up.
    pub trained_at: Time,
}

pub struct Port {
    pub(crate) now: Time,
    pub(crate) profile: Profile,
    pub(crate) link_timeout: Option<Time>,
    /// The size of the fabric, by which endless resends are paced.
    pub(crate) fabric_links: usize,
    pub(crate) actions: VecDeque<Action>,
    pub(crate) counters: Counters,
    /// A fault: every packet is answered with a retry.
    pub(crate) stalled: bool,
    pub(crate) wiring: Wiring,
    /// As the link last trained.
    pub(crate) idle: Idle,
    /// What the port offers at the next training.
    pub(crate) idle2_enabled: bool,
    pub(crate) serdes: Serdes,
    training: Option<Training>,
    control: u32,
    /// When lockout was last set.
    locked_at: Time,
    /// The write-one-to-clear bits of the status register.
    sticky: u32,
    link_request: u32,
    link_response: u32,
    input: Input,
    output: Output,
    errors: Errors,
    /// The picosecond at which the last byte sent will have left.
    wire_free: u64,
    pace_alarm: Alarm,
    timeout_alarm: Alarm,
}

impl Port {
    pub(crate) fn new(profile: Profile, wiring: Wiring) -> Self {
        let enables = control::INPUT_ENABLE | control::OUTPUT_ENABLE;
        Self {
            now: 0,
            profile,
            link_timeout: None,
            fabric_links: 0,
            actions: VecDeque::new(),
            counters: Counters::default(),
            stalled: false,
            wiring,
            idle: wiring.idle,
            idle2_enabled: wiring.idle == Idle::Two,
            serdes: Serdes::Automatic,
            training: None,
            control: if profile.ports_enabled { enables } else { 0 },
            locked_at: 0,
            sticky: 0,
            link_request: 0,
            link_response: 0,
            input: Input::default(),
            output: Output::default(),
            errors: Errors::default(),
            wire_free: 0,
            pace_alarm: Alarm::default(),
            timeout_alarm: Alarm::default(),
        }
    }

    /// Returns every register to its power-on value, forgets all packets and retrains.
    pub(crate) fn power_on(&mut self) {
        let Self {
            now,
            counters,
            stalled,
            ..
        } = *self;
        *self = Self {
            now,
            counters,
            stalled,
            ..Self::new(self.profile, self.wiring)
        };
        self.actions.push_back(Action::Retrain);
    }

    /// Drops all packets, zeroes the ackIDs, ends the stopped states and retrains. Settings stay.
    pub fn reset(&mut self) {
        self.discard_all();
        self.force_ackids(0, 0);
        self.input.resume();
        self.retrain();
    }

    pub fn retrain(&mut self) {
        self.actions.push_back(Action::Retrain);
    }

    pub fn set_serdes(&mut self, serdes: Serdes) {
        if std::mem::replace(&mut self.serdes, serdes) != serdes {
            self.retrain();
        }
    }

    pub fn is_up(&self) -> bool {
        self.training.is_some()
    }

    /// Lanes in use; 0 while the link is down.
    pub fn lanes(&self) -> u8 {
        self.training.map_or(0, |training| training.lanes)
    }

    pub(crate) fn set_profile(&mut self, profile: Profile) {
        self.profile = profile;
        self.control &= self.control_writable();
    }

    pub(crate) fn set_training(&mut self, training: Option<Training>) {
        let was_up = self.is_up();
        self.training = training;
        if let Some(Training { idle, .. }) = training {
            self.idle = idle;
            self.input.expected &= idle.largest_ackid();
            self.output.outstanding &= idle.largest_ackid();
        }
        if was_up && !self.is_up() {
            self.lose_link();
            self.notify(Notice::Down);
        } else if !was_up && self.is_up() {
            self.counters.trained_at = self.now;
            self.notify(Notice::Up);
        }
    }

    pub(crate) fn receive(&mut self, item: Item) {
        match item {
            Item::Frame(frame, crossed) => self.receive_frame(frame, crossed),
            Item::Symbol(bits) => self.receive_symbol(bits),
        }
    }

    /// Sends any symbol, outside the state machines. It is lost if the link is down.
    pub fn send_symbol(&mut self, symbol: Symbol) {
        let Some(training) = self.training else {
            return;
        };
        let arrival = if symbol.order == Order::Nothing {
            // An answer rides on a delimiter or inside a packet, so it waits for neither.
            self.now + (self.idle.symbol_bytes() * training.byte_time).div_ceil(1000) + LATENCY
        } else {
            self.occupy_wire(training, self.idle.symbol_bytes())
        };
        self.actions.push_back(Action::Transmit {
            item: Item::Symbol(symbol.encode(self.idle)),
            arrival,
        });
    }

    fn wire_free_at(&self) -> Time {
        self.wire_free.div_ceil(1000)
    }

    /// Books the wire for `bytes` and returns when they will have arrived.
    fn occupy_wire(&mut self, training: Training, bytes: u64) -> Time {
        // Back-to-back packets keep their fractions of a nanosecond, or the rate would be off.
        if self.now > self.wire_free_at() {
            self.wire_free = self.now.saturating_mul(1000);
        }
        self.wire_free = self.wire_free.saturating_add(bytes * training.byte_time);
        self.wire_free_at() + LATENCY
    }

    fn notify(&mut self, notice: Notice) {
        self.actions.push_back(Action::Notify(notice));
    }

    fn has(&self, control_bit: u32) -> bool {
        self.control & control_bit != 0
    }
}
