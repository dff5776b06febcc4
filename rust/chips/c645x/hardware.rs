// SPDX-License-Identifier: GPL-2.0

//! The controller as a whole: what its units share, and how it is brought up.

use core::ops::Range;

use srio_hal::{
    prelude::*,
    OpenRequest,
    Options, //
};
use srio_link::regs::MASTER_ENABLE;

use crate::{
    guarded::Guarded,
    memory::{
        Leases,
        Memory, //
    },
    regs::{
        self,
        Indexed,
        Registers, //
    },
    tree::Board, //
};

pub(crate) const MAILBOXES: usize = 4;

/// The blocks that can be turned off apart, other than the ports.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    LoadStore = 1,
    Transmit = 3,
    Receive = 4,
}

/// The capability registers and others that software fills in, by offset in configuration space.
const CAPABILITIES: [(u32, u32); 8] = [
    // Identity, which names TI, and revision.
    (0x00, 0x0092_0030),
    (0x04, 0),
    // The assembly, and its first extended features block.
    (0x08, 0x0000_0030),
    (0x0c, regs::SERIAL_BLOCK),
    // As a source: reads, writes, messages, doorbells, five atomics and port-writes.
    (0x18, 0xfdf4),
    // As a target, the same without the atomics.
    (0x1c, 0xfc04),
    // Addresses have 34 bits.
    (0x4c, 1),
    // An end point with software-assisted error recovery.
    (regs::SERIAL_BLOCK, (regs::ERROR_BLOCK << 16) | 2),
];

const FEATURES: u32 = 0x10;
/// A processor with four mailboxes, doorbells, flow control, extended features and 34-bit addresses.
const FEATURES_FIXED: u32 = 0x20f8_0089;
const FEATURES_LARGE_IDS: u32 = 1 << 4;

/// Both device ids of an end point that has not been enumerated.
const NO_IDS: u32 = 0x00ff_ffff;

/// The fastest that the clock of the time-outs may run.
const TIMEOUT_CLOCK_MAX_HZ: u32 = 89_500_000;
/// The cycles of that clock in a tick. It may be 16, which makes every time-out 7% longer.
const CYCLES_PER_TICK: u32 = 15;
const PHYSICAL_CLOCK_HZ: u32 = 10_000_000;

#[pin_data]
pub(crate) struct Hardware {
    pub(crate) regs: Guarded,
    pub(crate) memory: Memory,
    pub(crate) board: Board,
    pub(crate) statistics: Arc<Statistics>,
    /// What the register of the response time-out should hold.
    pub(crate) response_timeout: Atomic<u32>,
    accept_all: bool,
    #[pin]
    leases: Mutex<Leases>,
}

impl Hardware {
    pub(crate) fn new(
        regs: Registers,
        memory: Memory,
        board: Board,
        options: Options,
        statistics: Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            regs: Guarded::new(regs),
            memory,
            board,
            statistics,
            response_timeout: Atomic::new(0),
            accept_all: options.accept_all,
            leases <- new_mutex!(Leases::default()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Programs all that does not change, and starts the port. One that runs keeps its id.
    pub(crate) fn bring_up(&self) {
        let was_running = self.regs.is_running();
        self.regs.wake(|| self.set_up(was_running));
    }

    fn set_up(&self, was_running: bool) {
        let settings = regs::PER_SET_CNTL::zeroed()
            .with_sw_mem_sleep_override(true)
            .with_const_tx_pri2_wm::<1>()
            .with_const_tx_pri1_wm::<2>()
            .with_const_tx_pri0_wm::<3>()
            .with_const_cba_trans_pri::<4>()
            .with_mode_1x(self.board.one_lane)
            .with_const_enpll::<0xf>();
        let prescaler = self.timeout_divisor() - 1;
        let settings = settings
            .try_with_prescaler_select(prescaler)
            .unwrap_or(settings);
        self.regs.write_reg(settings);
        self.start_lanes();

        let ids = if was_running {
            self.read_config(regs::BASE_ID)
        } else {
            Ok(NO_IDS)
        };
        let large_ids = if self.board.large_ids {
            FEATURES_LARGE_IDS
        } else {
            0
        };
        let variable = [
            (regs::BASE_ID, ids.unwrap_or(NO_IDS)),
            (FEATURES, FEATURES_FIXED | large_ids),
        ];
        for (offset, value) in Iterator::chain(CAPABILITIES.into_iter(), variable) {
            // Every offset is a constant within the mapping.
            let _ = self.write_config(offset, value);
        }

        let divisor = self.board.dma_hz / PHYSICAL_CLOCK_HZ;
        self.regs.write_reg(regs::IP_PRESCAL::from_raw(divisor - 1));
        self.regs
            .write_reg(regs::SP_IP_DISCOVERY_TIMER::zeroed().with_const_discovery_timer::<9>());
        self.regs
            .write_reg(regs::SP0_SILENCE_TIMER::zeroed().with_const_silence_timer::<2>());
        self.regs.write_reg(self.port_mode());
        self.clear_port_error();

        self.regs.write_reg(settings.with_boot_complete(true));
        self.regs
            .write_reg(regs::PCR::zeroed().with_peren(true).with_free(true));
    }

    fn start_lanes(&self) {
        let serdes = self.board.serdes;
        let pll = regs::SERDES_CFG::zeroed().with_enpll(true);
        self.regs
            .write_reg(pll.try_with_mpy(serdes.multiplier).unwrap_or(pll));

        for lane in 0..4 {
            let wired = lane == 0 || !self.board.one_lane;
            // Adaptive equalisation, alignment on commas, and termination for AC coupling.
            let receiver = regs::SERDES_CFGRX::zeroed()
                .with_const_equaliser::<1>()
                .with_const_align::<1>()
                .with_const_term::<1>();
            // 750 mV, and a fixed phase for the transmit clock, without which a lane can slip.
            let transmitter = regs::SERDES_CFGTX::zeroed()
                .with_enftp(true)
                .with_const_swing::<4>()
                .with_cm(true);
            self.regs.set(
                lane,
                receiver.with_half_rate(serdes.half_rate).with_enrx(wired),
            );
            self.regs.set(
                lane,
                transmitter
                    .with_half_rate(serdes.half_rate)
                    .with_entx(wired),
            );
        }
    }

    /// Returns the value of `SP_IP_MODE`, which cannot be read back.
    pub(crate) fn port_mode(&self) -> regs::SP_IP_MODE {
        // An enumerator uses the id that it has given at once, before the logical layer has it.
        let is_unnamed = self.regs.read(regs::DEVICEID_REG1).into_raw() == NO_IDS;

        regs::SP_IP_MODE::zeroed()
            .with_separate_ports(self.board.one_lane)
            .with_pw_dis(true)
            .with_tgt_id_dis(self.accept_all)
            .with_f8_tgt_id_dis(self.accept_all || is_unnamed)
            .with_pw_en(true)
    }

    /// Fails with `ESTALE` unless a request would leave, and end in its time.
    pub(crate) fn check_settings(&self) -> Result {
        let is_sound = self.read_config(regs::GENERAL_CONTROL)? & MASTER_ENABLE != 0
            && self.read_config(regs::RESPONSE_TIMEOUT)? == self.response_timeout.load(Relaxed);
        is_sound.then_some(()).ok_or(ESTALE)
    }

    /// Lets the next error of the port interrupt.
    pub(crate) fn clear_port_error(&self) {
        let control = self.regs.read(regs::SP0_CTL_INDEP);
        self.regs
            .write_reg(control.with_irq_en(true).with_irq_err(true));
    }

    /// Makes `unit` abandon what it is doing, for which there is no other way.
    pub(crate) fn reset(&self, unit: Unit) {
        for enable in [false, true] {
            self.regs
                .set(unit as usize, regs::BLK_EN::zeroed().with_en(enable));
        }
    }

    pub(crate) fn read_config(&self, offset: u32) -> Result<u32> {
        self.regs
            .try_read32(regs::CONFIGURATION.saturating_add(offset as usize))
    }

    pub(crate) fn write_config(&self, offset: u32, value: u32) -> Result {
        self.regs
            .try_write32(value, regs::CONFIGURATION.saturating_add(offset as usize))?;
        if offset == regs::BASE_ID {
            self.adopt_ids(value);
        }
        Ok(())
    }

    /// Tells the logical layer the ids in the base device id register.
    pub(crate) fn adopt_ids(&self, ids: u32) {
        self.regs
            .write_reg(regs::DEVICEID_REG1::from_raw(ids & NO_IDS));
        self.regs.write_reg(self.port_mode());
    }

    /// Sets the second id to the unassigned one, or else to the first.
    pub(crate) fn accept_unassigned(&self, accept: bool) {
        let ids = if accept {
            NO_IDS
        } else {
            self.regs.read(regs::DEVICEID_REG1).into_raw()
        };
        self.regs.write_reg(regs::DEVICEID_REG2::from_raw(ids));
    }

    fn timeout_divisor(&self) -> u32 {
        self.board.dma_hz.div_ceil(TIMEOUT_CLOCK_MAX_HZ)
    }

    /// Converts microseconds to cycles of the DMA clock, rounding down.
    pub(crate) fn dma_clocks(&self, micros: u32) -> u32 {
        micros.saturating_mul(self.board.dma_hz / 1_000_000)
    }

    /// Converts microseconds to ticks of the time-outs.
    pub(crate) fn ticks(&self, micros: u32) -> u32 {
        self.dma_clocks(micros)
            .div_ceil(CYCLES_PER_TICK * self.timeout_divisor().max(1))
    }
}

/// The frames of one side of an open mailbox. Dropping it may sleep.
pub(crate) struct Lease {
    pub(crate) hardware: Arc<Hardware>,
    pub(crate) frames: Range<u16>,
    abandoned: bool,
}

impl Lease {
    pub(crate) fn new(hardware: &Arc<Hardware>, request: &OpenRequest<'_>) -> Result<Self> {
        let (entries, total) = (request.entries, hardware.memory.frames());
        let frames = hardware
            .leases
            .lock()
            .take(entries, total)
            .inspect_err(|&error| {
                if error == ENOSPC {
                    dev_warn_ratelimited!(
                        request.dev,
                        "no room for {entries} more entries: mailboxes share {total}\n"
                    );
                }
            })?;
        Ok(Self {
            hardware: hardware.clone(),
            frames,
            abandoned: false,
        })
    }

    /// Keeps the frames from any other mailbox, since the hardware has not let go of them.
    pub(crate) fn abandon(&mut self) {
        self.abandoned = true;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.abandoned {
            self.hardware.leases.lock().give_back(&self.frames);
        }
    }
}
