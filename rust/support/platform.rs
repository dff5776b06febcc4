// SPDX-License-Identifier: GPL-2.0

//! A platform driver whose DMA mask comes from its match table.

use core::marker::PhantomData;

use kernel::{
    device::Core,
    dma::{
        Device as _,
        DmaMask, //
    },
    of,
    platform::{
        Device,
        Driver, //
    },
    prelude::*, //
};

/// Match data that knows how much memory its device can reach.
pub trait BusMaster {
    /// Returns the width of the addresses that the device can put on the bus.
    fn address_bits(&self) -> u32;
}

/// The driver `T`, probed only once the DMA mask is set. Name it in `module_platform_driver!`.
pub struct WithDmaMask<T>(PhantomData<T>);

impl<T: Driver<IdInfo: BusMaster>> Driver for WithDmaMask<T> {
    type IdInfo = T::IdInfo;
    type Data<'bound> = T::Data<'bound>;
    const OF_ID_TABLE: Option<of::IdTable<T::IdInfo>> = T::OF_ID_TABLE;

    fn probe<'bound>(
        pdev: &'bound Device<Core<'_>>,
        info: Option<&'bound T::IdInfo>,
    ) -> impl PinInit<Self::Data<'bound>, Error> + 'bound {
        pin_init::pin_init_scope(move || {
            let mask = DmaMask::try_new(info.ok_or(ENODEV)?.address_bits())?;
            // SAFETY: The driver has not seen the device yet, so it cannot be allocating or
            // mapping for it.
            unsafe { pdev.dma_set_mask_and_coherent(mask) }?;
            Ok(T::probe(pdev, info))
        })
    }

    fn unbind<'bound>(pdev: &'bound Device<Core<'_>>, this: Pin<&Self::Data<'bound>>) {
        T::unbind(pdev, this);
    }
}
