// SPDX-License-Identifier: GPL-2.0

//! A platform driver that has a shutdown hook, and whose DMA mask comes from its match table.

use core::marker::PhantomData;

use kernel::{
    device::{
        self,
        Core,
        CoreInternal, //
    },
    dma::{
        Device as _,
        DmaMask, //
    },
    driver::{
        DriverLayout,
        RegistrationOps, //
    },
    of,
    platform::{
        self,
        Device,
        Driver, //
    },
    prelude::*,
    types::Opaque, //
};

use crate::bindings;

/// Match data that knows how much memory its device can reach.
pub trait BusMaster {
    /// Returns the width of the addresses that the device can put on the bus.
    fn address_bits(&self) -> u32;
}

/// The driver `T`, probed only once the DMA mask is set.
struct WithDmaMask<T>(PhantomData<T>);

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

/// What follows a shutdown.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    /// A reboot or the loss of power, either of which resets the device.
    Reset,
    /// A halt or another kernel, for which the device stays as it is left.
    NoReset,
}

/// A driver that has to stop its device before the kernel ends.
pub trait Shutdown: Driver {
    /// Comes after the shutdown of the device's children. May sleep.
    fn shutdown(this: Pin<&Self::Data<'_>>, next: Next);
}

/// Registers the driver `T`. The kernel crate's adapter does all but the shutdown.
pub struct Adapter<T>(PhantomData<T>);

type Inner<T> = platform::Adapter<WithDmaMask<T>>;

// SAFETY: All three are those of the adapter that fills the structure and stores the data.
unsafe impl<T: Driver<IdInfo: BusMaster>> DriverLayout for Adapter<T> {
    type DriverType = bindings::platform_driver;
    type DriverData<'bound> = T::Data<'bound>;
    const DEVICE_DRIVER_OFFSET: usize = Inner::<T>::DEVICE_DRIVER_OFFSET;
}

// SAFETY: Both calls are passed on to an adapter that gives this guarantee.
unsafe impl<T: Shutdown<IdInfo: BusMaster>> RegistrationOps for Adapter<T> {
    unsafe fn register(
        driver: &Opaque<Self::DriverType>,
        name: &'static CStr,
        module: &'static ThisModule,
    ) -> Result {
        // SAFETY: The structure is not registered yet, and the rest is the caller's guarantee.
        unsafe {
            (*driver.get()).shutdown = Some(shutdown_callback::<T>);
            Inner::<T>::register(driver, name, module)
        }
    }

    unsafe fn unregister(driver: &Opaque<Self::DriverType>) {
        // SAFETY: By the caller's guarantee.
        unsafe { Inner::<T>::unregister(driver) }
    }
}

/// # Safety
///
/// `pdev` must be locked, and bound to `T`.
unsafe extern "C" fn shutdown_callback<T: Shutdown>(pdev: *mut bindings::platform_device) {
    // SAFETY: This is a callback of the device's bus. The probe of `T` has stored the data, and the
    // lock keeps the device bound.
    let (data, will_reset) = unsafe {
        let dev = device::Device::<CoreInternal<'_>>::from_raw(&raw mut (*pdev).dev);
        let data = dev.drvdata_borrow::<T::Data<'_>>();
        (data, bindings::srio_shutdown_resets())
    };
    match will_reset {
        true => T::shutdown(data, Next::Reset),
        false => T::shutdown(data, Next::NoReset),
    }
}

/// As the kernel crate's macro of this name, for a driver that [`Adapter`] takes.
#[macro_export]
macro_rules! module_platform_driver {
    ($($fields:tt)*) => {
        ::kernel::module_driver!(<T>, $crate::platform::Adapter<T>, { $($fields)* });
    };
}
