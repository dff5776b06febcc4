// SPDX-License-Identifier: GPL-2.0

//! The state machine on a simulated endpoint, linked to a simulated switch.

use sim_fabric::{Description, DeviceId, Fabric};
use srio_link::{
    errors::ErrorKind, parse_number, Audit, Health, Layout, Maintenance, Map, Micros, Port,
    Recovery, Report, Request, Setting, Settings, State,
};
use std::cell::{Cell, RefCell};

/// The register of the simulated endpoint that drains its output, and the bit that does.
const DRAIN: (u32, u32) = (0x10140, 0x4);
pub const SWITCH_TIME_TO_LIVE: u32 = 0x102c;
const TICK_NS: u32 = 315;

pub struct Host {
    fabric: RefCell<Fabric>,
    id: DeviceId,
    /// Each write to the partner but for its time-to-live, by offset.
    pub written: RefCell<Vec<u32>>,
    /// How many of the next posted writes are not sent.
    pub lost_posts: Cell<u32>,
    pub reads: Cell<u32>,
    resets: Cell<Option<u32>>,
    partner_id: Cell<u16>,
}

impl Host {
    /// A host on port `switch_port` of a switch. With `freescale`, its ackID register has that
    /// vendor's limits.
    pub fn new(switch_port: u8, freescale: bool) -> Self {
        let text = format!(
            r#"version = 1
            device = [
                {{ name = "host", model = "mpc8548e", options = {{ freescale_ackids = {freescale} }} }},
                {{ name = "switch", model = "cps1848" }},
            ]
            link = [{{ ends = ["host", "switch:{switch_port}"] }}]"#
        );
        Self::on(&text)
    }

    /// The device `host` of a fabric file that has a `switch`.
    pub fn on(text: &str) -> Self {
        let fabric = Fabric::without_controllers(&Description::parse(text).unwrap()).unwrap();
        let host = Self {
            id: fabric.find("host").unwrap(),
            fabric: RefCell::new(fabric),
            written: RefCell::default(),
            lost_posts: Cell::default(),
            reads: Cell::default(),
            resets: Cell::default(),
            partner_id: Cell::new(0xff),
        };
        host.take_reset();
        host
    }

    fn take_reset(&self) -> bool {
        let resets = self.number("stats host", "resets");
        self.resets.replace(resets) != resets
    }

    pub fn run(&self, command: &str) -> String {
        let reply = self.fabric.borrow_mut().execute(command);
        reply.unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// The number after `key=` in the reply to `command`.
    pub fn number(&self, command: &str, key: &str) -> Option<u32> {
        let reply = self.run(command);
        let mut pairs = reply
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        let (_, text) = pairs.find(|(name, _)| *name == key)?;
        match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        }
    }

    pub fn now(&self) -> Micros {
        self.fabric.borrow().now() / 1000
    }

    pub fn advance(&self, micros: u32) {
        let mut fabric = self.fabric.borrow_mut();
        let time = fabric.now() + u64::from(micros) * 1000;
        fabric.advance_to(time);
    }

    /// Returns whether the response came within `timeout` nanoseconds.
    fn write_partner(&self, offset: u32, value: u32, timeout: u32) -> bool {
        if offset != SWITCH_TIME_TO_LIVE {
            self.written.borrow_mut().push(offset);
        }
        let id = self.partner_id.get();
        let command = format!("maint-write host {id} 0 {offset} {value} timeout={timeout}");
        self.number(&command, "done") == Some(1)
    }

    pub fn carries_traffic(&self) -> bool {
        let identity = parse_number(&self.run("peek switch 0")).unwrap();
        self.number("maint-read host 0xff 0 0 timeout=900000", "value") == Some(identity)
    }
}

impl Maintenance for Host {
    fn aim(&self, id: Option<u16>) {
        self.partner_id.set(id.unwrap_or(0xff));
    }

    fn take_answered_id(&self) -> Option<u16> {
        None
    }

    fn read(&self, offset: u32) -> Option<u32> {
        self.reads.set(self.reads.get() + 1);
        let id = self.partner_id.get();
        self.number(
            &format!("maint-read host {id} 0 {offset} timeout=900000"),
            "value",
        )
    }

    fn write(&self, offset: u32, value: u32) -> Option<()> {
        self.write_partner(offset, value, 900_000).then_some(())
    }

    fn post(&self, offset: u32, value: u32) {
        match self.lost_posts.get() {
            0 => _ = self.write_partner(offset, value, 1000),
            left => self.lost_posts.set(left - 1),
        }
    }

    fn try_post(&self, offset: u32, value: u32) -> bool {
        self.post(offset, value);
        true
    }
}

impl Port for Host {
    fn layout(&self) -> Layout {
        Layout {
            serial_block: 0x100,
            map: Map::One,
            error_block: 0x600,
            index: 0,
        }
    }

    fn has_idle2(&self) -> bool {
        Port::read(self, 0x158) >> 31 != 0
    }

    fn vendor_errors(&self) -> &'static [ErrorKind] {
        &[]
    }

    fn read(&self, offset: u32) -> u32 {
        self.fabric.borrow_mut().read_register(self.id, offset)
    }

    fn write(&self, offset: u32, value: u32) {
        self.fabric
            .borrow_mut()
            .write_register(self.id, offset, value);
    }

    fn link_ticks(&self, micros: u32) -> u32 {
        micros * 1000 / TICK_NS
    }

    fn response_ticks(&self, micros: u32) -> u32 {
        self.link_ticks(micros)
    }

    fn configure(&self, _: &Settings, _: &mut Audit) {}

    fn set_retry_threshold(&self, _: u32) {}

    fn take_retry_alarm(&self) -> bool {
        false
    }

    fn set_draining(&self, on: bool) {
        Port::write(self, DRAIN.0, if on { DRAIN.1 } else { 0 });
    }

    fn is_draining(&self) -> bool {
        Port::read(self, DRAIN.0) & DRAIN.1 != 0
    }

    fn lane_rate(&self) -> Option<u32> {
        None
    }
}

/// Does what the driver's work item does.
pub struct Driver<'a> {
    host: &'a Host,
    settings: Settings,
    pub health: Health,
    pub recovery: Recovery,
    pub steps: u32,
    /// The next step is asked to test the link.
    pub doubts: bool,
}

impl<'a> Driver<'a> {
    pub fn probe(host: &'a Host, changes: &[(Setting, u32)]) -> Self {
        let change = |settings: Settings, &(setting, value)| settings.with(setting, value).unwrap();
        let settings = changes.iter().fold(Settings::default(), change);
        let recovery = Recovery::new(host, &settings);
        Self {
            host,
            settings,
            health: Health::new(true),
            recovery,
            steps: 0,
            doubts: false,
        }
    }

    /// A driver whose link is up.
    pub fn in_service(host: &'a Host) -> Self {
        let mut driver = Self::probe(host, &[]);
        driver.until(State::Up, 10_000);
        driver
    }

    pub fn set(&mut self, setting: Setting, value: u32) {
        self.settings = self.settings.with(setting, value).unwrap();
        self.recovery
            .reconfigure(self.host, &self.settings, setting, self.host.now());
    }

    pub fn request(&mut self, request: Request) {
        self.recovery
            .request(self.host, &self.settings, request, self.host.now());
    }

    /// Takes one step, and returns the pause that it asks for.
    pub fn step(&mut self) -> u32 {
        self.steps += 1;
        self.health.poll(self.host, &self.settings, self.host.now());
        let mut alarms = self.health.take_alarms();
        alarms.reset = self.host.take_reset();
        alarms.doubt |= std::mem::take(&mut self.doubts);
        self.recovery.step(
            self.host,
            self.host,
            &self.settings,
            alarms,
            self.host.now(),
        )
    }

    pub fn run_for(&mut self, micros: Micros) {
        let end = self.host.now() + micros;
        while self.host.now() < end {
            let pause = self.step();
            let left = end.saturating_sub(self.host.now());
            self.host.advance(pause.min(left.try_into().unwrap()));
        }
    }

    /// Steps until the link is in `state`, which must be within `limit`.
    #[track_caller]
    pub fn until(&mut self, state: State, limit: Micros) -> Report {
        let end = self.host.now() + limit;
        loop {
            let pause = self.step();
            let report = self.recovery.report();
            assert!(
                self.host.now() <= end,
                "not {state} within {limit} us: {report:?}"
            );
            if report.state == state {
                return report;
            }
            self.host.advance(pause);
        }
    }

    /// Reads as a client would until that works, which must be within 10 ms. The error interrupt
    /// of a failed read starts a step at once.
    #[track_caller]
    pub fn heal(&mut self) {
        let end = self.host.now() + 10_000;
        while !(self.recovery.report().allows_traffic() && self.host.carries_traffic()) {
            self.doubts = true;
            self.until(State::Up, end.saturating_sub(self.host.now()));
        }
    }
}
