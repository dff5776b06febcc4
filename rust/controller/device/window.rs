// SPDX-License-Identifier: GPL-2.0

//! `SRIO_IOC_OPEN_WINDOW`, and its file: an outbound window to map.

use kernel::{
    fs::File,
    mm::virt::VmaNew,
    new_poll_condvar,
    sync::poll::{
        PollCondVar,
        PollTable, //
    }, //
};
use srio_hal::{
    prelude::*,
    Stores, //
};
use srio_support::{
    file::{
        Operations,
        Readiness,
        State, //
    },
    mapping::Mappable, //
};
use srio_uapi as abi;

use super::tenancy::{
    Lease,
    Tenancy,
    Tenant, //
};

/// Whether a program can store a double-word at once, which is the least that an SWRITE carries.
/// An e500v2 has only the SPE's instruction for it: the kernel emulates `stfd` word by word.
const CAN_STREAM: bool = cfg!(any(CONFIG_64BIT, CONFIG_PPC_FPU, CONFIG_SPE));

/// An open window.
struct Opening {
    mappable: Arc<Mappable>,
    _window: KBox<dyn srio_hal::Window>,
}

impl Drop for Opening {
    fn drop(&mut self) {
        // First, since the addresses of a window that is shut lead elsewhere.
        self.mappable.revoke();
    }
}

#[pin_data]
struct Holder {
    #[pin]
    opening: Mutex<Option<Opening>>,
    #[pin]
    vacated: PollCondVar,
}

impl Tenant for Holder {
    fn vacate(&self) {
        *self.opening.lock() = None;
        self.vacated.notify_all();
    }
}

struct WindowFile {
    holder: Arc<Holder>,
    _lease: Lease,
}

pub(super) fn open(tenancy: &Arc<Tenancy>, raw: abi::Window) -> Result<State> {
    let stores = match (raw.method, raw.reserved) {
        (abi::METHOD_NWRITE, [0, 0]) => Stores::Plain,
        (abi::METHOD_SWRITE, [0, 0]) if CAN_STREAM => Stores::Streaming,
        (abi::METHOD_SWRITE, [0, 0]) => return Err(EOPNOTSUPP),
        _ => return Err(EINVAL),
    };
    let init = pin_init!(Holder {
        opening <- new_mutex!(None),
        vacated <- new_poll_condvar!(),
    });
    let holder = Arc::pin_init(init, GFP_KERNEL)?;
    let _lease = tenancy.admit(holder.clone(), |port| {
        let id = port.mport.check_id(raw.destid)?;
        let window = (port.link.port).open_window(id, raw.address, raw.size, stores)?;
        *holder.opening.lock() = Some(Opening {
            mappable: Mappable::new(window.span())?,
            _window: window,
        });
        Ok(())
    })?;
    Ok(Arc::new(WindowFile { holder, _lease }, GFP_KERNEL)?)
}

impl Operations for WindowFile {
    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness {
        table.register_wait(file, &self.holder.vacated);
        Readiness {
            gone: self.holder.opening.lock().is_none(),
            ..Default::default()
        }
    }

    fn mmap(&self, area: &VmaNew, _: u64) -> Result {
        let opening = self.holder.opening.lock();
        opening.as_ref().ok_or(ENODEV)?.mappable.map(area)
    }
}
