//! Instances between runs. Restoring one is several times cheaper than making one.

use parking_lot::Mutex;

use crate::instance::Instance;
use crate::restore_memory::Image;

const MAX_IDLE: usize = 8;

#[derive(Default)]
pub struct Pool(Mutex<Idle>);

#[derive(Default)]
struct Idle {
    restored: Vec<Instance>,
    used: Vec<Instance>,
    /// Memory cannot shrink, so one that grew is let go. That takes time, which its caller need not wait for.
    grown: Option<Instance>,
    is_tidying: bool,
}

impl Pool {
    /// An instance whose memory is the image.
    pub fn take(&self, image: &Image) -> Option<Instance> {
        // Its memory counts against the next run.
        let grown = self.0.lock().grown.take();
        drop(grown);
        let restored = self.0.lock().restored.pop();
        restored.or_else(|| self.restore_one(image))
    }

    fn restore_one(&self, image: &Image) -> Option<Instance> {
        let mut instance = self.0.lock().used.pop()?;
        instance.restore(image).ok().map(|()| instance)
    }

    /// Takes an instance whose memory is the image.
    pub fn add(&self, instance: Instance) {
        self.0.lock().restored.push(instance);
    }

    /// Gives `true` if the caller should have [`Pool::tidy`] run.
    pub fn put_back(&self, instance: Instance, image: &Image) -> bool {
        let mut idle = self.0.lock();
        let _dropped = match instance.fits(image) {
            false => idle.grown.replace(instance),
            true if idle.restored.len() + idle.used.len() >= MAX_IDLE => Some(instance),
            true => {
                idle.used.push(instance);
                None
            }
        };
        let is_first = !std::mem::replace(&mut idle.is_tidying, true);
        drop(idle);
        is_first
    }

    /// Gives `true` if an instance was let go, and none is left for the next run.
    pub fn tidy(&self, image: &Image) -> bool {
        self.0.lock().is_tidying = false;
        while let Some(instance) = self.restore_one(image) {
            self.add(instance);
        }
        let grown = self.0.lock().grown.take();
        grown.is_some() && self.0.lock().restored.is_empty()
    }
}
