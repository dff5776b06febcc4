// SPDX-License-Identifier: GPL-2.0

//! Faults under load, judged by what arrives. `Documentation/campaign.md` has the rules.

mod card;
mod crew;
mod device;
mod fault;
mod ledger;
mod plan;
mod rig;
mod round;
mod stream;
mod streams;
mod turn;
mod verdict;

use std::sync::Mutex;
use std::{env, panic, process, thread};

use testkit::system::number;
use testkit::{simctl, stat};

use crew::Crew;
use plan::Plan;
use rig::Rig;
use round::Referee;
use testkit::random::Random;
use turn::{Turn, User};
use verdict::Verdict;

/// Faults between two power-ons, each with another draw of the model's switches.
const STINT: u64 = 100;

/// What the campaign is doing, for the report of a failure.
static CONTEXT: Mutex<String> = Mutex::new(String::new());

fn variable(name: &str) -> Option<&'static str> {
    env::var(name).ok().map(|text| &*text.leak())
}

fn main() {
    // A thread that is stuck in the driver would keep a panic from ending the program.
    panic::set_hook(Box::new(|panic| fail(&[panic.to_string()])));

    let seed = variable("SEED").map_or(1, number);
    let faults = variable("FAULTS").map_or(200, number);
    let kinds: Vec<_> = variable("KINDS")
        .unwrap_or(fault::KINDS)
        .split(',')
        .collect();
    let users = variable("USERS").unwrap_or(turn::USERS).split(',');
    let users = users.map(User::named).collect::<Vec<_>>().leak();
    let mut verdict = Verdict::default();
    for (seed, first) in (seed..).zip((0..faults).step_by(STINT as usize)) {
        stint(seed, STINT.min(faults - first), &kinds, users, &mut verdict);
    }
    println!("seed={seed} faults={faults}");
    for (kind, [done, failed]) in verdict.tally {
        println!("{kind} done={done} failed={failed}");
    }
}

fn stint(
    seed: u64,
    faults: u64,
    kinds: &[&'static str],
    users: &'static [User],
    verdict: &mut Verdict,
) {
    let mut random = Random(seed);
    let rig = Rig::power_on(&mut random, variable("POINTS"));
    let streams: Vec<_> = streams::open(&rig).into_iter().map(Mutex::new).collect();
    let reset_requests = || -> u64 {
        rig.ports
            .iter()
            .map(|port| stat(port.switch, "reset_requests_received"))
            .sum()
    };
    let (requested, points) = (reset_requests(), rig.points.join(","));
    let mut plant = variable("PLANT");

    thread::scope(|scope| {
        let mut referee = Referee::new(&rig, &streams, Crew::hire(scope, &streams, &mut random));
        for round in 0..faults.div_ceil(2) {
            let plan = Plan::draw(kinds, Turn { users, seed, round }, &rig, &mut random);
            let time = simctl("time");
            *CONTEXT.lock().unwrap() = format!(
                "round {round} of seed {seed}, from {} ns, with POINTS={points}\n{plan}",
                time.trim()
            );
            referee.prepare(&plan);
            if let Some(command) = plant.take() {
                simctl(command);
            }
            let plan = referee.play(plan, verdict);
            if verdict.objections.is_empty() && referee.is_harmful(&plan) {
                CONTEXT.lock().unwrap().insert_str(0, "the traffic after ");
                referee.play(plan.sequel(), verdict);
            }
            if !verdict.objections.is_empty() {
                fail(&verdict.objections);
            }
        }
    });
    assert_eq!(reset_requests(), requested, "the driver has reset a switch");
}

fn fail(objections: &[String]) -> ! {
    for objection in objections {
        println!("{objection}");
    }
    print!("in {}", CONTEXT.lock().unwrap());
    process::exit(1)
}
