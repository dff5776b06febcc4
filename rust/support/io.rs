// SPDX-License-Identifier: GPL-2.0

//! Register blocks that own their mapping, in either byte order.

use core::ptr;

use kernel::{
    io::{
        IoBackend,
        IoBase,
        IoCapable,
        Mmio,
        MmioBackend,
        MmioRaw,
        PhysAddr,
        Region,
        ResourceSize, //
    },
    ptr::KnownSize, //
};

use crate::{
    bindings,
    prelude::*, //
};

/// A range of physical addresses.
///
/// # Invariants
///
/// They are not RAM, and firmware or the bus has given them to a device of this driver.
#[derive(Clone, Copy)]
pub struct Span {
    start: PhysAddr,
    size: ResourceSize,
}

impl Span {
    /// Describes what a bus has assigned, such as a memory BAR.
    ///
    /// # Safety
    ///
    /// The addresses must be I/O memory of a device that the caller's driver is bound to.
    pub unsafe fn new(start: PhysAddr, size: ResourceSize) -> Self {
        Self { start, size }
    }

    /// Returns the first address.
    pub fn start(self) -> PhysAddr {
        self.start
    }

    /// Returns the length in bytes.
    pub fn size(self) -> ResourceSize {
        self.size
    }

    /// Returns the `size` bytes at address `start`, or `EINVAL` unless they are all in the span.
    pub fn part(self, start: u64, size: usize) -> Result<Self> {
        #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
        let (start, size): (PhysAddr, ResourceSize) = (start.try_into()?, size.try_into()?);
        let offset = start.checked_sub(self.start).ok_or(EINVAL)?;
        let room = self.size.checked_sub(offset).ok_or(EINVAL)?;
        (size <= room).then_some(Self { start, size }).ok_or(EINVAL)
    }
}

/// A span that is claimed in `/proc/iomem` and mapped.
///
/// # Invariants
///
/// `address` is the `ioremap` of `span`, and this owns both that mapping and the claim.
struct Mapping {
    span: Span,
    address: usize,
}

impl Mapping {
    fn new(span: Span) -> Result<Self> {
        let size = usize::try_from(span.size).map_err(|_| EINVAL)?;
        let name = c"srio".as_char_ptr();
        // SAFETY: `name` is static.
        if unsafe { bindings::request_mem_region(span.start, span.size, name) }.is_null() {
            return Err(EBUSY);
        }
        // SAFETY: By its invariant the span is I/O memory of this driver's.
        let address = unsafe { bindings::ioremap(span.start, size) } as usize;
        if address == 0 {
            // SAFETY: This is the claim that was made above.
            unsafe { bindings::release_mem_region(span.start, span.size) };
            return Err(ENOMEM);
        }
        Ok(Self { span, address })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: By the invariant this owns the mapping and the claim.
        unsafe {
            bindings::iounmap(self.address as *mut c_void);
            bindings::release_mem_region(self.span.start, self.span.size);
        }
    }
}

/// At least `SIZE` bytes of little-endian registers. Dropping the last clone may sleep.
///
/// # Invariants
///
/// `raw` lies within `mapping`.
#[derive(Clone)]
pub struct Block<const SIZE: usize = 0> {
    raw: MmioRaw<Region<SIZE>>,
    mapping: Arc<Mapping>,
}

impl<const SIZE: usize> Block<SIZE> {
    /// Claims and maps `span`. Fails with `EINVAL` if it is too small.
    pub fn map(span: Span) -> Result<Self> {
        let mapping = Arc::new(Mapping::new(span)?, GFP_KERNEL)?;
        // CAST: `Mapping::new` checked that the size fits.
        let raw = MmioRaw::new_region(mapping.address, span.size as usize)?;
        Ok(Self { raw, mapping })
    }

    /// Returns the `N` bytes at `offset`, for one of several like sets of registers.
    pub fn block<const N: usize>(&self, offset: usize) -> Result<Block<N>> {
        Ok(Block {
            raw: MmioRaw::new_region(self.address(offset, N)?, N)?,
            mapping: self.mapping.clone(),
        })
    }

    /// Returns the `size` bytes at `offset`, for copies in accesses of any width.
    #[inline]
    pub fn bytes(&self, offset: usize, size: usize) -> Result<Mmio<'_, [u8]>> {
        let start = ptr::without_provenance_mut(self.address(offset, size)?);
        let bytes = ptr::slice_from_raw_parts_mut(start, size);
        // SAFETY: The bytes lie within the view.
        Ok(unsafe { MmioBackend::project_view(self.as_view(), bytes) })
    }

    /// Returns the virtual address of the `size` bytes at `offset`, if they are all in the block.
    #[inline]
    pub(crate) fn address(&self, offset: usize, size: usize) -> Result<usize> {
        match offset.checked_add(size) {
            Some(end) if end <= self.raw.size() => Ok(self.raw.addr().wrapping_add(offset)),
            _ => Err(EINVAL),
        }
    }
}

impl<'a, const SIZE: usize> IoBase<'a> for &'a Block<SIZE> {
    type Backend = MmioBackend;
    type Target = Region<SIZE>;

    #[inline]
    fn as_view(self) -> Mmio<'a, Region<SIZE>> {
        // SAFETY: By the invariant `raw` is mapped for as long as `self` lives.
        unsafe { Mmio::from_raw(self.raw) }
    }
}

/// At least `SIZE` bytes of big-endian registers.
#[derive(Clone)]
pub struct BigEndian<const SIZE: usize = 0>(pub(crate) Block<SIZE>);

impl<const SIZE: usize> BigEndian<SIZE> {
    /// As [`Block::map`].
    pub fn map(span: Span) -> Result<Self> {
        Block::map(span).map(Self)
    }

    /// As [`Block::block`].
    pub fn block<const N: usize>(&self, offset: usize) -> Result<BigEndian<N>> {
        self.0.block(offset).map(BigEndian)
    }
}

impl<'a, const SIZE: usize> IoBase<'a> for &'a BigEndian<SIZE> {
    type Backend = BigEndianBackend;
    type Target = Region<SIZE>;

    #[inline]
    fn as_view(self) -> BigEndianView<'a, Region<SIZE>> {
        BigEndianView(self.0.as_view())
    }
}

/// A view of big-endian registers.
pub struct BigEndianView<'a, T: ?Sized>(Mmio<'a, T>);

impl<T: ?Sized> Copy for BigEndianView<'_, T> {}

impl<T: ?Sized> Clone for BigEndianView<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T: ?Sized + KnownSize> IoBase<'a> for BigEndianView<'a, T> {
    type Backend = BigEndianBackend;
    type Target = T;

    #[inline]
    fn as_view(self) -> Self {
        self
    }
}

/// The accessors behind a [`BigEndianView`].
pub struct BigEndianBackend;

impl IoBackend for BigEndianBackend {
    type View<'a, T: ?Sized + KnownSize> = BigEndianView<'a, T>;

    #[inline]
    fn as_ptr<'a, T: ?Sized + KnownSize>(view: Self::View<'a, T>) -> *mut T {
        MmioBackend::as_ptr(view.0)
    }

    #[inline]
    unsafe fn project_view<'a, T: ?Sized + KnownSize, U: ?Sized + KnownSize>(
        view: Self::View<'a, T>,
        ptr: *mut U,
    ) -> Self::View<'a, U> {
        // SAFETY: The caller's guarantees for `view` hold for the view inside it.
        BigEndianView(unsafe { MmioBackend::project_view(view.0, ptr) })
    }
}

// `readl` and its kin are little-endian on every CPU, so the swap is unconditional.
macro_rules! big_endian_access {
    ($($width:ty),*) => {$(
        impl IoCapable<$width> for BigEndianBackend {
            #[inline]
            fn io_read(view: BigEndianView<'_, $width>) -> $width {
                MmioBackend::io_read(view.0).swap_bytes()
            }

            #[inline]
            fn io_write(view: BigEndianView<'_, $width>, value: $width) {
                MmioBackend::io_write(view.0, value.swap_bytes());
            }
        }
    )*};
}

big_endian_access!(u8, u16);

// Registers, which fast paths use, are spared the two swaps.
impl IoCapable<u32> for BigEndianBackend {
    #[inline]
    fn io_read(view: BigEndianView<'_, u32>) -> u32 {
        // SAFETY: A view is of mapped and aligned I/O memory.
        unsafe { bindings::srio_ioread32be(Self::as_ptr(view).cast()) }
    }

    #[inline]
    fn io_write(view: BigEndianView<'_, u32>, value: u32) {
        // SAFETY: A view is of mapped and aligned I/O memory.
        unsafe { bindings::srio_iowrite32be(value, Self::as_ptr(view).cast()) }
    }
}
