// SPDX-License-Identifier: GPL-2.0

//! Which events to print.

use super::filter::Filter;
use crate::number;

#[derive(Default, clap::Args)]
pub struct Selection {
    /// Start at this sequence number
    #[arg(long, value_name = "SEQ", value_parser = number::parse::<u64>)]
    pub since: Option<u64>,
    /// Start this many records before the end; 0 skips all that are stored
    #[arg(long, value_name = "N", conflicts_with = "since", value_parser = number::parse::<u64>)]
    pub last: Option<u64>,
    /// Stop after printing this many
    #[arg(long, value_name = "N", value_parser = number::within::<1, { u32::MAX }>)]
    limit: Option<u32>,
    #[command(flatten)]
    pub filter: Filter,
}

impl Selection {
    pub fn limit(&self) -> u64 {
        self.limit.map_or(u64::MAX, u64::from)
    }
}
