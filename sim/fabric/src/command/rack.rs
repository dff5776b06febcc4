// SPDX-License-Identifier: GPL-2.0

//! Commands that act on the whole fabric.

use std::any::Any;

use super::MAX_WAIT;
use crate::all_to_all::{AllToAll, Member};
use crate::endpoint::Endpoint;
use crate::text::within;
use crate::{Args, DeviceId, Fabric, Model, Random, Reply, Time};

/// For one round. A thousand probes cross the slowest link in a third of this.
const ROUND_TIMEOUT: Time = 1_000_000;
/// The most that `checksums` reads of each memory.
const MAX_CHECKED: usize = 1 << 20;

impl Fabric {
    /// The devices of a kind, but for those that `except=` names.
    fn chosen(&self, args: &mut Args, suits: fn(Model) -> bool) -> Result<Vec<DeviceId>, String> {
        let names = args.named("except").into_iter();
        let spared: Vec<_> = names
            .flat_map(|names| names.split(','))
            .map(|name| self.find(name))
            .collect::<Result<_, _>>()?;
        let all = (0..self.world.nodes.len()).map(DeviceId);
        Ok(all
            .filter(|id| suits(self.world.nodes[id.0].model) && !spared.contains(id))
            .collect())
    }

    pub(super) fn reset_all(&mut self, args: &mut Args) -> Result<String, String> {
        let devices = self.chosen(args, |model| !model.is_host())?;
        args.end()?;
        self.reset_together(&devices);
        Ok(String::new())
    }

    pub(super) fn ids(&self) -> String {
        let nodes = self.world.nodes.iter();
        nodes
            .filter(|node| node.model == Model::Endpoint)
            .map(|node| format!("{} {}\n", node.name, node.standard.id(self.world.large_ids)))
            .collect()
    }

    pub(super) fn checksums(&self, args: &mut Args) -> Result<String, String> {
        let address = args.number("ADDRESS")?;
        let len = within("LENGTH", args.number("LENGTH")?, 0, MAX_CHECKED)?;
        args.end()?;
        let nodes = self.world.nodes.iter().zip(&self.devices);
        let lines = nodes
            .filter(|(node, _)| node.model == Model::Endpoint)
            .filter_map(|(node, device)| {
                let endpoint: &Endpoint = (device.as_ref() as &dyn Any).downcast_ref()?;
                Some(match endpoint.checksum(address, len) {
                    Some(crc) => format!("{} {crc:08x}\n", node.name),
                    None => format!("{} -\n", node.name),
                })
            });
        Ok(lines.collect())
    }

    pub(super) fn start_all_to_all(&mut self, args: &mut Args) -> Result<Reply, String> {
        let devices = self.chosen(args, |model| model == Model::Endpoint)?;
        let sample = args.named_number("sample")?;
        let random = Random::new(args.named_number("seed")?.unwrap_or(1));
        let timeout = args.named_number("timeout")?.unwrap_or(ROUND_TIMEOUT);
        let timeout = within("timeout", timeout, 1, MAX_WAIT)?;
        args.end()?;
        if sample == Some(0) {
            return Err("sample must be at least 1".into());
        }
        if self.all_to_all.is_some() {
            return Err("another is still running".into());
        }
        let member = |device: DeviceId| {
            let node = &self.world.nodes[device.0];
            let id = node.standard.id(self.world.large_ids);
            Member {
                device,
                name: node.name.clone(),
                id: Some(id).filter(|&id| id != self.world.largest_id()),
            }
        };
        let members = devices.into_iter().map(member).collect();
        self.all_to_all = Some(AllToAll::new(args.ticket, timeout, members, sample, random));
        self.next_round();
        Ok(Reply::Later)
    }
}
