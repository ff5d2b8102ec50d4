//! Typed device information and rectangle copies for OpenCL.
