// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`, which serves a port's event log and single requests, and hands out files for its
//! mailboxes, doorbells and windows.

mod capabilities;
mod doorbells;
mod mailbox;
mod outcome;
mod tenancy;
mod transfer;
mod window;

use kernel::{
    fs::{
        file::flags,
        File, //
    },
    str::CString,
    sync::poll::PollTable,
    uaccess::{
        UserSlice,
        UserSliceWriter, //
    },
    ModuleMetadata, //
};
use srio_hal::{
    prelude::*,
    AtomicOp,
    AtomicRequest, //
};
use srio_support::{
    chardev::Registration,
    file::{
        self,
        may_block,
        read_argument,
        write_argument,
        Factory,
        Readiness, //
    }, //
};
use srio_uapi as abi;

use self::tenancy::Tenancy;
use crate::{
    events::EventLog,
    port::Port, //
};

const RECORD: usize = size_of::<abi::Event>();

/// Bounds the time that one `read` spends in the kernel.
const MOST_PER_READ: usize = 1024 * RECORD;

/// The device node. Once it is dropped, files that are still open fail with `ENODEV`.
pub(crate) struct Node {
    log: Arc<EventLog>,
    tenancy: Arc<Tenancy>,
    _registration: Pin<KBox<Registration>>,
}

impl Node {
    /// Its files pin the module `M`.
    pub(crate) fn new<M: ModuleMetadata>(parent: &Device, port: Arc<Port>) -> Result<Self> {
        let name = CString::try_from_fmt(fmt!("srio{}", port.mport.id()))?;
        let (log, tenancy) = (port.link.log.clone(), Tenancy::new(port)?);
        let (shared, factory) = ((log.clone(), tenancy.clone()), Factory::of::<M>());
        let open = move || -> Result<file::State> {
            let (log, tenancy) = shared.clone();
            let init = pin_init!(Reader {
                log,
                tenancy,
                factory,
                position <- new_mutex!(0),
            });
            Ok(Arc::pin_init(init, GFP_KERNEL)?)
        };
        let open = KBox::new(open, GFP_KERNEL)?;
        let registration = Registration::new::<M>(parent, name, open, log.signals());
        Ok(Self {
            _registration: KBox::try_pin_init(registration, GFP_KERNEL)?,
            log,
            tenancy,
        })
    }

    /// Takes the hardware back from every file. May sleep.
    pub(crate) fn close(&self) {
        self.tenancy.end();
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.log.close();
        self.close();
    }
}

#[pin_data]
struct Reader {
    log: Arc<EventLog>,
    tenancy: Arc<Tenancy>,
    factory: Factory,
    /// The sequence number to return next. Not locked while waiting for a record.
    #[pin]
    position: Mutex<u64>,
}

impl Reader {
    /// Copies the records that are ready and fit. Progress takes precedence over an error.
    fn copy_records(&self, buffer: &mut UserSliceWriter) -> Result<usize> {
        let mut position = self.position.lock();
        let mut copy_one = || -> Result {
            let (event, next) = self.log.read(*position)?.ok_or(EAGAIN)?;
            buffer.write_slice(event.as_bytes())?;
            *position = next;
            Ok(())
        };
        copy_one()?;
        let mut copied = RECORD;
        while copied < MOST_PER_READ && copy_one().is_ok() {
            copied = copied.wrapping_add(RECORD);
        }
        Ok(copied)
    }

    fn seek(&self, position: u64) -> Result {
        if position > self.log.info()?.next_seq {
            return Err(EINVAL);
        }
        *self.position.lock() = position;
        Ok(())
    }

    fn atomic(&self, argument: UserPtr) -> Result {
        let mut raw: abi::Atomic = read_argument(argument)?;
        // The operation cannot be undone, so first see that its result can be delivered.
        write_argument(argument, &raw)?;
        let request = parse_atomic(&raw)?;
        raw.value = self.tenancy.with_port(|port| port.atomic(request))?;
        write_argument(argument, &raw)
    }

    fn add_switch(&self, argument: UserPtr) -> Result {
        let (raw, name) = read_switch(argument)?;
        let mut padding = raw.name.iter().skip(name.to_bytes().len());
        if raw.reserved != 0 || padding.any(|&byte| byte != 0) {
            return Err(EINVAL);
        }
        self.tenancy
            .with_port(|port| port.mport.add_switch(raw.destid, raw.hopcount, &name))
    }

    fn remove_switch(&self, argument: UserPtr) -> Result {
        let (_, name) = read_switch(argument)?;
        self.tenancy
            .with_port(|port| port.mport.remove_switch(&name))
    }
}

impl file::Operations for Reader {
    fn read(&self, file: &File, buffer: UserPtr, size: usize) -> Result<usize> {
        if size < RECORD {
            return Err(EINVAL);
        }
        let mut buffer = UserSlice::new(buffer, size).writer();
        loop {
            match self.copy_records(&mut buffer) {
                Err(EAGAIN) if may_block(file) => {
                    let position = *self.position.lock();
                    self.log.wait(position)?;
                }
                result => return result,
            }
        }
    }

    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness {
        let position = *self.position.lock();
        self.log.poll(file, table, position)
    }

    fn ioctl(&self, file: &File, command: u32, argument: UserPtr) -> Result<c_int> {
        let for_writer = || require_writable(file).map(|()| argument);
        match command {
            abi::IOC_INFO => write_argument(argument, &self.log.info()?)?,
            abi::IOC_SEEK => self.seek(read_argument(argument)?)?,
            abi::IOC_ATOMIC => self.atomic(for_writer()?)?,
            abi::IOC_ADD_SWITCH => self.add_switch(for_writer()?)?,
            abi::IOC_REMOVE_SWITCH => self.remove_switch(for_writer()?)?,
            abi::IOC_CAPABILITIES => {
                let found = self.tenancy.with_port(|port| Ok(capabilities::of(port)))?;
                write_argument(argument, &found)?;
            }
            abi::IOC_OPEN_MAILBOX => {
                let open = || mailbox::open(&self.tenancy, read_argument(for_writer()?)?);
                return self.factory.install(c"[srio-mailbox]", &open);
            }
            abi::IOC_OPEN_DOORBELLS => {
                let open = || doorbells::open(&self.tenancy, read_argument(for_writer()?)?);
                return self.factory.install(c"[srio-doorbells]", &open);
            }
            abi::IOC_TRANSFER => transfer::perform(&self.tenancy, read_argument(for_writer()?)?)?,
            abi::IOC_OPEN_WINDOW => {
                let open = || window::open(&self.tenancy, read_argument(for_writer()?)?);
                return self.factory.install(c"[srio-window]", &open);
            }
            _ => return Err(ENOTTY),
        }
        Ok(0)
    }

    fn signals_requested(&self) {
        self.log.wake_at_next_record();
    }
}

fn require_writable(file: &File) -> Result {
    match file.flags() & flags::O_ACCMODE {
        flags::O_WRONLY | flags::O_RDWR => Ok(()),
        _ => Err(EBADF),
    }
}

/// Returns the argument, and its name up to the first NUL.
fn read_switch(argument: UserPtr) -> Result<(abi::Switch, CString)> {
    let raw: abi::Switch = read_argument(argument)?;
    // Longer than the name, so it ends in a NUL.
    let mut name = [0; size_of::<abi::Switch>()];
    name[..raw.name.len()].copy_from_slice(&raw.name);
    let name = CStr::from_bytes_until_nul(&name).map_err(|_| EINVAL)?;
    Ok((raw, name.try_into()?))
}

fn parse_atomic(raw: &abi::Atomic) -> Result<AtomicRequest> {
    let (misalignment, largest) = match raw.size {
        1 => (0, 0xff),
        2 => (1, 0xffff),
        4 => (3, u32::MAX),
        _ => return Err(EINVAL),
    };
    if raw.address & misalignment != 0 || raw.value > largest {
        return Err(EINVAL);
    }
    let op = match (raw.op, raw.value) {
        (abi::ATOMIC_INCREMENT, 0) => AtomicOp::Increment,
        (abi::ATOMIC_DECREMENT, 0) => AtomicOp::Decrement,
        (abi::ATOMIC_SET, 0) => AtomicOp::Set,
        (abi::ATOMIC_CLEAR, 0) => AtomicOp::Clear,
        (abi::ATOMIC_TEST_AND_SWAP, operand) => AtomicOp::TestAndSwap(operand),
        _ => return Err(EINVAL),
    };
    Ok(AtomicRequest {
        destid: raw.destid,
        address: raw.address,
        size: raw.size,
        op,
    })
}
