// SPDX-License-Identifier: GPL-2.0

//! Keeps a port's link working. The logic is in `srio_link`; this gives it a lock and a clock, and
//! announces what it does.
//!
//! The error interrupt only captures and kicks. Everything that takes time happens here, under a
//! mutex that no operation of a client waits for.

mod files;
mod partner;

use kernel::time::delay::fsleep;
use rapidio::Mport;
use srio_hal::prelude::*;
use srio_link::{
    Change,
    Record,
    Recovery,
    Report,
    Request,
    Setting,
    State, //
};
use srio_support::{
    sysfs::Directory,
    trace, //
};

use self::partner::Partner;
use crate::{
    hub::Hub,
    identity,
    link::Link, //
};

/// How long a caller waits for a recovery to end. The work item carries on after that.
const PATIENCE: Delta = Delta::from_secs(2);
/// How long probe waits for lanes that have only just been started, since a scan may follow it.
const TRAINING: Delta = Delta::from_millis(100);

/// Recovery may step far more often than the registers are checked.
const AUDIT_INTERVAL: Delta = Delta::from_micros(900);

/// How often it is asked whether news that was held back can go out.
const NEWS_POLL_US: u32 = 250;

/// The folder with the link's state.
const LINK: &CStr = c"link";

struct Machine {
    recovery: Recovery,
    /// Where the sysfs files are, once they exist.
    published: Option<Arc<Directory>>,
    next_audit: Deadline,
    /// How many doubts recovery has been told of.
    doubts: u32,
    announced: Report,
    /// Changes that are yet to be told, oldest first: a link's return makes two.
    held: [Option<Report>; 2],
    recorded: Record,
}

#[pin_data]
pub(crate) struct Supervisor {
    hub: Arc<Hub>,
    link: Arc<Link>,
    mport: Arc<Mport>,
    partner: Partner,
    /// Empty unless a [`Running`] exists.
    #[pin]
    machine: Mutex<Option<Machine>>,
}

/// Keeps recovery running. Dropping it stops that and masks the port's error interrupts.
pub(crate) struct Running {
    pub(crate) supervisor: Arc<Supervisor>,
    work: Option<Attached>,
}

impl Running {
    /// Closes the link to clients and stops recovery, for good. With `park`, it also prepares the
    /// partner for a reset of the controller.
    pub(crate) fn stop(&mut self, park: bool) {
        let Supervisor {
            hub, link, partner, ..
        } = &*self.supervisor;
        hub.requests.flush(link);
        self.work = None;
        link.lookout.note_down(false);
        let mut guard = self.supervisor.machine.lock();
        if let Some(machine) = Option::as_mut(&mut guard) {
            self.supervisor.tell_held(machine);
            hub.close(link);
            machine
                .recovery
                .stop(&*link.port, partner, &hub.settings(link));
            if park && machine.recovery.park(&*link.port, partner) {
                dev_info!(link.dev(), "port {}: link parked\n", link.index);
            }
        }
        *guard = None;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop(false);
    }
}

impl Supervisor {
    /// Takes the port over, and returns once its link is up, down or has failed.
    pub(crate) fn start(hub: &Arc<Hub>, link: &Arc<Link>, mport: &Arc<Mport>) -> Result<Running> {
        let this = Self::take_over(hub, link, mport)?;
        let mut running = Running {
            supervisor: this.clone(),
            work: None,
        };
        if this.settle(TRAINING) == Some(State::Down) {
            dev_info!(link.dev(), "port {}: no link yet\n", link.index);
        }
        running.work = Some(link.work.attach(move || {
            if let Some((_, pause)) = this.advance() {
                this.link.work.kick_after(pause);
            }
        })?);
        Ok(running)
    }

    // The machine is large, and so must not stay in a frame under which requests are made.
    #[inline(never)]
    fn take_over(hub: &Arc<Hub>, link: &Arc<Link>, mport: &Arc<Mport>) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            hub: hub.clone(),
            partner: Partner {
                link: link.clone(),
                requests: hub.requests.clone(),
                id: Atomic::new(link.unassigned_id.into()),
            },
            link: link.clone(),
            mport: mport.clone(),
            machine <- new_mutex!(None),
        });
        let this = Arc::pin_init(init, GFP_KERNEL)?;
        let recovery = Recovery::new(&*link.port, &hub.settings(link));
        *this.machine.lock() = Some(Machine {
            announced: recovery.report(),
            held: [None; 2],
            recorded: recovery.record(),
            recovery,
            published: None,
            next_audit: Deadline::after(Delta::ZERO),
            doubts: 0,
        });
        Ok(this)
    }

    /// Carries out `request`, and fails unless the link is then up.
    fn request(&self, request: Request) -> Result {
        let mut guard = self.machine.lock();
        let machine = Option::as_mut(&mut guard).ok_or(ENODEV)?;
        machine.recovery.request(
            &*self.link.port,
            &self.hub.settings(&self.link),
            request,
            self.link.now(),
        );
        self.announce(machine);
        drop(guard);

        let state = self.settle(Delta::ZERO);
        self.link.work.kick();
        (state == Some(State::Up)).then_some(()).ok_or(EIO)
    }

    /// Changes a setting, or nothing if `text` is no value for it.
    fn configure(&self, setting: Setting, text: &str) -> Result {
        let mut guard = self.machine.lock();
        let (machine, link) = (Option::as_mut(&mut guard).ok_or(ENODEV)?, &self.link);
        let apply = |settings: &_| {
            machine
                .recovery
                .reconfigure(&*link.port, settings, setting, link.now())
        };
        let changed = setting
            .parse(text)
            .and_then(|value| self.hub.configure(link, setting, value, apply));
        if let Err(why) = changed {
            let (port, name, why) = (link.index, setting.name(), format_args!("{why}"));
            dev_warn_ratelimited!(link.dev(), "port {port}: {name}: {}\n", why);
            return Err(EINVAL);
        }
        self.announce(machine);
        self.link.work.kick();
        Ok(())
    }

    /// Tells recovery what an earlier boot knew of the partner.
    fn recall(&self, record: Record) -> Result {
        if record.id.is_some_and(|id| id > self.link.unassigned_id) {
            return Err(EINVAL);
        }
        let id = record.id.filter(|&id| id != self.link.unassigned_id);
        let mut guard = self.machine.lock();
        let machine = Option::as_mut(&mut guard).ok_or(ENODEV)?;
        machine
            .recovery
            .recall(Record { id, ..record }, self.link.now());
        self.announce(machine);
        self.link.work.kick();
        Ok(())
    }

    /// Drives the machine for as long as it is recovering, and for `training` while it is down.
    fn settle(&self, training: Delta) -> Option<State> {
        let began = Instant::<Monotonic>::now();
        loop {
            let (state, pause) = self.advance()?;
            let limit = match state {
                State::Recovering => PATIENCE,
                State::Down => training,
                _ => Delta::ZERO,
            };
            if began.elapsed() >= limit {
                return Some(state);
            }
            fsleep(pause);
        }
    }

    /// Takes every step that is due. Returns the state, and the pause before the next.
    fn advance(&self) -> Option<(State, Delta)> {
        let mut guard = self.machine.lock();
        let machine = Option::as_mut(&mut guard)?;
        let (hub, link) = (&self.hub, &self.link);
        loop {
            if link.audit_is_due.xchg(false, Relaxed)
                || machine.next_audit.has_passed()
                || machine.recovery.needs_audit(&*link.port)
            {
                machine.next_audit = Deadline::after(AUDIT_INTERVAL);
                // The core frees a network without a word.
                self.mport.guard_against_rescan();
                hub.audit(link, &machine.recovery);
            }
            let (settings, phase) = (hub.settings(link), machine.recovery.phase());
            // No step may settle a doubt that it has not seen.
            let doubts = link.doubts.raised();
            let mut alarms = hub.errors.poll(link, &settings);
            alarms.doubt |= core::mem::replace(&mut machine.doubts, doubts) != doubts;
            alarms.reset = hub.take_reset(link);
            let look = link.slots.wanted_look();
            if look.is_some() {
                machine.recovery.ask_about_slots();
            }
            let mut pause =
                machine
                    .recovery
                    .step(&*link.port, &self.partner, &settings, alarms, link.now());

            let next = machine.recovery.phase();
            if next != phase {
                trace::link_phase(link.dev(), link.index, fmt!("{phase} -> {next}"));
            }
            hub.errors.report(link);
            self.report_stuck_ports(machine);
            self.announce(machine);
            let may_hold = machine.recovery.switch_may_hold(&settings, link.now());
            let has_settled = !may_hold && link.doubts.settle(doubts);
            let slots = machine.recovery.empty_slots(&settings);
            slots.inspect(|&empty| link.note_slots(empty, look));
            if has_settled || (look.is_some() && slots.is_some()) {
                hub.wake_outboxes();
            }
            if machine.held[0].is_some() {
                match link.lookout.is_awaited() {
                    true => pause = pause.min(NEWS_POLL_US),
                    false => self.tell_held(machine),
                }
            }
            if pause != 0 {
                return Some((machine.announced.state, Delta::from_micros(pause.into())));
            }
        }
    }

    fn report_stuck_ports(&self, machine: &mut Machine) {
        while let Some(stuck) = machine.recovery.take_stuck_port() {
            self.link.log.stuck_port(&stuck);
            dev_warn_ratelimited!(
                self.link.dev(),
                "port {}: the switch's port {} has been stuck for 100 ms; dropped its packets\n",
                self.link.index,
                stuck.port
            );
        }
    }

    /// Opens or closes the link to traffic, and tells everyone of a change.
    fn announce(&self, machine: &mut Machine) {
        let report = machine.recovery.report();
        let before = core::mem::replace(&mut machine.announced, report);
        match (before.allows_traffic(), report.allows_traffic()) {
            (false, true) => {
                identity::free_own_lock(&*self.link.port, &self.mport);
                self.hub.open(&self.link);
            }
            (true, false) => self.hub.close(&self.link),
            _ => {}
        }
        let is_down = report.state == State::Down;
        if is_down != (before.state == State::Down) {
            self.link.lookout.note_down(is_down);
        }
        let record = machine.recovery.record();
        if core::mem::replace(&mut machine.recorded, record) != record {
            if let Some(directory) = &machine.published {
                directory.notify(LINK, c"partner_record");
            }
        }
        let visible = |report: Report| (report.state, report.failure, report.width);
        if visible(report) == visible(before) {
            return;
        }

        let change = Change::from(report);
        self.link.log.link(&change);
        trace::link_state(self.link.dev(), self.link.index, format_args!("{change}"));

        // A uevent and a line on the console take longer than the whole return of a link.
        match machine.held.iter_mut().find(|place| place.is_none()) {
            Some(place) if self.link.lookout.is_awaited() => *place = Some(report),
            _ => {
                self.tell_held(machine);
                self.tell(machine, report);
            }
        }
    }

    fn tell_held(&self, machine: &mut Machine) {
        for report in core::mem::take(&mut machine.held).into_iter().flatten() {
            self.tell(machine, report);
        }
    }

    /// Tells user space and the kernel log of a change.
    fn tell(&self, machine: &Machine, report: Report) {
        let change = Change::from(report);
        if let Some(directory) = &machine.published {
            directory.notify(LINK, c"state");
            send_uevent(directory, report);
        }

        // One throttle each, so that a flapping link cannot hide a failure. A recovery is logged
        // when it is over, since the console would hold it up.
        let (dev, port, change) = (self.link.dev(), self.link.index, format_args!("{change}"));
        let id = self.partner.id.load(Relaxed);
        match report.state { State::Recovering => {}
            State::Down if self.link.is_dead() => dev_warn_ratelimited!(
                dev,
                "port {port}: the controller does not answer (reads all ones)\n"
            ),
            State::Failed => dev_warn_ratelimited!(dev, "port {port}: link {}\n", change),
            State::Up if report.unanswered => dev_warn_ratelimited!(
                dev,
                "port {port}: link {}: the partner takes packets, but does not answer to id {id:#x}\n",
                change
            ),
            _ if report.narrow => dev_warn_ratelimited!(
                dev,
                "port {port}: link {}: narrower than the port; check the lanes\n",
                change
            ),
            _ => dev_warn_ratelimited!(dev, "port {port}: link {}\n", change),
        }
    }
}

/// Tells user space the state of the link. Without memory the uevent is lost.
fn send_uevent(directory: &Directory, report: Report) {
    let _ = directory.send_change(&[
        format_args!("SRIO_LINK_STATE={}", report.state),
        format_args!("SRIO_LINK_CAUSE={}", report.cause),
    ]);
}
