//! Gives Rust the heap that QuickJS uses, so that the memory holds one heap and not two.

use std::alloc::{GlobalAlloc, Layout};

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
