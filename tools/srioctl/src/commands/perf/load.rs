// SPDX-License-Identifier: GPL-2.0

//! The traffic of a run. Each kind starts nothing more after a failure or a signal.

use super::meter::{Meter, Plan};
use crate::{
    commands::{echo, results::Results, roll_call::RollCall},
    device::client::{Client, explain, explain_send},
    stop::Stop,
};
use anyhow::{Context, Result, ensure};
use srio::{Doorbells, Sender, Transfer};
use std::time::Instant;

const PAGE: usize = 4096;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// NREAD
    Read,
    /// NWRITE_R, with every packet acknowledged
    Write,
    /// NWRITE
    Posted,
    /// SWRITE
    Swrite,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Posted => "posted",
            Self::Swrite => "swrite",
        }
    }

    pub fn is_acknowledged(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }
}

pub struct Memory {
    pub client: Client,
    pub address: u64,
    pub method: Method,
    pub reads_back: bool,
}

pub enum Load {
    Registers(RollCall),
    Doorbells(Doorbells, u16),
    Messages(Sender),
    Memory(Memory),
}

/// The figures of a run, and why it ended early.
type Run = (Meter, Result<()>);

impl Load {
    pub fn run(&mut self, plan: Plan, stop: &Stop) -> Result<Run> {
        match self {
            Self::Registers(call) => in_turn(plan, stop, |_| call.call()),
            Self::Doorbells(doorbells, info) => {
                in_turn(plan, stop, |_| echo::ring(doorbells, plan.id, *info))
            }
            Self::Messages(sender) => messages(sender, plan, stop),
            Self::Memory(memory) => memory.run(plan, stop),
        }
    }
}

fn in_turn(plan: Plan, stop: &Stop, mut operation: impl FnMut(u32) -> Result<()>) -> Result<Run> {
    let mut meter = Meter::start(plan)?;
    let result = (0..plan.count).try_for_each(|number| {
        stop.check()?;
        let start = Instant::now();
        let (result, end) = (operation(number), Instant::now());
        match result {
            Ok(()) => meter.succeeded(end - start),
            Err(_) => meter.failed(),
        }
        meter.mark(end);
        result
    });
    Ok((meter, result))
}

/// Puts as much of `number` at the start as fits, so that a receiver can tell them apart.
fn stamp(bytes: &mut [u8], number: u32) {
    let length = bytes.len().min(4);
    bytes[..length].copy_from_slice(&number.to_be_bytes()[4 - length..]);
}

fn messages(sender: &mut Sender, plan: Plan, stop: &Stop) -> Result<Run> {
    let mut submitted_at = vec![Instant::now(); sender.buffers()];
    let (mut meter, mut failure) = (Meter::start(plan)?, None);
    let (mut submitted, size) = (0, plan.bytes as usize);
    let (mut results, mut delivered_at) = (Results::new(plan.id, stop), Instant::now());
    let settled = loop {
        let now = Instant::now();
        let goes_on = submitted < plan.count && failure.is_none() && !stop.requested();
        while goes_on
            && submitted < plan.count
            && sender.in_flight() < plan.depth as usize
            && let Some(mut buffer) = sender.buffer()
        {
            stamp(&mut buffer[..size], submitted);
            submitted_at[buffer.index()] = now;
            buffer.submit(plan.id, size);
            submitted += 1;
        }
        if !goes_on && sender.in_flight() == 0 {
            break Ok(());
        }
        if let Err(error) = results.wait(sender, delivered_at) {
            break Err(error);
        }
        let (completions, now) = (sender.completions(), Instant::now());
        for completion in completions {
            match completion.result() {
                Ok(()) => {
                    meter.succeeded(now - submitted_at[completion.buffer()]);
                    delivered_at = now;
                }
                Err(error) => {
                    meter.failed();
                    failure.get_or_insert(error);
                }
            }
        }
        meter.mark(now);
    };
    let result = match failure {
        Some(failure) => Err(explain_send(&*sender, failure)),
        None if submitted < plan.count => stop.check(),
        None => Ok(()),
    };
    let result = match settled {
        Ok(()) => result,
        Err(error) if failure.is_none() => Err(error),
        Err(error) => result.context(error),
    };
    Ok((meter, result))
}

impl Memory {
    fn transfer(&self, id: u16, offset: usize, transfer: Transfer) -> Result<()> {
        let address = self.address + offset as u64;
        let moved = self.client.transfer(id, address, transfer).map_err(explain);
        moved.with_context(|| format!("transferring at {address:#x} of id {id}"))
    }

    fn run(&self, plan: Plan, stop: &Stop) -> Result<Run> {
        // A buffer that starts within a page would cut packets in two.
        let mut room = vec![0; plan.bytes as usize + PAGE];
        let start = room.as_ptr().addr().wrapping_neg() % PAGE;
        let data = &mut room[start..][..plan.bytes as usize];
        fastrand::fill(data);
        let (mut meter, mut result) = in_turn(plan, stop, |number| {
            stamp(data, number);
            let transfer = match self.method {
                Method::Read => Transfer::Read(data),
                Method::Write => Transfer::Write(data),
                Method::Posted => Transfer::Post(data),
                Method::Swrite => Transfer::Stream(data),
            };
            self.transfer(plan.id, 0, transfer)
        })?;
        if self.reads_back {
            let confirmed = self.confirm(plan.id, data, &mut meter);
            if confirmed.is_err() {
                meter.disown()?;
            }
            result = result.and(confirmed.context("the writes are not known to have arrived"));
        }
        Ok((meter, result))
    }

    /// Writes that get no answer succeed even towards an empty slot.
    fn confirm(&self, id: u16, last: &[u8], meter: &mut Meter) -> Result<()> {
        let mut found = vec![0; last.len()];
        // A read stays behind the writes before it, so its answer marks their end.
        let tail = last.len().saturating_sub(8);
        self.transfer(id, tail, Transfer::Read(&mut found[tail..]))?;
        meter.mark(Instant::now());
        self.transfer(id, 0, Transfer::Read(&mut found))?;
        ensure!(found == last, "the memory differs from the last one");
        Ok(())
    }
}
