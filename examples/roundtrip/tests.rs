use std::fs;
use std::path::{Path, PathBuf};

use super::*;

/// An empty folder for one test.
struct Folder(PathBuf);

impl Folder {
    fn new(test: &str) -> Self {
        let path = std::env::temp_dir().join(format!("cuda-params {test} {}", std::process::id()));
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    fn run(&self, image: &Path, crop: &str) -> Result<(), Failure> {
        let args =
            [image.into(), "--crop".into(), crop.into(), "--out".into(), self.0.join("out.png").into()];
        run(&Options::parse(args.into_iter())?.ok_or("no options")?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

#[test]
fn the_output_is_the_crop_of_a_png_or_a_jpeg() -> Result<(), Failure> {
    let folder = Folder::new("crop");
    for name in ["in.png", "in.jpg"] {
        let input = folder.0.join(name);
        image::DynamicImage::from(picture::draw()).crop_imm(0, 0, 90, 70).into_rgb8().save(&input)?;
        folder.run(&input, "7,9,83,20")?;
        let expected = image::open(&input)?.crop_imm(7, 9, 83, 20).into_rgba8();
        assert_eq!(image::open(folder.0.join("out.png"))?.into_rgba8(), expected);
    }
    Ok(())
}

#[test]
fn bad_input_gets_one_line_and_no_file() -> Result<(), Failure> {
    let folder = Folder::new("bad");
    let good = folder.0.join("good.png");
    let broken = folder.0.join("broken.png");
    image::RgbaImage::new(8, 8).save(&good)?;
    fs::write(&broken, &fs::read(&good)?[..40])?;
    for (image, crop, cause) in [
        (&good, "4,0,5,8", "x + width is 9, outside a size of 8"),
        (&good, "18446744073709551615,0,2,1", "does not fit in 64 bits"),
        (&good, "0,0,0,1", "above 0"),
        (&good, "1,2,3", "four whole numbers"),
        (&broken, "0,0,1,1", "cannot read"),
        (&folder.0.join("missing.png"), "0,0,1,1", "missing.png"),
    ] {
        let line = folder.run(image, crop).unwrap_err().to_string();
        assert!(line.contains(cause) && !line.contains('\n'), "{line}");
        assert_eq!(fs::read_dir(&folder.0)?.count(), 2);
    }
    Ok(())
}
