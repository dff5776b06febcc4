// SPDX-License-Identifier: GPL-2.0

//! Open files without a position: those of a device node, and those that an ioctl hands out.

use core::{
    marker::PhantomData,
    ptr::{
        self,
        NonNull, //
    }, //
};

use kernel::{
    error::{
        from_err_ptr,
        from_result, //
    },
    fs::{
        file::{
            flags,
            FileDescriptorReservation, //
        },
        File, //
    },
    mm::virt::VmaNew,
    module::this_module,
    sync::{
        aref::ARef,
        poll::PollTable, //
    },
    types::{
        ForeignOwnable,
        Opaque, //
    },
    uaccess::UserSlice,
    ModuleMetadata, //
};
use zerocopy::{
    FromBytes,
    Immutable,
    IntoBytes, //
};

use crate::{
    bindings,
    prelude::*, //
};

/// What `poll` reports.
#[derive(Default)]
pub struct Readiness {
    /// `POLLIN`.
    pub readable: bool,
    /// `POLLOUT`.
    pub writable: bool,
    /// The device has been removed.
    pub gone: bool,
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

/// The state of an open file. It is dropped, and may sleep, once nobody has the file open or mapped.
pub trait Operations: Send + Sync + 'static {
    /// Fills the start of `buffer`, and returns how many bytes that took.
    fn read(&self, _file: &File, _buffer: UserPtr, _size: usize) -> Result<usize> {
        Err(EINVAL)
    }

    /// Returns how many bytes of `buffer` it has taken.
    fn write(&self, _file: &File, _buffer: UserPtr, _size: usize) -> Result<usize> {
        Err(EINVAL)
    }

    /// Registers `table` for changes, and returns the present state.
    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness;

    /// Handles an ioctl, whose argument must have one layout for 32- and 64-bit users.
    fn ioctl(&self, _file: &File, _command: u32, _argument: UserPtr) -> Result<c_int> {
        Err(ENOTTY)
    }

    /// Fills a new shared mapping, which begins `offset` bytes into the file.
    fn mmap(&self, _area: &VmaNew, _offset: u64) -> Result {
        Err(ENODEV)
    }

    /// Tells the file that `O_ASYNC` has put it on its device's [`SignalList`].
    fn signals_requested(&self) {}
}

/// Any file's state.
pub type State = Arc<dyn Operations>;

/// Returns whether a call on `file` may wait for something to happen.
#[inline]
pub fn may_block(file: &File) -> bool {
    file.flags() & flags::O_NONBLOCK == 0
}

/// Copies an ioctl's argument from the user.
pub fn read_argument<T: FromBytes + IntoBytes>(argument: UserPtr) -> Result<T> {
    let mut value = T::new_zeroed();
    let mut user = UserSlice::new(argument, size_of::<T>()).reader();
    user.read_slice(value.as_mut_bytes())?;
    Ok(value)
}

/// Copies an ioctl's result to the user.
pub fn write_argument<T: Immutable + IntoBytes>(argument: UserPtr, value: &T) -> Result {
    let mut user = UserSlice::new(argument, size_of::<T>()).writer();
    user.write_slice(value.as_bytes())
}

/// A file's private data.
pub(crate) struct Private {
    pub(crate) state: State,
    pub(crate) signals: Option<Arc<SignalList>>,
}

/// Makes files that pin one module.
#[derive(Clone, Copy)]
pub struct Factory(&'static bindings::file_operations);

// SAFETY: The table is constant.
unsafe impl Send for Factory {}
// SAFETY: As for `Send`.
unsafe impl Sync for Factory {}

struct Table<M>(PhantomData<M>);

impl<M: ModuleMetadata> Table<M> {
    const OPERATIONS: bindings::file_operations = operations::<M>();
}

/// Returns the entry points for files whose private data is a boxed [`Private`].
pub(crate) const fn operations<M: ModuleMetadata>() -> bindings::file_operations {
    bindings::file_operations {
        owner: this_module::<M>().as_ptr(),
        release: Some(Entry::release),
        read: Some(Entry::read),
        write: Some(Entry::write),
        poll: Some(Entry::poll),
        unlocked_ioctl: Some(Entry::ioctl),
        #[cfg(CONFIG_COMPAT)]
        compat_ioctl: bindings::compat_ptr_ioctl,
        mmap: Some(Entry::mmap),
        fasync: Some(Entry::fasync),
        ..pin_init::zeroed()
    }
}

impl Factory {
    /// Returns that of the module `M`.
    pub fn of<M: ModuleMetadata>() -> Self {
        Self(&Table::<M>::OPERATIONS)
    }

    /// Gives the calling process the file that `open` makes, if it has a descriptor to spare, and
    /// returns that. It cannot be undone.
    pub fn install(self, name: &CStr, open: &dyn Fn() -> Result<State>) -> Result<c_int> {
        let reservation = FileDescriptorReservation::get_unused_fd_flags(flags::O_CLOEXEC)?;
        let (state, signals) = (open()?, None);
        let private = KBox::new(Private { state, signals }, GFP_KERNEL)?.into_foreign();
        let (name, mode) = (name.as_char_ptr(), flags::O_RDWR as c_int);
        // SAFETY: The name is copied, the table is static, and the data is what it expects.
        let made = from_err_ptr(unsafe {
            // An inode of its own lets the file's mappings be told from those of others.
            bindings::anon_inode_create_getfile(name, self.0, private, mode, ptr::null())
        });
        let file = made.inspect_err(|_| {
            // SAFETY: No file was made, so the box is still ours.
            drop(unsafe { KBox::<Private>::from_foreign(private) })
        })?;
        let fd = reservation.reserved_fd() as c_int;
        // SAFETY: The file is valid, and this takes over its only reference.
        reservation.fd_install(unsafe { ARef::from_raw(NonNull::new_unchecked(file.cast())) });
        Ok(fd)
    }
}

struct Entry;

/// Only the VFS may call the C functions, and only for a file whose data is a boxed [`Private`].
#[expect(clippy::missing_safety_doc)]
impl Entry {
    /// # Safety
    ///
    /// `file` must have such data, and stay open for `'a`.
    #[inline]
    unsafe fn borrow<'a>(file: *mut bindings::file) -> (&'a Private, &'a File) {
        // SAFETY: The data is a `Private`, and only `release` frees it. These files
        // have no position, so no `fdget_pos` region is active.
        unsafe {
            let private = &*(*file).private_data.cast::<Private>();
            (private, File::from_raw_file(file))
        }
    }

    unsafe extern "C" fn release(_: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: The data is this box, and nothing borrows it any more.
        drop(unsafe { KBox::<Private>::from_foreign((*file).private_data) });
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
        let buffer = UserPtr::from_addr(buffer.addr());
        // CAST: The VFS limits a read to less than `isize::MAX` bytes.
        from_result(|| Ok(state.read(file, buffer, length)? as isize))
    }

    unsafe extern "C" fn write(
        file: *mut bindings::file,
        buffer: *const c_char,
        length: usize,
        _: *mut bindings::loff_t,
    ) -> isize {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let (Private { state, .. }, file) = unsafe { Self::borrow(file) };
        let buffer = UserPtr::from_addr(buffer.addr());
        // CAST: The VFS limits a write to less than `isize::MAX` bytes.
        from_result(|| Ok(state.write(file, buffer, length)? as isize))
    }

    unsafe extern "C" fn poll(
        file: *mut bindings::file,
        table: *mut bindings::poll_table,
    ) -> bindings::__poll_t {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let ((private, file), table) = unsafe { (Self::borrow(file), PollTable::from_raw(table)) };
        let ready = private.state.poll(file, table);
        (u32::from(ready.readable) * (bindings::POLLIN | bindings::POLLRDNORM))
            | (u32::from(ready.writable) * (bindings::POLLOUT | bindings::POLLWRNORM))
            | (u32::from(ready.gone) * (bindings::POLLERR | bindings::POLLHUP))
    }

    unsafe extern "C" fn ioctl(
        file: *mut bindings::file,
        command: c_uint,
        argument: c_ulong,
    ) -> c_long {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let (Private { state, .. }, file) = unsafe { Self::borrow(file) };
        let argument = UserPtr::from_addr(argument);
        from_result(|| {
            state
                .ioctl(file, command, argument)
                .map(|result| result as c_long)
        })
    }

    unsafe extern "C" fn mmap(
        file: *mut bindings::file,
        raw: *mut bindings::vm_area_struct,
    ) -> c_int {
        // SAFETY: The VFS keeps the file open, and passes an area that is being set up.
        let ((private, _), area, page) =
            unsafe { (Self::borrow(file), VmaNew::from_raw(raw), (*raw).vm_pgoff) };
        // A private copy of a ring or a window would only seem to work.
        if area.flags() & kernel::mm::virt::flags::SHARED == 0 {
            return EINVAL.to_errno();
        }
        let offset = (page as u64).saturating_mul(kernel::page::PAGE_SIZE as u64);
        from_result(|| private.state.mmap(area, offset).map(|()| 0))
    }

    unsafe extern "C" fn fasync(fd: c_int, file: *mut bindings::file, on: c_int) -> c_int {
        // SAFETY: The VFS keeps the file open, and passes valid arguments.
        let (private, _) = unsafe { Self::borrow(file) };
        let Some(signals) = &private.signals else {
            return EOPNOTSUPP.to_errno();
        };
        // SAFETY: The list head is valid by its invariant. The file keeps the list alive, and the
        // VFS calls this again to take it off the list before releasing it.
        let result = unsafe { bindings::fasync_helper(fd, file, on, signals.0.get()) };
        if on != 0 {
            private.state.signals_requested();
        }
        result
    }
}
