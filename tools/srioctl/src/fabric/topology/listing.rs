// SPDX-License-Identifier: GPL-2.0

//! The devices that the kernel lists in sysfs.
//!
//! Nothing here may read a switch's `routes`: that oopses the kernel if `RIO_DEV_ADD` added it.

use super::device::{Device, Place, TO_ENDPOINT};
use crate::{
    device::{self, read_attribute, read_number},
    fabric::survey::SwitchPort,
};
use anyhow::Result;
use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entry = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    fs::read_dir(folder)?
        .map(|found| Ok(entry(found?)))
        .collect()
}

/// Whether any local port has a device of that name, in any letter case.
pub fn is_listed(name: &str) -> bool {
    let mut all = entries("/sys/bus/rapidio/devices".as_ref())
        .into_iter()
        .flatten();
    all.any(|(other, _)| other.eq_ignore_ascii_case(name))
}

/// The tag in a name of the form that the scan gives, NET:e:TAG or NET:s:TAG.
fn tag_in(name: &str) -> Option<u32> {
    match name.split(':').collect::<Vec<_>>()[..] {
        [net, "e" | "s", tag] if net.len() == 2 => u32::from_str_radix(tag, 16).ok(),
        _ => None,
    }
}

/// A device, with the names of its neighbours, which only the scan records.
struct Entry {
    device: Device,
    previous: Option<String>,
    next: Vec<Option<String>>,
}

impl Entry {
    fn read(folder: &Path, name: String) -> Result<Self> {
        let number = |file| read_number::<u16>(&folder.join(file));
        let identity = u32::from(number("did")?) << 16 | u32::from(number("vid")?);
        // Anything else stands for no neighbour, even if a device was added under that name.
        let neighbour = |name: &str| tag_in(name).map(|_| name.to_owned());
        let previous = neighbour(&read_attribute(&folder.join("lprev"))?);
        let (mut hops, mut next) = (TO_ENDPOINT, Vec::new());
        if folder.join("hopcount").exists() {
            hops = read_number(&folder.join("hopcount"))?;
            next.extend(
                read_attribute(&folder.join("lnext"))?
                    .lines()
                    .map(neighbour),
            );
        }
        let mut device = Device::new(identity, (number("destid")?, hops), next.len());
        (device.listed_as, device.name) = (vec![name.clone()], name);
        if previous.is_some() || next.iter().any(Option::is_some) {
            device.has_own_tag = true;
            device.tag = tag_in(&device.name);
        }
        Ok(Self {
            device,
            previous,
            next,
        })
    }
}

/// The devices that the scan linked to each other, and then the rest; each kind the nearest first.
pub fn read(port: u8) -> Result<Vec<Device>> {
    let mut found = Vec::new();
    for (net, folder) in entries(&device::folder(port)?)? {
        if net.starts_with("rnet_") {
            for (name, folder) in entries(&folder)? {
                if folder.join("destid").exists() {
                    found.push(Entry::read(&folder, name)?);
                }
            }
        }
    }
    found.sort_by_cached_key(|Entry { device, .. }| {
        (
            !device.has_own_tag,
            device.hops,
            device.id,
            device.name.clone(),
        )
    });

    let names = found.iter().map(|entry| entry.device.name.clone());
    let index_of: HashMap<_, _> = names.zip(0..).collect();
    for switch in 0..found.len() {
        let entry = &mut found[switch];
        if entry.device.has_own_tag && entry.previous.is_none() {
            entry.device.place = Place::Partner;
        }
        let own_name = Some(entry.device.name.clone());
        for (name, port) in std::mem::take(&mut entry.next).into_iter().zip(0..=u8::MAX) {
            let next = name.and_then(|name| index_of.get(&name).copied());
            found[switch].device.links[usize::from(port)] = next;
            // Other links to a device are redundant paths.
            if let Some(next) = next
                .filter(|&next| next > switch)
                .map(|next| &mut found[next])
                && next.previous == own_name
                && next.device.place == Place::Unknown
            {
                next.device.place = Place::At(SwitchPort { switch, port });
            }
        }
    }
    // A scan that finds one device has nothing to link it to.
    if let [Entry { device, .. }] = &mut found[..]
        && (device.hops == 0 || !device.is_switch())
        && let Some(tag) = tag_in(&device.name).filter(|&tag| tag != 0)
    {
        (device.has_own_tag, device.tag, device.place) = (true, Some(tag), Place::Partner);
    }
    Ok(found.into_iter().map(|entry| entry.device).collect())
}
