// SPDX-License-Identifier: GPL-2.0

//! DMA from the host: reads, writes, and the order of those that share a channel.

use testkit::transfer::Method;
use testkit::{Mport, errno, pattern, stat};

use crate::card::{AREA, READ_AREA, WRITE_AREA, crc32};
use crate::plan::{Path, Plan};
use crate::rig::{Card, Port};
use crate::stream::{Evidence, Stream, fresh_seeds};
use crate::verdict::Verdict;
use testkit::random::Random;

/// Six of the longest fit in an area.
const LONGEST: usize = 10_000;
/// Fills a read's buffer, which has `GUARD` more bytes at each end.
const UNWRITTEN: u8 = 0xa5;
const GUARD: usize = 19;

struct Write {
    data: Vec<u8>,
    method: Method,
    errno: i32,
}

/// Writes that were queued together, for a place that no other has in this round.
struct Place {
    card: Card,
    address: u64,
    writes: Vec<Write>,
}

struct Read {
    card: Card,
    address: u64,
    /// Kept until the round is over, to show what an engine writes after its time.
    buffer: Vec<u8>,
    /// What the card holds, and whether it may hold zeros instead.
    expected: Vec<u8>,
    or_zero: bool,
    errno: i32,
}

pub struct Transfers<'a> {
    port: &'a Port,
    mport: Mport,
    /// For each card, what its read area holds and its count of bytes written.
    cards: [(Vec<u8>, u64); 3],
    blank_crc: u32,
    /// Bytes of the write area that this round has used.
    used: usize,
    places: Vec<Place>,
    reads: Vec<Read>,
}

impl<'a> Transfers<'a> {
    pub fn open(port: &'a Port) -> Self {
        let prepare = |card: Card| {
            card.fill(READ_AREA, AREA, card.seed());
            (pattern(card.seed(), AREA), bytes_written(card))
        };
        Self {
            port,
            mport: Mport::open_id(port.id).expect("port"),
            cards: port.cards.map(prepare),
            blank_crc: crc32(&[0; AREA]),
            used: 0,
            places: Vec::new(),
            reads: Vec::new(),
        }
    }

    fn read(&mut self, card: Card, length: usize, random: &mut Random) {
        let offset = random.below(AREA - length);
        let address = READ_AREA + offset as u64;
        let buffer = vec![UNWRITTEN; length + 2 * GUARD];
        let pending = self
            .mport
            .start((card.id, address), buffer, GUARD..GUARD + length, None);
        let (result, buffer) = pending.finish();
        let expected = self.cards[card.switch_port() - 1].0[offset..][..length].into();
        let errno = errno(result);
        self.reads.push(Read {
            card,
            address,
            buffer,
            expected,
            or_zero: false,
            errno,
        });
    }

    /// Queues a write, and behind it perhaps another or a read, which must not overtake it.
    fn write(&mut self, card: Card, length: usize, plan: &Plan, random: &mut Random) {
        let address = WRITE_AREA + (self.used + random.below(256)) as u64;
        self.used += length + 256;
        let (at, sequel) = ((card.id, address), random.below(3));
        let start = |_| {
            let acknowledged = [Method::Default, Method::Default, Method::AllNwriteR];
            let method = if random.one_in(8) {
                Method::Nwrite
            } else {
                random.pick(&acknowledged)
            };
            // Seeds that differ in every byte, so that the data does too.
            let data = pattern(fresh_seeds(1).wrapping_mul(0x0101_0101), length);
            (method, self.mport.start_write(at, data, method))
        };
        let pending: Vec<_> = (0..if sequel == 1 { 2 } else { 1 }).map(start).collect();
        let read = (sequel == 2).then(|| {
            let buffer = vec![UNWRITTEN; length + 2 * GUARD];
            self.mport.start(at, buffer, GUARD..GUARD + length, None)
        });
        let mut writes = Vec::new();
        for (method, pending) in pending {
            let (result, data) = pending.finish();
            writes.push(Write {
                data,
                method,
                errno: errno(result),
            });
        }
        if let Some((result, buffer)) = read.map(|read| read.finish()) {
            let (expected, errno) = (writes[0].data.clone(), errno(result));
            let or_zero = !writes[0].has_arrived(card, plan);
            self.reads.push(Read {
                card,
                address,
                buffer,
                expected,
                or_zero,
                errno,
            });
        }
        self.places.push(Place {
            card,
            address,
            writes,
        });
    }
}

impl Write {
    /// A posted write promises nothing, but only a fault may lose it.
    fn has_arrived(&self, card: Card, plan: &Plan) -> bool {
        self.errno == 0 && (self.method != Method::Nwrite || !plan.may_fail(Path::Data(card)))
    }
}

fn bytes_written(card: Card) -> u64 {
    stat(&card.to_string(), "bytes_written")
}

impl Place {
    fn judge(&self, plan: &Plan, verdict: &mut Verdict) {
        let Self { card, address, .. } = *self;
        let length = self.writes[0].data.len();
        let results: Vec<_> = self
            .writes
            .iter()
            .map(|write| (write.method, write.errno))
            .collect();
        let what = format_args!("of {length} bytes to {card} at {address:#x}: {results:?}");
        let zeros = vec![0; length];
        let mut versions = vec![&zeros[..]];
        for write in &self.writes {
            verdict.count(
                "write",
                write.errno != 0,
                plan.may_fail(Path::Data(card)),
                what,
            );
            if write.has_arrived(card, plan) {
                versions.clear();
            }
            versions.push(&write.data);
        }
        if let Some(at) = card.first_foreign_byte(address, &versions) {
            verdict.object(format!("wrong bytes: at {at:#x}, after the write {what}"));
        }
        card.clear(address, length);
    }
}

impl Read {
    fn judge(&self, plan: &Plan, verdict: &mut Verdict) {
        let Self {
            card,
            address,
            errno,
            ..
        } = *self;
        let length = self.expected.len();
        let what = format_args!("of {length} bytes from {card} at {address:#x}: errno {errno}");
        verdict.count("read", errno != 0, plan.may_fail(Path::Data(card)), what);

        let (before, rest) = self.buffer.split_at(GUARD);
        let (data, after) = rest.split_at(length);
        if before != [UNWRITTEN; GUARD] || after != [UNWRITTEN; GUARD] {
            verdict.object(format!("stray bytes: beside the buffer of the read {what}"));
        }
        let wrong = |(&found, &expected): (&u8, &u8)| {
            found != expected
                && !(self.or_zero && found == 0)
                && !(errno != 0 && found == UNWRITTEN)
        };
        if data != self.expected
            && let Some(at) = data.iter().zip(&self.expected).position(wrong)
        {
            let found = &data[at..length.min(at + 8)];
            verdict.object(format!(
                "wrong bytes: {found:02x?} at {at} in the read {what}"
            ));
        }
    }
}

impl Stream for Transfers<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        let card = plan.card(self.port, random);
        let (least, most) = random.pick(&[(1, 64), (64, LONGEST), (64, LONGEST)]);
        let length = random.spread(least, most);
        match random.one_in(3) {
            true => self.read(card, length, random),
            false => self.write(card, length, plan, random),
        }
    }

    fn judge(&mut self, plan: &Plan, _: &mut Evidence, verdict: &mut Verdict) {
        self.reads
            .drain(..)
            .for_each(|read| read.judge(plan, verdict));
        self.places
            .iter()
            .for_each(|place| place.judge(plan, verdict));
        for (card, (_, counted)) in self.port.cards.into_iter().zip(&mut self.cards) {
            if card.checksum(WRITE_AREA, AREA) != self.blank_crc {
                let at = card.first_foreign_byte(WRITE_AREA, &[&[0; AREA]]);
                verdict.object(format!("stray bytes: in {card} at {at:x?}"));
            }
            // A packet that is written twice leaves the same bytes, so only a count shows it.
            let places = self.places.iter().filter(|place| place.card == card);
            let writes = places.flat_map(|place| &place.writes);
            let asked: u64 = writes.map(|write| write.data.len() as u64).sum();
            if asked != 0 {
                let before = std::mem::replace(counted, bytes_written(card));
                let written = *counted - before;
                if written > asked {
                    verdict.object(format!(
                        "arrived twice: {card} took {written} of {asked} bytes"
                    ));
                }
            }
        }
        self.places.clear();
        self.used = 0;
    }
}
