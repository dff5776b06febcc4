// SPDX-License-Identifier: GPL-2.0

//! A thread for each stream, so that one that waits for a dead card holds up no other.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::Scope;
use std::time::Duration;

use testkit::PATIENCE;

use crate::plan::Plan;
use crate::stream::Stream;
use testkit::random::Random;

pub type Shared<'a> = Mutex<Box<dyn Stream + 'a>>;

/// The threads end when it is dropped.
pub struct Crew {
    orders: Vec<Sender<Arc<Plan>>>,
    reports: Receiver<()>,
}

impl Crew {
    pub fn hire<'a>(scope: &'a Scope<'a, '_>, streams: &'a [Shared], random: &mut Random) -> Self {
        let (report, reports) = channel();
        let hire = |stream: &'a Shared| {
            let (order, plans) = channel::<Arc<Plan>>();
            let (report, mut random) = (report.clone(), random.fork());
            scope.spawn(move || {
                for plan in plans {
                    work(&mut **stream.lock().unwrap(), &plan, &mut random.fork());
                    report.send(()).unwrap();
                }
            });
            order
        };
        Self {
            orders: streams.iter().map(hire).collect(),
            reports,
        }
    }

    pub fn start(&self, plan: &Arc<Plan>) {
        for order in &self.orders {
            order.send(plan.clone()).unwrap();
        }
    }

    /// Whether every stream has finished in time.
    pub fn wait(&self) -> bool {
        self.orders
            .iter()
            .all(|_| self.reports.recv_timeout(PATIENCE).is_ok())
    }
}

fn work(stream: &mut dyn Stream, plan: &Plan, random: &mut Random) {
    for &beat in &plan.beats {
        // Each beat has another mix, in another order. A stream that is behind catches up at
        // once, which puts a new request in the way of a late answer.
        if plan.beats.len() == 1 || random.one_in(2) {
            plan.sleep_until(beat + Duration::from_micros(random.below(200) as u64));
            stream.send(plan, random);
        }
    }
    stream.finish();
}
