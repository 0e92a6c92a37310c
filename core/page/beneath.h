/*
 * Opens and reads files without leaving the tree. Each call sets errno when it fails; with
 * `cached_only`, EAGAIN means that the kernel would have had to wait for the disk.
 */
#pragma once

#include "core/tree/tree.h"

/* Opens a file to read. It follows no symlink, and fails with ELOOP where there is one. */
int beneath_open(int directory_fd, const char *path, bool cached_only);

/* Opens the directory that holds the path's last part, likewise, and makes it if `create`. */
int beneath_parent(int directory_fd, const char *path, bool create, const char **name);

/* Adds where a path with symlinks leads. It fails with ENOENT if that is outside the tree. */
bool beneath_resolve(const struct tree *tree, const char *path, struct buffer *resolved);

/* Reads up to `size` bytes. Fewer may mean the file's end, or the end of what is cached. */
ssize_t beneath_read(int fd, char *into, size_t size, uint64_t offset, bool cached_only);

/* Whether errno says that the path names nothing. */
bool beneath_absent(int code);
