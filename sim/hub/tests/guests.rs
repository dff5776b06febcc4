// SPDX-License-Identifier: GPL-2.0

//! Two guests on a hub, with a toy controller that loads from its partner's memory.

use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Barrier;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use sim_fabric::{
    Access, Body, BusError, Context, Description, Device, Fabric, Load, Machine, Notice, Packet,
    Profile, Ram, ReadKind, Status,
};
use sim_hub::Client;

const FABRIC: &str = r#"
version = 1
device = [
    { name = "a", model = "mpc8548e" },
    { name = "b", model = "mpc8548e" },
    { name = "node", model = "endpoint" },
]
link = [{ ends = ["a", "b"] }]
"#;

/// A load reads the partner's memory. A store writes the guest's own, and sets interrupt line 1.
struct Toy(Load);

impl Device for Toy {
    fn profile(&self) -> Profile {
        Profile::default()
    }
    fn set_option(&mut self, _: &str, _: &str) -> Result<(), String> {
        Ok(())
    }
    fn reset(&mut self, _: &mut Context) {}
    fn notice(&mut self, _: &mut Context, _: usize, _: Notice) {}
    fn timer(&mut self, _: &mut Context, _: u64) {}
    fn read_register(&mut self, _: &mut Context, _: u32) -> u32 {
        0
    }
    fn write_register(&mut self, _: &mut Context, _: u32, _: u32) {}

    fn receive(&mut self, cx: &mut Context, port: usize, packet: Packet) {
        match packet.body {
            Body::Read { address, .. } => {
                let mut data = [0; 8];
                let status = cx
                    .machine()
                    .read(address, &mut data)
                    .map_or(Status::Error, |()| Status::Done);
                cx.port(port).send(packet.answer(status, &data).unwrap());
            }
            Body::Response { data, .. } => {
                self.0 = data
                    .try_into()
                    .map_or(Load::Failed, |data| Load::Done(u64::from_be_bytes(data)));
            }
            _ => unreachable!(),
        }
    }

    fn load(&mut self, cx: &mut Context, access: Access) -> Load {
        let body = Body::Read {
            kind: ReadKind::Plain,
            tid: 0,
            address: access.offset,
            len: 8,
        };
        cx.port(0).send(Packet::new(false, 0, 0, 0, body));
        self.0 = Load::Pending;
        self.0
    }

    fn pending_load(&mut self) -> Load {
        self.0
    }

    fn store(&mut self, cx: &mut Context, access: Access, value: u64) {
        let written = cx.machine().write(access.offset, &value.to_be_bytes());
        cx.machine().set_irq(1, written.is_ok());
    }
}

fn with_hub(test: impl FnOnce(&Path)) {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("hub");
    let listener = UnixListener::bind(&socket).unwrap();
    let (running, stop) = UnixStream::pair().unwrap();
    let hub = thread::spawn(move || {
        let description = Description::parse(FABRIC).unwrap();
        let mut fabric = Fabric::new(&description, &mut |_| Box::new(Toy(Load::Failed))).unwrap();
        sim_hub::serve(&description, &mut fabric, &listener, stop.as_fd()).unwrap();
    });
    test(&socket);
    drop(running);
    hub.join().unwrap();
}

fn join(socket: &Path, host: &str) -> (Client, Ram) {
    let ram = Ram::new(8192);
    (
        Client::connect(socket, host, Box::new(ram.clone())).unwrap(),
        ram,
    )
}

fn at(offset: u64) -> Access {
    Access {
        region: 0,
        offset,
        size: 8,
    }
}

fn command(client: &mut Client, line: &str) -> String {
    let ticket = client.submit(line).unwrap();
    loop {
        client.serve().unwrap();
        if let Some(reply) = client.take_replies().pop() {
            assert_eq!(reply.0, ticket);
            return reply.1.unwrap();
        }
        thread::sleep(std::time::Duration::from_millis(1));
    }
}

#[test]
fn guests_that_load_from_each_other_at_once_are_both_answered() {
    with_hub(|socket| {
        let joined = &Barrier::new(2);
        let finished = &AtomicU32::new(0);
        thread::scope(|scope| {
            for (host, own, other) in [("a", 1u64, 2), ("b", 2, 1)] {
                scope.spawn(move || {
                    let (mut client, mut ram) = join(socket, host);
                    ram.write(64, &own.to_be_bytes()).unwrap();
                    joined.wait();
                    for _ in 0..500 {
                        assert_eq!(client.load(at(64)).unwrap(), Ok(other));
                    }
                    assert_eq!(client.load(at(8192)).unwrap(), Err(BusError));
                    // A guest that left now would take its memory from under the other.
                    finished.fetch_add(1, SeqCst);
                    while finished.load(SeqCst) < 2 {
                        command(&mut client, "sleep 1000000");
                    }
                });
            }
        });
    });
}

#[test]
fn a_store_returns_after_its_dma_and_its_interrupt() {
    with_hub(|socket| {
        let (mut client, mut ram) = join(socket, "a");
        for value in 1..4 {
            client.store(at(8), value).unwrap();
            let mut data = [0; 8];
            ram.read(8, &mut data).unwrap();
            assert_eq!((u64::from_be_bytes(data), ram.irq(1)), (value, true));
        }
        client.store(at(8192), 0).unwrap();
        assert!(!ram.irq(1));
    });
}

#[test]
fn a_host_takes_one_guest_at_a_time_and_is_reset_when_it_leaves() {
    with_hub(|socket| {
        let refusal = |host| {
            Client::connect(socket, host, Box::new(Ram::default()))
                .err()
                .unwrap()
                .to_string()
        };
        let ((first, _), (mut other, _)) = (join(socket, "a"), join(socket, "b"));
        assert_eq!(refusal("a"), "a already has a guest");
        assert_eq!(refusal("node"), "node is not a host");
        drop(first);
        command(&mut other, "sleep 1000000");
        assert!(command(&mut other, "stats a").contains("resets=1\n"));
        join(socket, "a");
    });
}
