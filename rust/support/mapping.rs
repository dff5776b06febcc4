// SPDX-License-Identifier: GPL-2.0

//! I/O memory that programs map, and that can be taken back without their help.
//!
//! Pages are entered by faults. If `mmap` entered them, they could not be found again until it had
//! returned, and a revocation meanwhile would miss them.

use core::ptr::NonNull;

use kernel::{
    mm::virt::{
        flags,
        VmaNew, //
    },
    page::PAGE_SIZE,
    types::ForeignOwnable, //
};

use crate::{
    bindings,
    io::Span,
    prelude::*, //
};

/// An inode, through which all mappings of its file are found.
///
/// # Invariants
///
/// This owns a reference.
struct Inode(NonNull<bindings::inode>);

// SAFETY: Any thread may use an inode's mapping, and drop a reference.
unsafe impl Send for Inode {}

impl Drop for Inode {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { bindings::iput(self.0.as_ptr()) };
    }
}

struct State {
    span: Option<Span>,
    inode: Option<Inode>,
}

/// A span that one file offers to `mmap`, uncached and guarded.
#[pin_data]
pub struct Mappable {
    #[pin]
    state: Mutex<State>,
}

impl Mappable {
    /// Fails with `EINVAL` unless `span` is whole pages.
    pub fn new(span: Span) -> Result<Arc<Self>> {
        if (span.start() | span.size()) as usize % PAGE_SIZE != 0 {
            return Err(EINVAL);
        }
        let state = State {
            span: Some(span),
            inode: None,
        };
        Arc::pin_init(pin_init!(Self { state <- new_mutex!(state) }), GFP_KERNEL)
    }

    /// Has a shared `area` show the span, from the area's offset in the file.
    ///
    /// Fails with `EINVAL` unless it fits, and with `ENODEV` once that has been revoked.
    pub fn map(self: &Arc<Self>, area: &VmaNew) -> Result {
        let (raw, mut state) = (area.as_ptr(), self.state.lock());
        // SAFETY: The area is being set up by the `mmap` of a file.
        let (page, inode) = unsafe { ((*raw).vm_pgoff, (*(*(*raw).vm_file).f_mapping).host) };
        let span = state.span.ok_or(ENODEV)?;
        part(span, page, area.end() - area.start()).map_err(|_| EINVAL)?;
        let inode = NonNull::new(inode).ok_or(EINVAL)?;
        let known = state.inode.get_or_insert_with(|| {
            // SAFETY: The file has a reference already.
            unsafe { bindings::ihold(inode.as_ptr()) };
            Inode(inode)
        });
        if known.0 != inode || area.flags() & flags::SHARED == 0 {
            return Err(EINVAL);
        }
        // SAFETY: The area is being set up. Its data is the reference that these operations expect.
        unsafe { bindings::srio_vma_init_io(raw, &Area::OPERATIONS, self.clone().into_foreign()) };
        Ok(())
    }

    /// Makes every later access give `SIGBUS`. It sleeps, but waits for no program.
    pub fn revoke(&self) {
        let mut state = self.state.lock();
        state.span = None;
        if let Some(Inode(inode)) = &state.inode {
            // SAFETY: The inode is held. A length of 0 stands for the whole file.
            unsafe { bindings::unmap_mapping_range((*inode.as_ptr()).i_mapping, 0, 0, 1) };
        }
    }
}

/// Returns the `size` bytes from a page of `span`.
#[allow(clippy::useless_conversion)]
fn part(span: Span, page: usize, size: usize) -> Result<Span> {
    let offset = (page as u64).saturating_mul(PAGE_SIZE as u64);
    span.part(u64::from(span.start()).saturating_add(offset), size)
}

struct Area;

/// Only the kernel may call the C functions, for an area that [`Mappable::map`] has set up or for
/// a copy of one. Each of those owns a reference, which is its private data.
#[expect(clippy::missing_safety_doc)]
impl Area {
    const OPERATIONS: bindings::vm_operations_struct = bindings::vm_operations_struct {
        open: Some(Self::open),
        close: Some(Self::close),
        fault: Some(Self::fault),
        ..pin_init::zeroed()
    };

    unsafe extern "C" fn open(area: *mut bindings::vm_area_struct) {
        // SAFETY: The area that this is a copy of holds its reference.
        let mappable =
            unsafe { <Arc<Mappable> as ForeignOwnable>::borrow((*area).vm_private_data) };
        Arc::from(mappable).into_foreign();
    }

    unsafe extern "C" fn close(area: *mut bindings::vm_area_struct) {
        // SAFETY: This is the end of the area, and so of its reference.
        drop(unsafe { Arc::<Mappable>::from_foreign((*area).vm_private_data) });
    }

    unsafe extern "C" fn fault(fault: *mut bindings::vm_fault) -> bindings::vm_fault_t {
        // SAFETY: The fault is valid, and its area is locked and holds its reference.
        let (at, mappable) = unsafe {
            let at = &(*fault).__bindgen_anon_1;
            let data = (*at.vma).vm_private_data;
            (at, <Arc<Mappable> as ForeignOwnable>::borrow(data))
        };
        let state = mappable.state.lock();
        match state.span.map(|span| part(span, at.pgoff, PAGE_SIZE)) {
            // SAFETY: A span is no RAM. A revocation waits for the lock, and so finds this page.
            Some(Ok(page)) => unsafe {
                bindings::srio_vmf_insert_io(at.vma, at.address, page.start())
            },
            _ => bindings::vm_fault_reason_VM_FAULT_SIGBUS,
        }
    }
}
