// The usual case of allocating and of freeing a small block, without a call. In WebAssembly each call also checks the stack
// and the time. QuickJS's own limit on memory is not checked, since the host sets the limit.

// Gives NULL unless an arena has a block to spare.
static force_inline void *take_block(JSRuntime *rt, size_t size) {
    if (size - 1 >= JS_ARENA_MAX_SMALL_SIZE - sizeof(JSMallocBlockHeader))
        return NULL;
    int kind = arena_get_size_index(((size + JS_ARENA_ALIGN - 1) & -JS_ARENA_ALIGN) + sizeof(JSMallocBlockHeader));
    struct list_head *spare = &rt->arena_state.free_arena_list[kind];
    if (unlikely(list_empty(spare)))
        return NULL;
    JSArena *arena = list_entry(spare->next, JSArena, free_link);
    unsigned index = arena->first_free_block, block_size = arena_block_sizes[kind];
    JSMallocBlockHeader *block = arena_get_block(arena, index, block_size);
    arena->first_free_block = block->u.free_next;
    block->u.block_idx = index;
    if (unlikely(++arena->n_used_blocks == arena->n_blocks))
        list_del(&arena->free_link);
    rt->malloc_state.malloc_count++;
    rt->malloc_state.malloc_size += block_size - sizeof(JSMallocBlockHeader) + MALLOC_OVERHEAD;
    return block->user_data;
}

// Gives false for a large block, and for one whose arena would then be released.
static force_inline bool return_block(JSRuntime *rt, void *data) {
    JSMallocBlockHeader *block = container_of(data, JSMallocBlockHeader, user_data);
    unsigned index = block->u.block_idx;
    if (unlikely(index == JS_ARENA_FREE_NIL))
        return false;
    unsigned block_size = arena_block_sizes[block->block_size_idx];
    JSArena *arena = (JSArena *)((uint8_t *)block - (size_t)block_size * index - sizeof(JSArena));
    // The only arena with room is kept when it is empty, or a loop might make and release it at each turn.
    if (unlikely(arena->n_used_blocks == 1 && arena->free_link.next != arena->free_link.prev))
        return false;
    if (unlikely(arena->n_used_blocks-- == arena->n_blocks))
        list_add(&arena->free_link, &rt->arena_state.free_arena_list[block->block_size_idx]);
    block->u.free_next = arena->first_free_block;
    arena->first_free_block = index;
    rt->malloc_state.malloc_count--;
    rt->malloc_state.malloc_size -= block_size - sizeof(JSMallocBlockHeader) + MALLOC_OVERHEAD;
    return true;
}

static force_inline void *allocate(JSContext *ctx, size_t size) {
    void *data = take_block(ctx->rt, size);
    return likely(data) ? data : js_malloc(ctx, size);
}

static force_inline void release(JSRuntime *rt, void *data) {
    if (unlikely(!return_block(rt, data)))
        js_free_rt(rt, data);
}
