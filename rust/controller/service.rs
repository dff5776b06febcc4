// SPDX-License-Identifier: GPL-2.0

//! Probe, shutdown, and the order of teardown.

use kernel::ModuleMetadata;
use rapidio::{
    Mport,
    Registration, //
};
use srio_hal::{
    prelude::*,
    Hardware, //
};
use srio_link::Settings;

use crate::{
    device::Node,
    events::EventLog,
    hub::Hub,
    interrupt::{
        self,
        Interrupts, //
    },
    link::Link,
    port::Port,
    port_write::Logging,
    requests::Requests,
    supervisor::{
        self,
        Supervisor, //
    },
    transfer, //
};

/// The module's parameters that concern any controller.
pub struct Config {
    /// The size of each port's event log.
    pub event_records: u32,
    /// What each port starts with, by its index.
    pub settings: [Settings; 2],
}

/// A controller in service.
// Its fields are in the order of teardown; a shutdown empties the options.
pub struct Controller<'bound> {
    // These call into the core, which does not expect that during the removal of a port.
    deliveries: [Option<Attached>; 2],
    // Clients still send while a port is being removed, so the hardware outlasts the ports.
    ports: KVec<KBox<BoundPort<'bound>>>,
    background: Option<Background>,
    hub: Arc<Hub>,
}

/// What runs for the whole controller. Its fields are in the order of teardown.
struct Background {
    _request_timer: Attached,
    _requests: Settling,
    _port_write_logging: Option<Logging>,
    _interrupts: Interrupts,
    _budget: Attached,
}

/// Waits for the requests that nobody else waits for.
struct Settling(Arc<Requests>);

impl Drop for Settling {
    fn drop(&mut self) {
        self.0.settle();
    }
}

/// A port in service. Its fields are in the order of teardown.
struct BoundPort<'bound> {
    // Users who hold both kinds of file learn from this one that they should close the other.
    node: Node,

    registration: Registration<'bound, Port>,
    transfers: Option<transfer::Service<'bound>>,
    recovery: supervisor::Running,
}

impl<'bound> Controller<'bound> {
    /// Registers the ports of the controller that `probe` finds, on behalf of the module `M`.
    pub fn new<M: ModuleMetadata + 'static>(
        dev: &'bound Device<Bound>,
        config: &Config,
        probe: &dyn Fn(&Arc<Statistics>) -> Result<Hardware>,
    ) -> Result<Self> {
        let (hub, background) = start(dev, config, probe)?;
        let (mut mports, mut ports) = (KVec::new(), KVec::new());
        for link in &hub.links {
            let port = new_port(dev, &hub, link)?;
            mports.push(port.mport.clone(), GFP_KERNEL)?;
            ports.push(BoundPort::new::<M>(dev, port)?, GFP_KERNEL)?;
        }

        let first = mports.first().ok_or(ENODEV)?.clone();
        let port_writes = hub.port_writes.as_ref().map(|unit| unit.deliver_to(first));
        let doorbells = hub.doorbells.as_ref().map(|unit| unit.deliver_to(mports));
        Ok(Self {
            deliveries: [doorbells.transpose()?, port_writes.transpose()?],
            ports,
            background: Some(background),
            hub,
        })
    }

    /// Stops the controller before the kernel ends. Programs may still be running, so unlike a drop
    /// this waits for none of them.
    pub fn shut_down(&mut self, reset_follows: bool) {
        self.deliveries = [None, None];
        for port in &mut self.ports {
            port.node.close();
            port.registration.close();
            if let Some(transfers) = &mut port.transfers {
                transfers.halt();
            }
            // Without a reset the link stays in step, and a port that was off would hold cards up.
            port.recovery.stop(reset_follows);
        }
        self.background = None;
        self.hub.chip.halt();
    }
}

// Clients run deep inside a port's registration, so these frames must be gone by then.
#[inline(never)]
fn start(
    dev: &Device,
    config: &Config,
    probe: &dyn Fn(&Arc<Statistics>) -> Result<Hardware>,
) -> Result<(Arc<Hub>, Background)> {
    let statistics = Statistics::new(dev)?;
    let mut hardware = probe(&statistics)?;
    let (mut links, mut settings) = (KVec::new(), KVec::new());
    for port in core::mem::take(&mut hardware.ports) {
        let own = config
            .settings
            .get(usize::from(port.layout().index))
            .ok_or(ENODEV)?;
        let log = EventLog::new(dev, config.event_records)?;
        links.push(
            Link::new(links.len(), port, own, log, statistics.clone())?,
            GFP_KERNEL,
        )?;
        settings.push(*own, GFP_KERNEL)?;
    }
    let lines = core::mem::take(&mut hardware.lines);
    let hub = Hub::new(hardware, links, settings)?;

    // In the reverse order of teardown.
    let background = Background {
        _budget: hub.budget.start()?,
        _interrupts: interrupt::request_all(&hub, &lines)?,
        _port_write_logging: hub.port_writes.as_ref().map(|it| it.start()).transpose()?,
        _requests: Settling(hub.requests.clone()),
        _request_timer: hub.requests.start_timer()?,
    };
    Ok((hub, background))
}

#[inline(never)]
fn new_port(dev: &Device, hub: &Arc<Hub>, link: &Arc<Link>) -> Result<Arc<Port>> {
    let config = rapidio::Config {
        index: link.index,
        large_ids: link.port.has_large_ids(),
        serial_block: link.port.layout().serial_block,
        mailboxes: hub.mailboxes.len() as u8,
        doorbells: hub.doorbells.is_some(),
    };
    let mport = Mport::new(dev, config)?;
    hub.identity.establish(dev, &mport, link.position == 0)?;
    if let Some(unit) = &hub.doorbells {
        unit.listeners.add_port(mport.clone())?;
    }
    let port = Port {
        index: link.index,
        link: link.clone(),
        mport,
        hub: hub.clone(),
    };
    Ok(Arc::new(port, GFP_KERNEL)?)
}

impl<'bound> BoundPort<'bound> {
    #[inline(never)]
    fn new<M: ModuleMetadata + 'static>(
        dev: &'bound Device<Bound>,
        port: Arc<Port>,
    ) -> Result<KBox<Self>> {
        let Port {
            hub,
            link,
            mport,
            index,
        } = &*port;
        let recovery = Supervisor::start(hub, link, mport)?;
        let transfers = hub.transfers.get(link.position).ok_or(ENODEV)?;
        let transfers = transfers.start(dev, link, mport, hub.address_limit)?;

        let registration = Registration::new(dev, mport.clone(), port.clone())?;
        recovery.supervisor.publish(registration.directory())?;
        hub.statistics.publish(registration.directory())?;
        hub.chip.publish(registration.directory())?;
        let bound = Self {
            node: Node::new::<M>(dev, port.clone())?,
            registration,
            transfers,
            recovery,
        };
        let id = mport.id();
        match mport.device_id() {
            Some(host) => dev_info!(dev, "port {index} is rapidio{id}, host {host}\n"),
            None => dev_info!(dev, "port {index} is rapidio{id}, an agent\n"),
        }
        Ok(KBox::new(bound, GFP_KERNEL)?)
    }
}
