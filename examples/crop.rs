//! Crops a picture into pitched memory and reads it back.

mod common;

use cuda_params::{Error, View};

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let pixels: Vec<[u8; 4]> = (0..1920 * 1080_u32).map(u32::to_le_bytes).collect();

    let frame = View::packed(&pixels, (1920, 1080))?;
    let mut tile = ctx.pitched::<[u8; 4]>((640, 480))?;
    ctx.copy(frame.crop((100, 50), (640, 480))?, &mut tile)?;
    let cropped = ctx.download(&tile)?;

    for (y, row) in cropped.chunks(640).enumerate() {
        assert_eq!(row, &pixels[(50 + y) * 1920 + 100..][..640]);
    }
    println!("cropped {} at a pitch of {} B", tile.extent(), tile.pitch_bytes());
    Ok(())
}
