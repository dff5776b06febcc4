// SPDX-License-Identifier: GPL-2.0

//! The kernel's prelude, and what else nearly every file of the driver needs.

pub use kernel::{
    device::{
        Bound,
        Device, //
    },
    new_mutex,
    new_spinlock_irq,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc,
        Mutex,
        SpinLockIrq, //
    },
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};

pub use crate::{
    callback::Attached,
    dev_warn_ratelimited,
    lock::SpinLockIrqSave,
    new_spinlock_irqsave, //
};
