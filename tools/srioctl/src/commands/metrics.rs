// SPDX-License-Identifier: GPL-2.0

//! `metrics`, in the text format of Prometheus.

use super::{
    Context,
    counters::{self, Counters},
    status::Status,
};
use crate::{
    device::mport::Mport,
    output::Output,
    rack::scene::{Scene, Scope},
};
use anyhow::Result;

type Sample = (Vec<(&'static str, String)>, u64);

struct Exposition<'a> {
    output: &'a mut Output,
    port: u8,
}

fn escaped(value: &str) -> String {
    value
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
}

impl Exposition<'_> {
    /// A name that ends in `_total` is a counter's.
    fn family(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = Sample>,
    ) -> Result<()> {
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        self.output.text(format_args!(
            "# HELP srio_{name} {help}\n# TYPE srio_{name} {kind}"
        ))?;
        for (labels, value) in samples {
            let label = |(key, value): &(_, String)| format!(",{key}=\"{}\"", escaped(value));
            let labels: String = labels.iter().map(label).collect();
            self.output.text(format_args!(
                "srio_{name}{{mport=\"{}\"{labels}}} {value}",
                self.port
            ))?;
        }
        Ok(())
    }

    fn host(&mut self, status: &Status) -> Result<()> {
        let single = |value| [(Vec::new(), value)];
        let help = "Whether the host's link partner answers.";
        self.family("link_up", help, single(status.carries_traffic.into()))?;
        let counters = status
            .counters
            .iter()
            .map(|(name, &count)| (vec![("counter", name.clone())], count));
        self.family(
            "host_events_total",
            "The driver's counters, as in sysfs.",
            counters,
        )
    }

    fn devices(&mut self, scene: &Scene) -> Result<()> {
        let known = scene.topology.devices.iter().enumerate();
        let known = known
            .map(|(index, device)| (&device.name, device.is_switch(), scene.is_present(index)));
        let slots = scene.topology.rack.slots.iter().enumerate();
        let is_filled = |slot: usize, name: &String| {
            scene.occupants[slot].is_some_and(|index| scene.name(index) == name)
        };
        let empty = slots
            .filter(|(slot, it)| !is_filled(*slot, &it.name))
            .map(|(_, it)| (&it.name, it.is_switch, false));
        let sample = |(name, is_switch, answers): (&String, bool, bool)| {
            let kind = if is_switch { "switch" } else { "card" };
            (
                vec![("device", name.clone()), ("kind", kind.into())],
                answers.into(),
            )
        };
        self.family(
            "device_up",
            "Whether the device answers.",
            known.chain(empty).map(sample),
        )
    }

    fn ports(&mut self, all: &[Counters]) -> Result<()> {
        let mut family = |name, help, value: fn(&Counters) -> Option<u64>| {
            let sample = |it: &Counters| {
                Some((
                    vec![("device", it.device.clone()), ("port", it.port.to_string())],
                    value(it)?,
                ))
            };
            self.family(name, help, all.iter().filter_map(sample))
        };
        family("port_up", "Whether the port carries traffic.", |it| {
            Some(it.carries_traffic.into())
        })?;
        family("port_lanes", "The width of its link.", |it| {
            Some(it.lanes.unwrap_or(0).into())
        })?;
        family("port_error_rate", "Its leaky error counter.", |it| {
            it.rate.map(u64::from)
        })?;
        family("port_error_peak", "The peak of that counter.", |it| {
            it.peak.map(u64::from)
        })?;
        family("port_reports", "Its port-writes in the event log.", |it| {
            Some(it.reports)
        })
    }
}

pub fn run(context: &mut Context) -> Result<()> {
    let port = context.port()?;
    let mport = Mport::open_to_look(port)?;
    let mut scene = Scene::glance(&mport, &context.known()?, Scope::Everything)?;
    let ports = counters::read(&mut scene)?;
    let output = &mut context.output;
    let mut exposition = Exposition { output, port };
    exposition.host(&Status::read(port)?)?;
    exposition.devices(&scene)?;
    exposition.ports(&ports)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text_in_a_label() {
        assert_eq!(super::escaped("a\"} 1\n\\"), r#"a\"} 1\n\\"#);
    }
}
