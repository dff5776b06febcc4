// SPDX-License-Identifier: GPL-2.0

//! Sleeps until a port's file changes, a port comes or goes, or a signal says to stop.

use crate::stop::{self, Stop};
use anyhow::Result;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{self, Errno},
};
use std::{
    fs::File,
    io::{PipeReader, pipe},
    os::fd::OwnedFd,
    time::Duration,
};

/// How often to look for a port that is absent; its uevent can be lost, or the kernel have none.
const LOOK: Duration = Duration::from_millis(20);

pub struct Wakeup {
    stop: Stop,
    /// Holds a signal that came just before a sleep.
    signals: PipeReader,
    /// The removal of a file from sysfs wakes nobody who polls it, so a uevent has to.
    uevents: Option<OwnedFd>,
}

#[cfg(not(target_os = "linux"))]
fn listen_for_uevents() -> io::Result<OwnedFd> {
    Err(Errno::AFNOSUPPORT)
}

#[cfg(target_os = "linux")]
fn listen_for_uevents() -> io::Result<OwnedFd> {
    use rustix::net::{
        self, AddressFamily, SocketFlags, SocketType,
        netlink::{KOBJECT_UEVENT, SocketAddrNetlink},
    };
    const FROM_KERNEL: u32 = 1;
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        flags,
        Some(KOBJECT_UEVENT),
    )?;
    net::bind(&socket, &SocketAddrNetlink::new(0, FROM_KERNEL))?;
    Ok(socket)
}

impl Wakeup {
    pub fn new() -> Result<Self> {
        let stop = Stop::catch_signals()?;
        let (signals, writer) = pipe()?;
        for signal in stop::signals() {
            signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
        }
        let uevents = listen_for_uevents().ok();
        Ok(Self {
            stop,
            signals,
            uevents,
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.requested()
    }

    pub fn wait_for_port(&self) -> Result<()> {
        self.sleep(&[], Some(LOOK))
    }

    /// May return early.
    pub fn wait_for_change(&self, files: &[&File], timeout: Option<Duration>) -> Result<()> {
        self.sleep(
            files,
            if self.uevents.is_some() {
                timeout
            } else {
                Some(LOOK)
            },
        )
    }

    fn sleep(&self, files: &[&File], timeout: Option<Duration>) -> Result<()> {
        let mut sources: Vec<_> = files
            .iter()
            .map(|file| PollFd::new(file, PollFlags::PRI))
            .collect();
        sources.push(PollFd::new(&self.signals, PollFlags::IN));
        sources.extend(
            self.uevents
                .iter()
                .map(|socket| PollFd::new(socket, PollFlags::IN)),
        );
        match poll(
            &mut sources,
            timeout.map(Timespec::try_from).transpose()?.as_ref(),
        ) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        // What they say does not matter, since the caller looks at sysfs again.
        if let Some(socket) = &self.uevents {
            while matches!(io::read(socket, &mut [0]), Ok(_) | Err(Errno::NOBUFS)) {}
        }
        Ok(())
    }
}
