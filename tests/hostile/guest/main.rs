// SPDX-License-Identifier: GPL-2.0

//! Controllers and peers that misbehave. The kernel's checkers and the model judge most of it.

mod interrupts;
mod load;
mod packets;
mod registers;

testkit::checks!(
    interrupts::stuck,
    interrupts::spurious,
    interrupts::late_failure,
    packets::malformed,
    packets::wide_source,
    registers::dead,
    registers::haywire,
    registers::wild,
    registers::wild_pointers,
);
