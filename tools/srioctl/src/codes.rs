// SPDX-License-Identifier: GPL-2.0

//! The numbers in word 2 of a CPS-1848's port-write.

use serde::Serialize;
use std::fmt;

const LANE_SOURCES: std::ops::Range<u8> = 0x40..0x70;

/// The part of a switch that an event comes from.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Cfg,
    Lt,
    I2c,
    Jtag,
    Port,
    Lane,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The lane that has the source number `source`.
pub fn lane(source: u8) -> Option<u8> {
    LANE_SOURCES
        .contains(&source)
        .then(|| source - LANE_SOURCES.start)
}

/// The class and name of an event code. A standard port error has the driver's name for it.
pub fn event(code: u8) -> Option<(Class, &'static str)> {
    use Class::{Cfg, I2c, Jtag, Lane, Lt, Port};
    Some(match code {
        0x10 => (I2c, "length"),
        0x11 => (I2c, "acknowledge"),
        0x12 => (I2c, "address"),
        0x13 => (I2c, "start_stop"),
        0x14 => (I2c, "checksum"),
        0x20 => (Jtag, "unfinished_write"),
        0x30 => (Lt, "maintenance_route"),
        0x31 => (Lt, "read_size"),
        0x32 => (Lt, "write_size"),
        0x33 => (Lt, "read_with_data"),
        0x34 => (Lt, "write_without_data"),
        0x35 => (Lt, "invalid_size"),
        0x36 => (Lt, "bad_transaction"),
        0x50 => (Cfg, "multicast_mask"),
        0x53 => (Cfg, "port_number"),
        0x54 => (Cfg, "force_local"),
        0x55 => (Cfg, "route_table"),
        0x56 => (Cfg, "multicast_translation"),
        0x60 => (Lane, "sync_lost"),
        0x61 => (Lane, "ready_lost"),
        0x62 => (Lane, "bad_character"),
        0x63 => (Lane, "descrambler"),
        0x64 => (Lane, "type_mismatch"),
        0x65 => (Lane, "training"),
        0x66 => (Lane, "scrambling_mismatch"),
        0x67 => (Lane, "idle2_framing"),
        0x68 => (Lane, "inversion"),
        0x69 => (Lane, "speed"),
        0x6a..=0x6c => (Lane, "equaliser_handshake"),
        0x71 => (Port, "delineation"),
        0x72 => (Port, "bad_ackid_written"),
        0x73 => (Port, "output_disabled"),
        0x74 => (Port, "idle_in_packet"),
        0x75 => (Port, "width_dropped"),
        0x76 => (Port, "lanes_reordered"),
        0x77 => (Port, "alignment_lost"),
        0x78 => (Port, "double_link_request"),
        0x79 => (Port, "reserved_command"),
        0x7a => (Port, "stomp_timeout"),
        0x7b => (Port, "stomp"),
        0x7c => (Port, "continuous_mode_drop"),
        0x7d => (Port, "packet_too_short"),
        0x7e => (Port, "unsolicited_acknowledge"),
        0x7f => (Port, "bad_control_sequence"),
        0x80 => (Port, "corrupt_symbol"),
        0x81 => (Port, "packet_crc"),
        0x82 => (Port, "packet_ackid"),
        0x83 => (Port, "stray_stomp"),
        0x84 => (Port, "stray_end"),
        0x85 => (Port, "link_initialised"),
        0x86 => (Port, "input_disabled"),
        0x87 => (Port, "accept_ackid"),
        0x88 => (Port, "retry_ackid"),
        0x89 => (Port, "retry"),
        0x8a | 0x92 => (Port, "not_accepted"),
        0x8b => (Port, "ackid_not_outstanding"),
        0x8c => (Port, "link_response_timeout"),
        0x8d => (Port, "link_timeout"),
        0x8e => (Port, "stray_restart"),
        0x8f => (Port, "stray_link_response"),
        0x90 => (Port, "packet_too_long"),
        0x91 => (Port, "bad_transport_type"),
        0x97 => (Port, "partner_out_of_buffers"),
        0x99 => (Port, "crc_resend_limit"),
        0x9e => (Port, "trace_match"),
        0x9f => (Port, "filter_match"),
        0xa0 => (Port, "data_in_idle"),
        0xa1 => (Port, "no_route"),
        0xa2 => (Port, "port_disabled"),
        0xa3 => (Port, "port_in_error"),
        0xa4 => (Port, "time_to_live"),
        0xa6 => (Port, "suppressed_crc_error"),
        0xa7 => (Port, "error_rate"),
        0xa8 => (Port, "packet_generator_done"),
        0xa9 => (Port, "port_locked_out"),
        0xaa => (Port, "retry_limit"),
        _ => return None,
    })
}
