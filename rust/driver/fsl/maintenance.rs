// SPDX-License-Identifier: GPL-2.0

//! Maintenance requests: loads and stores in an outbound window at the start of the aperture.

use kernel::{
    device::Device,
    io::Io,
    prelude::*,
    sizes::{
        SZ_16M,
        SZ_4M, //
    },
    sync::Arc, //
};
use rapidio::Remote;
use srio_support::{
    fault::Aperture,
    io::{
        BigEndian,
        Span, //
    },
    lock::SpinLockIrqSave,
    new_spinlock_irqsave, //
};

use super::{
    regs::{
        self,
        ROWAR,
        ROWBAR,
        ROWTAR,
        ROWTEAR, //
    },
    tree::PortNode, //
};
use crate::link::Link;

/// The lowest number, so that this window wins any overlap.
const WINDOW: usize = 1;

/// The packet type of maintenance.
const FTYPE: u32 = 8;

/// What the window points at.
#[derive(Clone, Copy, PartialEq)]
struct Target {
    id: u32,
    /// The hop count, above the first offset.
    address: u32,
}

impl Target {
    /// No request has this id.
    const NONE: Self = Self {
        id: u32::MAX,
        address: 0,
    };
}

/// Returns the failure that the controller captured, which says more than the load's own.
#[cold]
#[inline(never)]
fn cause(link: &Link, error: Error) -> Error {
    link.take_failure(FTYPE).unwrap_or(error)
}

/// The registers of the maintenance window. Dropping them closes it.
pub(super) struct WindowRegisters(regs::OutboundWindow);

impl WindowRegisters {
    fn new(controller: &regs::Controller, port: u8) -> Result<Arc<Self>> {
        let block = controller.block(regs::outbound_window(port, WINDOW))?;
        Ok(Arc::new(Self(block), GFP_KERNEL)?)
    }

    /// Fails with `ENOLINK` from a reset of the controller until [`Maintenance::program`].
    ///
    /// A reset shuts the window, and also lifts the time-outs, so that a load from the fabric could
    /// stall the CPU for ever. This sees it before recovery does.
    #[inline]
    pub(super) fn check_open(&self) -> Result {
        self.0.read(ROWAR).en().then_some(()).ok_or(ENOLINK)
    }
}

impl Drop for WindowRegisters {
    fn drop(&mut self) {
        self.0.write_reg(ROWAR::zeroed());
    }
}

#[pin_data]
pub(super) struct Maintenance {
    pub(super) regs: Arc<WindowRegisters>,
    pub(super) span: Span,
    window: BigEndian,
    /// The window's size, less one.
    offset_mask: u32,
    aperture: Aperture,
    /// Kept between requests, most of which go to the same device as the last.
    #[pin]
    target: SpinLockIrqSave<Target>,
}

impl Maintenance {
    pub(super) fn new<'a>(
        dev: &'a Device,
        controller: &'a regs::Controller,
        node: &'a PortNode,
    ) -> impl PinInit<Self, Error> + 'a {
        pin_init::pin_init_scope(move || {
            let Span { start, size: room } = node.aperture;
            // 16 MiB covers all of a device's registers. Boards need only provide 4.
            let fits = |&size: &u32| room >= size.into() && start as u32 & (size - 1) == 0;
            let Some(size) = [SZ_16M as u32, SZ_4M as u32].into_iter().find(fits) else {
                dev_err!(
                    dev,
                    "a port's ranges must cover 4 MiB, and be aligned to that\n"
                );
                return Err(EINVAL);
            };
            let span = Span {
                start,
                size: size.into(),
            };
            Ok(try_pin_init!(Self {
                regs: WindowRegisters::new(controller, node.index)?,
                window: BigEndian::map(span).inspect_err(|error| {
                    dev_err!(dev, "cannot map a port's ranges at {start:#x}: {error:?}\n");
                })?,
                span,
                offset_mask: size - 1,
                aperture: Aperture::new(node.aperture).inspect_err(|error| {
                    dev_err!(dev, "cannot hook this CPU's machine checks: {error:?}\n");
                })?,
                target <- new_spinlock_irqsave!(Target::NONE),
            }))
        })
    }

    /// Opens the window.
    pub(super) fn program(&self) {
        let mut target = self.target.lock();
        *target = Target::NONE;
        let attributes = ROWAR::zeroed()
            .with_en(true)
            .with_const_rdtyp::<{ regs::MAINTENANCE }>()
            .with_const_wrtyp::<{ regs::MAINTENANCE }>();
        let size = regs::size_code(self.span.size as usize);
        self.regs.0.write_reg(ROWAR::zeroed());
        self.regs
            .0
            .write_reg(ROWBAR::from_raw((self.span.start >> 12) as u32));
        self.regs
            .0
            .write_reg(ROWAR::from_raw(attributes.into_raw() | size));
    }

    /// Points the window at `at`, and returns the offset of `at` in it.
    #[inline]
    fn aim(&self, current: &mut Target, at: Remote) -> usize {
        let target = Target {
            id: at.id.into(),
            address: u32::from(at.hops) << 24 | (at.offset & !self.offset_mask),
        };
        if *current != target {
            *current = target;
            self.retarget(target);
        }
        (at.offset & self.offset_mask) as usize
    }

    #[inline(never)]
    fn retarget(&self, Target { id, address }: Target) {
        let regs = &self.regs.0;
        regs.write_reg(ROWTEAR::from_raw(id >> 10));
        regs.write_reg(ROWTAR::from_raw(id << ROWTAR::ID_LOW_SHIFT | address >> 12));
        // The window is on another path than its registers, so a load could overtake these.
        regs.read(ROWTAR);
    }

    #[inline]
    pub(super) fn read(&self, at: Remote, link: &Link) -> Result<u32> {
        let mut target = self.target.lock();
        self.regs.check_open()?;
        let offset = self.aim(&mut target, at);
        let value = self.aperture.load(&self.window, offset, 4, &target);
        value.map_err(|error| cause(link, error))
    }

    /// Writes, and then reads the device's first register.
    ///
    /// A store is posted, and nothing shows when it has ended. The read follows it to the device
    /// and back, so by then an error in response to either has been captured.
    pub(super) fn write(&self, at: Remote, value: u32, link: &Link) -> Result {
        let mut target = self.target.lock();
        self.regs.check_open()?;
        link.take_failure(FTYPE);
        let offset = self.aim(&mut target, at);
        self.window.try_write32(value, offset)?;
        let flushed = self.aperture.load(&self.window, 0, 4, &target);
        link.take_failure(FTYPE).map_or(flushed.map(drop), Err)
    }

    /// Reads, without asking why if that fails.
    pub(super) fn load(&self, at: Remote) -> Result<u32> {
        let mut target = self.target.lock();
        let offset = self.aim(&mut target, at);
        self.aperture.load(&self.window, offset, 4, &target)
    }

    /// Sends one write, and does not wait for its result.
    pub(super) fn post(&self, at: Remote, value: u32) {
        let mut target = self.target.lock();
        let offset = self.aim(&mut target, at);
        // `aim` gives an offset in the window.
        let _ = self.window.try_write32(value, offset);
    }
}
