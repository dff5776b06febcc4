// SPDX-License-Identifier: GPL-2.0

//! Support for the tests that boot a guest.
