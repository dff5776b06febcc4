// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox, as each kind of user has it.

use std::collections::HashMap;

use srio::{Mailbox, Options, Rings, SendError, Sender};
use testkit::{Client, PATIENCE, errno};

use crate::rig::Port;
use crate::turn::User;

/// Few, so that a ring often wraps and sometimes fills.
const ENTRIES: u32 = 16;
const OPTIONS: Options = Options {
    send_buffers: ENTRIES / 2,
    ..Options::SEND
};

/// What a sender has heard of one message.
#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// The errno of a stock client's call. The event log has the rest.
    Queued(i32),
    Told(Result<(), SendError>),
    /// A ring has yet to complete it.
    None,
}

enum Way {
    Stock(Client),
    Plain(Mailbox),
    /// With the place among the answers of what each buffer in flight holds.
    Rings(Sender, HashMap<usize, usize>),
}

pub struct Outbox {
    pub user: User,
    way: Way,
    /// In the order of sending.
    pub answers: Vec<Answer>,
}

impl Outbox {
    pub fn open(port: &Port, mailbox: u32, user: User) -> Self {
        let way = match user {
            User::Stock => {
                let client = Client::open_id(port.id).expect("client");
                client.open_tx(mailbox, ENTRIES).expect("outbound mailbox");
                Way::Stock(client)
            }
            User::Plain => {
                Way::Plain(Mailbox::open_with(&port.open(), mailbox, OPTIONS).expect("mailbox"))
            }
            User::Rings => {
                let rings = Rings::open_with(&port.open(), mailbox, OPTIONS).expect("rings");
                Way::Rings(rings.sender, HashMap::new())
            }
        };
        Self {
            user,
            way,
            answers: Vec::new(),
        }
    }

    pub fn send(&mut self, id: u16, message: &[u8]) {
        self.complete(OPTIONS.send_buffers as usize - 1);
        let answer = match &mut self.way {
            Way::Stock(client) => Answer::Queued(errno(client.send(id, message))),
            Way::Plain(mailbox) => Answer::Told(mailbox.send(id, message)),
            Way::Rings(sender, places) => {
                let mut buffer = sender.buffer().expect("a buffer has been retired");
                buffer[..message.len()].copy_from_slice(message);
                places.insert(buffer.index(), self.answers.len());
                buffer.submit(id, message.len());
                Answer::None
            }
        };
        self.answers.push(answer);
    }

    pub fn end_batch(&self) {
        if let Way::Rings(sender, _) = &self.way {
            sender.kick().expect("kick");
        }
    }

    pub fn flush(&mut self) {
        if let Way::Stock(client) = &self.way {
            client.flush().expect("a slot never completed");
        }
        self.complete(0);
    }

    /// Takes completions until at most `left` of a ring's sends lack one.
    fn complete(&mut self, left: usize) {
        let Way::Rings(sender, places) = &mut self.way else {
            return;
        };
        while places.len() > left {
            let ready = sender.wait(Some(PATIENCE)).expect("wait");
            assert!(ready, "a send never completed");
            for completion in sender.completions() {
                let place = places.remove(&completion.buffer());
                self.answers[place.expect("a completion of no send")] =
                    Answer::Told(completion.result());
            }
        }
    }
}
