// SPDX-License-Identifier: GPL-2.0

//! The cards' reads, writes and atomics on the host's memory, through an inbound window.

use testkit::mapping::Window;
use testkit::pattern;
use testkit::sim::{count, field};

use crate::card::{crc32, hex};
use crate::plan::{Path, Plan};
use crate::rig::{MEMORY, Port, Rig};
use crate::stream::{Errand, Evidence, Stream, fresh_seeds};
use crate::verdict::Verdict;
use testkit::random::Random;

/// Each visit of a round has a slot of its own.
const SLOT: usize = 1024;
const SIZE: usize = 8 * SLOT;

enum Visit {
    Write { seed: u32, length: usize },
    Read { length: usize },
    Increment,
}

pub struct Visitors<'a> {
    rig: &'a Rig,
    port: &'a Port,
    window: Window,
    /// What the window holds between rounds.
    resting: Vec<u8>,
    sent: Vec<(Errand, Visit)>,
}

// SAFETY: The window's mapping belongs to the process, and nothing else refers to it.
unsafe impl Send for Visitors<'_> {}

impl<'a> Visitors<'a> {
    pub fn open(rig: &'a Rig, port: &'a Port) -> Self {
        let window = Window::inbound(&port.mport, MEMORY, SIZE).expect("inbound window");
        let resting = pattern(fresh_seeds(1), SIZE);
        for offset in (0..SIZE).step_by(4) {
            window.store(offset, word(&resting, offset));
        }
        Self {
            rig,
            port,
            window,
            resting,
            sent: Vec::new(),
        }
    }
}

fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[offset / 4])
}

impl Stream for Visitors<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        let card = plan.card(self.port, random);
        let ends = format!("{card} {}", self.rig.host_id);
        let address = MEMORY + (self.sent.len() * SLOT) as u64;
        let (seed, length) = (fresh_seeds(1), 4 * random.between(65, SLOT / 4));
        let (command, visit) = match random.below(3) {
            0 => (
                format!("write {ends} {address} {length} seed={seed}"),
                Visit::Write { seed, length },
            ),
            1 => (
                format!("read {ends} {address} {length}"),
                Visit::Read { length },
            ),
            _ => (format!("atomic {ends} inc {address}"), Visit::Increment),
        };
        self.sent
            .push((Errand::run(command, 1, Path::ToHost(card), plan), visit));
    }

    fn judge(&mut self, plan: &Plan, _: &mut Evidence, verdict: &mut Verdict) {
        for (offset, (errand, visit)) in (0..).step_by(SLOT).zip(self.sent.drain(..)) {
            errand.account("inbound-memory", plan, verdict);
            let (old, failed) = (&self.resting[offset..], errand.failed());
            let (answered_well, new) = match visit {
                Visit::Write { seed, length } => (true, pattern(seed, length)),
                Visit::Read { length } => (
                    failed || hex(field(&errand.reply, "crc32")) == crc32(&old[..length]),
                    Vec::new(),
                ),
                Visit::Increment => (
                    failed || count(&errand.reply, "value") == word(old, 0).into(),
                    word(old, 0).wrapping_add(1).to_be_bytes().into(),
                ),
            };
            let mut stored_well = true;
            for at in (0..new.len()).step_by(4) {
                let found = self.window.load(offset + at);
                stored_well &= found == word(&new, at) || failed && found == word(old, at);
                self.window.store(offset + at, word(old, at));
            }
            if !answered_well || !stored_well {
                verdict.object(format!(
                    "wrong bytes: `{}` gave {:?}",
                    errand.command, errand.reply
                ));
            }
        }
        let differs = |&offset: &usize| self.window.load(offset) != word(&self.resting, offset);
        if let Some(offset) = (0..SIZE).step_by(4).find(differs) {
            verdict.object(format!(
                "stray bytes: in the host's window at offset {offset:#x}"
            ));
        }
    }
}
