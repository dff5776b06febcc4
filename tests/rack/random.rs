// SPDX-License-Identifier: GPL-2.0

//! Fabric files for racks of a random shape.

use std::fmt::Write;

/// The same shape always gives the same file.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub seed: u64,
    /// The host, the switches and the endpoints: from 4 to 250 with 8-bit ids, or to 1,000.
    pub devices: usize,
    /// 8 or 16.
    pub id_bits: u8,
    /// Links between switches beyond those of a tree.
    pub loops: usize,
}

/// The most switches on a path of the tree from the host.
const DEEPEST: usize = 24;
/// No switch has fewer.
const FEWEST_PORTS: usize = 16;

/// SplitMix64, spelled out so that a seed means the same rack with any later build.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ mixed >> 31) * limit as u128) >> 64) as usize
    }

    fn pick(&mut self, items: &[usize]) -> usize {
        items[self.below(items.len())]
    }

    fn shuffled(&mut self, items: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut items: Vec<_> = items.collect();
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
        items
    }
}

struct Switch {
    free_ports: Vec<usize>,
    /// In the tree. The host's switch has none.
    parent: Option<usize>,
    depth: usize,
}

struct Rack {
    random: Random,
    switches: Vec<Switch>,
    /// The items of the file's two lists.
    devices: String,
    links: String,
}

impl Rack {
    fn add_device(&mut self, name: &str, model: &str, keys: &str) {
        _ = writeln!(
            self.devices,
            r#"    {{ name = "{name}", model = "{model}"{keys} }},"#
        );
    }

    fn add_link(&mut self, one: &str, other: &str) {
        _ = writeln!(self.links, r#"    {{ ends = ["{one}", "{other}"] }},"#);
    }

    fn take_port(&mut self, switch: usize) -> String {
        let port = self.switches[switch].free_ports.pop().unwrap();
        format!("switch{switch}:{port}")
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.take_port(one), self.take_port(other));
        self.add_link(&one, &other);
    }

    /// The switches that have a free port.
    fn open(&self) -> Vec<usize> {
        (0..self.switches.len())
            .filter(|&switch| !self.switches[switch].free_ports.is_empty())
            .collect()
    }

    /// `chain_percent` is the chance that it hangs on the switch before, which deepens the tree.
    fn add_switch(&mut self, id_bits: u8, chain_percent: usize) {
        let (model, ports) = match self.random.below(10) {
            0 | 1 => ("standard-switch", FEWEST_PORTS),
            2 if id_bits == 8 => ("rxs2448", 24),
            _ => ("cps1848", 18),
        };
        let mut parents = self.open();
        parents.retain(|&switch| self.switches[switch].depth < DEEPEST);
        let parent = parents.last().map(|&last| {
            if self.random.below(100) < chain_percent {
                last
            } else {
                self.random.pick(&parents)
            }
        });
        let new = self.switches.len();
        self.add_device(&format!("switch{new}"), model, "");
        self.switches.push(Switch {
            free_ports: self.random.shuffled(0..ports),
            parent,
            depth: parent.map_or(1, |parent| self.switches[parent].depth + 1),
        });
        match parent {
            Some(parent) => self.join(parent, new),
            None => {
                let port = self.take_port(new);
                self.add_link("host", &port);
            }
        }
    }

    /// About a third of these links run beside one of the tree.
    fn add_loop(&mut self) {
        let mut open = self.open();
        let one = self.random.pick(&open);
        open.retain(|&switch| switch != one);
        assert!(!open.is_empty(), "too many loops for so few devices");
        let other = match self.switches[one].parent {
            Some(parent) if open.contains(&parent) && self.random.below(3) == 0 => parent,
            _ => self.random.pick(&open),
        };
        self.join(one, other);
    }

    fn add_endpoints(&mut self, count: usize) {
        let mut fixed_ids = self.random.shuffled(1..0xfe);
        let (strict, fixed) = ((count + 2) / 5, (count + 5) / 10);
        for (number, rank) in (1..).zip(self.random.shuffled(0..count)) {
            let keys = if rank < strict {
                let others = ["ignore", "error"][rank % 2];
                format!(r#", options = {{ other_ids = "{others}" }}"#)
            } else if rank < strict + fixed {
                format!(", options = {{ id = {} }}", fixed_ids.pop().unwrap())
            } else {
                String::new()
            };
            let name = format!("node{number}");
            self.add_device(&name, "endpoint", &keys);
            let open = self.open();
            let switch = self.random.pick(&open);
            let port = self.take_port(switch);
            self.add_link(&name, &port);
        }
    }
}

/// From a fifth to a tenth of the devices, and enough to give everything a port.
fn switch_count(shape: &Shape, random: &mut Random) -> usize {
    // Each switch takes two ports for its place in the tree, and saves that of an endpoint.
    let needed = (shape.devices + 2 * shape.loops).div_ceil(FEWEST_PORTS - 1);
    let wanted = shape.devices / (5 + random.below(6));
    let count = wanted.max(needed).max(if shape.loops == 0 { 1 } else { 2 });
    assert!(
        count + 1 < shape.devices,
        "too many loops for so few devices"
    );
    count
}

/// The devices are `host`, `switch0` (the host's) and up, and `node1` and up.
///
/// A fifth of the endpoints take only their own id. Another tenth start with an id of their own,
/// from 1 to 0xfd.
pub fn fabric_file(shape: &Shape) -> String {
    let most = match shape.id_bits {
        8 => 250,
        16 => 1000,
        bits => panic!("ids have 8 or 16 bits, not {bits}"),
    };
    assert!(
        (4..=most).contains(&shape.devices),
        "{shape:?} needs from 4 to {most} devices"
    );
    let mut rack = Rack {
        random: Random(shape.seed),
        switches: Vec::new(),
        devices: String::new(),
        links: String::new(),
    };
    let switches = switch_count(shape, &mut rack.random);
    let chain_percent = rack.random.below(90);
    rack.add_device("host", "mpc8548e", "");
    (0..switches).for_each(|_| rack.add_switch(shape.id_bits, chain_percent));
    (0..shape.loops).for_each(|_| rack.add_loop());
    rack.add_endpoints(shape.devices - 1 - switches);
    format!(
        "# {shape:?}\nversion = 1\nid_bits = {}\n\ndevice = [\n{}]\n\nlink = [\n{}]\n",
        shape.id_bits, rack.devices, rack.links
    )
}
