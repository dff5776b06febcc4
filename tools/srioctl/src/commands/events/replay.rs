// SPDX-License-Identifier: GPL-2.0

//! `events --from`.

use super::{filter::Subject, selection::Selection};
use crate::{
    failure::{usage, warn},
    output::{Output, standard},
};
use anyhow::Result;
use serde_json::Value;
use srioctl::saved::{Item, Reader};
use std::{fmt::Display, fs::File, io, path::Path};

pub fn run(path: &Path, selection: &Selection, output: &mut Output) -> Result<()> {
    let about = |cause: &dyn Display| format!("{}: {cause}", path.display());
    let file = if path.as_os_str() == "-" {
        standard(io::stdin())
    } else {
        File::open(path)
    };
    let mut log = file
        .and_then(Reader::new)
        .map_err(|error| usage(about(&error)))?;

    let mut before_last = selection
        .last
        .map_or(0, |last| log.entries().saturating_sub(last));
    let since = selection.since.unwrap_or(0);
    // A finding has no number, and goes with the record before it.
    let mut seq = 0;
    let mut left = selection.limit();
    let switch = selection.filter.switch.as_deref();
    let mut unseen_switch = switch;
    while left > 0
        && let Some(item) = log.read().map_err(|bad| usage(about(&bad)))?
    {
        let entry = match item {
            Item::Entry(entry) => entry,
            Item::Loss(loss) => {
                output.flush()?;
                warn(about(&loss));
                continue;
            }
        };
        let mut subject = Subject::from(&entry);
        if subject
            .switch
            .zip(switch)
            .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        {
            (subject.switch, unseen_switch) = (switch, None);
        }
        seq = entry
            .event
            .get("seq")
            .and_then(Value::as_u64)
            .unwrap_or(seq);
        if before_last > 0 {
            before_last -= 1;
        } else if seq >= since && selection.filter.wants(&subject) {
            output.report(&entry)?;
            left -= 1;
        }
    }
    if let Some(name) = unseen_switch.filter(|_| left > 0) {
        warn(about(&format_args!("no event names a device {name}")));
    }
    Ok(())
}
