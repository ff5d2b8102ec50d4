//! What the fast routes of a copy need. Only the kernels cost anything before they are of use.
//!
//! All handles to one of the driver's contexts share one set, unless they have options of their own. Loading a module and
//! freeing pinned memory both wait for the whole device. So in a context that someone else keeps open, the module and
//! the pinned buffers stay when our last handle goes, and the next one finds them there.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::handle::Context;
use super::module::Kernels;
use super::object::Object;
use super::options::{CopyOptions, DEVICE_BUFFERS, PINNED_BUFFERS};
use super::remains::Holds;
use super::reports::{PAGE_BYTES, Reporter, Reports, Work};
use super::resource::Handle;
use super::staging::{Spares, Staging};
use crate::raw::{CUcontext, HostAllocFlags};
use crate::runtime::allocate_pinned;
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::threads::Pool;

pub(crate) struct CopyResources {
    pub options: CopyOptions,
    /// `None` if the options turn them off.
    loaded: Option<Result<Kernels, Error>>,
    pub pinned: Staging,
    pub on_device: Staging,
    pub pool: Pool,
    /// Handles with other options share them.
    pub reports: Arc<Reports>,
}

impl Context {
    #[inline]
    pub(in crate::runtime) fn copy_resources(&self) -> &CopyResources {
        self.held().expect("staging memory makes no copies")
    }

    /// Waits for all the work in the context.
    ///
    /// Unlike any other wait, this fails while a stream of the context is capturing, and the driver ends that
    /// capture with an error. Where another thread may be capturing, wait for a stream instead.
    ///
    /// # Errors
    /// The error of the work, such as a kernel's fault or [`Error::BadIndex`].
    #[doc(alias("cuCtxSynchronize", "cudaDeviceSynchronize"))]
    pub fn synchronize(&self) -> Result<(), Error> {
        self.wait_for_all().and_then(|()| self.copy_resources().reports.check())
    }

    /// A place where the kernels of some `work` report a bad index.
    pub(in crate::runtime) fn reporter(&self, work: Work) -> Result<Reporter, Error> {
        // SAFETY: the call returns a new page, which is ours alone. It does not wait for the device.
        unsafe {
            self.copy_resources().reports.take(work, || {
                let (page, base) =
                    Object::create(&self.holding(None), Holds::Nothing, Handle::Pinned, |driver| {
                        allocate_pinned(driver, PAGE_BYTES, HostAllocFlags::empty())
                            .inspect(|base| base.as_ptr::<u8>().write_bytes(0, PAGE_BYTES))
                    })?;
                Ok((Box::new(page), base.0))
            })
        }
    }
}

/// What is known of one of the driver's contexts.
#[derive(Default)]
struct Known {
    copy_resources: Weak<CopyResources>,
    kernels: Option<Kernels>,
    spares: Spares,
}

static CONTEXTS: Mutex<BTreeMap<CUcontext, Arc<Mutex<Known>>>> = Mutex::new(BTreeMap::new());

impl CopyResources {
    /// The default set of a context that has none yet. `is_opener` says that the context was not open before it.
    pub(super) fn shared(bare: &Context, is_opener: bool) -> Arc<Self> {
        if bare.device().is_host() {
            return Self::new(bare, CopyOptions::new(), Some(Kernels::load(bare)), None, Arc::default());
        }
        let known = lock(&CONTEXTS).entry(bare.as_raw()).or_default().clone();
        let mut known = lock(&known);
        if let Some(copy_resources) = known.copy_resources.upgrade() {
            return copy_resources;
        }
        let kernels = known.kernels.filter(|kernels| kernels.are_loaded_in(bare)).map_or_else(
            || {
                *known = Known::default();
                Kernels::load(bare)
            },
            Ok,
        );
        known.kernels = kernels.clone().ok();
        let keeps_spares = !is_opener && known.kernels.is_some_and(|kernels| kernels.are_loaded_in(bare));
        let copy_resources = Self::new(
            bare,
            CopyOptions::new(),
            Some(kernels),
            keeps_spares.then(|| known.spares.clone()),
            Arc::default(),
        );
        known.copy_resources = Arc::downgrade(&copy_resources);
        copy_resources
    }

    /// Another set for the same context, with the same kernels.
    pub(super) fn with_options(context: &Context, options: CopyOptions) -> Arc<Self> {
        let bare = &context.holding(None);
        let shared = options.has_kernels.then(|| Self::shared(bare, false));
        let reports = context
            .held()
            .or(shared.as_deref())
            .map_or_else(Arc::default, |theirs: &Self| theirs.reports.clone());
        Self::new(bare, options, shared.and_then(|shared| shared.loaded.clone()), None, reports)
    }

    /// The staging memory holds `bare`, a handle with no copy resources, so that nothing keeps itself alive.
    fn new(
        bare: &Context,
        options: CopyOptions,
        loaded: Option<Result<Kernels, Error>>,
        spares: Option<Spares>,
        reports: Arc<Reports>,
    ) -> Arc<Self> {
        let pinned_bytes = options.pinned_buffer_bytes();
        let device_bytes = PINNED_BUFFERS / DEVICE_BUFFERS * pinned_bytes;
        Arc::new(Self {
            options,
            loaded,
            pinned: Staging::new(bare, true, PINNED_BUFFERS, pinned_bytes, spares),
            on_device: Staging::new(bare, false, DEVICE_BUFFERS, device_bytes, None),
            pool: Pool::new(options.thread_count()),
            reports,
        })
    }

    pub fn kernels(&self) -> Option<&Kernels> {
        self.loaded.as_ref()?.as_ref().ok()
    }

    /// The kernels, or what stands in on the host back end for their one job that nothing else can do.
    pub fn list_reader(&self) -> Option<&Kernels> {
        #[cfg(feature = "host")]
        if self.load_error() == Some(&Error::NoKernels) {
            return Some(Kernels::on_host());
        }
        self.kernels()
    }

    /// Why the kernels did not load, if they were wanted.
    pub fn load_error(&self) -> Option<&Error> {
        self.loaded.as_ref()?.as_ref().err()
    }
}
