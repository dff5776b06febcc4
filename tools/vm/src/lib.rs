// SPDX-License-Identifier: GPL-2.0

//! Boots a guest on a simulated fabric.
