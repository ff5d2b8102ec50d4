//! A device, and what can be asked about it without a context.

use std::ptr;

use crate::driver::Driver;
use crate::format::Format;
use crate::raw::{CUdevice, CUdevice_P2PAttribute, CUdevice_attribute, Char, ContextFlags};
use crate::rules::Limits;
use crate::runtime::error::Error;
use crate::runtime::out;

/// A GPU, or the one device of the host back end.
///
/// ```
/// let device = cuda_params::Context::host()?.device();
/// assert_eq!(device.limits()?.texture_pitch_alignment_bytes, 32);
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub(super) driver: &'static Driver,
    pub(super) handle: CUdevice,
}

impl Device {
    /// The number of GPUs.
    #[doc(alias("cuDeviceGetCount", "cudaGetDeviceCount"))]
    pub fn count() -> Result<usize, Error> {
        count(Driver::load()?)
    }

    /// The GPU with this ordinal.
    ///
    /// # Errors
    /// [`Error::NoDevice`], and [`Error::Driver`] if there is no driver.
    #[doc(alias("cuDeviceGet"))]
    pub fn get(ordinal: usize) -> Result<Self, Error> {
        Self::of(Driver::load()?, ordinal)
    }

    pub(super) fn of(driver: &'static Driver, ordinal: usize) -> Result<Self, Error> {
        let count = count(driver)?;
        let index = i32::try_from(ordinal)
            .ok()
            .filter(|_| ordinal < count)
            .ok_or(Error::NoDevice { ordinal, count })?;
        // SAFETY: the call only writes the handle.
        Ok(Self { driver, handle: out(|handle| unsafe { driver.cuDeviceGet(handle, index) })? })
    }

    /// The driver's handle.
    pub const fn as_raw(&self) -> CUdevice {
        self.handle
    }

    /// Whether this is the host back end's device.
    pub fn is_host(&self) -> bool {
        self.driver.gate.is_some()
    }

    /// The device's name.
    #[doc(alias("cuDeviceGetName"))]
    pub fn name(&self) -> Result<String, Error> {
        let mut name = [Char(0); 256];
        // SAFETY: the call writes at most the given length.
        unsafe { self.driver.cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, self.handle)? };
        Ok(text(bytemuck::cast_slice(&name)))
    }

    /// The number by which other APIs know the device. Vulkan gives it as `deviceUUID`.
    #[doc(alias("cuDeviceGetUuid"))]
    pub fn uuid(&self) -> Result<[u8; 16], Error> {
        // SAFETY: the call only writes the number.
        Ok(bytemuck::cast(out(|uuid| unsafe { self.driver.cuDeviceGetUuid(uuid, self.handle) })?))
    }

    /// The size of the device's memory.
    #[doc(alias("cuDeviceTotalMem"))]
    pub fn total_memory_bytes(&self) -> Result<usize, Error> {
        // SAFETY: the call only writes the size.
        Ok(out(|bytes| unsafe { self.driver.cuDeviceTotalMem(bytes, self.handle) })?)
    }

    /// Any attribute, as the driver gives it. [`limits`](Self::limits) has the typed ones.
    ///
    /// # Errors
    /// [`Error::Attribute`] if the driver does not know it.
    #[doc(alias("cuDeviceGetAttribute", "cudaDeviceGetAttribute"))]
    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<i32, Error> {
        // SAFETY: the call only writes the value, and refuses an unknown attribute.
        out(|value| unsafe { self.driver.cuDeviceGetAttribute(value, attribute, self.handle) })
            .map_err(|cause| Error::Attribute { attribute, cause })
    }

    /// Every attribute that concerns copies, arrays, textures and launches.
    #[doc(alias("cuDriverGetVersion", "cudaDriverGetVersion", "cudaGetDeviceProperties"))]
    pub fn limits(&self) -> Result<Limits, Error> {
        // SAFETY: the call only writes the version.
        let version = out(|version| unsafe { self.driver.cuDriverGetVersion(version) })?;
        Limits::from_attributes(version.cast_unsigned(), |attribute| self.attribute(attribute))
    }

    /// The most texels that a linear texture of this format can have.
    #[doc(alias("cuDeviceGetTexture1DLinearMaxWidth"))]
    pub fn linear_texture_width(&self, format: Format) -> Result<usize, Error> {
        let code = format.code();
        let channels = format.channels();
        // SAFETY: the call only writes the width.
        Ok(out(|width| unsafe {
            self.driver.cuDeviceGetTexture1DLinearMaxWidth(width, code, channels, self.handle)
        })?)
    }

    /// Whether this device's kernels can reach `peer`'s memory.
    #[doc(alias("cuDeviceCanAccessPeer", "cudaDeviceCanAccessPeer"))]
    pub fn can_access_peer(&self, peer: &Self) -> Result<bool, Error> {
        self.check_same_backend(peer)?;
        // SAFETY: the call only writes the answer.
        Ok(out(|can| unsafe { self.driver.cuDeviceCanAccessPeer(can, self.handle, peer.handle) })? != 0)
    }

    /// An attribute of the link from this device to `peer`.
    #[doc(alias("cuDeviceGetP2PAttribute", "cudaDeviceGetP2PAttribute"))]
    pub fn peer_attribute(&self, attribute: CUdevice_P2PAttribute, peer: &Self) -> Result<i32, Error> {
        self.check_same_backend(peer)?;
        // SAFETY: the call only writes the value, and refuses an unknown attribute.
        Ok(out(|value| unsafe {
            self.driver.cuDeviceGetP2PAttribute(value, attribute, self.handle, peer.handle)
        })?)
    }

    /// The flags of the primary context, and whether it is active.
    #[doc(alias("cuDevicePrimaryCtxGetState"))]
    pub fn primary_state(&self) -> Result<(ContextFlags, bool), Error> {
        let mut flags = ContextFlags::empty();
        // SAFETY: the call only writes the two values.
        let active =
            out(|active| unsafe { self.driver.cuDevicePrimaryCtxGetState(self.handle, &mut flags, active) })?;
        Ok((flags, active != 0))
    }

    /// Sets the flags of the primary context.
    #[doc(alias("cuDevicePrimaryCtxSetFlags", "cudaSetDeviceFlags"))]
    pub fn set_primary_flags(&self, flags: ContextFlags) -> Result<(), Error> {
        // SAFETY: flags invalidate nothing, and the driver refuses unknown ones.
        Ok(unsafe { self.driver.cuDevicePrimaryCtxSetFlags(self.handle, flags) }?)
    }

    pub(super) fn check_same_backend(&self, other: &Self) -> Result<(), Error> {
        if self.is_host() == other.is_host() { Ok(()) } else { Err(Error::WrongBackend) }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.driver, other.driver) && self.handle == other.handle
    }
}

impl Eq for Device {}

fn count(driver: &Driver) -> Result<usize, Error> {
    // SAFETY: the call only writes the count.
    Ok(usize::try_from(out(|count| unsafe { driver.cuDeviceGetCount(count) })?).unwrap_or(0))
}

/// The text before the first NUL.
pub(in crate::runtime) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
