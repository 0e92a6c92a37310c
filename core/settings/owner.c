/* Walks a path one part at a time, by descriptors, and notes who placed each symlink on it. */
#include "core/settings/owner.h"

#include <fcntl.h>
#include <limits.h>

#include "core/base/buffer.h"
#include "core/base/cleanup.h"
#include "core/base/file.h"

#define LINKS_MAX 40 /* as the kernel has it */

struct walk {
	int fd; /* the furthest that it got */
	bool stopped;
	size_t link_count;
	uid_t link_owners[LINKS_MAX];
};

static void walk_close(struct walk *walk)
{
	fd_close(&walk->fd);
}

static bool walk_path(struct walk *walk, struct text path);

static bool follow_link(struct walk *walk, int link_fd, uid_t owner)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(link_fd, "", target, sizeof(target));

	if (size < 0)
		return false;
	if (walk->link_count == LINKS_MAX) {
		errno = ELOOP;
		return false;
	}
	walk->link_owners[walk->link_count++] = owner;
	return walk_path(walk, (struct text){target, (size_t)size});
}

static bool walk_part(struct walk *walk, const char *name)
{
	AUTO(fd_close) int fd = openat(walk->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0) {
		walk->stopped = true;
		return errno == ENOENT;
	}
	if (fstat(fd, &status) < 0)
		return false;
	if (S_ISLNK(status.st_mode))
		return follow_link(walk, fd, status.st_uid);

	fd_close(&walk->fd);
	walk->fd = fd_take(&fd);
	return true;
}

/* Sets errno when it fails. */
static bool walk_path(struct walk *walk, struct text path)
{
	if (!walk_part(walk, text_starts(path, "/") ? "/" : "."))
		return false;

	while (path.size > 0 && !walk->stopped) {
		AUTO(pointer_free) char *name = text_copy(text_cut(&path, '/'));

		if (*name && !walk_part(walk, name))
			return false;
	}
	return true;
}

bool owner_find(const char *path, struct stat *status, struct error *error)
{
	AUTO(walk_close) struct walk walk = {.fd = AT_FDCWD};

	if (!walk_path(&walk, text_of(path)) || fstat(walk.fd, status) < 0)
		return error_set(error, errno, "cannot open %s", path);

	for (size_t i = 0; i < walk.link_count; i++)
		if (walk.link_owners[i] != 0 && walk.link_owners[i] != status->st_uid)
			return error_set(
				error, 0,
				"%s leads through a symlink of user %u to a file of user %u, "
				"so root will not follow it; run vpcache as one of them",
				path, walk.link_owners[i], status->st_uid);
	return true;
}

bool owner_vet(const char *path, int fd, struct error *error)
{
	struct stat opened;
	struct stat found;

	if (geteuid() != 0)
		return true;
	if (fstat(fd, &opened) < 0)
		return error_set(error, errno, "cannot open %s", path);
	if (!owner_find(path, &found, error))
		return false;

	/* A pipe from the shell has no path to lead to it. */
	bool same = S_ISFIFO(opened.st_mode) || file_is_same(&opened, &found);

	return (same && opened.st_uid == 0) ||
	       error_set(error, 0, "%s was swapped, or is no longer root's; start vpcache again",
	                 path);
}
