// SPDX-License-Identifier: GPL-2.0

//! The C `struct rio_mport`, and the state that its callbacks need.

use kernel::{
    container_of,
    sync::{
        aref::ARef,
        Completion, //
    },
    types::Opaque, //
};
use srio_support::{
    prelude::*,
    raw_device, //
};

use crate::{
    bindings,
    gate::Gate,
    id::Id,
    mailbox::{
        Upcall,
        MAILBOXES, //
    },
    owned::Owned, //
};

/// The fixed properties of a port.
#[derive(Clone, Copy)]
pub struct Config {
    /// The port's number in its LP-Serial block.
    pub index: u8,
    /// Whether device ids have 16 bits rather than 8.
    pub large_ids: bool,
    /// The offset of the LP-Serial block in configuration space.
    pub serial_block: u32,
    /// The number of mailboxes, from 0 to [`MAILBOXES`].
    pub mailboxes: u8,
    /// Whether the port can send and receive doorbells.
    pub doorbells: bool,
}

/// The upcalls of the mailboxes that are open: the inbound ones, and then the outbound.
pub(crate) type OpenMailboxes = [[Option<Arc<Upcall>>; MAILBOXES]; 2];

/// A master port. Dropping it may sleep.
///
/// # Invariants
///
/// `raw` is initialised as by `rio_mport_initialize`, and its list of doorbells is valid.
#[pin_data]
pub struct Mport {
    /// C writes to this at any time, so no reference to its fields is ever formed.
    #[pin]
    pub(crate) raw: Opaque<bindings::rio_mport>,
    #[pin]
    pub(crate) ops: Opaque<bindings::rio_ops>,
    #[pin]
    pub(crate) gate: Gate,
    #[pin]
    pub(crate) open: Mutex<OpenMailboxes>,
    /// Present only while the port is registered. It is locked before the lock over all ports.
    #[pin]
    pub(crate) owned: Mutex<Option<Owned>>,
    /// The number of the current opening of each inbound mailbox.
    pub(crate) openings: [Atomic<u32>; MAILBOXES],
    pub(crate) was_registered: Atomic<bool>,
    /// A provider has taken the embedded `dma_device`.
    pub(crate) has_dma: Atomic<bool>,
    /// Completes when the driver core has let go of the embedded device.
    #[pin]
    pub(crate) released: Completion,
    pub(crate) parent: ARef<Device>,
    pub(crate) config: Config,
    id: Id,
}

// SAFETY: The core uses an mport from any thread.
unsafe impl Send for Mport {}
// SAFETY: Methods on a shared reference access the C structure as the core's own callers do.
unsafe impl Sync for Mport {}

impl Mport {
    /// Creates an unregistered port, with the lowest free id, as an agent.
    pub fn new(parent: &Device, config: Config) -> Result<Arc<Self>> {
        if usize::from(config.mailboxes) > MAILBOXES {
            return Err(EINVAL);
        }
        let init = try_pin_init!(&this in Self {
            // SAFETY: `raw` points to memory for an mport. It is too large to zero on the stack.
            raw <- Opaque::ffi_init(|raw: *mut bindings::rio_mport| unsafe {
                raw.write_bytes(0, 1);
            }),
            ops <- Opaque::zeroed(),
            gate <- Gate::new(),
            open <- new_mutex!(OpenMailboxes::default()),
            owned <- new_mutex!(None),
            openings: [const { Atomic::new(0) }; MAILBOXES],
            was_registered: Atomic::new(false),
            has_dma: Atomic::new(false),
            released <- Completion::new(),
            parent: parent.into(),
            config,
            // SAFETY: `raw` is zeroed, and nothing else knows of it yet.
            id: unsafe { Id::claim(Opaque::cast_into(&raw const (*this.as_ptr()).raw)) }?,
        });
        let mport = Arc::pin_init(init, GFP_KERNEL)?;
        // SAFETY: Nothing else knows of the mport yet.
        unsafe { mport.initialize() };
        Ok(mport)
    }

    /// Establishes the type's invariant.
    ///
    /// # Safety
    ///
    /// Nothing else may be using the mport.
    unsafe fn initialize(&self) {
        let raw = self.as_raw();
        // The core refuses a request outside these. Without mailboxes all get as far as the open,
        // which has a better error. A claim on doorbells makes no call, so it must fail here.
        let mailboxes = match self.config.mailboxes {
            0 => 0..=bindings::RIO_MAX_MBOX - 1,
            count => 0..=u32::from(count - 1),
        };
        let doorbells = match self.config.doorbells {
            true => 0..=0xffff,
            false => u32::MAX..=u32::MAX,
        };
        let wide = bindings::resource_size_t::from;
        let resources = [
            (bindings::RIO_RESOURCE_DOORBELL, &doorbells),
            (bindings::RIO_RESOURCE_MAILBOX, &mailboxes),
            (bindings::RIO_RESOURCE_MAILBOX, &mailboxes),
        ];

        // SAFETY: The caller guarantees exclusive access, and the structure is pinned.
        unsafe {
            // What `rio_mport_initialize` sets, beyond zeroes. It is not called for a reused id.
            (*raw).id = self.id.get();
            (*raw).host_deviceid = -1;
            bindings::srio_mport_init_lock(raw);
            bindings::INIT_LIST_HEAD(&raw mut (*raw).pwrites);

            bindings::INIT_LIST_HEAD(&raw mut (*raw).dbells);
            (*raw).ops = self.ops.get();
            (*raw).index = self.config.index;
            (*raw).sys_size = self.config.large_ids.into();
            (*raw).phys_efptr = self.config.serial_block;
            (*raw).phys_rmap = 1;
            (*raw).dev.parent = raw_device(&self.parent);
            for (resource, (flags, range)) in (*raw).riores.iter_mut().zip(resources) {
                resource.flags = flags as c_ulong;
                (resource.start, resource.end) = (wide(*range.start()), wide(*range.end()));
            }
            let name = &mut (*raw).name;
            let format = c"RIO%d mport".as_char_ptr();
            let index = c_int::from(self.config.index);
            bindings::scnprintf(name.as_mut_ptr(), name.len(), format, index);
        }
    }

    /// # Safety
    ///
    /// `raw` must be the C structure of an `Mport` that outlives `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw<'a>(raw: *mut bindings::rio_mport) -> &'a Self {
        // SAFETY: By the caller's guarantee.
        unsafe { &*container_of!(Opaque::cast_from(raw), Self, raw) }
    }

    #[inline]
    pub(crate) fn as_raw(&self) -> *mut bindings::rio_mport {
        self.raw.get()
    }

    /// Runs `call` on the parent, or fails with `ENODEV` unless the port is in service. The port's
    /// removal waits for it.
    pub fn with_parent<R>(&self, call: impl FnOnce(&Device<Bound>) -> Result<R>) -> Result<R> {
        // SAFETY: The gate is closed before the parent is unbound, and waits for this call.
        self.gate
            .while_open(|| call(unsafe { self.parent.as_bound() }))
    }

    /// Returns the N of `rapidioN`.
    pub fn id(&self) -> u8 {
        self.id.get()
    }

    /// Returns what `hdid=` says about this port: a host id, or a negative number for an agent.
    ///
    /// Gives `None` after a reload of the module without that parameter, since the core reveals its
    /// own only once.
    pub fn requested_host_id(&self) -> Option<i32> {
        self.id.requested_host_id()
    }

    /// Makes the port a host, which enumerates. Too late once the port is registered.
    pub fn set_host_id(&self, id: u16) -> Result {
        if self.was_registered.load(Relaxed) {
            return Err(EBUSY);
        }
        self.host_id().store(self.check_id(id)?.into(), Relaxed);
        Ok(())
    }

    /// Returns the id that the core believes the port has.
    pub fn device_id(&self) -> Option<u16> {
        self.host_id().load(Relaxed).try_into().ok()
    }

    fn host_id(&self) -> &Atomic<i32> {
        // SAFETY: The field is a valid, aligned `int`.
        unsafe { Atomic::from_ptr(&raw mut (*self.as_raw()).host_deviceid) }
    }

    /// Returns whether the fabric has been enumerated or discovered through this port.
    pub fn has_network(&self) -> bool {
        !self.network().is_null()
    }

    #[inline]
    pub(crate) fn network(&self) -> *mut bindings::rio_net {
        // SAFETY: The field is valid.
        unsafe { (&raw const (*self.as_raw()).net).read_volatile() }
    }

    /// Makes the enumerator refuse a second scan, which would corrupt the core's lists.
    ///
    /// It tests `nnode` for that, but nothing sets or follows that pointer. Call this now and then
    /// too: the core can free a network without any call into the driver.
    ///
    /// This stands in for a kernel patch that would have `rio_enum_mport` test `net` instead.
    #[inline]
    pub fn guard_against_rescan(&self) {
        // SAFETY: The field is valid, and C only ever tests it against null.
        unsafe { (&raw mut (*self.as_raw()).nnode.next).write_volatile(self.network().cast()) };
    }

    /// Refuses an id that the transport size cannot carry.
    #[inline]
    pub fn check_id(&self, id: u16) -> Result<u16> {
        (self.config.large_ids || id <= 0xff)
            .then_some(id)
            .ok_or(EINVAL)
    }
}
