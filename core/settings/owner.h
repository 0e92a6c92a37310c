/* Whose a path is, found so that another user's symlink cannot mislead root. */
#pragma once

#include <sys/stat.h>

#include "core/base/error.h"

/*
 * The status of what the path leads to or, if that does not exist, of its nearest parent that does.
 * Fails if the way leads through a symlink that belongs neither to root nor to that same owner.
 */
bool owner_find(const char *path, struct stat *status, struct error *error);

/*
 * For a process that is still root, and has just opened the path: fails unless what it opened is
 * root's own, and is where the path soundly leads. So a swap after owner_find gains nobody
 * anything. For any other user it does nothing.
 */
bool owner_vet(const char *path, int fd, struct error *error);
