//! Users' types as they stand, through `check_type` and through `--rust`.
#![allow(dead_code, non_camel_case_types, non_snake_case, reason = "the types are only measured")]

mod assertions;
mod bad_input;
mod command;
mod cplusplus;
mod cuda;
mod cudarc;
mod dlpack;
mod grouping;
mod messages;
mod pointers;
mod random;
mod scalars;
mod support;
mod targets;
