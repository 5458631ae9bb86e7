/* The functions that jemalloc, mimalloc and tcmalloc have beside the standard ones. A row is a name
 * and the fields of struct call_shape in hooks/allocator_calls.c, which say what each argument is.
 * The first row of each allocator tells whether it is there. */
#ifndef RECORD_ALLOCATOR_CALLS_H
#define RECORD_ALLOCATOR_CALLS_H

// clang-format off
#define JEMALLOC_CALLS(X) \
    X(mallocx, .size = 1) \
    X(rallocx, .old = 1, .size = 2) \
    X(xallocx, .old = 1, .size = 2, .result = RESULT_SIZE) \
    X(sallocx, .result = RESULT_ROOM) \
    X(nallocx, .result = RESULT_ROOM) \
    X(dallocx, .old = 1) \
    X(sdallocx, .old = 1)

/* mimalloc has most calls twice: the second takes a heap first. `at` is 1 for that one. */
#define MIMALLOC_HEAP_CALLS(X, prefix, at) \
    X(prefix##malloc, .size = (at) + 1) \
    X(prefix##malloc_small, .size = (at) + 1) \
    X(prefix##malloc_aligned, .size = (at) + 1) \
    X(prefix##malloc_aligned_at, .size = (at) + 1) \
    X(prefix##zalloc, .size = (at) + 1) \
    X(prefix##zalloc_aligned, .size = (at) + 1) \
    X(prefix##zalloc_aligned_at, .size = (at) + 1) \
    X(prefix##mallocn, .count = (at) + 1, .size = (at) + 2) \
    X(prefix##calloc, .count = (at) + 1, .size = (at) + 2) \
    X(prefix##calloc_aligned, .count = (at) + 1, .size = (at) + 2) \
    X(prefix##calloc_aligned_at, .count = (at) + 1, .size = (at) + 2) \
    X(prefix##realloc, .old = (at) + 1, .size = (at) + 2) \
    X(prefix##reallocf, .old = (at) + 1, .size = (at) + 2, .always_frees = true) \
    X(prefix##realloc_aligned, .old = (at) + 1, .size = (at) + 2) \
    X(prefix##realloc_aligned_at, .old = (at) + 1, .size = (at) + 2) \
    X(prefix##rezalloc, .old = (at) + 1, .size = (at) + 2) \
    X(prefix##rezalloc_aligned, .old = (at) + 1, .size = (at) + 2) \
    X(prefix##rezalloc_aligned_at, .old = (at) + 1, .size = (at) + 2) \
    X(prefix##reallocn, .old = (at) + 1, .count = (at) + 2, .size = (at) + 3) \
    X(prefix##recalloc, .old = (at) + 1, .count = (at) + 2, .size = (at) + 3) \
    X(prefix##recalloc_aligned, .old = (at) + 1, .count = (at) + 2, .size = (at) + 3) \
    X(prefix##recalloc_aligned_at, .old = (at) + 1, .count = (at) + 2, .size = (at) + 3) \
    X(prefix##strdup, .result = RESULT_STRING) \
    X(prefix##strndup, .result = RESULT_STRING)

#define MIMALLOC_CALLS(X) \
    MIMALLOC_HEAP_CALLS(X, mi_, 0) \
    MIMALLOC_HEAP_CALLS(X, mi_heap_, 1) \
    X(mi_zalloc_small, .size = 1) \
    X(mi_valloc, .size = 1) \
    X(mi_pvalloc, .size = 1) \
    X(mi_memalign, .size = 2) \
    X(mi_aligned_alloc, .size = 2) \
    X(mi_posix_memalign, .size = 3, .result = RESULT_IN_FIRST) \
    X(mi_expand, .old = 1, .size = 2) \
    X(mi_reallocarray, .old = 1, .count = 2, .size = 3) \
    X(mi_reallocarr, .old = 1, .count = 2, .size = 3, .result = RESULT_IN_FIRST) \
    X(mi_aligned_recalloc, .old = 1, .count = 2, .size = 3) \
    X(mi_aligned_offset_recalloc, .old = 1, .count = 2, .size = 3) \
    X(mi_new, .size = 1) \
    X(mi_new_nothrow, .size = 1) \
    X(mi_new_aligned, .size = 1) \
    X(mi_new_aligned_nothrow, .size = 1) \
    X(mi_new_n, .count = 1, .size = 2) \
    X(mi_new_realloc, .old = 1, .size = 2) \
    X(mi_new_reallocn, .old = 1, .count = 2, .size = 3) \
    X(mi_heap_alloc_new, .size = 2) \
    X(mi_heap_alloc_new_n, .count = 2, .size = 3) \
    X(mi_usable_size, .result = RESULT_ROOM) \
    X(mi_malloc_usable_size, .result = RESULT_ROOM) \
    X(mi_good_size, .result = RESULT_ROOM) \
    X(mi_free, .old = 1) \
    X(mi_cfree, .old = 1) \
    X(mi_free_size, .old = 1) \
    X(mi_free_aligned, .old = 1) \
    X(mi_free_size_aligned, .old = 1) \
    X(mi_heap_destroy, .result = RESULT_HEAP_GONE)

#define TCMALLOC_OPERATORS(X, array) \
    X(tc_new##array, .size = 1) \
    X(tc_new##array##_nothrow, .size = 1) \
    X(tc_new##array##_aligned, .size = 1) \
    X(tc_new##array##_aligned_nothrow, .size = 1) \
    X(tc_delete##array, .old = 1) \
    X(tc_delete##array##_sized, .old = 1) \
    X(tc_delete##array##_nothrow, .old = 1) \
    X(tc_delete##array##_aligned, .old = 1) \
    X(tc_delete##array##_sized_aligned, .old = 1) \
    X(tc_delete##array##_aligned_nothrow, .old = 1)

#define TCMALLOC_CALLS(X) \
    X(tc_malloc, .size = 1) \
    X(tc_malloc_skip_new_handler, .size = 1) \
    X(tc_valloc, .size = 1) \
    X(tc_pvalloc, .size = 1) \
    X(tc_memalign, .size = 2) \
    X(tc_posix_memalign, .size = 3, .result = RESULT_IN_FIRST) \
    X(tc_calloc, .count = 1, .size = 2) \
    X(tc_realloc, .old = 1, .size = 2, .frees_for_zero = true) \
    X(tc_malloc_size, .result = RESULT_ROOM) \
    X(tc_nallocx, .result = RESULT_ROOM) \
    X(tc_free, .old = 1) \
    X(tc_cfree, .old = 1) \
    X(tc_free_sized, .old = 1) \
    TCMALLOC_OPERATORS(X, ) \
    TCMALLOC_OPERATORS(X, array)
// clang-format on

#define ALLOCATOR_CALLS(X) JEMALLOC_CALLS(X) MIMALLOC_CALLS(X) TCMALLOC_CALLS(X)

#define CALL_NUMBER(name, ...) CALL_##name,
enum allocator_call { ALLOCATOR_CALLS(CALL_NUMBER) ALLOCATOR_CALL_COUNT };

#endif
