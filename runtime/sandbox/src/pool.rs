//! Instances between runs. Restoring one is several times cheaper than making one.

use parking_lot::Mutex;

use crate::image::Image;
use crate::instance::Instance;

const MAX_IDLE: usize = 8;

#[derive(Default)]
pub struct Pool(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    restored: Vec<Instance>,
    used: Vec<Instance>,
    is_restoring: bool,
}

impl Pool {
    /// An instance whose memory is the image.
    pub fn take(&self, image: &Image) -> Option<Instance> {
        let restored = self.0.lock().restored.pop();
        restored.or_else(|| self.restore_one(image))
    }

    fn restore_one(&self, image: &Image) -> Option<Instance> {
        let mut instance = self.0.lock().used.pop()?;
        instance.restore(image).ok().map(|()| instance)
    }

    /// Gives `true` if the caller should have [`Pool::restore_all`] run.
    pub fn put_back(&self, instance: Instance, image: &Image) -> bool {
        // Memory cannot shrink, so an instance that grew is let go.
        if !instance.fits(image) {
            return false;
        }
        let mut shelves = self.0.lock();
        if shelves.restored.len() + shelves.used.len() < MAX_IDLE {
            shelves.used.push(instance);
        }
        !std::mem::replace(&mut shelves.is_restoring, true)
    }

    pub fn restore_all(&self, image: &Image) {
        self.0.lock().is_restoring = false;
        while let Some(instance) = self.restore_one(image) {
            self.0.lock().restored.push(instance);
        }
    }
}
