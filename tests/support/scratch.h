/* Files in the test's scratch directory, which is the current one. */
#pragma once

#include "core/base/file.h"
#include "tests/support/suite.h"

/* Makes the directories above it, and rewrites an existing file in place, as generators do. */
void scratch_write(const char *path, const char *contents);
void scratch_write_bytes(const char *path, struct text contents);
void scratch_append(const char *path, const char *contents);

/* Puts a new file in the old one's place in one step, as rsync and editors do. */
void scratch_replace(const char *path, const char *contents);

const char *scratch_read(const char *path);
struct text scratch_read_bytes(const char *path);

bool scratch_exists(const char *path);
void scratch_make_directory(const char *path);
struct file_identity scratch_identity(const char *path);
void scratch_set_mtime(const char *path, int64_t wall_ns);

/* The absolute form of a path. */
const char *scratch_path(const char *path);

/* An HTML page of exactly this size that compresses well and differs for each seed. */
const char *sample_page(const char *seed, size_t size_bytes);
