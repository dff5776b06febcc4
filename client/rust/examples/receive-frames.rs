// SPDX-License-Identifier: GPL-2.0

//! Receives frames on mailbox 0 through rings, and works on each in its buffer.
//! A frame is one message of big-endian words, of which the first is its number.

mod arguments;

use arguments::{Result, arguments, parse};
use srio::{Options, Port, Rings};

fn process(frame: &[u8]) {
    let (words, _) = frame.as_chunks();
    // Where the chip tells no length, the rest of the buffer is zero.
    let values = words.iter().map(|word| u32::from_be_bytes(*word));
    let sum = values.fold(0, u32::wrapping_add);
    println!("frame {} sum {sum:08x}", u32::from_be_bytes(words[0]));
}

fn main() -> Result {
    let [count] = arguments("receive-frames COUNT")?;
    let mut left: usize = parse(&count)?;

    let mut receiver = Rings::open_with(&Port::open(0)?, 0, Options::RECEIVE)?.receiver;
    eprintln!("ready");

    while left > 0 {
        receiver.wait(None)?;
        let batch = receiver.held().min(left);
        for frame in receiver.arrivals().take(batch) {
            if frame.is_after_loss() {
                println!("frames may be missing here");
            }
            process(frame.data());
        }
        receiver.release(batch);
        left -= batch;
    }
    Ok(())
}
