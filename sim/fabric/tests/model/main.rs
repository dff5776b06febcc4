// SPDX-License-Identifier: GPL-2.0

//! The simulator, tested through its registers and commands.

mod endpoint;
mod files;
mod gen2;
mod link;
mod multicast;
mod own_id;
mod packets;
mod rack;
mod rxs;
mod standard_switch;
mod switch;

use proptest::test_runner::{Config, RngSeed};
use sim_fabric::{Description, Fabric};

const BACKPLANE: &str = include_str!("../../../fabrics/backplane.toml");

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A fabric with endpoints for hosts, driven by commands that must succeed.
struct Rig(Fabric);

impl Rig {
    fn new(file: &str) -> Self {
        Self(Fabric::without_controllers(&Description::parse(file).unwrap()).unwrap())
    }

    /// The backplane, with ids 0 to 3 given out and routed.
    fn backplane() -> Self {
        let mut rig = Self::new(BACKPLANE);
        for id in 1..=3 {
            rig.run(&format!("poke node{id} 0x60 {:#x}", id << 16));
            rig.run(&format!("poke switch {:#x} {id}", 0xe0_0000 + 4 * id));
        }
        rig
    }

    /// Runs commands separated by semicolons, and returns the output of the last.
    #[track_caller]
    fn run(&mut self, commands: &str) -> String {
        let mut output = String::new();
        for command in commands.split(';') {
            output = self.0.execute(command).unwrap();
        }
        output.trim_end().into()
    }

    /// The value of `key` in the output of the last command.
    #[track_caller]
    fn get(&mut self, commands: &str, key: &str) -> String {
        let output = self.run(commands);
        let value = output
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        value
            .unwrap_or_else(|| panic!("no {key} in:\n{output}"))
            .into()
    }

    #[track_caller]
    fn number(&mut self, commands: &str, key: &str) -> u64 {
        sim_fabric::text::number(&self.get(commands, key)).unwrap()
    }

    /// The number that the last command prints.
    #[track_caller]
    fn value(&mut self, commands: &str) -> u32 {
        sim_fabric::text::number(&self.run(commands)).unwrap()
    }
}
