//! An array's levels and layers as packed bytes, the way image files store them.

use super::any_array::AnyArray;
use crate::geometry::Extent;
use crate::runtime::copy::End;
use crate::runtime::error::Error;
use crate::runtime::submit::Dispatch;
use crate::view::space::Unique;
use crate::view::{IntoView, Region};
use crate::violation::{Rule, Violation};

impl AnyArray {
    /// Fills one level from packed bytes; an array without mipmaps has only level 0. Layers and faces follow one
    /// another, as in a KTX2 file.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] for the level. [`Rule::BufferTooShort`] or [`Rule::WrongCount`] unless `bytes` has
    /// exactly [`level_bytes`](Self::level_bytes).
    pub fn write_level(&mut self, level: u32, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.write(self.level_region(level)?, bytes) }
    }

    /// Fills one layer, cube face or slice of a level from packed bytes, as a DDS file stores them. Faces count
    /// six for each cube.
    ///
    /// ```
    /// use cuda_params::{ArrayDesc, Context, GraphicsFormat, Shape};
    ///
    /// let desc = ArrayDesc::builder(GraphicsFormat::from_dxgi(71)?.format(), Shape::Cubemap(8)).all_levels();
    /// let mut sky = Context::host()?.create_array(&desc.build()?)?;
    /// let face = vec![0xFF; sky.level_bytes(1)? / 6];
    /// sky.write_layer(1, 5, &face)?;
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`write_level`](Self::write_level), with the bytes of one layer.
    pub fn write_layer(&mut self, level: u32, layer: usize, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.write(self.layer_region(level, layer)?, bytes) }
    }

    /// Reads one level into packed bytes. It is the reverse of [`write_level`](Self::write_level).
    pub fn read_level(&self, level: u32, bytes: &mut [u8]) -> Result<(), Error> {
        self.read(self.level_region(level)?, bytes)
    }

    /// Reads one layer, cube face or slice of a level. It is the reverse of [`write_layer`](Self::write_layer).
    pub fn read_layer(&self, level: u32, layer: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.read(self.layer_region(level, layer)?, bytes)
    }

    /// The packed size of one level, with all its layers.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`], and [`Rule::PlanarAccess`] for a planar format.
    pub fn level_bytes(&self, level: u32) -> Result<usize, Violation> {
        Ok(self.level_region(level)?.layout.span_bytes())
    }

    fn level_region(&self, level: u32) -> Result<Region<'_>, Violation> {
        self.part_region(self.level_part(level)?)
    }

    fn layer_region(&self, level: u32, layer: usize) -> Result<Region<'_>, Violation> {
        let all = self.level_region(level)?;
        let extent = all.layout.extent();
        if layer >= extent.depth {
            return Err(Rule::NoSuchIndex.with("layer", layer, extent.depth));
        }
        all.crop((0, 0, layer).into(), Extent { depth: 1, ..extent })
    }

    /// # Safety
    /// `dst` is a part of the array, which the caller has borrowed exclusively.
    unsafe fn write(&self, dst: Region, bytes: &[u8]) -> Result<(), Error> {
        let src = shaped_like(bytes.into_view().region(), &dst)?;
        // SAFETY: the source may be read and the destination written, and both ends are borrowed until the copy has finished.
        unsafe { Dispatch::Blocking(self.context()).copy(&End::Box(src), &End::Box(dst)) }
    }

    fn read(&self, src: Region, bytes: &mut [u8]) -> Result<(), Error> {
        let dst = shaped_like(IntoView::<Unique>::into_view(bytes).region(), &src)?;
        // SAFETY: both ends are borrowed until the copy has finished, the bytes exclusively.
        unsafe { Dispatch::Blocking(self.context()).copy(&End::Box(src), &End::Box(dst)) }
    }
}

/// A run of bytes as the elements of `array`, all of them and no more.
fn shaped_like<'a>(bytes: Region<'a>, array: &Region) -> Result<Region<'a>, Violation> {
    let shaped = bytes.arrange(0, array.layout)?;
    Rule::WrongCount.equal("size in bytes", bytes.layout.span_bytes(), array.layout.span_bytes())?;
    Ok(shaped)
}
