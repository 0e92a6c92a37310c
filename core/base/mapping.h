/* A shared mapping of a file that someone else may truncate, as `cp` does to what it overwrites. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * NULL, with errno set, if it fails. Where touching the memory would kill the process with SIGBUS,
 * the whole of it turns into zeros of this process's own instead. Any thread.
 */
void *mapping_open(int fd, size_t size_bytes, bool writable);
void mapping_close(void *memory, size_t size_bytes);
