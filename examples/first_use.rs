//! Prints the assembly that splits 128 RGB pixels into three planes.

use hvx_shuffle::{Error, Layout, Mask, Options, select};

fn main() -> Result<(), Error> {
    let lanes = (0..3).flat_map(|channel| (0..128).map(move |pixel| 3 * pixel + channel));
    let program = select(&Mask::new(lanes, Layout::new())?, &Options::new())?;
    print!("{}", program.assembly("rgb_split")?);
    Ok(())
}
