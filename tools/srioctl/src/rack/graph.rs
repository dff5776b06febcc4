// SPDX-License-Identifier: GPL-2.0

//! The tree that new routes follow. In a tree they cannot deadlock, whatever loops the cables make.

use crate::fabric::survey::{Survey, SwitchPort};
use std::collections::VecDeque;

/// The shortest ways from the host, by the lowest ports. It depends on nothing but the cables.
pub struct Tree {
    /// The switches, the nearest first.
    pub order: Vec<usize>,
    /// For each switch but the first: the port that leads to it, and its own end of that link.
    uplinks: Vec<Option<(SwitchPort, u8)>>,
}

impl Tree {
    pub fn new(survey: &Survey) -> Self {
        let mut uplinks = vec![None; survey.devices.len()];
        let mut queue = VecDeque::from_iter(survey.switches().map(|(index, _)| index).take(1));
        let mut order = Vec::new();
        while let Some(switch) = queue.pop_front() {
            order.push(switch);
            for (port, next, far_port) in survey.devices[switch].neighbours() {
                if next != 0 && survey.devices[next].is_switch && uplinks[next].is_none() {
                    uplinks[next] = Some((SwitchPort { switch, port }, far_port));
                    queue.push_back(next);
                }
            }
        }
        Self { order, uplinks }
    }

    pub fn uplink(&self, switch: usize) -> Option<(SwitchPort, u8)> {
        self.uplinks[switch]
    }

    /// For each switch, its port towards `goal`.
    pub fn towards(&self, goal: SwitchPort) -> Vec<Option<u8>> {
        let mut ports: Vec<_> = self
            .uplinks
            .iter()
            .map(|link| link.map(|(_, port)| port))
            .collect();
        let way = std::iter::successors(Some(goal), |at| Some(self.uplinks[at.switch]?.0));
        way.for_each(|at| ports[at.switch] = Some(at.port));
        ports
    }
}
