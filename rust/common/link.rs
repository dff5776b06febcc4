// SPDX-License-Identifier: GPL-2.0

//! What recovery knows of a link, for all who send on it.

use kernel::{
    time::ClockSource,
    workqueue, //
};
use srio_link::{
    Port,
    Setting,
    Settings, //
};
use srio_support::{
    lock::read_once,
    new_work,
    prelude::*,
    work::Work, //
};

use crate::{
    deadline::Deadline,
    doubt::{
        Doubt,
        Doubts, //
    },
    slots::{
        Inquiry,
        Slots, //
    }, //
};

/// How long past its own time-outs a controller has to end a request.
const MARGIN_US: u32 = 20_000;

/// How long a request may take.
#[derive(Clone, Copy)]
pub struct Timing {
    /// How long a caller waits for an answer.
    pub timeout: Delta,
    /// How long after a request its answer may still come.
    pub life: Delta,
    /// How much of that is left when the hardware gives up. Nothing like it may be sent meanwhile.
    pub rest: Delta,
    /// The longest that working hardware is kept by one request, its rest included.
    pub longest: Delta,
}

impl Timing {
    /// Returns the times that `settings` give on `port`.
    pub fn new(settings: &Settings, port: &dyn Port) -> Self {
        let life = settings.answer_life();
        let span = |micros: u32| Delta::from_micros(micros.into());
        Self {
            timeout: span(settings.get(Setting::ResponseTimeout)),
            life: span(life),
            rest: span(life - settings.hardware_timeout(port)),
            longest: span(settings.get(Setting::TimeToLive) + life + MARGIN_US),
        }
    }
}

/// The state of one port's link. Any context may use it.
pub struct LinkState {
    /// The index of the port in its controller.
    pub index: u8,
    /// The item that runs recovery.
    pub work: Arc<Work>,
    /// The tests of the link that senders have asked for.
    pub doubts: Arc<Doubts>,
    /// The ids whose answers may be to earlier requests.
    pub slots: Pin<KBox<Slots>>,
    up: Atomic<bool>,
    epoch: Atomic<u32>,
    changed_ns: Atomic<i64>,
    /// The parts of a [`Timing`]. A request that meets a change may get some of each, as it may
    /// from the hardware's timers.
    timing_us: [Atomic<u32>; 4],
}

impl LinkState {
    /// Creates the state of a link that is down, for ids up to `last_id`.
    pub fn new(index: u8, last_id: u16, timing: Timing) -> Result<Arc<Self>> {
        let recovery = new_work!(workqueue::system_highpri(), "srio_link")?;
        let this = Self {
            index,
            slots: Slots::new(last_id, recovery.clone())?,
            work: recovery,
            doubts: Doubts::new()?,
            up: Atomic::new(false),
            epoch: Atomic::new(0),
            changed_ns: Atomic::new(Monotonic::ktime_get()),
            timing_us: [const { Atomic::new(0) }; 4],
        };
        this.set_timing(timing);
        Ok(Arc::new(this, GFP_KERNEL)?)
    }

    /// Whether clients may use the link.
    #[inline]
    pub fn is_up(&self) -> bool {
        read_once(&self.up)
    }

    /// Opens or closes the link to clients. Calls must not overlap.
    pub fn set_up(&self, up: bool) {
        if self.is_up() != up {
            self.changed_ns.store(Monotonic::ktime_get(), Relaxed);
            self.up.store(up, Relaxed);
            self.epoch.add(1, Relaxed);
        }
    }

    /// A number that changes whenever packets under way may have been lost.
    #[inline]
    pub fn epoch(&self) -> u32 {
        read_once(&self.epoch)
    }

    /// For how long the link has not been up.
    pub fn outage(&self) -> Delta {
        if self.is_up() {
            return Delta::ZERO;
        }
        Delta::from_nanos(Monotonic::ktime_get().saturating_sub(self.changed_ns.load(Relaxed)))
    }

    /// How long a request may take.
    #[inline]
    pub fn timing(&self) -> Timing {
        let span = |micros| Delta::from_micros(read_once::<u32>(micros).into());
        let [timeout, life, rest, longest] = &self.timing_us;
        Timing {
            timeout: span(timeout),
            life: span(life),
            rest: span(rest),
            longest: span(longest),
        }
    }

    /// Takes note of new settings.
    pub fn set_timing(&self, timing: Timing) {
        let spans = [timing.timeout, timing.life, timing.rest, timing.longest];
        for (micros, span) in self.timing_us.iter().zip(spans) {
            micros.store(span.as_micros_ceil() as u32, Relaxed);
        }
    }

    /// Asks for the link to be tested, after a request has had no answer. Makes `id` a suspect.
    pub fn doubt(&self, id: Option<u16>) -> Doubt {
        let doubt = self.doubts.raise(id);
        self.work.kick();
        doubt
    }

    /// Whether the switch may still have a request for `id` that was given up. A new one would wait
    /// behind that, and could get its answer.
    #[inline]
    pub fn suspects(&self, id: u16) -> bool {
        self.doubts.concern(id) || (self.slots.is_missing(id) && self.slots.missing_must_wait())
    }

    /// Takes note of the slots that are `empty`, which ends `look`. Calls must not overlap.
    pub fn note_slots(&self, empty: u32, look: Option<u32>) {
        // A card that has only just booted may take no packets yet, which a doubt finds out.
        let drain = || (Deadline::after(self.timing().life), self.doubt(None));
        self.slots.note(empty, look, drain);
    }

    /// Returns whether the answer that has come can be believed, once that is known.
    ///
    /// Only a success or a RETRY proves that the card `has_spoken`: a controller can fail by itself.
    #[cold]
    pub fn verdict(&self, inquiry: &mut Inquiry, has_spoken: bool) -> Option<bool> {
        self.slots.verdict(inquiry, has_spoken, self.is_up())
    }
}
