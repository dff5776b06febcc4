// SPDX-License-Identifier: GPL-2.0

//! Plain calls on mailbox 0. `ping` sends numbered messages and checks that each comes back;
//! `pong` sends back what it gets.

mod arguments;

use arguments::{Result, arguments, parse};
use srio::{Mailbox, MessageBuffer, Port};
use std::time::Duration;

/// Agreed, since not every chip tells the length of a message.
const LENGTH: usize = 64;

fn main() -> Result {
    let [role, id, count] = arguments("ping-pong ping|pong ID COUNT")?;
    let (id, count): (u16, u32) = (parse(&id)?, parse(&count)?);
    let pings = match role.as_str() {
        "ping" => true,
        "pong" => false,
        _ => return Err("the role is ping or pong".into()),
    };

    let mailbox = Mailbox::open(&Port::open(0)?, 0)?;
    eprintln!("ready");

    let mut buffer = MessageBuffer::new();
    for round in 0..count {
        let ball = format!("{:\0<LENGTH$}", format!("{round:08}"));
        if pings {
            mailbox.send(id, ball.as_bytes())?;
            if !mailbox.wait(Some(Duration::from_secs(1)))? {
                return Err("no answer in 1 s".into());
            }
        }
        match mailbox.receive(&mut buffer)?.data().get(..LENGTH) {
            Some(data) if !pings => mailbox.send(id, data)?,
            Some(data) if data == ball.as_bytes() => {}
            _ => return Err("wrong message".into()),
        }
    }
    println!("{count} round trips");
    Ok(())
}
