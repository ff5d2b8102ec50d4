//! One case over one route, in the ways that are timed.

use std::hint::black_box;

use cuda_params::{Pitched, Stream, Strided, StridedMut, View, ViewMut};

use crate::case::{Case, for_element};
use crate::common::Outcome;
use crate::common::flat::Flat;
use crate::common::memory::Memory;

/// Which end is strided, and where it lives. The other end is packed, on the device.
#[derive(Clone, Copy, PartialEq)]
pub struct Route {
    pub name: &'static str,
    pub is_on_device: bool,
    pub writes_strided: bool,
}

pub const ROUTES: [Route; 4] = [
    Route { name: "d2d", is_on_device: true, writes_strided: false },
    Route { name: "d2d-scatter", is_on_device: true, writes_strided: true },
    Route { name: "h2d", is_on_device: false, writes_strided: false },
    Route { name: "d2h", is_on_device: false, writes_strided: true },
];

#[derive(Clone, Copy)]
pub enum Action {
    Copy,
    Flat,
    /// `Context::plan` alone.
    Plan,
}

/// Carries out an action so many times, and waits. Copies within the device are queued, and waited for once.
pub type Copies<'a> = Box<dyn FnMut(Action, usize) -> Outcome + 'a>;

/// What every case is run with.
pub struct Rig {
    pub stream: Stream,
    /// Once its handle is known, a stream records an event after each copy of ours. So the raw calls have their own.
    pub raw_stream: Stream,
    pub memory: Memory,
}

impl Rig {
    pub fn copies(&mut self, case: &Case, route: Route) -> Outcome<Copies<'_>> {
        for_element!(case.element_bytes, typed(self, case, route)).expect("a case's element has a type")
    }
}

fn typed<'a, const BYTES: usize>(rig: &'a mut Rig, case: &Case, route: Route) -> Outcome<Copies<'a>> {
    let Rig { stream, raw_stream, memory } = rig;
    let flat = Flat::new(memory, route.name, case.bytes);
    let Memory { context, host_src, host_dst, device_src, device_dst, .. } = memory;
    // A flat view of the first `$bytes` of `$data`, as elements.
    macro_rules! row {
        ($view:ident, $data:expr, $bytes:expr) => {
            $view::<[u8; BYTES], _>::with_layout($data, 0, Pitched::packed(BYTES, $bytes / BYTES)?)?
        };
    }
    macro_rules! strided {
        ($strided:ident, $view:ident, $data:expr) => {
            $strided::new(row!($view, $data, case.end_bytes), case.offset, &case.shape, &case.strides)?
        };
    }
    macro_rules! copies {
        ($src:expr, $dst:expr, $target:ident) => {{
            let (src, mut dst) = ($src, $dst);
            Box::new(move |action, calls| {
                for _ in 0..calls {
                    match action {
                        Action::Copy => $target.copy(src, &mut dst)?,
                        Action::Flat if route.is_on_device => flat.queue(raw_stream)?,
                        Action::Flat => flat.run()?,
                        Action::Plan => drop(black_box(context.plan(black_box(src), black_box(&mut dst))?)),
                    }
                }
                match action {
                    Action::Copy if route.is_on_device => stream.synchronize()?,
                    Action::Flat if route.is_on_device => raw_stream.synchronize()?,
                    _ => {}
                }
                Ok(())
            })
        }};
    }
    let packed_src = row!(View, &*device_src, case.bytes);
    let bytes = case.bytes;
    Ok(match (route.is_on_device, route.writes_strided) {
        (true, false) => {
            copies!(strided!(Strided, View, &*device_src), row!(ViewMut, device_dst, bytes), stream)
        }
        (true, true) => copies!(packed_src, strided!(StridedMut, ViewMut, device_dst), stream),
        (false, false) => {
            copies!(strided!(Strided, View, host_src.get()), row!(ViewMut, device_dst, bytes), context)
        }
        (false, true) => copies!(packed_src, strided!(StridedMut, ViewMut, host_dst.get_mut()), context),
    })
}
