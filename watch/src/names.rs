/// The driver's library, and so the stand-in's.
pub const DRIVER: &str = "libcuda.so.1";
/// The name under which the stand-in finds what it stands in for.
pub const WATCHED: &str = "libcuda-watched.so.1";
