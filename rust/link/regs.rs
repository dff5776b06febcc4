// SPDX-License-Identifier: GPL-2.0

//! The registers that RapidIO defines for every serial port: Part 6 (LP-Serial) and Part 8 (Error
//! Management).

/// The arrangement of the ports' registers in an LP-Serial block.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Map {
    /// 0x20 bytes for each port.
    One = 1,
    /// 0x40 bytes for each port, from RapidIO 3 on.
    Two = 2,
}

impl Map {
    /// The map that the specification calls `number`.
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::One, Self::Two]
            .into_iter()
            .find(|&map| map as u32 == number)
    }

    /// The map of a block of extended features with `id`, if that is an LP-Serial block.
    pub fn of_block(id: u32) -> Option<Self> {
        match id {
            1..=6 | 9 => Some(Self::One),
            0x11..=0x13 | 0x19 => Some(Self::Two),
            _ => None,
        }
    }
}

/// A standard register, which [`Layout`](crate::Layout) places in configuration space.
#[derive(Clone, Copy)]
pub enum Register {
    /// At this offset in the LP-Serial block, shared by all ports.
    Serial(u32),
    /// At this offset in the LP-Serial block for port 0.
    SerialPort(u32),
    /// At this offset in the Error Management block, shared by all ports.
    Errors(u32),
    /// At this offset in the Error Management block for port 0.
    ErrorsPort(u32),
}

/// Port Link Time-out Control CSR.
pub const LINK_TIMEOUT: Register = Register::Serial(0x20);
/// Port Response Time-out Control CSR.
pub const RESPONSE_TIMEOUT: Register = Register::Serial(0x24);
/// Port General Control CSR.
pub const GENERAL_CONTROL: Register = Register::Serial(0x3c);
/// Port n Link Maintenance Request CSR.
pub const LINK_REQUEST: Register = Register::SerialPort(0x40);
/// Port n Link Maintenance Response CSR. Reading it clears the valid bit.
pub const LINK_RESPONSE: Register = Register::SerialPort(0x44);
/// Port n Local ackID CSR, of [`Map::One`].
pub const ACK_IDS: Register = Register::SerialPort(0x48);
/// Port n Error and Status CSR.
pub const STATUS: Register = Register::SerialPort(0x58);
/// Port n Control CSR.
pub const CONTROL: Register = Register::SerialPort(0x5c);
/// Port n Outbound ackID CSR, of [`Map::Two`].
pub const OUTBOUND_ACK_IDS: Register = Register::SerialPort(0x60);
/// Port n Inbound ackID CSR, of [`Map::Two`].
pub const INBOUND_ACK_ID: Register = Register::SerialPort(0x64);

/// Logical/Transport Layer Error Detect CSR. Cleared by writing zero.
pub const LT_DETECT: Register = Register::Errors(0x08);
/// Logical/Transport Layer Error Enable CSR.
pub const LT_ENABLE: Register = Register::Errors(0x0c);
/// Logical/Transport Layer Address Capture CSR.
pub const LT_ADDRESS: Register = Register::Errors(0x14);
/// Logical/Transport Layer Device ID Capture CSR.
pub const LT_IDS: Register = Register::Errors(0x18);
/// Logical/Transport Layer Control Capture CSR.
pub const LT_CONTROL: Register = Register::Errors(0x1c);
/// Port n Error Detect CSR. Cleared by writing zero.
pub const PORT_DETECT: Register = Register::ErrorsPort(0x40);
/// Port n Error Rate Enable CSR.
pub const RATE_ENABLE: Register = Register::ErrorsPort(0x44);
/// Port n Attributes Capture CSR.
pub const ATTRIBUTES: Register = Register::ErrorsPort(0x48);
/// Port n Packet/Control Symbol Capture CSRs.
pub const CAPTURE: [Register; 4] = [
    Register::ErrorsPort(0x4c),
    Register::ErrorsPort(0x50),
    Register::ErrorsPort(0x54),
    Register::ErrorsPort(0x58),
];
/// Port n Error Rate CSR.
pub const RATE: Register = Register::ErrorsPort(0x68);
/// Port n Error Rate Threshold CSR.
pub const THRESHOLDS: Register = Register::ErrorsPort(0x6c);

/// The bit of [`GENERAL_CONTROL`] without which no request leaves.
pub const MASTER_ENABLE: u32 = 1 << 30;
/// The leaky counter in [`RATE`].
pub const RATE_COUNTER: u32 = 0xff;

/// Whether a block of extended features can begin at `offset`.
pub fn is_block(offset: u32) -> bool {
    (0x100..=0xfffc).contains(&offset) && offset & 3 == 0
}

/// The value of a time-out register that expires after `ticks`, and never means "no time-out".
pub fn timeout(ticks: u32) -> u32 {
    ticks.clamp(1, 0xff_ffff) << 8
}

/// Fields of [`LINK_REQUEST`] and [`LINK_RESPONSE`].
pub mod link {
    /// Command: resets the partner, on the fourth in a row.
    pub const RESET_DEVICE: u32 = 3;
    /// Command: restarts the partner's input and asks which ackID it expects.
    pub const INPUT_STATUS: u32 = 4;
    /// The response has arrived, or a request that has none was sent.
    pub const VALID: u32 = 1 << 31;
}

/// Fields of [`STATUS`].
pub mod status {
    /// The port has not trained.
    pub const UNINITIALISED: u32 = 1 << 0;
    /// The port has trained. This does not mean that packets pass.
    pub const PORT_OK: u32 = 1 << 1;
    /// Hardware has given up on an error.
    pub const PORT_ERROR: u32 = 1 << 2;
    /// A port-write was sent and not yet acknowledged.
    pub const PORT_WRITE_PENDING: u32 = 1 << 4;
    /// A setting that revision 3 keeps in this register.
    pub const PORT_WRITE_DISABLED: u32 = 1 << 5;
    /// The input discards packets until the partner sends input-status.
    pub const INPUT_STOPPED: u32 = 1 << 8;
    /// The input has been error-stopped.
    pub const INPUT_ERROR: u32 = 1 << 9;
    /// The input has asked for a retry.
    pub const INPUT_RETRY_STOPPED: u32 = 1 << 10;
    /// The output waits for a usable link-response.
    pub const OUTPUT_STOPPED: u32 = 1 << 16;
    /// The output has been error-stopped.
    pub const OUTPUT_ERROR: u32 = 1 << 17;
    /// The output was asked for a retry.
    pub const OUTPUT_RETRY_STOPPED: u32 = 1 << 18;
    /// The output makes no progress because of retries.
    pub const OUTPUT_RETRIED: u32 = 1 << 19;
    /// The output has been retried.
    pub const RETRY_SEEN: u32 = 1 << 20;
    /// The error rate has reached the degraded threshold.
    pub const DEGRADED: u32 = 1 << 24;
    /// The error rate has reached the failed threshold.
    pub const FAILED: u32 = 1 << 25;
    /// The output has dropped a packet.
    pub const DROPPED: u32 = 1 << 26;
    /// The link runs IDLE2 or later, and so has wider ackIDs.
    pub const IDLE2_ACTIVE: u32 = 1 << 29;
    /// A setting that revision 2 keeps in this register.
    pub const IDLE2_ENABLE: u32 = 1 << 30;

    /// What every write of this register sets or clears, and so has to carry over.
    pub const SETTINGS: u32 = IDLE2_ENABLE | PORT_WRITE_DISABLED;

    /// The idle sequence in use. All ones is IDLE3.
    pub const IDLE_SEQUENCE: u32 = IDLE2_ACTIVE | 1 << 28;

    /// The output has a packet that it cannot send.
    pub const OUTPUT_HELD: u32 = OUTPUT_STOPPED | OUTPUT_RETRY_STOPPED | OUTPUT_RETRIED;

    /// The records of past errors, cleared by writing one.
    pub const STICKY: u32 =
        PORT_ERROR | INPUT_ERROR | OUTPUT_ERROR | RETRY_SEEN | DEGRADED | FAILED | DROPPED;

    /// Each bit with its name.
    pub const NAMES: &[(u32, &str)] = &[
        (UNINITIALISED, "uninitialised"),
        (PORT_OK, "port-ok"),
        (PORT_ERROR, "port-error"),
        (PORT_WRITE_PENDING, "port-write-pending"),
        (INPUT_STOPPED, "input-error-stopped"),
        (INPUT_ERROR, "input-error-seen"),
        (INPUT_RETRY_STOPPED, "input-retry-stopped"),
        (OUTPUT_STOPPED, "output-error-stopped"),
        (OUTPUT_ERROR, "output-error-seen"),
        (OUTPUT_RETRY_STOPPED, "output-retry-stopped"),
        (OUTPUT_RETRIED, "output-retried"),
        (RETRY_SEEN, "retry-seen"),
        (DEGRADED, "degraded"),
        (FAILED, "failed"),
        (DROPPED, "packet-dropped"),
    ];

    /// What to write to a register that has read `status`, to clear `bits` and change no more.
    pub fn clearing(status: u32, bits: u32) -> u32 {
        (status & SETTINGS) | bits
    }

    /// Whether the port has trained. A dead device, which reads as all ones, has not.
    pub fn is_trained(status: u32) -> bool {
        status & (PORT_OK | UNINITIALISED) == PORT_OK
    }
}

/// Fields of [`CONTROL`].
pub mod control {
    use srio_uapi::Width;

    /// Refuses every packet; control symbols still pass.
    pub const LOCKOUT: u32 = 1 << 1;
    /// Drops packets after the failed threshold.
    pub const DROP_PACKETS: u32 = 1 << 2;
    /// Stops the output after the failed threshold.
    pub const STOP_ON_FAILED: u32 = 1 << 3;
    /// Turns error checking off.
    pub const CHECKING_OFF: u32 = 1 << 20;
    /// Accepts packets other than maintenance.
    pub const INPUT_ENABLE: u32 = 1 << 21;
    /// Sends packets other than maintenance.
    pub const OUTPUT_ENABLE: u32 = 1 << 22;
    /// Turns the lanes off.
    pub const PORT_DISABLE: u32 = 1 << 23;
    /// Position of [`WIDTH_OVERRIDE`].
    pub const WIDTH_OVERRIDE_SHIFT: u32 = 24;
    /// Forces a single lane.
    pub const WIDTH_OVERRIDE: u32 = 7 << WIDTH_OVERRIDE_SHIFT;

    /// The width at which the port has trained, which means something only with Port OK.
    pub fn trained_width(control: u32) -> Option<Width> {
        Width::from_raw((control >> 27) & 7)
    }

    /// The greatest width of the port, up to four lanes.
    pub fn built_width(control: u32) -> Width {
        match control >> 30 {
            0 => Width::Single,
            2 => Width::Double,
            _ => Width::Quad,
        }
    }
}
