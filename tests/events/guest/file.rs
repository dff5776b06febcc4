// SPDX-License-Identifier: GPL-2.0

//! The device file. These checks expect a log of 16 records.

use std::fs;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use libc::{EAGAIN, EBADF, EFAULT, EINTR, EINVAL, ENODEV, ENOTTY, ESPIPE, O_NONBLOCK};
use srio_uapi::{Atomic, IOC_ATOMIC, IOC_INFO, IOC_MAGIC, IOC_SEEK};
use testkit::device::{self, readable_within};
use testkit::record::{PORT_WRITE, Record, overwritten};
use testkit::{PATIENCE, errno, sh, simctl, wait_for};

use crate::log::{self, Log, taken};

static SIGNALS: AtomicU32 = AtomicU32::new(0);

/// Has a node send a port-write that carries `mark`, and waits until it is stored.
fn store(mark: u32) {
    let log = Log::open(0);
    let before = taken(log.info().unwrap());
    simctl(&format!("port-write node1 0 0x7777 {mark} 0 0"));
    wait_for("a port-write", || taken(log.info().unwrap()) > before);
}

fn marks(records: &[Record]) -> Vec<u32> {
    assert!(records.iter().all(|record| record.kind == PORT_WRITE));
    records.iter().map(|record| record.words[1]).collect()
}

/// Counts `signal` in `SIGNALS`, and lets it interrupt system calls.
fn catch(signal: i32) {
    extern "C" fn count(_: i32) {
        SIGNALS.fetch_add(1, SeqCst);
    }
    // SAFETY: Zeroes are a valid action, and the handler only touches an atomic.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = count as extern "C" fn(i32) as usize;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

/// Blocks or unblocks `SIGIO` for this thread and those that it starts.
fn mask_sigio(how: i32) {
    // SAFETY: Zeroes are an empty set, and the old mask is not asked for.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut set, libc::SIGIO);
        assert_eq!(libc::pthread_sigmask(how, &set, std::ptr::null_mut()), 0);
    }
}

fn with_sigio() -> Log {
    catch(libc::SIGIO);
    let log = Log::at_end(O_NONBLOCK);
    let fd = log.0.as_raw_fd();
    // SAFETY: Both commands take an integer.
    unsafe {
        assert_eq!(libc::fcntl(fd, libc::F_SETOWN, libc::getpid()), 0);
        assert_eq!(
            libc::fcntl(fd, libc::F_SETFL, O_NONBLOCK | libc::O_ASYNC),
            0
        );
    }
    log
}

/// Runs `call` on a new reader in a thread, and returns once that sleeps.
fn blocked<T: Send + 'static>(call: fn(&Log) -> T) -> JoinHandle<T> {
    let (log, (sender, receiver)) = (Log::at_end(0), mpsc::channel());
    let thread = thread::spawn(move || {
        sender
            .send(fs::canonicalize("/proc/thread-self").unwrap())
            .unwrap();
        call(&log)
    });
    let stat = receiver.recv().unwrap().join("stat");
    wait_for("sleep", || {
        fs::read_to_string(&stat).unwrap().contains(") S ")
    });
    thread
}

pub fn readers_are_independent() {
    let (first, second) = (Log::at_end(O_NONBLOCK), Log::at_end(O_NONBLOCK));
    assert_eq!(errno(first.read(1)), EAGAIN);
    (1..=3).for_each(store);
    assert_eq!(marks(&first.read(1).unwrap()), [1]);
    let all = second.drain();
    assert_eq!(marks(&all), [1, 2, 3]);
    assert!(all.is_sorted_by(|a, b| a.seq + 1 == b.seq && a.time_ns < b.time_ns));
    // A buffer's last, partial record is left for the next read.
    assert_eq!(
        first.read_bytes(2 * size_of::<Record>() - 1).unwrap(),
        all[1..2]
    );
    assert_eq!(first.drain(), all[2..]);
    first.seek(all[0].seq).unwrap();
    assert_eq!(first.drain(), all);
}

pub fn readers_are_woken() {
    let readers = [(); 2].map(|()| blocked(|log| log.read(8).unwrap()));
    let poller = blocked(|log| readable_within(&log.0, PATIENCE));
    store(4);
    for reader in readers {
        assert_eq!(marks(&reader.join().unwrap()), [4]);
    }
    assert!(poller.join().unwrap());

    let log = with_sigio();
    for mark in 5..8 {
        assert!(!readable_within(&log.0, Duration::ZERO));
        let before = SIGNALS.load(SeqCst);
        simctl(&format!("port-write node1 0 0x7777 {mark} 0 0"));
        wait_for("SIGIO", || SIGNALS.load(SeqCst) > before);
        assert_eq!(marks(&log.drain()), [mark]);
    }

    catch(libc::SIGUSR1);
    let reader = blocked(|log| errno(log.read(1)));
    // SAFETY: The thread has not been joined.
    unsafe { libc::pthread_kill(reader.as_pthread_t(), libc::SIGUSR1) };
    assert_eq!(reader.join().unwrap(), EINTR);
}

pub fn a_slow_reader_learns_its_loss() {
    let slow = Log::at_end(O_NONBLOCK);
    let start = slow.info().unwrap().next_seq;
    (0..16).for_each(store);
    assert_eq!(marks(&slow.read(1).unwrap()), [0]);
    (16..40).for_each(store);
    let records = slow.drain();
    assert_eq!(
        (records[0].seq, overwritten(&records[0])),
        (start + 1, Some(23))
    );
    assert_eq!(marks(&records[1..]), Vec::from_iter(24..40));

    let info = slow.info().unwrap();
    assert_eq!(
        (info.version, info.capacity, info.overwritten),
        (1, 16, start + 24)
    );
    let newcomer = Log::open(O_NONBLOCK).drain();
    assert_eq!(
        (newcomer[0].seq, overwritten(&newcomer[0])),
        (0, Some(start + 24))
    );
}

pub fn bad_calls_are_refused() {
    let mode = fs::metadata(log::path()).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let (reader, writer) = (
        Log::at_end(O_NONBLOCK),
        Log(device::open(log::path()).unwrap()),
    );
    store(9);
    for length in [0, 1, size_of::<Record>() - 1] {
        assert_eq!(errno(reader.read_bytes(length)), EINVAL);
    }
    let end = reader.info().unwrap().next_seq;
    for seq in [end + 1, 1 << 32, u64::MAX] {
        assert_eq!(errno(reader.seek(seq)), EINVAL);
    }
    assert_eq!(errno((&reader.0).rewind()), ESPIPE);
    assert_eq!(errno((&writer.0).write(&[0; 88])), EINVAL);
    let with_null = |request| {
        // SAFETY: The kernel can do nothing to a null address.
        errno(device::result(unsafe {
            libc::ioctl(writer.0.as_raw_fd(), request, 0)
        }))
    };
    assert_eq!(
        [IOC_INFO, IOC_SEEK, IOC_ATOMIC].map(|request| with_null(request as _)),
        [EFAULT; 3]
    );
    // Another number, another size and another direction.
    let unknown = [
        IOC_ATOMIC as libc::Ioctl + 1,
        libc::_IOW::<u32>(IOC_MAGIC.into(), 0x41),
        libc::_IOR::<u64>(IOC_MAGIC.into(), 0x41),
    ];
    assert_eq!(unknown.map(with_null), [ENOTTY; 3]);
    // SAFETY: As above.
    let read = unsafe { libc::read(reader.0.as_raw_fd(), std::ptr::null_mut(), 88) };
    assert_eq!(errno(device::result(read as i32)), EFAULT);
    assert_eq!(
        marks(&reader.drain()),
        [9],
        "a failed call moved the reader"
    );

    let good = Atomic {
        address: 0,
        destid: 1,
        op: 1,
        size: 4,
        value: 0,
    };
    assert_eq!(errno(reader.atomic(good)), EBADF);
    for bad in [
        Atomic { op: 0, ..good },
        Atomic { op: 6, ..good },
        Atomic { size: 0, ..good },
        Atomic { size: 3, ..good },
        Atomic { size: 8, ..good },
        Atomic { address: 2, ..good },
        Atomic {
            address: 1,
            size: 2,
            ..good
        },
        Atomic { value: 1, ..good },
        Atomic {
            op: 5,
            size: 1,
            value: 0x100,
            ..good
        },
        Atomic {
            op: 5,
            size: 2,
            value: 0x1_0000,
            ..good
        },
        Atomic {
            destid: 0x101,
            ..good
        },
        Atomic {
            address: 1 << 34,
            ..good
        },
        Atomic {
            address: u64::MAX,
            size: 1,
            ..good
        },
    ] {
        assert_eq!(errno(writer.atomic(bad)), EINVAL, "{bad:?}");
    }
    assert!(simctl("memory node1 0 8").contains("0000000000000000"));
}

pub fn removal_fails_open_files() {
    let reader = blocked(|log| errno(log.read(1)));
    // The removal's `SIGIO` then goes to the reader, and must not hide the removal from it.
    mask_sigio(libc::SIG_BLOCK);
    let poller = blocked(|log| readable_within(&log.0, PATIENCE));
    let (log, writer) = (with_sigio(), Log(device::open(log::path()).unwrap()));
    let (path, signals) = (log::path(), SIGNALS.load(SeqCst));
    sh("cd /sys/bus/platform/drivers/srio; echo *rapidio* >unbind");

    assert_eq!(reader.join().unwrap(), ENODEV);
    assert!(poller.join().unwrap());
    mask_sigio(libc::SIG_UNBLOCK);
    wait_for("SIGIO", || SIGNALS.load(SeqCst) > signals);
    assert_eq!(
        [errno(log.read(1)), errno(log.info()), errno(log.seek(0))],
        [ENODEV; 3]
    );
    let request = Atomic {
        address: 0,
        destid: 1,
        op: 1,
        size: 4,
        value: 0,
    };
    assert_eq!(errno(writer.atomic(request)), ENODEV);
    assert!(!fs::exists(path).unwrap());
}
