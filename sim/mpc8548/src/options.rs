// SPDX-License-Identifier: GPL-2.0
//! Straps, the board's device tree, and a switch for each behaviour that no manual confirms.

use sim_fabric::text::{choice, flag, list, number, within};
use sim_fabric::{CheckingOff, Time};

/// What a fabric file or `simctl set` can change. Every flag is off by default.
#[derive(Clone, Debug)]
pub struct Options {
    /// Strapped as an agent: no id, and Master Enable clear.
    pub agent: bool,
    /// How many DMA channels the device tree gives to the RapidIO driver.
    pub dma_channels: u32,
    /// The board has a second bank of RAM, above 4 GiB.
    pub high_ram: bool,
    /// The device tree holds only what mainline's do.
    pub mainline_tree: bool,
    /// Device-tree nodes (`NODE`) and properties (`NODE:PROPERTY`) to leave out.
    pub omit: Vec<String>,

    pub(crate) dequeue_stays_on_error: bool,
    pub(crate) no_eomi_on_error: bool,
    pub(crate) dequeue_at_prefetch: bool,
    pub(crate) stale_error_blocks_doorbell: bool,
    pub(crate) busy_doorbell_ignores_start: bool,
    pub(crate) logical_errors_accumulate: bool,
    pub(crate) message_errors_on_port: bool,
    pub(crate) four_resets_per_request: bool,
    pub(crate) narrow_maintenance_reads: bool,
    pub(crate) default_window_reaches_memory: bool,
    pub(crate) default_windows_close: bool,
    pub(crate) register_window_off_at_zero: bool,
    pub(crate) ecrab_spares_maintenance: bool,
    pub(crate) answers_ignore_source: bool,
    pub(crate) transaction_ids_reused: bool,
    pub(crate) dma_lacks_maintenance: bool,
    pub(crate) dma_hides_failures: bool,
    pub(crate) dma_pointer_at_prefetch: bool,
    pub(crate) short_swrite_is_nwrite: bool,
    pub(crate) other_reset_values: bool,
    pub(crate) checking_off: CheckingOff,
    /// One count of the 24-bit timers.
    pub(crate) tick_ns: Time,
    /// A descriptor fetch, or the write of a port-write.
    pub(crate) memory_ns: Time,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            agent: false,
            dma_channels: 3,
            high_ram: false,
            mainline_tree: false,
            omit: Vec::new(),
            dequeue_stays_on_error: false,
            no_eomi_on_error: false,
            dequeue_at_prefetch: false,
            stale_error_blocks_doorbell: false,
            busy_doorbell_ignores_start: false,
            logical_errors_accumulate: false,
            message_errors_on_port: false,
            four_resets_per_request: false,
            narrow_maintenance_reads: false,
            default_window_reaches_memory: false,
            default_windows_close: false,
            register_window_off_at_zero: false,
            ecrab_spares_maintenance: false,
            answers_ignore_source: false,
            transaction_ids_reused: false,
            dma_lacks_maintenance: false,
            dma_hides_failures: false,
            dma_pointer_at_prefetch: false,
            short_swrite_is_nwrite: false,
            other_reset_values: false,
            checking_off: CheckingOff::default(),
            tick_ns: 315,
            memory_ns: 100,
        }
    }
}

impl Options {
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "dma_channels" => self.dma_channels = within(name, number(value)?, 0, 4)?,
            "tick_ns" => self.tick_ns = within(name, number(value)?, 1, 10_000)?,
            "memory_ns" => self.memory_ns = within(name, number(value)?, 1, 1_000_000_000)?,
            "checking_off" => self.checking_off = choice(value, &CheckingOff::NAMES)?,
            "omit" => self.omit = list(value),
            _ => *self.switch(name)? = flag(value)?,
        }
        Ok(())
    }

    fn switch(&mut self, name: &str) -> Result<&mut bool, String> {
        Ok(match name {
            "agent" => &mut self.agent,
            "mainline_tree" => &mut self.mainline_tree,
            "high_ram" => &mut self.high_ram,
            "dequeue_stays_on_error" => &mut self.dequeue_stays_on_error,
            "no_eomi_on_error" => &mut self.no_eomi_on_error,
            "dequeue_at_prefetch" => &mut self.dequeue_at_prefetch,
            "stale_error_blocks_doorbell" => &mut self.stale_error_blocks_doorbell,
            "busy_doorbell_ignores_start" => &mut self.busy_doorbell_ignores_start,
            "logical_errors_accumulate" => &mut self.logical_errors_accumulate,
            "message_errors_on_port" => &mut self.message_errors_on_port,
            "four_resets_per_request" => &mut self.four_resets_per_request,
            "narrow_maintenance_reads" => &mut self.narrow_maintenance_reads,
            "default_window_reaches_memory" => &mut self.default_window_reaches_memory,
            "default_windows_close" => &mut self.default_windows_close,
            "register_window_off_at_zero" => &mut self.register_window_off_at_zero,
            "ecrab_spares_maintenance" => &mut self.ecrab_spares_maintenance,
            "answers_ignore_source" => &mut self.answers_ignore_source,
            "transaction_ids_reused" => &mut self.transaction_ids_reused,
            "dma_lacks_maintenance" => &mut self.dma_lacks_maintenance,
            "dma_hides_failures" => &mut self.dma_hides_failures,
            "dma_pointer_at_prefetch" => &mut self.dma_pointer_at_prefetch,
            "short_swrite_is_nwrite" => &mut self.short_swrite_is_nwrite,
            "other_reset_values" => &mut self.other_reset_values,
            _ => return Err(format!("an mpc8548e has no option {name:?}")),
        })
    }

    /// The time that a 24-bit timer register stands for. Zero turns a timer off.
    pub(crate) fn timer(&self, register: u32) -> Option<Time> {
        Some(Time::from(register >> 8) * self.tick_ns).filter(|&ns| ns != 0)
    }
}
