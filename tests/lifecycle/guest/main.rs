// SPDX-License-Identifier: GPL-2.0

//! The driver comes and goes while it is in use.

mod allocation;
mod removal;

testkit::checks!(
    allocation::probe,
    allocation::program_files,
    allocation::mailbox_open,
    allocation::switch_addition,
    removal::with_a_busy_file,
    removal::with_a_mapping,
    removal::under_flood,
);
