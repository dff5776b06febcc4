// SPDX-License-Identifier: GPL-2.0

//! The controllers that a device tree describes.

use core::marker::PhantomData;

use kernel::{
    device::Core,
    of,
    platform,
    ModuleMetadata, //
};
use srio_controller::{
    Config,
    Controller, //
};
use srio_hal::{
    prelude::*,
    Hardware,
    Options, //
};
use srio_support::platform::{
    BusMaster,
    Next,
    Shutdown, //
};

/// A module, with its parameters as plain values.
pub(crate) trait Module: ModuleMetadata + 'static {
    fn options() -> Options;
    fn config(dev: &Device) -> Result<KBox<Config>>;
}

/// A kind of controller.
pub(crate) struct BackEnd {
    dma_bits: u32,
    probe: fn(&Device<Bound>, Options, &Arc<Statistics>) -> Result<Hardware>,
}

impl BusMaster for BackEnd {
    fn address_bits(&self) -> u32 {
        self.dma_bits
    }
}

/// Makes the match table from the rows whose option is set. The kernel's macro takes no `cfg`.
macro_rules! back_ends {
    ([$($kept:tt)*]) => {
        kernel::of_device_table!(OF_TABLE, BackEnd, [$($kept)*]);
    };
    ([$($kept:tt)*] $option:ident, $compatible:expr, $chip:ident; $($rest:tt)*) => {
        #[cfg(not($option))]
        back_ends!([$($kept)*] $($rest)*);
        #[cfg($option)]
        back_ends!([$($kept)* (
            of::DeviceId::new($compatible),
            BackEnd { dma_bits: $chip::DMA_BITS, probe: $chip::probe }
        ),] $($rest)*);
    };
}

back_ends! { []
    CONFIG_SRIO_FSL, c"fsl,srio", srio_fsl;
    CONFIG_SRIO_C645X, c"ti,tms320c6455-srio", srio_c645x;
}

pub(crate) struct Driver<M>(PhantomData<M>);

/// A controller that has been probed.
pub(crate) struct Binding<'bound>(Pin<KBox<Mutex<Controller<'bound>>>>);

impl<M: Module> platform::Driver for Driver<M> {
    type IdInfo = BackEnd;
    type Data<'bound> = Binding<'bound>;
    const OF_ID_TABLE: Option<of::IdTable<BackEnd>> = Some(&OF_TABLE);

    fn probe<'bound>(
        pdev: &'bound platform::Device<Core<'_>>,
        back_end: Option<&'bound BackEnd>,
    ) -> impl PinInit<Self::Data<'bound>, Error> + 'bound {
        let (dev, back_end): (&Device<Bound>, _) = (pdev.as_ref(), back_end.ok_or(ENODEV)?);
        let probe = |statistics: &_| (back_end.probe)(dev, M::options(), statistics);
        let config = M::config(dev)?;
        let controller = Controller::new::<M>(dev, &config, &probe)?;
        KBox::pin_init(new_mutex!(controller), GFP_KERNEL).map(Binding)
    }
}

impl<M: Module> Shutdown for Driver<M> {
    fn shutdown(this: Pin<&Binding<'_>>, next: Next) {
        this.0.lock().shut_down(next == Next::Reset);
    }
}
