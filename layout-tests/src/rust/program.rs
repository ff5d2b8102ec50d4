//! Finds a type in the debug information of the running program.
//!
//! [`anchor`] is compiled once for each type that is asked for. Its entry in the debug information is found by
//! its address, and names the type as its argument.

use std::{
    any::{TypeId, type_name},
    env, fs,
    hint::black_box,
    sync::{Arc, Mutex, PoisonError},
};

use object::{Object, ObjectSymbol};

use crate::{
    Error,
    types::{
        Id,
        dwarf::{self, Sections, Unit},
    },
};

/// A field of the error, so that a test which only unwraps it prints this too.
const REMEDY: &str = "It needs full debug information. In Cargo.toml, under [profile.dev], or [profile.release] for a \
    release build, set `debug = true`, `strip = false` and `split-debuginfo = 'off'`; a CARGO_PROFILE_*_DEBUG \
    variable overrides that file. `debug = true` under [profile.dev.package.NAME] does it for one package. \
    On Windows MSVC and macOS, run `layout-tests --rust` instead";

/// Its address at run time and in the symbol table tell where the program was loaded.
static LOAD_ORIGIN: u8 = 1;

/// The result differs for each type, so that no optimiser merges two of these.
#[inline(never)]
fn anchor<T>() -> TypeId {
    typeid::of::<T>()
}

struct Program {
    sections: Sections,
    /// What the loader added to each address.
    shift: u64,
    units: Vec<Arc<Unit>>,
}

/// The unit that describes `T`, and `T` in it.
pub fn find<T>() -> Result<(Arc<Unit>, Id), Error> {
    let address = black_box(anchor::<T> as fn() -> TypeId) as usize;
    find_at(address as u64).map_err(|cause| Error::NoTypeInfo {
        name: type_name::<T>().into(),
        cause: cause.to_string(),
        remedy: REMEDY,
    })
}

fn find_at(address: u64) -> dwarf::Result<(Arc<Unit>, Id)> {
    static PROGRAM: Mutex<Option<Program>> = Mutex::new(None);

    let mut program = PROGRAM.lock().unwrap_or_else(PoisonError::into_inner);
    let program = match &mut *program {
        Some(program) => program,
        unread => unread.insert(Program::read()?),
    };
    let address = address.wrapping_sub(program.shift);
    let holder = |unit: &Arc<Unit>| Some((unit.clone(), *unit.type_arguments.get(&address)?));
    if let Some(found) = program.units.iter().find_map(holder) {
        return Ok(found);
    }
    let unit = Arc::new(program.sections.unit_at(address)?.ok_or("it has no debug information")?);
    let found = holder(&unit).ok_or("its debug information describes no types")?;
    program.units.push(unit);
    Ok(found)
}

impl Program {
    fn read() -> dwarf::Result<Self> {
        let bytes = fs::read(env::current_exe()?)?;
        let file = object::File::parse(&*bytes)?;
        let is_origin = |name: &str| name.contains("layout_tests") && name.contains("LOAD_ORIGIN");
        let origin =
            file.symbols().find(|symbol| symbol.name().is_ok_and(is_origin)).ok_or("it has no symbols")?;
        let shift = (black_box(&raw const LOAD_ORIGIN).addr() as u64).wrapping_sub(origin.address());
        Ok(Self { sections: Sections::load(&file)?, shift, units: Vec::new() })
    }
}
