//! What a C or C++ compiler makes of a header or a source file.

mod answers;
mod compiler;
mod constants;
mod file;
mod head;
mod index;
mod outline;
mod probe;
pub mod recent;
mod tokens;
mod view;

pub use answers::{Answers, Wanted};
pub use compiler::{Compiler, Options};
pub use constants::Constant;
pub use file::File;
pub use probe::{is_internal, lay_out};
pub use tokens::Origin;
pub use view::{Side, View};
