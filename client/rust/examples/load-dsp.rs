// SPDX-License-Identifier: GPL-2.0

//! Writes an image into a DSP's memory, and rings the DSP only if all of it has arrived.

mod arguments;

use arguments::{Result, arguments, parse};
use srio::{Doorbells, Port, Transfer};

fn main() -> Result {
    let [id, address, file, info] = arguments("load-dsp ID ADDRESS FILE DOORBELL")?;
    let (id, address, info) = (parse(&id)?, parse(&address)?, parse(&info)?);
    let image = std::fs::read(&file).map_err(|error| format!("{file}: {error}"))?;
    if image.is_empty() {
        return Err(format!("{file} is empty").into());
    }

    let port = Port::open(0)?;
    let doorbells = Doorbells::open_with(&port, 0)?;

    port.transfer(id, address, Transfer::Write(&image))
        .map_err(|error| format!("not loaded: {error}"))?;
    doorbells
        .ring(id, info)
        .map_err(|error| format!("loaded, but the doorbell is {error:?}"))?;
    println!("{} bytes loaded and rung", image.len());
    Ok(())
}
