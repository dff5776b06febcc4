// SPDX-License-Identifier: GPL-2.0
//! A fabric in a hub, which keeps its own time and prints its own violations.

use std::io;
use std::path::Path;
use std::process;

use sim_fabric::{Access, BusError, Ticket, Time};
use sim_hub::Client;

use super::Backplane;
use crate::channel::Reply;
use crate::guest::Guest;
use crate::host::Host;

pub struct Remote(Client);

impl Remote {
    pub fn new(host: &Host, guest: Guest, socket: &Path, node: &str) -> Result<Self, String> {
        let client = Client::connect(socket, node, Box::new(guest));
        let client = client.map_err(|error| format!("{}: {error}", socket.display()))?;
        (host.watch_file)(client.fd());
        Ok(Self(client))
    }
}

/// A guest is of no use without its controller. An orderly exit would call back into the board.
fn or_abort<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("the hub is gone: {error}");
        process::abort()
    })
}

impl Backplane for Remote {
    fn load(&mut self, access: Access) -> Result<u64, BusError> {
        or_abort(self.0.load(access))
    }

    fn store(&mut self, access: Access, value: u64) {
        or_abort(self.0.store(access, value));
    }

    fn submit(&mut self, command: &str) -> Ticket {
        or_abort(self.0.submit(command))
    }

    fn reset(&mut self) {
        or_abort(self.0.reset());
    }

    fn take_replies(&mut self) -> Vec<(Ticket, Reply)> {
        self.0.take_replies()
    }

    fn take_violations(&mut self) -> Vec<String> {
        Vec::new()
    }

    fn poll(&mut self, _: Time) {
        or_abort(self.0.serve());
    }

    fn deadline(&self) -> Option<Time> {
        None
    }
}
