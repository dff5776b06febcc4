// SPDX-License-Identifier: GPL-2.0
//! Outgoing requests: transaction ids, Master Enable, responses and their time-out.

use std::collections::VecDeque;

use sim_fabric::{Body, Context, Packet, Status, Time, back_off};

use crate::options::Options;

/// I/O and doorbell requests that may await a response at once.
const MOST_OUTSTANDING: usize = 128;

/// Who made a request, and what it needs to know when the request ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Load,
    Store,
    Doorbell,
    Outbox {
        unit: usize,
        piece: usize,
    },
    /// `offset` is the request's place in the current descriptor.
    Dma {
        channel: usize,
        offset: u64,
    },
}

pub struct Request {
    pub owner: Owner,
    pub port: usize,
    pub packet: Packet,
    tid: Option<u8>,
    tag: u64,
    deadline: Option<Time>,
}

pub enum Outcome {
    /// With whole double-words, if it was a read.
    Done(Vec<u8>),
    Retry,
    Error,
    TimedOut,
}

#[derive(Default)]
pub struct Requests {
    /// Held back, in order, by Master Enable or for want of a transaction id.
    held: VecDeque<Request>,
    outstanding: Vec<Request>,
    last_tid: u8,
    next_tag: u64,
}

impl Requests {
    /// Queues `packet`, whose transaction id is filled in when it leaves.
    pub fn hold(&mut self, owner: Owner, port: usize, packet: Packet) {
        self.next_tag += 1;
        self.held.push_back(Request {
            owner,
            port,
            packet,
            tid: None,
            tag: self.next_tag,
            deadline: None,
        });
    }

    /// Hands the ports whatever may now leave.
    pub fn release(&mut self, cx: &mut Context, options: &Options) {
        while cx.standard().master_enabled()
            && self.outstanding.len() < MOST_OUTSTANDING
            && let Some(mut request) = self.held.pop_front()
        {
            if !request.packet.expects_response() {
                cx.port(request.port).send(request.packet);
                continue;
            }
            if let Some(tid) = tid_mut(&mut request.packet.body) {
                *tid = self.free_tid(options);
                request.tid = Some(*tid);
            }
            cx.port(request.port)
                .send_tagged(request.packet.clone(), request.tag);
            self.outstanding.push(request);
        }
    }

    pub fn any_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// If ids rotate, a late response is unsolicited. If they are reused, it may pass for another's.
    fn free_tid(&mut self, options: &Options) -> u8 {
        let mut tid = if options.transaction_ids_reused {
            0
        } else {
            self.last_tid.wrapping_add(1)
        };
        while self.outstanding.iter().any(|other| other.tid == Some(tid)) {
            tid = tid.wrapping_add(1);
        }
        self.last_tid = tid;
        tid
    }

    /// The response timer starts only when the packet has been accepted or dropped, so nothing
    /// but the time-to-live ends a request that cannot leave.
    pub fn left(&mut self, cx: &mut Context, tag: u64) {
        if let Some(request) = self
            .outstanding
            .iter_mut()
            .find(|request| request.tag == tag)
        {
            request.deadline = cx.response_timeout().map(|timeout| cx.now() + timeout);
        }
    }

    /// Ends the request that `response` answers, if there is one.
    pub fn answer(
        &mut self,
        options: &Options,
        port: usize,
        response: &Packet,
    ) -> Option<(Request, Outcome)> {
        let (index, outcome) = (self.outstanding.iter().enumerate())
            .filter(|(_, request)| request.port == port)
            .filter(|(_, request)| {
                options.answers_ignore_source || request.packet.dest == response.source
            })
            .find_map(|(index, request)| Some((index, outcome(&request.packet, response)?)))?;
        Some((self.outstanding.remove(index), outcome))
    }

    pub fn deadline(&self) -> Option<Time> {
        self.outstanding
            .iter()
            .filter_map(|request| request.deadline)
            .min()
    }

    pub fn take_expired(&mut self, now: Time) -> Option<Request> {
        let expired = |request: &Request| request.deadline.is_some_and(|deadline| deadline <= now);
        let index = self.outstanding.iter().position(expired)?;
        Some(self.outstanding.remove(index))
    }
}

fn tid_mut(body: &mut Body) -> Option<&mut u8> {
    match body {
        Body::Read { tid, .. }
        | Body::Write { tid, .. }
        | Body::MaintRead { tid, .. }
        | Body::MaintWrite { tid, .. }
        | Body::Doorbell { tid, .. } => Some(tid),
        _ => None,
    }
}

/// What `response` means for `request`, or `None` if it answers something else.
fn outcome(request: &Packet, response: &Packet) -> Option<Outcome> {
    let (status, data) = match (&request.body, &response.body) {
        (
            Body::Read { tid: asked, .. }
            | Body::Write { tid: asked, .. }
            | Body::Doorbell { tid: asked, .. },
            Body::Response { status, tid, data },
        )
        | (
            Body::MaintRead { tid: asked, .. },
            Body::MaintResponse {
                write: false,
                status,
                tid,
                data,
            },
        )
        | (
            Body::MaintWrite { tid: asked, .. },
            Body::MaintResponse {
                write: true,
                status,
                tid,
                data,
            },
        ) if asked == tid => (status, data.clone()),
        (Body::Message { .. }, Body::MessageResponse { status, .. })
            if request.answer(*status, &[])?.body == response.body =>
        {
            (status, Vec::new())
        }
        _ => return None,
    };
    Some(match status {
        Status::Done => Outcome::Done(data),
        Status::Retry => Outcome::Retry,
        Status::Error => Outcome::Error,
    })
}

/// Counts the RETRY responses to one doorbell or message segment.
#[derive(Default)]
pub struct Retries(u32);

impl Retries {
    /// The pause before the next try, or `None` at `limit`. A limit of 0 is no limit.
    pub fn next(&mut self, limit: u32) -> Option<Time> {
        self.0 = self.0.saturating_add(1);
        (limit == 0 || self.0 < limit).then(|| back_off(self.0))
    }
}
