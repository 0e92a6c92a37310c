/* Allocation that cannot fail: every size is bounded, so running out of memory ends the process. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* All of these return memory that the caller frees. */
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *string_format(const char *format, ...) PRINTF(1, 2);

/* Room for one more in an array of `count` items, which began as NULL and has grown only here. */
__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t count, size_t size);

/* The copy of NULL is NULL. */
char *string_copy(const char *string);

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
