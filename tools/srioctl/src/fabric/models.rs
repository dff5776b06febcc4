// SPDX-License-Identifier: GPL-2.0

//! The switches that are known by their Device Identity CAR.

use srioctl::port_write::Profile;

const RXS1632: u32 = 0x80e5_0038;
const RXS2448: u32 = 0x80e6_0038;

/// The switches whose vendor registers are known to differ from the CPS-1848's.
const OTHERS: &[(u32, &str)] = &[
    (RXS1632, "RXS1632"),
    (RXS2448, "RXS2448"),
    (0x0310_0038, "70K200"),
    (0x035b_0038, "CPS-16"),
    (0x035c_0038, "CPS-8"),
    (0x035d_0038, "CPS-12"),
    (0x035e_0038, "CPS-10Q"),
    (0x035f_0038, "CPS-6Q"),
    (0x0572_000d, "Tsi572"),
    (0x0574_000d, "Tsi574"),
    (0x0577_000d, "Tsi577"),
    (0x0578_000d, "Tsi578"),
];

/// The name of a switch that no profile fits.
pub fn without_profile(identity: u32) -> Option<&'static str> {
    let known = OTHERS.iter().find(|&&(other, _)| other == identity);
    known.map(|&(_, name)| name)
}

/// The profile of a switch. One of unknown identity gets that which is `assumed`.
pub fn profile(identity: u32, assumed: Option<Profile>) -> Option<Profile> {
    Profile::of(identity).or(assumed.filter(|_| without_profile(identity).is_none()))
}

/// A device's model, or else its vendor and device numbers.
pub fn name(identity: u32, profile: Option<Profile>) -> String {
    match (profile, without_profile(identity)) {
        (Some(Profile::Cps1848), _) => "CPS-1848".into(),
        (Some(Profile::Nrs1800), _) => "NRS1800".into(),
        (None, Some(name)) => name.into(),
        (None, None) => format!("{:04x}:{:04x}", identity & 0xffff, identity >> 16),
    }
}

pub fn is_rxs(identity: u32) -> bool {
    matches!(identity, RXS1632 | RXS2448)
}
