// SPDX-License-Identifier: GPL-2.0

//! Short control symbols.

/// The first half of a symbol, which speaks for the sender's input side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Accepted { ackid: u8 },
    Retry { ackid: u8 },
    NotAccepted { cause: u8 },
    Status,
    LinkResponse { ackid: u8, status: u8 },
}

/// The second half of a symbol, which speaks for the sender's output side.
///
/// Packet delimiters cost their time on the wire but are not modelled as symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    RestartFromRetry,
    ResetDevice,
    InputStatus,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub answer: Answer,
    pub order: Order,
}

/// The buffer status of a port that controls flow by retries.
const BUFFERS_UNREPORTED: u8 = 31;

impl Symbol {
    /// The 24 bits on the wire.
    pub fn encode(self) -> u32 {
        let (stype0, parameter0, parameter1) = match self.answer {
            Answer::Accepted { ackid } => (0, ackid, BUFFERS_UNREPORTED),
            Answer::Retry { ackid } => (1, ackid, BUFFERS_UNREPORTED),
            Answer::NotAccepted { cause } => (2, 0, cause),
            Answer::Status => (4, 0, BUFFERS_UNREPORTED),
            Answer::LinkResponse { ackid, status } => (6, ackid, status),
        };
        let (stype1, command) = match self.order {
            Order::RestartFromRetry => (3, 0),
            Order::ResetDevice => (4, 3),
            Order::InputStatus => (4, 4),
            Order::Nothing => (7, 0),
        };
        let parameters = u32::from(parameter0 & 31) << 5 | u32::from(parameter1 & 31);
        let fields = stype0 << 16 | parameters << 6 | stype1 << 3 | command;
        fields << 5 | crc5(fields)
    }

    /// `None` if the CRC is wrong.
    pub fn decode(bits: u32) -> Option<Self> {
        (crc5(bits >> 5) == bits & 31).then(|| Self::from_fields(bits >> 5))
    }

    /// Reads the 19 bits before the CRC. Reserved encodings mean nothing.
    pub fn from_fields(fields: u32) -> Self {
        let (ackid, parameter1) = ((fields >> 11 & 31) as u8, (fields >> 6 & 31) as u8);
        let answer = match fields >> 16 & 7 {
            0 => Answer::Accepted { ackid },
            1 => Answer::Retry { ackid },
            2 => Answer::NotAccepted { cause: parameter1 },
            6 => Answer::LinkResponse {
                ackid,
                status: parameter1,
            },
            _ => Answer::Status,
        };
        let order = match (fields >> 3 & 7, fields & 7) {
            (3, _) => Order::RestartFromRetry,
            (4, 3) => Order::ResetDevice,
            (4, 4) => Order::InputStatus,
            _ => Order::Nothing,
        };
        Self { answer, order }
    }
}

impl From<Answer> for Symbol {
    fn from(answer: Answer) -> Self {
        Self {
            answer,
            order: Order::Nothing,
        }
    }
}

impl From<Order> for Symbol {
    fn from(order: Order) -> Self {
        Self {
            answer: Answer::Status,
            order,
        }
    }
}

/// x^5 + x^4 + x^2 + 1 from all ones, over the 19 bits and one more zero.
fn crc5(fields: u32) -> u32 {
    (0..20).rev().fold(31, |crc, bit| {
        let feedback = (crc >> 4 ^ (fields << 1) >> bit) & 1;
        (crc << 1 & 31) ^ (feedback * 0b10101)
    })
}
