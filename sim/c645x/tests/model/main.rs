// SPDX-License-Identifier: GPL-2.0

//! The model, driven through its registers as a host would.

mod lsu;
mod messages;
mod port;

use sim_c645x::{C645x, map};
use sim_fabric::{Access, Description, DeviceId, Fabric, Machine, Ram};

/// Where the tests keep their data.
const BUFFER: u32 = map::BUFFERS.start;
const IP_MODE: u32 = 0x1_2004;

struct Rig {
    fabric: Fabric,
    host: DeviceId,
    ram: Ram,
}

/// The machine's RAM, placed where the model expects DDR2.
struct Ddr(Ram);

impl Machine for Ddr {
    fn read(&mut self, address: u64, data: &mut [u8]) -> Result<(), sim_fabric::BusError> {
        self.0.read(address - map::BUFFERS_ON_HOST, data)
    }
    fn write(&mut self, address: u64, data: &[u8]) -> Result<(), sim_fabric::BusError> {
        self.0.write(address - map::BUFFERS_ON_HOST, data)
    }
    fn set_irq(&mut self, line: u32, level: bool) {
        self.0.set_irq(line, level);
    }
}

impl Rig {
    fn powered_off() -> Self {
        let description = Description::parse(include_str!("../../../fabrics/c6455.toml")).unwrap();
        let mut fabric = Fabric::new(&description, &mut |_| Box::new(C645x::default())).unwrap();
        let (host, ram) = (fabric.find("host").unwrap(), Ram::new(map::BUFFERS.len()));
        fabric.attach(host, Box::new(Ddr(ram.clone())));
        Self { fabric, host, ram }
    }

    /// Brought up as id 0 with a response time-out of 225 µs, and nodes 1 to 3 routed.
    fn new() -> Self {
        let mut rig = Self::powered_off();
        rig.write(0x30, 1);
        (0..9).for_each(|block| rig.write(0x38 + 8 * block, 1));
        for lane in 0..4 {
            rig.write(0x100 + 4 * lane, 0x8_1101);
            rig.write(0x110 + 4 * lane, 0x901);
        }
        for (offset, value) in [
            (0x120, 0xf),
            (0x80, 0),
            (0x1000, 0x0092_0030),
            (0x1060, 0),
            (0x1124, 1000 << 8),
            (0x113c, 0xc000_0000),
            (0x115c, 0x60_0001),
            (0x20, 0x0105_3040),
            (0x4, 4),
        ] {
            rig.write(offset, value);
        }
        for id in 1..=3 {
            rig.run(&format!(
                "poke node{id} 0x60 {}; poke switch {} {id}",
                id << 16,
                0xe0_0000 + 4 * id
            ));
        }
        rig.wait(200);
        rig
    }

    fn access(address: u32) -> Access {
        match address.checked_sub(map::DESCRIPTORS.start) {
            Some(offset) => Access {
                region: map::DESCRIPTOR_REGION,
                offset: offset.into(),
                size: 4,
            },
            None => Access {
                region: map::REGISTER_REGION,
                offset: address.into(),
                size: 4,
            },
        }
    }

    /// Reads a register by its offset, or a descriptor word by its address.
    fn read(&mut self, address: u32) -> u32 {
        (self.fabric.load(self.host, Self::access(address)).unwrap() as u32).swap_bytes()
    }

    fn write(&mut self, address: u32, value: u32) {
        self.fabric
            .store(self.host, Self::access(address), value.swap_bytes().into());
    }

    fn bytes(&mut self, address: u32, len: usize) -> Vec<u8> {
        let mut data = vec![0; len];
        self.ram.read((address - BUFFER).into(), &mut data).unwrap();
        data
    }

    fn put(&mut self, address: u32, data: &[u8]) {
        self.ram.write((address - BUFFER).into(), data).unwrap();
    }

    fn wait(&mut self, microseconds: u64) {
        self.fabric
            .advance_to(self.fabric.now() + 1000 * microseconds);
    }

    /// Runs commands separated by semicolons, and returns the output of the last.
    #[track_caller]
    fn run(&mut self, commands: &str) -> String {
        let mut output = String::new();
        for command in commands.split(';') {
            output = self.fabric.execute(command).unwrap();
        }
        output.trim_end().into()
    }

    #[track_caller]
    fn expect(&mut self, commands: &str, line: &str) {
        let output = self.run(commands);
        assert!(
            output.lines().any(|printed| printed == line),
            "no {line} in:\n{output}"
        );
    }

    #[track_caller]
    fn expect_violations(&self, texts: &[&str]) {
        let seen = self.fabric.violations();
        assert_eq!(seen.len(), texts.len(), "{seen:?}");
        assert!(
            seen.iter()
                .zip(texts)
                .all(|(seen, text)| seen.text.contains(text)),
            "{seen:?}"
        );
    }

    /// Starts a request on the first LSU, with its data at [`BUFFER`].
    fn start(&mut self, command: u32, dest: u32, address: u32, len: u32) {
        for (register, value) in (1..).zip([address, BUFFER, len, dest << 8 | 1, command]) {
            self.write(0x400 + 4 * register, value);
        }
    }

    /// Returns the completion code.
    fn request(&mut self, command: u32, dest: u32, address: u32, len: u32) -> u32 {
        self.start(command, dest, address, len);
        while self.read(0x418) & 1 != 0 {
            assert!(self.fabric.step(), "the request never ends");
        }
        self.read(0x418) >> 1
    }
}

fn pattern(seed: u32, len: usize) -> Vec<u8> {
    sim_fabric::pattern(seed, 0).take(len).collect()
}
