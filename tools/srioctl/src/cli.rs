// SPDX-License-Identifier: GPL-2.0

//! The command line.

use crate::{commands::*, number, output::Output, remember, watch};
use anyhow::Result;
use clap::CommandFactory;
use srioctl::port_write::Profile;

const NOTES: &str = "\
Numbers are decimal, or hexadecimal after 0x.

Examples:
  srioctl up && srioctl save > rack.toml  Bring the rack up, and describe it
  srioctl check rack.toml                 What is wrong with it?
  srioctl status                          Is the link working?
  srioctl fabric --dot > fabric.dot       Draw the fabric
  srioctl read 0xff 0 --hops 0            Identify the link partner
  srioctl arm && srioctl selftest         Enable switch reports, and prove them
  srioctl events --follow --class port    Follow the switches' port errors
  srioctl watch --heal                    Keep the cards in service
  srioctl ping dsp --count 100            Does it answer, and how fast?
  srioctl send dsp 0 frames.bin           Send a file to its mailbox 0
  srioctl dma write 2 0x800000 dsp.bin --verify --doorbell 1

Exit status:
  0  success
  1  the fabric failed or the check did not pass
  2  bad command line or input
  3  the driver, a permission or an id is missing";

#[derive(clap::Parser)]
#[command(name = "srioctl", version, about, after_help = NOTES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
struct Options {
    /// The local port: N of /dev/srioN and /dev/rio_mportN [default: the lowest]
    #[arg(short, long, global = true, value_name = "N", value_parser = number::parse::<u8>)]
    port: Option<u8>,
    /// Report as JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
    /// What the switches of unknown identity are
    #[arg(long, global = true, ignore_case = true)]
    profile: Option<Profile>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Bring the rack up: keep the ids and routes that it has, and give it those that it lacks
    Up(up::Up),
    /// Print the running rack as a rack file
    Save,
    /// Print a line for each problem; succeed only if there is none
    Check(check::Check),
    /// Show, follow and change routes and multicast groups
    Route(route::Routing),
    /// Show the errors of each port
    Counters,
    /// Print the rack's state in the text format of Prometheus
    Metrics,
    /// Show the link and the counters; succeed only if the link carries traffic
    Status,
    /// Show the devices as a tree, with the health of each port
    Fabric(fabric::Fabric),
    /// Show the event log
    Events(events::Events),
    /// Decode a CPS-1848's port-write from its words; needs no driver
    Decode(decode::Decode),
    /// Make the switches report every class of event to this host
    Arm(arm::Arm),
    /// Raise harmless events in the switches
    Inject(inject::Inject),
    /// Prove that each class of event gets from the switches to the log
    Selftest(selftest::Selftest),
    /// Follow and acknowledge events, throttle floods, and poll for lost reports
    Watch(watch::Options),
    /// Keep the link partner's port on disk, so that the link comes back after a crash
    Remember(remember::Options),
    /// Read a device's registers
    Read(register::Read),
    /// Write a device's register
    Write(register::Write),
    /// Send a doorbell
    Doorbell(doorbell::Doorbell),
    /// Print a line for each doorbell that arrives
    Listen(listen::Listen),
    /// Send a file as messages
    Send(send::Send),
    /// Write the messages that arrive to standard output
    Receive(receive::Receive),
    /// Time a device's answers; succeed only if all came
    Ping(ping::Ping),
    /// Measure bandwidth, message rate and latency
    Perf(perf::Perf),
    /// Copy between a file and a device's memory
    #[command(subcommand)]
    Dma(dma::Dma),
    /// Load and store in a device's memory, through a window
    Window(window::Window),
    /// Change a device's memory atomically, and print the old value
    Atomic(atomic::Atomic),
    /// Reset the link partner, which can be a whole switch
    ResetPartner,
    /// Print a support bundle, without clearing anything
    Dump,
    /// Print the manual page
    Man,
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let Options {
            port,
            json,
            profile,
        } = self.options;
        let context = &mut Context {
            port,
            profile,
            output: Output::new(json),
        };
        match self.command {
            Command::Up(command) => command.run(context),
            Command::Save => save::run(context),
            Command::Check(command) => command.run(context),
            Command::Route(command) => command.run(context),
            Command::Counters => counters::run(context),
            Command::Metrics => metrics::run(context),
            Command::Status => status::run(context),
            Command::Fabric(command) => command.run(context),
            Command::Events(command) => command.run(context),
            Command::Decode(command) => command.run(context),
            Command::Arm(command) => command.run(context),
            Command::Inject(command) => command.run(context),
            Command::Selftest(command) => command.run(context),
            Command::Watch(options) => watch::run(&options, context),
            Command::Remember(options) => remember::run(&options, context),
            Command::Read(command) => command.run(context),
            Command::Write(command) => command.run(context),
            Command::Doorbell(command) => command.run(context),
            Command::Listen(command) => command.run(context),
            Command::Send(command) => command.run(context),
            Command::Receive(command) => command.run(context),
            Command::Ping(command) => command.run(context),
            Command::Perf(command) => command.run(context),
            Command::Dma(command) => command.run(context),
            Command::Window(command) => command.run(context),
            Command::Atomic(command) => command.run(context),
            Command::ResetPartner => reset_partner::run(context),
            Command::Dump => dump::run(context),
            Command::Man => manual::man(Self::command(), context),
            Command::Completions { shell } => manual::completions(Self::command(), shell, context),
        }?;
        context.output.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Clap would find that out only when the value is used.
    #[test]
    fn no_argument_has_the_name_of_a_global_option() {
        fn check(command: &clap::Command) {
            for command in command.get_subcommands() {
                let mut names = command.get_arguments().map(|argument| argument.get_id());
                assert!(!names.any(|name| name == "port" || name == "json" || name == "profile"));
                check(command);
            }
        }
        check(&Cli::command());
    }
}
