//! Users' code as it stands, through `Header` and through the command.
#![allow(dead_code, non_camel_case_types, non_snake_case, reason = "the types are only measured")]

mod assertions;
mod bad_input;
mod boundary;
mod command;
mod cplusplus;
mod cuda;
mod cudarc;
mod dlpack;
mod functions;
mod grouping;
mod kernels;
mod messages;
mod pointers;
mod random;
mod random_signatures;
mod scalars;
mod settings;
mod support;
mod targets;
mod unseen;
mod values;
