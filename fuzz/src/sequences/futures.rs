//! The step that makes a future, and awaits it or another.

use arbitrary::{Result, Unstructured};
use cuda_params::host::Probe;
use pollster::block_on;

use super::{World, pick};
use crate::store::Memory;

impl World {
    pub(super) fn future(&mut self, u: &mut Unstructured) -> Result<()> {
        let stream = u.choose(&self.streams)?;
        let store = pick(u, &mut self.stores)?;
        match (u.int_in_range(0..=5)?, &mut store.memory) {
            (0, _) => {
                block_on(stream.completion()).unwrap();
                // A first query of held work runs none of it.
                assert!(stream.is_idle().unwrap(), "a future resolved before its stream's work");
            }
            (1 | 2, Memory::Pinned(buffer)) => {
                block_on(buffer.completion()).unwrap();
                let probe = Probe::start();
                assert_eq!(buffer.as_mut_slice().unwrap(), *store.model.borrow());
                assert!(!probe.calls().contains(&"cuEventSynchronize"), "a slice waited after its future");
            }
            (1 | 2, Memory::Pitched(buffer)) => self.futures.push(buffer.completion()),
            (3, _) => self.futures.extend(u.choose(&self.events).ok().map(|event| event.completion())),
            (4, _) => self.futures.push(stream.completion()),
            _ => self.futures.pop().into_iter().try_for_each(block_on).unwrap(),
        }
        Ok(())
    }
}
