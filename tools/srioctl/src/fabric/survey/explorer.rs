// SPDX-License-Identifier: GPL-2.0

//! What a survey is told, and what it keeps while it walks.

use super::found::{Survey, SwitchPort};
use crate::progress::Progress;
use srioctl::port_write::Profile;
use std::collections::{BTreeMap, HashMap, VecDeque};

/// What is known before the walk.
#[derive(Default)]
pub struct Brief {
    /// Ids that may be in use, the link partner's first.
    pub hints: Vec<u16>,
    /// Whether to look only where a route leads.
    pub only_routed: bool,
    /// Whether no other card can have the host's id, so that a route of it elsewhere is stale.
    pub owns_id: bool,
    /// The switches that are expected, by the ports that lead to them.
    pub switches: HashMap<Vec<u8>, Option<Profile>>,
    /// The profile of other switches of unknown identity.
    pub assumed: Option<Profile>,
}

pub(super) struct Explorer<'a, 'b> {
    pub(super) survey: Survey<'a>,
    pub(super) brief: &'b Brief,
    /// By approach.
    pub(super) queues: [VecDeque<SwitchPort>; 3],
    /// For each switch, the ids that it routes to each port and that have not been tried.
    pub(super) routed: HashMap<usize, BTreeMap<u8, Vec<u16>>>,
    /// The devices with several ports, by identity and tag.
    pub(super) seen: HashMap<(u32, u32), usize>,
    pub(super) progress: Progress,
}
