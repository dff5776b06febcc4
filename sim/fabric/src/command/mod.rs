// SPDX-License-Identifier: GPL-2.0

//! The text commands behind `simctl`.

mod link;
mod rack;

use std::collections::VecDeque;
use std::num::NonZeroU64;

use crate::fabric::FOR_EVER;
use crate::port::Counters;
use crate::switch::{Burst, core_of};
use crate::text::{lines, within};
use crate::world::Event;
use crate::{Args, DeviceId, Fabric, Model, Reply, Ticket, Time};

const HELP: &str = include_str!("help.txt");

/// The longest wait that a command may ask for: a day.
pub(crate) const MAX_WAIT: Time = 86_400_000_000_000;
/// The most repetitions that a command may ask for.
pub(crate) const MAX_COUNT: u32 = 10_000_000;

impl Fabric {
    /// Starts a command. Its reply comes from [`Fabric::take_replies`], at once or later.
    pub fn submit(&mut self, line: &str) -> Ticket {
        self.tickets += 1;
        let ticket = self.tickets;
        let args = &mut Args::new(ticket, line);
        let result = args.word("the command").and_then(|verb| {
            self.run(&verb.to_ascii_lowercase(), args)
                .map_err(|cause| format!("{verb}: {cause}"))
        });
        match result {
            Ok(Reply::Now(text)) => self.world.replies.push((ticket, Ok(text))),
            Ok(Reply::Later) => {}
            Err(cause) => self.world.replies.push((ticket, Err(cause))),
        }
        self.settle();
        ticket
    }

    /// The output or the error of each command that has ended. Nobody holds the tickets of
    /// commands run by `after` or at boot.
    pub fn take_replies(&mut self) -> Vec<(Ticket, Result<String, String>)> {
        std::mem::take(&mut self.world.replies)
    }

    pub(crate) fn take_reply(&mut self, ticket: Ticket) -> Option<Result<String, String>> {
        let index = self
            .world
            .replies
            .iter()
            .position(|reply| reply.0 == ticket)?;
        Some(self.world.replies.remove(index).1)
    }

    /// Runs a command, and the fabric until the command ends.
    pub fn execute(&mut self, line: &str) -> Result<String, String> {
        let limit = self.now().saturating_add(FOR_EVER);
        let ticket = self.submit(line);
        loop {
            if let Some(reply) = self.take_reply(ticket) {
                return reply;
            }
            if !self.step_before(limit) {
                return Err(format!(
                    "`{line}` did not end within a minute of virtual time"
                ));
            }
        }
    }

    /// With nobody to take its error, a scheduled command that fails would pass for a fault that
    /// was survived. So it counts as a violation.
    pub(crate) fn run_scheduled(&mut self, line: &str) {
        let ticket = self.submit(line);
        if let Some(Err(cause)) = self.take_reply(ticket) {
            self.call(DeviceId(0), |_, cx| {
                cx.violation(format!("a scheduled command failed: {cause}"))
            });
        }
    }

    fn run(&mut self, verb: &str, args: &mut Args) -> Result<Reply, String> {
        let text = match verb {
            "help" => args.end().map(|()| HELP.into())?,
            "time" => args.end().map(|()| format!("{}\n", self.now()))?,
            "violations" => {
                args.end()?;
                self.violations()
                    .iter()
                    .map(|violation| format!("{violation}\n"))
                    .collect()
            }
            "sleep" => {
                let delay = within("NS", args.number("NS")?, 0, MAX_WAIT)?;
                args.end()?;
                self.world.queue.after(delay, Event::Reply(args.ticket));
                return Ok(Reply::Later);
            }
            "after" => {
                let delay = within("NS", args.number("NS")?, 0, MAX_WAIT)?;
                let line = format!("{} {}", args.word("COMMAND")?, args.rest().join(" "));
                self.world.queue.after(delay, Event::Command(line));
                String::new()
            }
            "ids" => args.end().map(|()| self.ids())?,
            "checksums" => self.checksums(args)?,
            "reset-all" => self.reset_all(args)?,
            "all-to-all" => return self.start_all_to_all(args),
            "port-writes" => return self.port_writes(args),
            _ if link::VERBS.contains(&verb) => link::run(&mut self.world, verb, args)?,
            _ => return self.run_on_device(verb, args),
        };
        Ok(Reply::Now(text))
    }

    fn run_on_device(&mut self, verb: &str, args: &mut Args) -> Result<Reply, String> {
        let id = args
            .word("NODE")
            .and_then(|name| self.find(name))
            .map_err(|cause| {
                let listed = HELP
                    .lines()
                    .any(|line| line.split_whitespace().next() == Some(verb));
                if listed {
                    cause
                } else {
                    "no such command; `help` lists them".into()
                }
            })?;
        let mut text = String::new();
        match verb {
            "reset" => {
                let after = args.named_number("after")?.and_then(NonZeroU64::new);
                args.end()?;
                self.world.nodes[id.0].reset_after = after;
                if after.is_none() {
                    self.reset(id);
                }
            }
            "mute" => {
                let (after, muted) = (args.named_number("after")?.unwrap_or(0), args.flag()?);
                args.end()?;
                self.world.nodes[id.0].mute_after = muted.then_some(after);
            }
            "interrupts" => {
                let holding =
                    args.choice("hold or release", &[("hold", true), ("release", false)])?;
                args.end()?;
                self.world.nodes[id.0].gate.hold_interrupts(holding);
            }
            "stats" => text = args.end().map(|()| self.stats(id))?,
            "peek" => {
                let offset = register_offset(args)?;
                args.end()?;
                text = format!("{:#010x}\n", self.read_register(id, offset));
            }
            "poke" => {
                let (offset, value) = (register_offset(args)?, args.number("VALUE")?);
                args.end()?;
                self.write_register(id, offset, value);
            }
            "set" => {
                let (name, value) = (args.word("OPTION")?, args.word("VALUE")?);
                args.end()?;
                self.devices[id.0].set_option(name, value)?;
                self.apply_profile(id);
            }
            _ => {
                return self.call(id, |device, cx| {
                    cx.world.nodes[id.0].commands.push(args.ticket);
                    let reply = device.command(cx, verb, args);
                    if !matches!(reply, Ok(Reply::Later)) {
                        cx.world.nodes[id.0].commands.pop();
                    }
                    reply
                });
            }
        }
        Ok(Reply::Now(text))
    }

    fn stats(&self, id: DeviceId) -> String {
        let node = &self.world.nodes[id.0];
        let total = |counter: fn(Counters) -> u64| {
            node.ports.iter().map(|port| counter(port.counters)).sum()
        };
        let mut stats = self.devices[id.0].stats();
        if node.model.is_host() {
            stats.push(("memory_writes", node.gate.writes));
        }
        if node.model.is_switch() {
            stats.push(("packets_circling", node.circling.seen));
        }
        stats.extend([
            ("packets_sent", total(|counters| counters.sent)),
            ("packets_received", total(|counters| counters.received)),
            ("packets_dropped", total(|counters| counters.dropped)),
            ("link_retries", total(|counters| counters.retries)),
            ("link_errors", total(|counters| counters.errors)),
            (
                "reset_requests_received",
                total(|counters| counters.reset_requests),
            ),
            ("resets", node.resets),
            ("violations", node.violations),
        ]);
        lines(stats)
    }

    fn port_writes(&mut self, args: &mut Args) -> Result<Reply, String> {
        let host = self.named_device(args, "to", Model::is_host, "a host")?;
        let switch = self.named_device(args, "from", Model::is_switch, "a switch")?;
        let egress = self
            .port_towards(switch, host)
            .ok_or("no link leads from the switch to the host")?;
        let burst = Burst {
            ticket: args.ticket,
            tag: args.named_number("tag")?,
            port: args.named_number("port")?.unwrap_or(egress as u8),
            count: within("COUNT", args.number("COUNT")?, 0, MAX_COUNT)?,
            spacing: within("SPACING_NS", args.number("SPACING_NS")?, 0, MAX_WAIT)?,
            dest: self.world.nodes[host.0].standard.id(self.world.large_ids),
            egress,
            sent: 0,
            due: self.now(),
        };
        args.end()?;
        self.world.nodes[switch.0].commands.push(args.ticket);
        self.call(switch, |device, cx| {
            if let Some(core) = core_of(device) {
                core.start_burst(cx, burst);
            }
        });
        Ok(Reply::Later)
    }

    /// The device named by `key=`, or else the first of its kind.
    fn named_device(
        &self,
        args: &mut Args,
        key: &str,
        suits: fn(Model) -> bool,
        kind: &str,
    ) -> Result<DeviceId, String> {
        let nodes = &self.world.nodes;
        let Some(name) = args.named(key) else {
            let first = nodes.iter().position(|node| suits(node.model));
            return first
                .map(DeviceId)
                .ok_or_else(|| format!("the fabric needs {kind}"));
        };
        let id = self.find(name)?;
        suits(nodes[id.0].model)
            .then_some(id)
            .ok_or_else(|| format!("{name} is not {kind}"))
    }

    /// The port of `switch` on a shortest path to `host`.
    fn port_towards(&self, switch: DeviceId, host: DeviceId) -> Option<usize> {
        let mut seen = vec![false; self.world.nodes.len()];
        let mut frontier = VecDeque::from([host]);
        while let Some(device) = frontier.pop_front() {
            let links = self.world.nodes[device.0].links.iter().flatten();
            for end in links.flat_map(|&link| self.world.links[link].ends) {
                if end.device == switch {
                    return Some(end.port);
                }
                let forwards = self.world.nodes[end.device.0].model.is_switch();
                if forwards && !std::mem::replace(&mut seen[end.device.0], true) {
                    frontier.push_back(end.device);
                }
            }
        }
        None
    }
}

pub(crate) fn register_offset(args: &mut Args) -> Result<u32, String> {
    let offset: u32 = args.number("OFFSET")?;
    if !offset.is_multiple_of(4) || offset >= 1 << 24 {
        return Err(format!(
            "OFFSET must be a multiple of 4 below 0x1000000, not {offset:#x}"
        ));
    }
    Ok(offset)
}
