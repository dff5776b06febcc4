// SPDX-License-Identifier: GPL-2.0

//! The unit that receives messages.

use sim_fabric::{Body, Context, Packet, Status, Time, logical};

use crate::common::Common;
use crate::cppi::Direction::Receive;
use crate::cppi::{Descriptor, Queue};
use crate::memory;

const MAPPING_ERROR: u32 = 1 << 7;

#[derive(Clone, Copy)]
enum Code {
    Received,
    TooLong,
    Timeout,
    DmaError,
    Teardown,
}

/// What the segments of one message have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sender {
    source: u16,
    mailbox: u8,
    letter: u8,
}

/// A message of which some segments have come.
struct Assembly {
    sender: Sender,
    /// The number of segments, and their size.
    shape: (u8, usize),
    /// A bit for each.
    missing: u32,
    /// `None` once it has been handed back for an error. The other segments are then refused.
    descriptor: Option<Descriptor>,
    bytes: usize,
    first: Packet,
    deadline: Time,
}

pub struct Rxu {
    pub queues: [Queue; 16],
    /// The low and the high word of each of 32 entries.
    pub map: [u32; 64],
    pub in_order: u32,
    /// For a queue in in-order mode, the sender that was retried and must come next.
    turns: [Option<Sender>; 16],
    assemblies: [Option<Assembly>; 16],
}

impl Default for Rxu {
    fn default() -> Self {
        Self {
            queues: Queue::all(Receive),
            map: std::array::from_fn(|index| [0xff00_0000, 0x100][index % 2]),
            in_order: 0,
            turns: [None; 16],
            assemblies: Default::default(),
        }
    }
}

impl Rxu {
    /// As a boot loader might leave it: everything goes to the last queue.
    pub fn leave_booted(&mut self) {
        self.map = std::array::from_fn(|index| [0, 15 << 2 | 0x2, 0, 15 << 2 | 0x3][index % 4]);
    }

    pub fn is_using(&self, address: u32) -> bool {
        self.assemblies
            .iter()
            .flatten()
            .filter_map(|assembly| assembly.descriptor)
            .any(|descriptor| descriptor.guards(address))
    }

    pub fn deadlines(&self) -> Vec<Time> {
        self.assemblies
            .iter()
            .flatten()
            .map(|assembly| assembly.deadline)
            .collect()
    }

    /// The queue of the first entry that matches.
    fn look_up(&self, sender: Sender, multi_segment: bool) -> Option<usize> {
        let key = u32::from(sender.letter) << 22
            | u32::from(sender.mailbox) << 16
            | u32::from(sender.source);
        let matches = |&&[low, high]: &&[u32; 2]| {
            let source_mask = match (high >> 1 & 1, high >> 8 & 3) {
                (1, _) => 0,
                (_, 0) => 0xff,
                _ => 0xffff,
            };
            (key ^ low) & (low >> 24 << 16 | source_mask) == 0 && (high & 1 != 0) == multi_segment
        };
        self.map
            .as_chunks()
            .0
            .iter()
            .find(matches)
            .map(|[_, high]| (high >> 2 & 0xf) as usize)
    }

    pub fn take_segment(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        packet: &Packet,
    ) -> Status {
        let Body::Message {
            segments,
            letter,
            mailbox,
            ..
        } = packet.body
        else {
            return Status::Error;
        };
        let sender = Sender {
            source: packet.source,
            mailbox,
            letter,
        };
        let Some(queue) = self.look_up(sender, segments > 1) else {
            common.note_logical_error(cx, MAPPING_ERROR, packet);
            return Status::Error;
        };
        let in_order = self.in_order >> queue & 1 != 0;
        let open = self.assemblies[queue]
            .as_ref()
            .filter(|open| open.descriptor.is_some());
        let turn = self.turns[queue].filter(|_| in_order);
        let status = match open.map(|open| open.sender).or(turn) {
            Some(other) if other != sender => Status::Retry,
            _ => self.place_segment(cx, common, queue, sender, packet),
        };
        self.turns[queue] = match status {
            Status::Retry => turn.or(Some(sender)).filter(|_| in_order),
            _ => turn.filter(|&waiting| waiting != sender),
        };
        status
    }

    fn place_segment(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        queue: usize,
        sender: Sender,
        packet: &Packet,
    ) -> Status {
        let Body::Message {
            segments,
            segment,
            segment_size,
            ref data,
            ..
        } = packet.body
        else {
            return Status::Error;
        };
        let shape = (segments, segment_size);
        let expects = |open: &Assembly| {
            open.sender == sender && open.shape == shape && open.missing >> segment & 1 != 0
        };
        let mut assembly = match self.assemblies[queue].take() {
            Some(open) if expects(&open) => open,
            Some(open) if open.descriptor.is_some() => {
                self.assemblies[queue] = Some(open);
                return Status::Error;
            }
            _ => {
                let Some(descriptor) = self.queues[queue].fetch(cx, common) else {
                    common.counters.messages_starved += 1;
                    return if common.options.empty_queue_retries {
                        Status::Retry
                    } else {
                        Status::Error
                    };
                };
                let ids = u32::from(sender.source) << 16 | u32::from(packet.large_ids) << 12;
                let routing = ids | u32::from(packet.priority) << 14 | u32::from(sender.mailbox);
                let descriptor = Some(Descriptor {
                    routing,
                    ..descriptor
                });
                Assembly {
                    sender,
                    shape,
                    missing: (1 << segments) - 1,
                    descriptor,
                    bytes: 0,
                    first: packet.clone(),
                    deadline: 0,
                }
            }
        };
        assembly.missing &= !(1 << segment);
        assembly.bytes += data.len();
        assembly.deadline = common.after_timeouts(cx, 1);
        let status = self.store_segment(
            cx,
            common,
            queue,
            &mut assembly,
            usize::from(segment) * segment_size,
            data,
        );
        self.assemblies[queue] = Some(assembly).filter(|assembly| assembly.missing != 0);
        status
    }

    fn store_segment(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        queue: usize,
        assembly: &mut Assembly,
        offset: usize,
        data: &[u8],
    ) -> Status {
        let Some(mut descriptor) = assembly.descriptor else {
            return Status::Error;
        };
        let (code, status) = if offset + data.len() > descriptor.bytes() {
            (Code::TooLong, Status::Error)
        } else if !memory::check(
            cx,
            "a receive buffer",
            descriptor.buffer,
            descriptor.bytes(),
        ) || !common
            .memory
            .write(cx, descriptor.buffer + offset as u32, data)
        {
            (Code::DmaError, Status::Error)
        } else if assembly.missing != 0 {
            return Status::Done;
        } else {
            descriptor.set_bytes(assembly.bytes);
            common.counters.messages_received += 1;
            (Code::Received, Status::Done)
        };
        assembly.descriptor = None;
        self.queues[queue].complete(cx, common, descriptor, code as u32);
        status
    }

    pub fn run(&mut self, cx: &mut Context, common: &mut Common) {
        for queue in 0..16 {
            let late = self.assemblies[queue].take_if(|assembly| assembly.deadline <= cx.now());
            if let Some(Assembly {
                descriptor: Some(descriptor),
                first,
                ..
            }) = late
            {
                common.note_logical_error(cx, logical::SEGMENT_TIMEOUT, &first);
                self.queues[queue].complete(cx, common, descriptor, Code::Timeout as u32);
            }
        }
    }

    /// Unlike sending, receiving gives up a message that is half done.
    pub fn tear_down(&mut self, cx: &mut Context, common: &mut Common, queues: u32) {
        for queue in (0..16).filter(|queue| queues >> queue & 1 != 0) {
            self.assemblies[queue] = None;
            self.queues[queue].tear_down(cx, common, Code::Teardown as u32);
        }
    }
}
