// SPDX-License-Identifier: GPL-2.0

//! Mailboxes are scarce, so stock clients and programs take turns at each side of them.

use testkit::random::Random;

/// A stock client has every other turn.
pub const USERS: &str = "stock,rings,stock,plain";
const ROUNDS_PER_TURN: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// In the kernel, through the RapidIO core.
    Stock,
    /// A program that calls `read` and `write`.
    Plain,
    /// A program with rings. Doorbells have none, so there it is `Plain`.
    Rings,
}

impl User {
    pub fn named(name: &str) -> Self {
        match name {
            "stock" => Self::Stock,
            "plain" => Self::Plain,
            "rings" => Self::Rings,
            _ => panic!("USERS has '{name}', which is not stock, plain or rings"),
        }
    }

    /// Chooses among the names of a kind of traffic, which are in the order above.
    pub fn kind(self, names: [&'static str; 3]) -> &'static str {
        names[self as usize]
    }
}

/// Who has what in one round.
#[derive(Clone, Copy)]
pub struct Turn {
    pub users: &'static [User],
    pub seed: u64,
    pub round: u64,
}

impl Turn {
    pub fn sender(self, mailbox: u32) -> User {
        self.user(0x100 + u64::from(mailbox))
    }

    /// `None` stands for the doorbells.
    pub fn receiver(self, mailbox: Option<u32>) -> User {
        self.user(mailbox.map_or(0x200, |number| 0x300 + u64::from(number)))
    }

    /// Each place starts elsewhere in the list, so that the seeds cover every mixture.
    fn user(self, place: u64) -> User {
        let first = Random(self.seed << 16 | place).below(self.users.len());
        self.users[(first + (self.round / ROUNDS_PER_TURN) as usize) % self.users.len()]
    }
}
