//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Failure;

pub const USAGE: &str = "usage: roundtrip [IMAGE] [--crop X,Y,W,H] [--out OUT.png]";

/// An origin and an extent.
type Crop = ((usize, usize), (usize, usize));

pub struct Options {
    pub image: Option<PathBuf>,
    pub crop: Option<Crop>,
    pub out: PathBuf,
}

impl Options {
    /// `None` asks for the usage.
    pub fn parse(mut args: impl Iterator<Item = OsString>) -> Result<Option<Self>, Failure> {
        let mut options = Self { image: None, crop: None, out: "roundtrip.png".into() };
        while let Some(arg) = args.next() {
            let mut value = || args.next().ok_or_else(|| format!("{} needs a value; {USAGE}", arg.display()));
            match arg.to_str() {
                Some("-h" | "--help") => return Ok(None),
                Some("--crop") => options.crop = Some(crop(&value()?.to_string_lossy())?),
                Some("--out") => options.out = value()?.into(),
                text if options.image.is_some() || text.is_some_and(|text| text.starts_with('-')) => {
                    return Err(format!("unexpected argument {}; {USAGE}", arg.display()).into());
                }
                _ => options.image = Some(arg.into()),
            }
        }
        Ok(Some(options))
    }
}

fn crop(text: &str) -> Result<Crop, Failure> {
    match text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[x, y, width @ 1..=usize::MAX, height @ 1..=usize::MAX]) => Ok(((x, y), (width, height))),
        _ => {
            Err(format!("--crop takes four whole numbers X,Y,W,H, with W and H above 0, not {text:?}").into())
        }
    }
}
