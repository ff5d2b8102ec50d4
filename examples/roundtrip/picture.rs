//! Drawing, reading and writing the picture.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{ColorType, ImageFormat, ImageReader, RgbaImage};

use crate::{Failure, Pixel};

pub fn draw() -> RgbaImage {
    RgbaImage::from_fn(640, 480, |x, y| {
        [(x * 255 / 639) as u8, (y * 255 / 479) as u8, (x ^ y) as u8, 255].into()
    })
}

/// The contents decide the format, not the name.
pub fn read(path: &Path) -> Result<RgbaImage, Failure> {
    let decode = || Ok::<_, Failure>(ImageReader::open(path)?.with_guessed_format()?.decode()?.into_rgba8());
    decode().map_err(|why| format!("cannot read {} as a PNG or JPEG: {why}", path.display()).into())
}

/// Writes a PNG beside `path` and renames it, so that a failure leaves nothing half written.
pub fn write(path: &Path, pixels: &[Pixel], (width, height): (usize, usize)) -> Result<(), Failure> {
    let mut png = Cursor::new(Vec::new());
    let width = width.try_into()?;
    let height = height.try_into()?;
    image::write_buffer_with_format(
        &mut png,
        pixels.as_flattened(),
        width,
        height,
        ColorType::Rgba8,
        ImageFormat::Png,
    )?;
    let draft = path.with_extension(format!("{}.part", std::process::id()));
    fs::write(&draft, png.get_ref()).and_then(|()| fs::rename(&draft, path)).map_err(|why| {
        let _ = fs::remove_file(&draft);
        format!("cannot write {}: {why}", path.display()).into()
    })
}
