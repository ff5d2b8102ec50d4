//! The macro that turns the list of functions into the table, its calls and its signatures.

use crate::raw::layout::Layout;

/// One entry of the function table, as data that a checker can hold against a header.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// The name of the method on `Driver`.
    pub method: &'static str,
    /// The CUDA version that introduced this signature, such as `3020` for 3.2.
    pub version: u32,
    /// The version from which `cuda.h` declares another signature under this name, if any does.
    pub replaced: Option<u32>,
    /// The argument types. Every function returns a `CUresult`.
    pub arguments: &'static [Layout],
}

impl Signature {
    /// The function's name in the header.
    pub fn name(&self) -> &'static str {
        header_name(self.method)
    }
}

pub(super) fn header_name(method: &'static str) -> &'static str {
    method.strip_suffix("_v2").unwrap_or(method)
}

macro_rules! functions {
    ($(
        $(#[$meta:meta])*
        $name:ident @ $version:literal $(.. $replaced:literal)? ($($argument:ident: $type:ty),*);
    )*) => {
        /// Every entry of the table.
        pub const SIGNATURES: &[Signature] = &[$(Signature {
            method: stringify!($name),
            version: $version,
            replaced: [$(Some($replaced),)? None][0],
            arguments: &[$(<$type as layout::CType>::LAYOUT),*],
        },)*];

        /// The function table. A function that the driver lacks is an error when called.
        #[cfg(feature = "driver")]
        pub struct Driver {
            /// Runs before each call and may fail it; only the host back end has one.
            pub(crate) gate: Option<fn(&'static str) -> CUresult>,
            $(pub(crate) $name: Option<unsafe extern "system" fn($($type),*) -> CUresult>,)*
        }

        #[cfg(feature = "driver")]
        impl Driver {
            #[cfg(feature = "host")]
            pub(crate) const EMPTY: Self = Self { gate: None, $($name: None,)* };

            /// The address of the function behind a [`Signature`]'s method, if the driver has it. With it, C code can call
            /// the host back end.
            pub fn address(&self, method: &str) -> Option<*const c_void> {
                match method {
                    $(stringify!($name) => self.$name.map(|function| function as *const c_void),)*
                    _ => None,
                }
            }

            /// Fills the table from a look-up by name and version.
            ///
            /// # Safety
            /// `find` returns null, or a function that has that version's signature and is never unloaded.
            pub(super) unsafe fn resolve(find: impl Fn(&'static str, u32) -> *mut c_void) -> Self {
                Self {
                    gate: None,
                    $(
                        // SAFETY: the caller vouches for the signature, and null becomes `None`.
                        $name: unsafe {
                            core::mem::transmute::<*mut c_void, Option<unsafe extern "system" fn($($type),*) -> CUresult>>(
                                find(super::declare::header_name(stringify!($name)), $version),
                            )
                        },
                    )*
                }
            }

            $(
                #[doc = concat!("Calls `", stringify!($name), "` with the signature of version ", $version, ".")]
                ///
                /// # Safety
                /// The arguments meet the contract that the CUDA driver API documents for this function,
                /// and the call does not free or invalidate anything that safe code still holds.
                $(#[$meta])*
                #[inline]
                pub unsafe fn $name(&self, $($argument: $type),*) -> Result<(), DriverError> {
                    let call = self.$name.ok_or(DriverError::MissingFunction {
                        function: stringify!($name),
                        since: $version,
                    })?;
                    if let Some(gate) = self.gate {
                        DriverError::check(stringify!($name), gate(stringify!($name)))?;
                    }
                    // SAFETY: the table holds this signature, and the caller upholds the function's contract.
                    DriverError::check(stringify!($name), unsafe { call($($argument),*) })
                }
            )*
        }

        #[cfg(feature = "driver")]
        impl core::fmt::Debug for Driver {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct("Driver").finish_non_exhaustive()
            }
        }
    };
}
