/* Opens and reads files without leaving the tree. */
#include "core/page/beneath.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "core/base/cleanup.h"

/* O_NONBLOCK, so that a FIFO in the tree can't hold a thread. It does nothing to a plain file. */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define STEP_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

bool beneath_absent(int code)
{
	return code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG || code == ENXIO;
}

static int step_into(int directory_fd, const char *name, bool create)
{
	int fd = openat(directory_fd, name, STEP_FLAGS);
	struct stat status;

	if (fd < 0 && errno == ENOENT && create &&
	    (mkdirat(directory_fd, name, 0777) == 0 || errno == EEXIST))
		fd = openat(directory_fd, name, STEP_FLAGS);
	if (fd < 0 && errno == ENOTDIR &&
	    fstatat(directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		errno = S_ISLNK(status.st_mode) ? ELOOP : ENOTDIR;
	return fd;
}

int beneath_parent(int directory_fd, const char *path, bool create, const char **name)
{
	AUTO(fd_close) int fd = fcntl(directory_fd, F_DUPFD_CLOEXEC, 0);

	for (const char *slash; fd >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
		AUTO(pointer_free)
		char *part = text_copy((struct text){path, (size_t)(slash - path)});
		int next_fd = step_into(fd, part, create);

		fd_close(&fd);
		fd = next_fd;
	}
	*name = path;
	return fd_take(&fd);
}

int beneath_open(int directory_fd, const char *path, bool cached_only)
{
	struct open_how how = {
		.flags = READ_FLAGS,
		.resolve =
			RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | (cached_only ? RESOLVE_CACHED : 0),
	};
	int fd = (int)syscall(SYS_openat2, directory_fd, path, &how, sizeof(how));

	if (fd >= 0 || beneath_absent(errno))
		return fd;

	/* Whatever else went wrong, a worker will find out. */
	if (cached_only) {
		errno = EAGAIN;
		return -1;
	}

	/* Linux before 5.6 lacks the call, and some containers forbid it. */
	if (errno != ENOSYS && errno != EPERM)
		return -1;

	const char *name;
	AUTO(fd_close) int parent_fd = beneath_parent(directory_fd, path, false, &name);

	return parent_fd < 0 ? -1 : openat(parent_fd, name, READ_FLAGS | O_NOFOLLOW);
}

bool beneath_resolve(const struct tree *tree, const char *path, struct buffer *resolved)
{
	AUTO(pointer_free) char *root = realpath(tree->path, NULL);
	AUTO(pointer_free) char *inside = root ? string_format("%s/%s", root, path) : NULL;
	AUTO(pointer_free) char *real = inside ? realpath(inside, NULL) : NULL;

	if (!real || !text_starts(text_of(real), root) || real[strlen(root)] != '/') {
		errno = real || errno == ELOOP ? ENOENT : errno;
		return false;
	}
	buffer_add_string(resolved, real + strlen(root) + 1);
	return true;
}

ssize_t beneath_read(int fd, char *into, size_t size, uint64_t offset, bool cached_only)
{
	struct iovec space = {into, size};

	if (!cached_only)
		return pread(fd, into, size, (off_t)offset);

	ssize_t count = preadv2(fd, &space, 1, (off_t)offset, RWF_NOWAIT);

	if (count < 0)
		errno = EAGAIN;
	return count;
}
