// SPDX-License-Identifier: GPL-2.0

//! Stream-like misc devices.
//!
//! Unlike [`kernel::miscdevice`], these have a name chosen at run time, a parent, data that their
//! files share, `poll` and `SIGIO`.

use core::marker::PhantomData;

use kernel::{
    error::{
        from_result,
        to_result, //
    },
    str::CString,
    types::{
        ForeignOwnable,
        Opaque, //
    },
    ModuleMetadata, //
};

use crate::{
    bindings,
    file::{
        self,
        Private,
        SignalList, //
    },
    prelude::*, //
};

/// Makes the state of a new file, which can outlive the registration.
type Opener = KBox<dyn Fn() -> Result<file::State> + Send + Sync>;

/// A device node.
///
/// # Invariants
///
/// `misc` is registered, with the operations of a [`Table`] and with `name` as its name.
#[pin_data(PinnedDrop)]
pub struct Registration {
    name: CString,
    opener: Opener,
    signals: Arc<SignalList>,
    #[pin]
    misc: Opaque<bindings::miscdevice>,
}

// SAFETY: Any thread may call `misc_deregister`, and the other fields are `Send`.
unsafe impl Send for Registration {}
// SAFETY: The type has no methods that take `&self`.
unsafe impl Sync for Registration {}

impl Registration {
    /// Creates `/dev/<name>`, whose files pin the module `M`.
    pub fn new<M: ModuleMetadata>(
        parent: &Device,
        name: CString,
        opener: Opener,
        signals: Arc<SignalList>,
    ) -> impl PinInit<Self, Error> + '_ {
        let description = bindings::miscdevice {
            minor: bindings::MISC_DYNAMIC_MINOR as c_int,
            // The characters are on the heap, so moving `name` leaves this valid.
            name: name.as_char_ptr(),
            fops: &Table::<M>::OPERATIONS,
            parent: crate::raw_device(parent),
            ..pin_init::zeroed()
        };
        try_pin_init!(Self {
            name,
            opener,
            signals,
            // Last, because `open` can run as soon as the device is registered.
            misc <- Opaque::try_ffi_init(move |slot: *mut bindings::miscdevice| {
                // SAFETY: `slot` is valid for writes, and pinned until the drop that deregisters
                // it. `parent` is alive now, and the new device takes a reference to it.
                // INVARIANT: Initialisation succeeds only if the registration does.
                to_result(unsafe {
                    slot.write(description);
                    bindings::misc_register(slot)
                })
            }),
        })
    }
}

#[pinned_drop]
impl PinnedDrop for Registration {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: `misc` is registered by the type invariant.
        unsafe { bindings::misc_deregister(self.misc.get()) };
    }
}

struct Table<M>(PhantomData<M>);

impl<M: ModuleMetadata> Table<M> {
    const OPERATIONS: bindings::file_operations = bindings::file_operations {
        open: Some(open),
        ..file::operations::<M>()
    };
}

/// # Safety
///
/// Only `misc_open` may call this, for the device of a [`Registration`].
unsafe extern "C" fn open(inode: *mut bindings::inode, file: *mut bindings::file) -> c_int {
    // SAFETY: `misc_open` points the private data at the `miscdevice`, and holds the lock that
    // `misc_deregister` takes. Both fields are initialised before it is registered.
    let (opener, signals) = unsafe {
        let misc = (*file).private_data.cast::<Opaque<bindings::miscdevice>>();
        let device = kernel::container_of!(misc, Registration, misc);
        (&(*device).opener, Some((*device).signals.clone()))
    };
    from_result(|| {
        let state = opener()?;
        let private = KBox::new(Private { state, signals }, GFP_KERNEL)?;
        // SAFETY: The file is being opened, so nothing else uses it. `stream_open` only sets
        // its mode, and cannot fail.
        Ok(unsafe {
            (*file).private_data = private.into_foreign();
            bindings::stream_open(inode, file)
        })
    })
}
