//! Gives Rust the heap that QuickJS uses, so that the memory holds one heap and not two.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

/// What the C library's `malloc` guarantees, and more than any type here asks for.
const ALIGNMENT: usize = 16;

unsafe extern "C" {
    fn malloc(size: usize) -> *mut u8;
    fn realloc(block: *mut u8, size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

struct Malloc;

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

// SAFETY: the C functions meet the contract for every alignment that is not refused.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size may be asked for.
        if layout.align() <= ALIGNMENT { unsafe { malloc(layout.size()) } } else { std::ptr::null_mut() }
    }

    unsafe fn realloc(&self, block: *mut u8, _: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from `alloc`.
        unsafe { realloc(block, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block came from `alloc`.
        unsafe { free(block) }
    }
}

const WASM_PAGE: usize = 64 << 10;

thread_local! {
    /// Where the heap ends, once it has grown.
    static HEAP_END: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Grows the heap for `malloc`. The C library's own would skip the memory that the host has kept from an earlier run.
#[unsafe(no_mangle)]
extern "C" fn sbrk(bytes: usize) -> usize {
    use std::arch::wasm32::{memory_grow, memory_size};
    let start = HEAP_END.get().unwrap_or(memory_size(0) * WASM_PAGE);
    let lacking = (start / WASM_PAGE + bytes.div_ceil(WASM_PAGE)).saturating_sub(memory_size(0));
    if lacking > 0 && memory_grow(0, lacking) == usize::MAX {
        return usize::MAX;
    }
    HEAP_END.set(Some(start + bytes));
    start
}

const SLAB_BYTES: usize = 2 << 10;

thread_local! {
    /// What is left of the latest slab.
    static SLAB: Cell<(*mut u8, usize)> = const { Cell::new((std::ptr::null_mut(), 0)) };
}

/// A copy that lasts as long as the run. It costs much less than an allocation that could be freed.
pub fn keep<T: Copy>(items: &[T]) -> &'static [T] {
    let (bytes, (mut start, mut left)) = (size_of_val(items).next_multiple_of(8), SLAB.get());
    if bytes > left || start.is_null() {
        left = bytes.max(SLAB_BYTES);
        start = Vec::<u64>::with_capacity(left / 8).leak().as_mut_ptr().cast();
    }
    // SAFETY: the slab has room, is aligned for any type here, and no part of it is given out twice.
    unsafe {
        SLAB.set((start.add(bytes), left - bytes));
        items.iter().enumerate().for_each(|(index, item)| start.cast::<T>().add(index).write(*item));
        std::slice::from_raw_parts(start.cast(), items.len())
    }
}
