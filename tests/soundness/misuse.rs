// SPDX-License-Identifier: GPL-2.0

//! Proper uses, which must compile, each beside a misuse. A misuse is compiled only under its own
//! `cfg`, and must then give the error that follows the attribute, and no other.

#![no_std]
#![forbid(unsafe_code)]

use kernel::device::{Bound, Device};
use kernel::prelude::*;
use kernel::sync::Arc;
use rapidio::dma::{Channels, Provider};
use rapidio::mailbox::{Fetch, Filled, ReceiveBuffer};
use rapidio::window::Windows;
use rapidio::{Mport, Operations, Registration};
use srio_support::dma::{Buffer, BE};
use srio_support::io::{Block, Span};
use srio_support::irq::{Line, Sharing};
use srio_support::of::Node;
use srio_support::sysfs::Directory;

pub fn spans(bound: &Device<Bound>, unbound: &Device) -> Result<Block> {
    let node = Node::of(bound).ok_or(ENODEV)?;
    let mut span = node.reg(0).ok_or(EINVAL)?;
    #[cfg(invent_a_span)] // E0451
    let span = Span { start: 0, size: 8 };
    #[cfg(construct_a_span)] // E0133
    let span = Span::new(0, 8);
    #[cfg(stretch_a_span)] // E0616
    let _ = &mut span.size;
    #[cfg(take_the_node_of_an_unbound_device)] // E0308
    let node = Node::of(unbound);
    #[cfg(take_a_span_from_the_bus)] // E0599
    let span = node.parent().ok_or(EINVAL)?.reg(0).ok_or(EINVAL)?;
    Block::map(span)
}

pub struct Aperture(Span);

impl Windows for Aperture {
    fn map_outbound(&self, _: u16, _: u64, size: u32) -> Result<Span> {
        #[cfg(offer_ram_as_a_window)] // E0308
        return Ok(0x1000_u64);
        self.0.part(self.0.start().into(), size as usize)
    }
    fn map_inbound(&self, _: u64, _: u64, _: u32) -> Result {
        Err(ENOSPC)
    }
    fn unmap_inbound(&self, _: u64) {}
    fn revoke_inbound(&self) {}
    fn unmap_outbound(&self, _: u16, _: u64) {}
}

pub fn adapters<T>(_: srio_support::platform::Adapter<T>) {
    #[cfg(set_the_dma_mask_again)] // E0603
    use srio_support::platform::WithDmaMask;
}

pub fn lines(node: &Node) -> Result<Arc<Line>> {
    #[cfg(invent_a_line)] // E0133
    let _ = Line::new(16, Sharing::Shared);
    node.interrupt(0, Sharing::Shared)
}

fn forever<T: 'static>(_: &T) {}

pub fn providers(bound: &Device<Bound>, unbound: &Device, mport: Arc<Mport>) -> Result {
    #[cfg(provide_for_an_unbound_device)] // E0308
    let _ = Provider::new(unbound, mport.clone(), 1 << 34, || {});
    #[cfg(make_channels_without_a_provider)] // E0624
    let _ = Channels::new(mport.clone(), 0, || {});
    let provider = Provider::new(bound, mport, 1 << 34, || {})?;
    #[cfg(keep_a_provider_after_the_unbind)] // E0521
    forever(&provider);
    drop(provider.channels().take(0));
    Ok(())
}

pub fn directories<T: Operations>(port: &Registration<'_, T>, any: &Device) -> Arc<Directory> {
    #[cfg(put_files_on_any_device)] // E0133
    port.directory().open(any);
    port.directory().clone()
}

pub fn buffers<'a>(
    buffer: ReceiveBuffer,
    fetch: &'a Fetch,
    other: &Fetch,
    ring: &Buffer<BE>,
) -> Result<Filled<'a>> {
    let message = ring.bytes(0, 8)?;
    #[cfg(read_a_posted_buffer)] // E0616
    let _ = buffer.memory;
    #[cfg(return_a_buffer_unwritten)] // E0423
    let _ = Filled(core::ptr::NonNull::dangling(), core::marker::PhantomData);
    #[cfg(invent_a_fetch)] // E0451
    let _ = Fetch { opening: 1 };
    #[cfg(return_a_buffer_from_another_fetch)] // E0621
    return buffer.fill(other, message);
    #[cfg(fill_a_buffer_twice)] // E0382
    buffer.fill(fetch, message)?;
    buffer.fill(fetch, message)
}
