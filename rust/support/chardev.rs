// SPDX-License-Identifier: GPL-2.0

//! Stream-like misc devices.
//!
//! Unlike [`kernel::miscdevice`], these have a name chosen at run time, a parent, data that their
//! files share, `poll` and `SIGIO`.

use core::{
    marker::PhantomData,
    ptr, //
};

use kernel::{
    bindings,
    error::{
        from_result,
        to_result, //
    },
    fs::File,
    module::this_module,
    str::CString,
    sync::poll::PollTable,
    types::{
        ForeignOwnable,
        Opaque, //
    },
    uaccess::{
        UserSlice,
        UserSliceWriter, //
    }, //
};

use crate::prelude::*;

/// What `poll` reports.
pub enum Readiness {
    /// A read would block.
    Empty,
    /// A read would return data.
    Readable,
    /// The device has been removed.
    Gone,
}

/// The files that have asked for `SIGIO`.
///
/// # Invariants
///
/// The pointer is the head of a list that only `fasync_helper` changes, under its own lock.
pub struct SignalList(Opaque<*mut bindings::fasync_struct>);

// SAFETY: The C functions that use the list synchronise among themselves.
unsafe impl Send for SignalList {}
// SAFETY: As for `Send`.
unsafe impl Sync for SignalList {}

impl Default for SignalList {
    fn default() -> Self {
        // INVARIANT: Null is the empty list.
        Self(Opaque::new(ptr::null_mut()))
    }
}

impl SignalList {
    /// Sends `SIGIO` to the owner of every listed file. May be called in any context.
    pub fn notify(&self) {
        let (signal, band) = (bindings::SIGIO as c_int, bindings::POLL_IN as c_int);
        // SAFETY: The pointer is a valid list head by the type invariant.
        unsafe { bindings::kill_fasync(self.0.get(), signal, band) };
    }
}

/// An open file of a [`Registration`]. It can outlive the registration.
#[vtable]
pub trait OpenFile: Sized + Send + Sync + 'static {
    /// What the files of one device share.
    type Shared: Send + Sync + 'static;

    /// Makes the state of a new file.
    fn open(shared: Arc<Self::Shared>) -> impl PinInit<Self, Error>;

    /// Fills the start of `buffer`, and returns how many bytes that took.
    fn read(&self, file: &File, buffer: UserSliceWriter) -> Result<usize>;

    /// Registers `table` for changes, and returns the present state.
    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness;

    /// Handles an ioctl, whose argument must have one layout for 32- and 64-bit users.
    fn ioctl(&self, file: &File, command: u32, argument: UserPtr) -> Result;

    /// Tells the file that `O_ASYNC` has put it on the device's [`SignalList`].
    fn signals_requested(&self);
}

/// A file's private data.
#[pin_data]
struct Private<T> {
    #[pin]
    state: T,
    signals: Arc<SignalList>,
}

/// A device node whose files are `T`s.
///
/// # Invariants
///
/// `misc` is registered, with the operations of `Vtable<T>` and with `name` as its name.
#[pin_data(PinnedDrop)]
pub struct Registration<T: OpenFile> {
    name: CString,
    shared: Arc<T::Shared>,
    signals: Arc<SignalList>,
    #[pin]
    misc: Opaque<bindings::miscdevice>,
}

// SAFETY: Any thread may call `misc_deregister`, and the other fields are `Send`.
unsafe impl<T: OpenFile> Send for Registration<T> {}
// SAFETY: The type has no methods that take `&self`.
unsafe impl<T: OpenFile> Sync for Registration<T> {}

impl<T: OpenFile> Registration<T> {
    /// Creates `/dev/<name>`.
    pub fn new(
        parent: &Device,
        name: CString,
        shared: Arc<T::Shared>,
        signals: Arc<SignalList>,
    ) -> impl PinInit<Self, Error> + '_ {
        let description = bindings::miscdevice {
            minor: bindings::MISC_DYNAMIC_MINOR as c_int,
            // The characters are on the heap, so moving `name` leaves this valid.
            name: name.as_char_ptr(),
            fops: &Vtable::<T>::OPERATIONS,
            parent: crate::raw_device(parent),
            ..pin_init::zeroed()
        };
        try_pin_init!(Self {
            name,
            shared,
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
impl<T: OpenFile> PinnedDrop for Registration<T> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: `misc` is registered by the type invariant.
        unsafe { bindings::misc_deregister(self.misc.get()) };
    }
}

struct Vtable<T>(PhantomData<T>);

/// Only the VFS may call the C functions, and only for the files of a `Registration<T>`.
#[expect(clippy::missing_safety_doc)]
impl<T: OpenFile> Vtable<T> {
    const OPERATIONS: bindings::file_operations = bindings::file_operations {
        owner: this_module::<T::OwnerModule>().as_ptr(),
        open: Some(Self::open),
        release: Some(Self::release),
        read: Some(Self::read),
        poll: Some(Self::poll),
        unlocked_ioctl: Some(Self::ioctl),
        #[cfg(CONFIG_COMPAT)]
        compat_ioctl: bindings::compat_ptr_ioctl,
        fasync: Some(Self::fasync),
        ..pin_init::zeroed()
    };

    /// # Safety
    ///
    /// `file` must have been opened by [`Self::open`], and stay open for `'a`.
    unsafe fn borrow<'a>(file: *mut bindings::file) -> (&'a Private<T>, &'a File) {
        // SAFETY: `open` stored a `Private<T>` there, and only `release` frees it. A stream
        // has no position, so no `fdget_pos` region is active.
        unsafe {
            let private = &*(*file).private_data.cast::<Private<T>>();
            (private, File::from_raw_file(file))
        }
    }

    unsafe extern "C" fn open(inode: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `misc_open` points the private data at the `miscdevice`, and holds the lock that
        // `misc_deregister` takes. Both fields are initialised before it is registered.
        let (shared, signals) = unsafe {
            let misc = (*file).private_data.cast::<Opaque<bindings::miscdevice>>();
            let device = kernel::container_of!(misc, Registration<T>, misc);
            ((*device).shared.clone(), (*device).signals.clone())
        };
        from_result(|| {
            let private = try_pin_init!(Private::<T> {
                state <- T::open(shared),
                signals,
            });
            let private = KBox::try_pin_init(private, GFP_KERNEL)?;
            // SAFETY: The file is being opened, so nothing else uses it. `stream_open` only sets
            // its mode, and cannot fail.
            Ok(unsafe {
                (*file).private_data = private.into_foreign();
                bindings::stream_open(inode, file)
            })
        })
    }

    unsafe extern "C" fn release(_: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `open` stored this box, and nothing borrows it any more.
        drop(unsafe { Pin::<KBox<Private<T>>>::from_foreign((*file).private_data) });
        0
    }

    unsafe extern "C" fn read(
        file: *mut bindings::file,
        buffer: *mut c_char,
        length: usize,
        _: *mut bindings::loff_t,
    ) -> isize {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let (Private { state, .. }, file) = unsafe { Self::borrow(file) };
        let buffer = UserSlice::new(UserPtr::from_ptr(buffer.cast()), length);
        // CAST: The VFS limits a read to less than `isize::MAX` bytes.
        from_result(|| Ok(state.read(file, buffer.writer())? as isize))
    }

    unsafe extern "C" fn poll(
        file: *mut bindings::file,
        table: *mut bindings::poll_table,
    ) -> bindings::__poll_t {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let ((private, file), table) = unsafe { (Self::borrow(file), PollTable::from_raw(table)) };
        match private.state.poll(file, table) {
            Readiness::Empty => 0,
            Readiness::Readable => bindings::POLLIN | bindings::POLLRDNORM,
            Readiness::Gone => bindings::POLLERR | bindings::POLLHUP,
        }
    }

    unsafe extern "C" fn ioctl(
        file: *mut bindings::file,
        command: c_uint,
        argument: c_ulong,
    ) -> c_long {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let (Private { state, .. }, file) = unsafe { Self::borrow(file) };
        let argument = UserPtr::from_addr(argument);
        from_result(|| state.ioctl(file, command, argument).map(|()| 0))
    }

    unsafe extern "C" fn fasync(fd: c_int, file: *mut bindings::file, on: c_int) -> c_int {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let (private, _) = unsafe { Self::borrow(file) };
        // SAFETY: The list head is valid by its invariant. The file keeps the list alive, and the
        // VFS calls this again to take it off the list before releasing it.
        let result = unsafe { bindings::fasync_helper(fd, file, on, private.signals.0.get()) };
        if on != 0 {
            private.state.signals_requested();
        }
        result
    }
}
