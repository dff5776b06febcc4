// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`, which serves a port's event log and remote atomics, and adds and removes switches.

use core::marker::PhantomData;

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
use srio_support::chardev::{
    OpenFile,
    Readiness,
    Registration, //
};
use srio_uapi as abi;

use crate::{
    events::EventLog,
    port::Port, //
};

const RECORD: usize = size_of::<abi::Event>();

/// Bounds the time that one `read` spends in the kernel.
const MOST_PER_READ: usize = 1024 * RECORD;

/// The device node. Once it is dropped, files that are still open fail with `ENODEV`.
///
/// They pin the module `M`.
pub(crate) struct EventDevice<M: ModuleMetadata + 'static> {
    shared: Arc<Shared>,
    _node: Pin<KBox<Registration<Reader<M>>>>,
}

impl<M: ModuleMetadata> EventDevice<M> {
    pub(crate) fn new(parent: &Device, port: Arc<Port>) -> Result<Self> {
        let (log, mport_id) = (port.link.log.clone(), port.mport.id());
        let signals = log.signals();
        let shared = pin_init!(Shared {
            log,
            port <- new_mutex!(Some(port)),
        });
        let shared = Arc::pin_init(shared, GFP_KERNEL)?;
        let name = CString::try_from_fmt(fmt!("srio{mport_id}"))?;
        let node = Registration::new(parent, name, shared.clone(), signals);

        Ok(Self {
            _node: KBox::try_pin_init(node, GFP_KERNEL)?,
            shared,
        })
    }
}

impl<M: ModuleMetadata> Drop for EventDevice<M> {
    fn drop(&mut self) {
        self.shared.log.close();
        *self.shared.port.lock() = None;
    }
}

#[pin_data]
struct Shared {
    log: Arc<EventLog>,
    /// Locked for each operation and emptied at removal, so that no file keeps the hardware.
    #[pin]
    port: Mutex<Option<Arc<Port>>>,
}

#[pin_data]
struct Reader<M> {
    module: PhantomData<fn() -> M>,
    shared: Arc<Shared>,
    /// The sequence number to return next. Not locked while waiting for a record.
    #[pin]
    position: Mutex<u64>,
}

impl<M> Reader<M> {
    /// Copies the records that are ready and fit. Progress takes precedence over an error.
    fn copy_records(&self, buffer: &mut UserSliceWriter) -> Result<usize> {
        let mut position = self.position.lock();
        let mut copy_one = || -> Result {
            let (event, next) = self.shared.log.read(*position)?.ok_or(EAGAIN)?;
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

    fn seek(&self, argument: UserPtr) -> Result {
        let position = UserSlice::new(argument, size_of::<u64>()).reader().read()?;
        if position > self.shared.log.info()?.next_seq {
            return Err(EINVAL);
        }
        *self.position.lock() = position;
        Ok(())
    }

    fn with_port<R>(&self, call: impl FnOnce(&Port) -> Result<R>) -> Result<R> {
        call(self.shared.port.lock().as_ref().ok_or(ENODEV)?)
    }

    fn atomic(&self, file: &File, argument: UserPtr) -> Result {
        require_writable(file)?;
        let mut raw = abi::Atomic::default();
        let user = || UserSlice::new(argument, size_of::<abi::Atomic>());
        user().reader().read_slice(raw.as_mut_bytes())?;
        // The operation cannot be undone, so first see that its result can be delivered.
        user().writer().write_slice(raw.as_bytes())?;
        let request = parse_atomic(&raw)?;
        raw.value = self.with_port(|port| port.atomic(request))?;
        user().writer().write_slice(raw.as_bytes())
    }

    fn add_switch(&self, file: &File, argument: UserPtr) -> Result {
        let (raw, name) = read_switch(file, argument)?;
        let mut padding = raw.name.iter().skip(name.to_bytes().len());
        if raw.reserved != 0 || padding.any(|&byte| byte != 0) {
            return Err(EINVAL);
        }
        self.with_port(|port| port.mport.add_switch(raw.destid, raw.hopcount, &name))
    }

    fn remove_switch(&self, file: &File, argument: UserPtr) -> Result {
        let (_, name) = read_switch(file, argument)?;
        self.with_port(|port| port.mport.remove_switch(&name))
    }
}

#[vtable]
impl<M: ModuleMetadata + 'static> OpenFile for Reader<M> {
    type OwnerModule = M;
    type Shared = Shared;

    fn open(shared: Arc<Shared>) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            module: PhantomData,
            shared,
            position <- new_mutex!(0),
        })
    }

    fn read(&self, file: &File, mut buffer: UserSliceWriter) -> Result<usize> {
        if buffer.len() < RECORD {
            return Err(EINVAL);
        }
        loop {
            match self.copy_records(&mut buffer) {
                Err(EAGAIN) if file.flags() & flags::O_NONBLOCK == 0 => {
                    let position = *self.position.lock();
                    self.shared.log.wait(position)?;
                }
                result => return result,
            }
        }
    }

    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness {
        let position = *self.position.lock();
        self.shared.log.poll(file, table, position)
    }

    fn ioctl(&self, file: &File, command: u32, argument: UserPtr) -> Result {
        match command {
            abi::IOC_INFO => UserSlice::new(argument, size_of::<abi::Info>())
                .writer()
                .write_slice(self.shared.log.info()?.as_bytes()),
            abi::IOC_SEEK => self.seek(argument),
            abi::IOC_ATOMIC => self.atomic(file, argument),
            abi::IOC_ADD_SWITCH => self.add_switch(file, argument),
            abi::IOC_REMOVE_SWITCH => self.remove_switch(file, argument),
            _ => Err(ENOTTY),
        }
    }

    fn signals_requested(&self) {
        self.shared.log.wake_at_next_record();
    }
}

fn require_writable(file: &File) -> Result {
    match file.flags() & flags::O_ACCMODE {
        flags::O_WRONLY | flags::O_RDWR => Ok(()),
        _ => Err(EBADF),
    }
}

/// Returns the argument, and its name up to the first NUL.
fn read_switch(file: &File, argument: UserPtr) -> Result<(abi::Switch, CString)> {
    require_writable(file)?;
    let mut raw = abi::Switch::default();
    let mut user = UserSlice::new(argument, size_of::<abi::Switch>()).reader();
    user.read_slice(raw.as_mut_bytes())?;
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
