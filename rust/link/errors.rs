// SPDX-License-Identifier: GPL-2.0

//! The name and severity of every error that a port can report.

use crate::regs::status;
use Severity::{Fatal, Notification, Recoverable};

named_enum! {
    /// Who has to act on an error.
    #[derive(Ord, PartialOrd)]
    Severity {
        /// Hardware has repaired it and nothing was lost.
        Recoverable = 0 => "recoverable",
        /// A transaction failed or the link is getting worse, but the port still works.
        Notification = 1 => "notification",
        /// The port may carry nothing until software repairs it.
        Fatal = 2 => "fatal",
    }
}

/// One bit of an error register.
#[derive(Clone, Copy, Debug)]
pub struct ErrorKind {
    /// The bit.
    pub mask: u32,
    /// Its name, which is also that of its counter.
    pub name: &'static str,
    /// Its class.
    pub severity: Severity,
}

const fn kind(mask: u32, name: &'static str, severity: Severity) -> ErrorKind {
    ErrorKind {
        mask,
        name,
        severity,
    }
}

/// Port error detect: a packet arrived out of sequence.
pub const PACKET_ACKID: u32 = 1 << 19;
/// Logical error detect: a request other than a message got an ERROR response.
pub const ERROR_RESPONSE: u32 = 1 << 31;
/// Logical error detect: a request got no response.
pub const RESPONSE_TIMEOUT: u32 = 1 << 24;

/// The port error detect register.
pub const PHYSICAL: &[ErrorKind] = &[
    kind(1 << 22, "corrupt_symbol", Recoverable),
    kind(1 << 21, "acknowledge_ackid", Recoverable),
    kind(1 << 20, "not_accepted", Recoverable),
    kind(PACKET_ACKID, "packet_ackid", Recoverable),
    kind(1 << 18, "packet_crc", Recoverable),
    kind(1 << 17, "packet_too_long", Recoverable),
    kind(1 << 5, "ackid_not_outstanding", Fatal),
    kind(1 << 4, "protocol", Recoverable),
    kind(1 << 2, "delineation", Recoverable),
    kind(1 << 1, "unsolicited_acknowledge", Recoverable),
    kind(1 << 0, "link_timeout", Recoverable),
];

/// The standard bits of the logical/transport error detect register.
pub const LOGICAL: &[ErrorKind] = &[
    kind(ERROR_RESPONSE, "io_error_response", Notification),
    kind(1 << 30, "message_error_response", Notification),
    kind(1 << 29, "gsm_error_response", Notification),
    kind(1 << 28, "message_format", Notification),
    kind(1 << 27, "illegal_decode", Notification),
    kind(1 << 26, "illegal_target", Notification),
    kind(1 << 25, "message_request_timeout", Notification),
    kind(RESPONSE_TIMEOUT, "response_timeout", Notification),
    kind(1 << 23, "unsolicited_response", Notification),
    kind(1 << 22, "unsupported_transaction", Notification),
];

/// The bits of the logical/transport error detect register that each vendor defines.
pub const VENDOR_BITS: u32 = 0xff;

/// Freescale: a RETRY response was not followed up by hardware, as every doorbell's is not.
pub const RETRY_LIMIT: u32 = 1 << 4;

/// Freescale's bits of the logical/transport error detect register.
pub const FREESCALE: &[ErrorKind] = &[
    kind(1 << 7, "inbound_window_crossed", Notification),
    kind(1 << 6, "outbound_window_crossed", Notification),
    kind(1 << 5, "dma_message_error_response", Notification),
    kind(RETRY_LIMIT, "logical_retry_limit", Recoverable),
    kind(1 << 3, "transport_size", Notification),
    kind(1 << 2, "time_to_live", Fatal),
];

/// The TI C645x's bits of the logical/transport error detect register.
pub const C645X: &[ErrorKind] = &[
    kind(1 << 7, "mailbox_mapping", Notification),
    kind(1 << 6, "inbound_access", Notification),
];

/// The errors in the port's status register.
pub const STATUS: &[ErrorKind] = &[
    kind(status::DROPPED, "packet_dropped", Notification),
    kind(status::FAILED, "failed_threshold", Fatal),
    kind(status::DEGRADED, "degraded_threshold", Notification),
    kind(status::OUTPUT_ERROR, "output_stopped", Recoverable),
    kind(status::INPUT_ERROR, "input_stopped", Recoverable),
    kind(status::PORT_ERROR, "port_error", Fatal),
];

/// The limit on link retries in a row, which has no standard register.
pub const RETRY: &[ErrorKind] = &[kind(1, "retry_threshold", Fatal)];

/// The kinds of `table` whose bit is set in `bits`.
pub fn kinds(table: &[ErrorKind], bits: u32) -> impl Iterator<Item = &ErrorKind> + Clone {
    table.iter().filter(move |kind| bits & kind.mask != 0)
}

/// All the bits of `table`.
pub fn mask(table: &[ErrorKind]) -> u32 {
    table.iter().fold(0, |bits, kind| bits | kind.mask)
}
