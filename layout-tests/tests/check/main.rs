//! The checker on the real headers, on damaged copies of them, and on users' headers.

mod command;
mod damage;
mod fetch;
mod own_code;
mod own_kernels;
mod own_structs;
mod pinned;
mod toolkit;
