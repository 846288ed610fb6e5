//! Instances between runs. Restoring one is several times cheaper than making one.

use parking_lot::Mutex;

use crate::instance::Instance;
use crate::restore_memory::Image;

pub struct Pool {
    idle: Mutex<Idle>,
    max_idle: usize,
    /// How much more memory than the image one instance may keep.
    max_growth: usize,
}

#[derive(Default)]
struct Idle {
    restored: Vec<Instance>,
    used: Vec<Instance>,
    /// Memory cannot shrink, so one that grew is let go. That takes time, which its caller need not wait for.
    grown: Option<Instance>,
    /// But new pages are slow to get, so one is restored and kept for as long as each run needs what it has added.
    roomy: Option<Instance>,
    is_tidying: bool,
}

impl Pool {
    pub fn new(max_idle: usize, max_growth: usize) -> Self {
        Self { idle: Mutex::default(), max_idle, max_growth }
    }

    /// An instance whose memory is the image, and zeros after that.
    pub fn take(&self, image: &Image) -> Option<Instance> {
        // Its memory counts against the next run.
        self.settle_grown(image);
        let mut idle = self.idle.lock();
        let restored = idle.roomy.take().or_else(|| idle.restored.pop());
        drop(idle);
        restored.or_else(|| self.restore_one(image))
    }

    fn restore_one(&self, image: &Image) -> Option<Instance> {
        let mut instance = self.idle.lock().used.pop()?;
        instance.restore(image).ok().map(|()| instance)
    }

    /// Gives `true` if it was let go.
    fn settle_grown(&self, image: &Image) -> bool {
        let Some(mut grown) = self.idle.lock().grown.take() else { return false };
        let is_kept =
            grown.growth(image) <= self.max_growth && grown.clear_growth(image) && grown.restore(image).is_ok();
        let _dropped = is_kept.then(|| self.idle.lock().roomy.replace(grown));
        !is_kept
    }

    /// Takes an instance whose memory is the image.
    pub fn add(&self, instance: Instance) {
        self.idle.lock().restored.push(instance);
    }

    /// Gives `true` if the caller should have [`Pool::tidy`] run.
    pub fn put_back(&self, instance: Instance, image: &Image) -> bool {
        let mut idle = self.idle.lock();
        let _dropped = match instance.growth(image) {
            1.. => idle.grown.replace(instance),
            0 if idle.restored.len() + idle.used.len() >= self.max_idle => Some(instance),
            0 => {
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
        self.idle.lock().is_tidying = false;
        while let Some(instance) = self.restore_one(image) {
            self.add(instance);
        }
        self.settle_grown(image) && self.idle.lock().restored.is_empty()
    }
}
