// SPDX-License-Identifier: GPL-2.0

//! What each part of a port remembers. The files of the same names above act on it.

pub mod errors;
pub mod input;
pub mod output;
pub mod recovery;
