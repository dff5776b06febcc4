// SPDX-License-Identifier: GPL-2.0

//! Folders of sysfs files whose names are known only at run time, and change notifications.

use core::ptr;

use kernel::{
    bindings,
    container_of,
    error::to_result,
    fmt,
    page::PAGE_SIZE,
    str::{
        CString,
        Formatter, //
    },
    sync::aref::ARef,
    types::Opaque, //
};

use crate::prelude::*;

/// Who may do what with a file.
#[derive(Clone, Copy)]
#[repr(u16)]
pub enum Mode {
    /// Anyone may read it.
    ReadOnly = 0o444,
    /// Anyone may read it, and root may write it.
    ReadWrite = 0o644,
    /// Root may write it.
    WriteOnly = 0o200,
}

/// The contents of a folder. The methods may sleep.
pub trait Files: Send + Sync + 'static {
    /// Tells one file from another.
    type File: Copy + Send + Sync;

    /// Writes the value of `file`, without the final newline.
    fn show(&self, file: Self::File, out: &mut dyn fmt::Write) -> fmt::Result;

    /// Takes what was written to `file`.
    fn store(&self, file: Self::File, text: &str) -> Result;
}

struct Attribute<T: Files> {
    raw: Opaque<bindings::device_attribute>,
    files: Arc<T>,
    file: T::File,
    _name: CString,
}

impl<T: Files> Attribute<T> {
    fn new(files: Arc<T>, file: T::File, name: &str, mode: Mode) -> Result<Self> {
        let name = CString::try_from_fmt(fmt!("{name}"))?;
        let mut raw = bindings::device_attribute::default();
        raw.attr.name = name.as_char_ptr();
        raw.attr.mode = mode as u16;
        #[cfg(CONFIG_DEBUG_LOCK_ALLOC)]
        {
            raw.attr.key = kernel::static_lock_class!().as_ptr();
        }
        raw.__bindgen_anon_1.show = Some(Self::show);
        raw.__bindgen_anon_2.store = Some(Self::store);
        Ok(Self {
            raw: Opaque::new(raw),
            files,
            file,
            _name: name,
        })
    }

    /// # Safety
    ///
    /// `raw` must be the field of a live `Self`, and `page` a zeroed page of the caller's.
    unsafe extern "C" fn show(
        _: *mut bindings::device,
        raw: *mut bindings::device_attribute,
        page: *mut c_char,
    ) -> isize {
        // SAFETY: By this function's requirements.
        let (this, page) = unsafe {
            (
                &*container_of!(Opaque::cast_from(raw), Self, raw),
                core::slice::from_raw_parts_mut(page, PAGE_SIZE - 1),
            )
        };
        let mut out = Formatter::new(page);
        let shown = this.files.show(this.file, &mut out);
        match shown.and_then(|()| fmt::Write::write_char(&mut out, '\n')) {
            // CAST: It is less than a page.
            Ok(()) => out.bytes_written() as isize,
            Err(_) => EFBIG.to_errno() as isize,
        }
    }

    /// # Safety
    ///
    /// `raw` must be the field of a live `Self`, and `bytes` must point to `count` bytes.
    unsafe extern "C" fn store(
        _: *mut bindings::device,
        raw: *mut bindings::device_attribute,
        bytes: *const c_char,
        count: usize,
    ) -> isize {
        // SAFETY: By this function's requirements.
        let (this, bytes) = unsafe {
            (
                &*container_of!(Opaque::cast_from(raw), Self, raw),
                core::slice::from_raw_parts(bytes, count),
            )
        };
        let text = core::str::from_utf8(bytes).map_err(|_| EINVAL);
        match text.and_then(|text| this.files.store(this.file, text)) {
            // CAST: sysfs passes a page at most.
            Ok(()) => count as isize,
            Err(error) => error.to_errno() as isize,
        }
    }
}

/// A folder of files. Dropping it waits for their readers and writers.
///
/// # Invariants
///
/// `group` points through `_pointers` to `_attributes`, and is on `device`, which is registered.
struct Folder<T: Files> {
    device: ARef<Device>,
    group: KBox<Opaque<bindings::attribute_group>>,
    _pointers: KVec<*mut bindings::attribute>,
    _attributes: KVec<Attribute<T>>,
}

// SAFETY: A group may be removed from any thread, and `T` is `Send` and `Sync`.
unsafe impl<T: Files> Send for Folder<T> {}

impl<T: Files> Drop for Folder<T> {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { bindings::sysfs_remove_group(kobject(&self.device), self.group.get()) };
    }
}

/// The directory of a device. Once it is closed, nothing can be added or sent. All methods sleep.
///
/// # Invariants
///
/// The device is registered until [`Directory::close`] has emptied both fields.
#[pin_data]
pub struct Directory {
    /// Has a lock of its own, since senders may hold locks for which readers of the files wait.
    #[pin]
    device: Mutex<Option<ARef<Device>>>,
    #[pin]
    folders: Mutex<KVec<KBox<dyn Send>>>,
}

impl Directory {
    /// Creates a directory that is closed.
    pub fn new() -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            device <- new_mutex!(None),
            folders <- new_mutex!(KVec::new()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Makes this the directory of `device`.
    ///
    /// # Safety
    ///
    /// This may be called only once, and `device` must stay registered until a later call of
    /// [`Directory::close`] has returned.
    pub unsafe fn open(&self, device: &Device) {
        *self.device.lock() = Some(device.into());
    }

    /// Removes the folders, and waits for their readers and writers.
    pub fn close(&self) {
        *self.device.lock() = None;
        self.folders.lock().clear();
    }

    /// Creates the folder `name`, with a file for each of `entries`.
    pub fn add<T: Files>(
        &self,
        name: &'static CStr,
        files: &Arc<T>,
        entries: &mut dyn Iterator<Item = (T::File, &'static str, Mode)>,
    ) -> Result {
        let mut attributes = KVec::new();
        for (file, name, mode) in entries {
            attributes.push(Attribute::new(files.clone(), file, name, mode)?, GFP_KERNEL)?;
        }
        let mut pointers = KVec::new();
        for attribute in &attributes {
            // CAST: A `device_attribute` begins with its `attribute`.
            pointers.push(attribute.raw.get().cast(), GFP_KERNEL)?;
        }
        pointers.push(ptr::null_mut(), GFP_KERNEL)?;

        let mut group = bindings::attribute_group {
            name: name.as_char_ptr(),
            ..Default::default()
        };
        group.__bindgen_anon_2.attrs = pointers.as_mut_ptr();
        let group = KBox::new(Opaque::new(group), GFP_KERNEL)?;

        let mut folders = self.folders.lock();
        let device = self.device.lock().clone().ok_or(ENODEV)?;
        // SAFETY: The device is registered, as `close` has yet to take the lock of the folders.
        // All that `group` points to is on the heap, and stays as it is until the folder's drop.
        to_result(unsafe { bindings::sysfs_create_group(kobject(&device), group.get()) })?;
        // INVARIANT: `close` drops the folder at the latest.
        let folder = Folder {
            device,
            group,
            _pointers: pointers,
            _attributes: attributes,
        };
        Ok(folders.push(KBox::new(folder, GFP_KERNEL)?, GFP_KERNEL)?)
    }

    /// Wakes those who poll a file.
    pub fn notify(&self, folder: &CStr, file: &CStr) {
        if let Some(device) = &*self.device.lock() {
            let (folder, file) = (folder.as_char_ptr(), file.as_char_ptr());
            // SAFETY: The lock keeps the device registered, and both names end in NUL.
            unsafe { bindings::sysfs_notify(kobject(device), folder, file) };
        }
    }

    /// Sends a `change` uevent with `variables`, each of the form `NAME=value`.
    pub fn send_change(&self, variables: &[fmt::Arguments<'_>]) -> Result {
        let (mut strings, mut list) = (KVec::new(), KVec::new());
        for variable in variables {
            let string = CString::try_from_fmt(*variable)?;
            list.push(string.as_char_ptr().cast_mut(), GFP_KERNEL)?;
            strings.push(string, GFP_KERNEL)?;
        }
        list.push(ptr::null_mut(), GFP_KERNEL)?;
        let device = self.device.lock();
        let kobject = kobject(device.as_deref().ok_or(ENODEV)?);
        let change = bindings::kobject_action_KOBJ_CHANGE;
        // SAFETY: The lock keeps the device registered. The list ends in NULL, and its strings,
        // which are only read, live in `strings`.
        to_result(unsafe { bindings::kobject_uevent_env(kobject, change, list.as_mut_ptr()) })
    }
}

fn kobject(device: &Device) -> *mut bindings::kobject {
    // SAFETY: The pointer comes from a reference, so the field is in bounds.
    unsafe { &raw mut (*crate::raw_device(device)).kobj }
}
