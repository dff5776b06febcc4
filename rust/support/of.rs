// SPDX-License-Identifier: GPL-2.0

//! Device-tree nodes other than the device's own: their addresses and interrupts.

use core::ptr::{
    self,
    NonNull, //
};

use kernel::{
    device::Device,
    error::to_result,
    fmt,
    prelude::*,
    sync::Arc, //
};

use crate::{
    bindings,
    io::Span,
    irq::Line,
    raw_device, //
};

/// A device-tree node.
///
/// # Invariants
///
/// The pointer owns a reference to a valid node.
pub struct Node(NonNull<bindings::device_node>);

impl Node {
    /// Returns the node that `dev` was made from.
    pub fn of(dev: &Device) -> Option<Self> {
        // SAFETY: A live device holds a reference to its node, if it has one.
        Self::own(unsafe { bindings::srio_of_node_get((*raw_device(dev)).of_node) })
    }

    /// Takes over the reference that a C function returned.
    fn own(node: *mut bindings::device_node) -> Option<Self> {
        NonNull::new(node).map(Self)
    }

    fn as_raw(&self) -> *mut bindings::device_node {
        self.0.as_ptr()
    }

    /// Returns the node's parent.
    pub fn parent(&self) -> Option<Self> {
        // SAFETY: The node is valid.
        Self::own(unsafe { bindings::of_get_parent(self.as_raw()) })
    }

    /// Follows entry `index` of a list of phandles.
    pub fn phandle(&self, property: &CStr, index: u8) -> Option<Self> {
        // SAFETY: The node is valid, and `property` is a C string.
        Self::own(unsafe {
            bindings::srio_of_parse_phandle(self.as_raw(), property.as_char_ptr(), index.into())
        })
    }

    /// Iterates over the children that are not disabled.
    pub fn children(&self) -> impl Iterator<Item = Self> + '_ {
        let after = |previous: *mut bindings::device_node| {
            // SAFETY: The node is valid, and `previous` is null or its child. The search uses up a
            // reference to `previous`, so it gets one of its own.
            Self::own(unsafe {
                let previous = bindings::srio_of_node_get(previous);
                bindings::of_get_next_available_child(self.as_raw(), previous)
            })
        };
        core::iter::successors(after(ptr::null_mut()), move |child| after(child.as_raw()))
    }

    /// Returns whether `name` is among the node's compatible strings.
    pub fn is_compatible(&self, name: &CStr) -> bool {
        // SAFETY: The node is valid, and `name` is a C string.
        unsafe { bindings::of_device_is_compatible(self.as_raw(), name.as_char_ptr()) != 0 }
    }

    /// Returns cell `index` of a property.
    pub fn cell(&self, property: &CStr, index: u32) -> Option<u32> {
        let (name, mut value) = (property.as_char_ptr(), 0);
        // SAFETY: The node is valid, `name` is a C string, and `value` is writable.
        let status =
            unsafe { bindings::of_property_read_u32_index(self.as_raw(), name, index, &mut value) };
        (status == 0).then_some(value)
    }

    /// Translates entry `index` of `reg`.
    pub fn reg(&self, index: u8) -> Option<Span> {
        self.translate(bindings::of_address_to_resource, index)
    }

    /// Translates entry `index` of `ranges`.
    pub fn range(&self, index: u8) -> Option<Span> {
        self.translate(bindings::of_range_to_resource, index)
    }

    fn translate(
        &self,
        translate: unsafe extern "C" fn(
            *mut bindings::device_node,
            c_int,
            *mut bindings::resource,
        ) -> c_int,
        index: u8,
    ) -> Option<Span> {
        let mut resource = bindings::resource::default();
        // SAFETY: Both translations take a valid node and a writable resource.
        to_result(unsafe { translate(self.as_raw(), index.into(), &mut resource) }).ok()?;
        Some(Span {
            start: resource.start,
            size: resource.end.checked_sub(resource.start)?.checked_add(1)?,
        })
    }

    /// Maps entry `index` of `interrupts`. Gives `EPROBE_DEFER` until its controller is there.
    pub fn interrupt(&self, index: u8) -> Result<Arc<Line>> {
        // SAFETY: The node is valid.
        match unsafe { bindings::of_irq_get(self.as_raw(), index.into()) } {
            0 => Err(ENXIO),
            error @ ..0 => Err(Error::from_errno(error)),
            number => Line::new(number as u32),
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: A valid node has a name, which lives as long as the node.
        let name = unsafe { CStr::from_char_ptr((*self.as_raw()).full_name) };
        fmt::Display::fmt(name, f)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // SAFETY: By the invariant this owns a reference.
        unsafe { bindings::srio_of_node_put(self.as_raw()) };
    }
}
