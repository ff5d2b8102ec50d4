//! One driver with a context, a stream, and the memory that cases name.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr;

use cuda_params::Limits;
use cuda_params::driver::{Driver, DriverError};
use cuda_params::raw::*;

use crate::array_spec::ArraySpec;
use crate::memory::{MARGIN, PITCH, REGIONS, Region, Space};

pub(crate) type Outcome<T = ()> = Result<T, DriverError>;

/// Everything that it allocates lives until the process ends.
pub struct Rig {
    pub(crate) driver: &'static Driver,
    pub(crate) context: CUcontext,
    pub(crate) stream: CUstream,
    bases: Vec<usize>,
    arrays: HashMap<(usize, ArraySpec), Outcome<usize>>,
}

/// A region, or the array that a handle stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    Region(usize),
    Array(usize, ArraySpec),
}

/// Runs a call that writes its result through a pointer.
pub(crate) fn output<T: Default>(call: impl FnOnce(*mut T) -> Outcome) -> Outcome<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

impl Rig {
    /// Makes the primary context of device 0 current on this thread, and allocates the regions.
    pub fn new(driver: &'static Driver) -> crate::Result<Self> {
        // SAFETY: each output is writable.
        let (context, stream) = unsafe {
            let context = output(|context| driver.cuDevicePrimaryCtxRetain(context, CUdevice(0)))?;
            driver.cuCtxSetCurrent(context)?;
            (context, output(|stream| driver.cuStreamCreate(stream, StreamFlags::empty()))?)
        };
        let mut rig = Self { driver, context, stream, bases: Vec::new(), arrays: HashMap::new() };
        for region in REGIONS {
            rig.bases.push(rig.allocate(region.space, region.bytes)?);
            // The driver hands out small allocations back to back.
            rig.allocate(if region.space == Space::Pitched { Space::Device } else { region.space }, MARGIN)?;
        }
        Ok(rig)
    }

    fn allocate(&self, space: Space, bytes: usize) -> crate::Result<usize> {
        let driver = self.driver;
        let mut device = CUdeviceptr(0);
        let mut host = ptr::null_mut();
        let mut pitch = PITCH;
        // SAFETY: each output is writable.
        unsafe {
            match space {
                Space::Device => driver.cuMemAlloc(&mut device, bytes)?,
                Space::Pitched => driver.cuMemAllocPitch(&mut device, &mut pitch, 300, bytes / PITCH, 4)?,
                Space::Managed => driver.cuMemAllocManaged(&mut device, bytes, AttachFlags::GLOBAL)?,
                Space::Pinned => driver.cuMemAllocHost(&mut host, bytes)?,
                Space::Pageable => host = vec![0_u8; bytes + MARGIN].leak().as_mut_ptr().cast(),
            }
        }
        if pitch != PITCH {
            return Err(
                format!("the cases assume a pitch of {PITCH} B, but the driver chose {pitch} B").into()
            );
        }
        Ok(device.0 as usize + host.expose_provenance())
    }

    /// The device's name and limits.
    pub fn describe(&self) -> crate::Result<(String, Limits)> {
        let driver = self.driver;
        let device = CUdevice(0);
        let mut name = [0_u8; 256];
        // SAFETY: each output is writable, the name for more than the length given.
        let limits = unsafe {
            driver.cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)?;
            let version = output(|version| driver.cuDriverGetVersion(version))?;
            Limits::from_attributes(version.cast_unsigned(), |attribute| {
                output(|value| driver.cuDeviceGetAttribute(value, attribute, device))
            })?
        };
        Ok((CStr::from_bytes_until_nul(&name)?.to_str()?.to_owned(), limits))
    }

    /// The real address for one in a case. Null stays null.
    pub(crate) fn address(&self, address: usize) -> usize {
        Region::at(address).map_or(address, |(region, offset)| self.bases[region.index] + offset)
    }

    pub(crate) fn device_address(&self, address: CUdeviceptr) -> CUdeviceptr {
        CUdeviceptr(self.address(address.0 as usize) as u64)
    }

    /// The real handle for one in a case, which counts `arrays` from 1. Null stays null.
    pub(crate) fn handle(&mut self, handle: usize, arrays: &[ArraySpec]) -> Outcome<usize> {
        handle.checked_sub(1).map_or(Ok(0), |index| self.array(handle, arrays[index]))
    }

    fn array(&mut self, handle: usize, spec: ArraySpec) -> Outcome<usize> {
        if let Some(&known) = self.arrays.get(&(handle, spec)) {
            return known;
        }
        let made = self.create(&spec).and_then(|whole| self.part(whole, &spec));
        self.arrays.insert((handle, spec), made);
        made
    }

    fn create(&self, spec: &ArraySpec) -> Outcome<usize> {
        // SAFETY: the descriptor is readable and the output writable.
        unsafe {
            Ok(match spec.levels {
                0 => output(|array| self.driver.cuArray3DCreate(array, &spec.descriptor))?.0,
                levels => {
                    output(|array| self.driver.cuMipmappedArrayCreate(array, &spec.descriptor, levels))?.0
                }
            })
        }
    }

    /// The level or plane that `spec` names, of the live array `whole` that was made from it.
    pub(crate) fn part(&self, whole: usize, spec: &ArraySpec) -> Outcome<usize> {
        let Some(index) = spec.part.checked_sub(1) else { return Ok(whole) };
        // SAFETY: `whole` is a live handle of the kind that `spec` says.
        let part = output(|part| unsafe {
            match spec.levels {
                0 => self.driver.cuArrayGetPlane(part, CUarray(whole), index),
                _ => self.driver.cuMipmappedArrayGetLevel(part, CUmipmappedArray(whole), index),
            }
        });
        Ok(part?.0)
    }

    pub(crate) fn wait(&self) -> Outcome {
        // SAFETY: the context is current.
        unsafe { self.driver.cuCtxSynchronize() }
    }

    /// Makes a graph of the node that `add` adds, and runs it if `launch` says so.
    pub(crate) fn graph(
        &self,
        launch: bool,
        add: impl FnOnce(*mut CUgraphNode, CUgraph) -> Outcome,
    ) -> Outcome {
        let driver = self.driver;
        // SAFETY: the handles are made here, and destroyed once after their last use.
        unsafe {
            let graph = output(|graph| driver.cuGraphCreate(graph, 0))?;
            let outcome = output(|node| add(node, graph)).and_then(|_| {
                if !launch {
                    return Ok(());
                }
                let ready = output(|ready| driver.cuGraphInstantiateWithFlags(ready, graph, ULongLong(0)))?;
                let ran = driver.cuGraphLaunch(ready, self.stream).and_then(|()| self.wait());
                driver.cuGraphExecDestroy(ready).and(ran)
            });
            driver.cuGraphDestroy(graph).and(outcome)
        }
    }

    /// Every byte of `storage`.
    pub(crate) fn read(&mut self, storage: Storage) -> Outcome<Vec<u8>> {
        let mut bytes = vec![0; storage.bytes()];
        self.exchange(storage, &mut bytes, false).map(|()| bytes)
    }

    /// Overwrites `storage` with the noise of `seed`.
    pub(crate) fn scramble(&mut self, storage: Storage, seed: u64) -> Outcome {
        let mut bytes = vec![0; storage.bytes()];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        self.exchange(storage, &mut bytes, true)
    }

    fn exchange(&mut self, storage: Storage, bytes: &mut [u8], upload: bool) -> Outcome {
        let ours = HostPtr::from(bytes.as_mut_ptr());
        let count = bytes.len();
        let order = |theirs: usize| if upload { (ours.0, theirs) } else { (theirs, ours.0) };
        match storage {
            Storage::Region(index) => {
                let (from, to) = order(self.bases[index]);
                // SAFETY: both ends hold `count` bytes, and no work is queued on them.
                unsafe {
                    if REGIONS[index].is_host() {
                        ptr::copy_nonoverlapping::<u8>(HostPtr(from).as_ptr(), HostPtr(to).as_ptr(), count);
                    } else {
                        self.driver.cuMemcpy(CUdeviceptr(to as u64), CUdeviceptr(from as u64), count)?;
                    }
                }
            }
            Storage::Array(handle, spec) => {
                let [width, height, depth] = box_bytes(&spec);
                let array = CUarray(self.array(handle, spec)?);
                let [array_end, host_end] = [CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST];
                let copy = CUDA_MEMCPY3D {
                    srcMemoryType: if upload { host_end } else { array_end },
                    dstMemoryType: if upload { array_end } else { host_end },
                    srcHost: ours,
                    dstHost: ours,
                    srcArray: array,
                    dstArray: array,
                    srcPitch: width,
                    dstPitch: width,
                    srcHeight: height,
                    dstHeight: height,
                    WidthInBytes: width,
                    Height: height,
                    Depth: depth,
                    ..Default::default()
                };
                // SAFETY: the host end is packed and holds the whole box.
                unsafe { self.driver.cuMemcpy3D(&copy)? };
            }
        }
        if upload { self.wait() } else { Ok(()) }
    }
}

fn box_bytes(spec: &ArraySpec) -> [usize; 3] {
    let (Ok(info), Some(element)) = (spec.info(), spec.element_bytes()) else { return [0; 3] };
    let elements = info.elements();
    [elements.width * element, elements.height, elements.depth]
}

impl Storage {
    fn bytes(&self) -> usize {
        match self {
            Self::Region(index) => REGIONS[*index].bytes,
            Self::Array(_, spec) => box_bytes(spec).iter().product(),
        }
    }
}
