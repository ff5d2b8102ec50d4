//! The function table, served from ordinary memory.
