// SPDX-License-Identifier: GPL-2.0

//! Link logic that needs no kernel.
