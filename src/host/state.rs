//! Everything that the back end knows, behind one lock.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::Answer;
use super::objects::Objects;
use super::probe::fault;
use super::queue::{Queue, TaskId};
use super::records::{
    Allocation, Array, Context, Event, Graph, Import, Primary, References, Stream, Texture,
};
use super::semaphore::Semaphore;
use crate::raw::*;

pub(super) struct State {
    pub primary: Primary,
    pub contexts: Objects<Context>,
    /// By address.
    pub allocations: Objects<Allocation>,
    pub arrays: Objects<Array>,
    pub mipmaps: Objects<Vec<CUarray>>,
    pub textures: Objects<Texture>,
    pub surfaces: Objects<Texture>,
    pub streams: Objects<Stream>,
    pub events: Objects<Event>,
    pub graphs: Objects<Graph>,
    pub graph_execs: Objects<Graph>,
    pub user_objects: Objects<References>,
    pub imports: Objects<Import>,
    pub semaphores: Objects<Semaphore>,
    pub queue: Queue,
    /// The task that the running call blocks for before it returns.
    pub awaited: Option<TaskId>,
    /// What the running call does once that task has run.
    pub afterwards: Option<Afterwards>,
}

pub(super) type Afterwards = Box<dyn FnOnce(&mut State) -> Answer + Send>;

impl State {
    pub fn lock() -> MutexGuard<'static, Self> {
        static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
            Mutex::new(State {
                primary: Primary::default(),
                contexts: Objects::new("context", CUDA_ERROR_INVALID_CONTEXT),
                allocations: Objects::new("allocation", CUDA_ERROR_INVALID_VALUE),
                arrays: Objects::new("array", CUDA_ERROR_INVALID_HANDLE),
                mipmaps: Objects::new("mipmapped array", CUDA_ERROR_INVALID_HANDLE),
                textures: Objects::new("texture", CUDA_ERROR_INVALID_VALUE),
                surfaces: Objects::new("surface", CUDA_ERROR_INVALID_VALUE),
                streams: Objects::new("stream", CUDA_ERROR_INVALID_HANDLE),
                events: Objects::new("event", CUDA_ERROR_INVALID_HANDLE),
                graphs: Objects::new("graph", CUDA_ERROR_INVALID_VALUE),
                graph_execs: Objects::new("executable graph", CUDA_ERROR_INVALID_VALUE),
                user_objects: Objects::new("user object", CUDA_ERROR_INVALID_VALUE),
                imports: Objects::new("imported memory", CUDA_ERROR_INVALID_HANDLE),
                semaphores: Objects::new("semaphore", CUDA_ERROR_INVALID_HANDLE),
                queue: Queue::default(),
                awaited: None,
                afterwards: None,
            })
        });
        STATE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call after work may have run. Drops the allocations whose free a stream has reached, and says
    /// whether work has met freed memory.
    pub fn settle(&mut self) -> bool {
        while let Some(address) = self.queue.released.pop() {
            self.allocations.live.remove(&address);
            self.report_dangling_textures();
        }
        self.queue.take_failure()
    }

    /// Call after freeing memory. Reports each texture or surface once.
    pub fn report_dangling_textures(&mut self) {
        for objects in [&mut self.textures, &mut self.surfaces] {
            for (handle, texture) in &mut objects.live {
                if texture.value.memory.take_if(|memory| memory.strong_count() == 0).is_some() {
                    fault(format_args!("memory was freed under live {} {handle:#x}", objects.kind));
                }
            }
        }
    }
}
