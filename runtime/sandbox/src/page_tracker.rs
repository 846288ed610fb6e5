//! Learns from the processor which pages of an instance have been written, so that only those need restoring.
//!
//! The memory is made read-only. The first write to a page faults, and the page is noted and made writable. It stays
//! so from run to run, as the next one mostly writes the same pages, and a fault costs as much as restoring twenty.
//! Where this is not available, all pages are restored.

pub use system::Tracker;

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it protects memory, and handles the signal of a fault")]
mod system {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

    use wasmtime::unix::StoreExt;
    use wasmtime::{Memory, Store};

    use crate::restore_memory::BLOCK;

    /// Each splits its memory into dozens of mappings, of which a process may have only so many.
    const MOST: usize = 32;
    static COUNT: AtomicUsize = AtomicUsize::new(0);

    pub struct Tracker(Arc<Pages>);

    struct Pages {
        start: usize,
        is_writable: Box<[AtomicBool]>,
    }

    impl Tracker {
        /// Every page counts as written until [`Tracker::forget`]. The memory must be one that never moves, and outside
        /// a call into the store, only pages that count as written may be written.
        pub fn start<T>(store: &mut Store<T>, memory: Memory) -> Option<Self> {
            // SAFETY: it only reads a setting.
            if unsafe { libc::sysconf(libc::_SC_PAGESIZE) } != BLOCK as libc::c_long {
                return None;
            }
            COUNT
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| (count < MOST).then_some(count + 1))
                .ok()?;
            let is_writable = (0..memory.data_size(&*store) / BLOCK).map(|_| true.into()).collect();
            let pages = Arc::new(Pages { start: memory.data_ptr(&*store).expose_provenance(), is_writable });
            let handled = pages.clone();
            // SAFETY: the handler uses only atomics and one system call, and the kernel gives it valid details.
            unsafe {
                store.set_signal_handler(move |signal, details, _| {
                    signal == libc::SIGSEGV && handled.allow((*details).si_addr().addr())
                })
            };
            Some(Self(pages))
        }

        pub fn is_written(&self, page: usize) -> bool {
            self.0.is_writable[page].load(Ordering::Relaxed)
        }

        /// No page counts as written any more.
        pub fn forget(&self) {
            let all = 0..self.0.is_writable.len();
            if !self.0.protect(all.clone(), false) {
                self.0.protect(all, true);
            }
        }
    }

    impl Drop for Tracker {
        fn drop(&mut self) {
            COUNT.fetch_sub(1, Ordering::Relaxed);
        }
    }

    impl Pages {
        /// Gives `false` for a fault that has another cause.
        fn allow(&self, address: usize) -> bool {
            let page = address.wrapping_sub(self.start) / BLOCK;
            // Making all of it writable needs no new mapping, and so works even when there is none to be had.
            self.is_writable.get(page).is_some_and(|is_writable| !is_writable.load(Ordering::Relaxed))
                && (self.protect(page..page + 1, true) || self.protect(0..self.is_writable.len(), true))
        }

        fn protect(&self, pages: std::ops::Range<usize>, is_writable: bool) -> bool {
            let (start, access) =
                (self.start + pages.start * BLOCK, libc::PROT_READ | if is_writable { libc::PROT_WRITE } else { 0 });
            // SAFETY: these are pages of the guest's memory, which outlasts both the handler and the tracker's use.
            let is_done =
                unsafe { libc::mprotect(std::ptr::with_exposed_provenance_mut(start), pages.len() * BLOCK, access) }
                    == 0;
            if is_done {
                self.is_writable[pages].iter().for_each(|page| page.store(is_writable, Ordering::Relaxed));
            }
            is_done
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub enum Tracker {}

    impl Tracker {
        pub fn start<T>(_: &mut wasmtime::Store<T>, _: wasmtime::Memory) -> Option<Self> {
            None
        }

        pub fn is_written(&self, _: usize) -> bool {
            true
        }

        pub fn forget(&self) {}
    }
}
