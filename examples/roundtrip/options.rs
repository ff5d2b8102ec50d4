//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use lexopt::prelude::*;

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
    pub fn parse(args: impl Iterator<Item = OsString>) -> Result<Option<Self>, Failure> {
        let mut options = Self { image: None, crop: None, out: "roundtrip.png".into() };
        let mut args = lexopt::Parser::from_args(args);
        while let Some(arg) = args.next()? {
            match arg {
                Short('h') | Long("help") => return Ok(None),
                Long("crop") => options.crop = Some(crop(&args.value()?.string()?)?),
                Long("out") => options.out = args.value()?.into(),
                Value(image) if options.image.is_none() => options.image = Some(image.into()),
                _ => return Err(format!("{}; {USAGE}", arg.unexpected()).into()),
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
