//! What only the host back end does. These never run on a GPU: many of them misuse the driver.

mod captures;
mod failed_contexts;
mod frees;
mod holding_back;
mod misuse;
mod probes;
mod storage;
