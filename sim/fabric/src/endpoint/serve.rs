// SPDX-License-Identifier: GPL-2.0

//! Carries out the requests that reach an endpoint.

use super::Endpoint;
use super::operation::{Operation, Payload};
use crate::config_space::maintain;
use crate::probe::{Probe, Sighting};
use crate::text::to_hex;
use crate::{Body, Context, Packet, Status, WriteKind, logical};

impl Endpoint {
    pub(super) fn serve(&mut self, cx: &mut Context, request: &Packet) {
        let illegal = matches!(request.body, Body::Malformed { .. })
            || request.priority == 3 && request.expects_response();
        let answer = if illegal {
            self.target.counters.malformed += 1;
            cx.standard()
                .logical
                .record(logical::ILLEGAL_DECODE, request);
            None
        } else if let Some(status) = self.target.refuses(cx, request) {
            request.answer(status, &[])
        } else if let Some(probe) = Probe::of(&request.body) {
            cx.sight(probe, Sighting::TakenBy(cx.id));
            request.answer(Status::Done, &[])
        } else {
            self.carry_out(cx, request)
        };
        if let Some(answer) = answer {
            self.target.answer(cx, answer);
        }
    }

    fn carry_out(&mut self, cx: &mut Context, request: &Packet) -> Option<Packet> {
        let (target, source) = (&mut self.target, request.source);
        match request.body {
            Body::MaintRead { .. } | Body::MaintWrite { .. } => {
                target.counters.maintenance += 1;
                return maintain(self, cx, request);
            }
            Body::Read { .. } | Body::Write { .. } => {
                let Some(read) = self.memory.access(&request.body) else {
                    return request.answer(Status::Error, &[]);
                };
                target.counters.atomics += u64::from(request.is_atomic());
                target.counters.bytes_read += read.len() as u64;
                if let Body::Write { data, kind, .. } = &request.body {
                    let counters = &mut target.counters;
                    counters.bytes_written += data.len() as u64;
                    counters.nwrites += u64::from(*kind == WriteKind::Plain);
                    counters.nwrite_rs += u64::from(*kind == WriteKind::WithResponse);
                    counters.swrites += u64::from(*kind == WriteKind::Streaming);
                }
                return request.answer(Status::Done, &read);
            }
            Body::PortWrite { ref data, .. } => {
                target.counters.port_writes += 1;
                target.note(format!("port-write source={source} data={}", to_hex(data)));
            }
            Body::Doorbell { info, .. } => {
                target.counters.doorbells += 1;
                target.note(format!("doorbell source={source} info={info:#06x}"));
                self.echo(cx, request, Operation::Doorbell { info, step: 0 });
            }
            Body::Message { mailbox, .. } => {
                if let Some(message) = target.assemble(cx, request) {
                    target.note_message(source, mailbox, &message);
                    let payload = Payload::Bytes(message);
                    self.echo(
                        cx,
                        request,
                        Operation::Message {
                            mailbox,
                            payload,
                            segments: 16,
                        },
                    );
                }
            }
            _ => {}
        }
        request.answer(Status::Done, &[])
    }

    fn echo(&mut self, cx: &Context, request: &Packet, operation: Operation) {
        if self.echo {
            self.initiator
                .echo(request, operation, cx.now() + self.target.next_delay());
        }
    }
}
