/* Lists records shard by shard, and the visible tree depth first. */
#include "core/page/walk.h"

#include <fcntl.h>

#include "core/base/cleanup.h"
#include "core/page/beneath.h"
#include "core/page/load.h"
#include "core/page/place.h"

struct walk {
	const struct tree *tree;
	walk_visit *visit;
	void *context;
	bool stopped;
	struct error *error;
};

static bool record_visit(struct walk *walk, const char *path)
{
	AUTO(page_release) struct page *page = NULL;
	enum finding finding = page_load_record(walk->tree, path, &page, walk->error);
	struct stat body;

	if (finding != FOUND_PAGE)
		return finding != FOUND_ERROR;

	/* The path is only as good as the record's checksum, and it is about to be acted on. */
	struct text file = text_of(page->record.path);
	size_t hidden = text_starts(file, HIDDEN_START) ? strlen(HIDDEN_START) : 0;

	if (!place_is_public(text_from(file, hidden)))
		return true;

	bool present = fstatat(walk->tree->root_fd, file.data, &body, AT_SYMLINK_NOFOLLOW) == 0;

	if (!present && !beneath_absent(errno))
		return error_set(walk->error, errno, "cannot read %s", file.data);
	walk->stopped =
		!walk->visit(page, !present || !page_bind(walk->tree, page, &body), walk->context);
	return true;
}

static bool shard_walk(struct walk *walk, unsigned shard)
{
	AUTO(pointer_free) char *path = string_format(RECORDS_NAME "/%02x", shard);
	int state_fd = walk->tree->state_fd;
	AUTO(directory_close) DIR *directory = state_fd < 0 ? NULL : directory_open(state_fd, path);

	if (!directory)
		return state_fd < 0 || errno == ENOENT ||
		       error_set(walk->error, errno, "cannot list %s/" STATE_NAME "/%s",
		                 walk->tree->path, path);

	for (struct dirent *entry; !walk->stopped && (entry = directory_next(directory));) {
		AUTO(pointer_free) char *record = string_format("%s/%s", path, entry->d_name);

		if (!record_visit(walk, record))
			return false;
	}
	return true;
}

static bool file_visit(struct walk *walk, const char *file)
{
	AUTO(buffer_free) struct buffer record = {0};
	struct stat status;

	place_record(file, &record);
	if (walk->tree->state_fd >= 0 && faccessat(walk->tree->state_fd, record.data, F_OK, 0) == 0)
		return true;
	if ((walk->tree->state_fd >= 0 && errno != ENOENT) ||
	    fstatat(walk->tree->root_fd, file, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT || error_set(walk->error, errno, "cannot read %s", file);

	AUTO(page_release) struct page *page = page_from_file(file, &status);

	walk->stopped = !walk->visit(page, false, walk->context);
	return true;
}

/* `path` is empty or ends in a slash. The limit on a place's length bounds the depth. */
static bool directory_walk(struct walk *walk, const char *path)
{
	AUTO(directory_close)
	DIR *directory = directory_open(walk->tree->root_fd, *path ? path : ".");

	if (!directory)
		return errno == ENOENT ||
		       error_set(walk->error, errno, "cannot list %s/%s", walk->tree->path, path);

	for (struct dirent *entry; !walk->stopped && (entry = directory_next(directory));) {
		bool deeper = entry->d_type == DT_DIR;
		AUTO(pointer_free)
		char *inside = string_format("%s%s%s", path, entry->d_name, deeper ? "/" : "");

		if (!place_is_public(text_of(inside)))
			continue;
		if (deeper && !directory_walk(walk, inside))
			return false;
		if (entry->d_type == DT_REG && !file_visit(walk, inside))
			return false;
	}
	return true;
}

bool walk_shard(const struct view *view, unsigned shard, walk_visit *visit, void *context,
                struct error *error)
{
	struct walk walk = {view->tree, visit, context, false, error};

	return shard_walk(&walk, shard);
}

bool walk_placed(const struct view *view, walk_visit *visit, void *context, struct error *error)
{
	struct walk walk = {view->tree, visit, context, false, error};

	return directory_walk(&walk, "");
}

bool walk_all(const struct view *view, walk_visit *visit, void *context, struct error *error)
{
	struct walk walk = {view->tree, visit, context, false, error};

	for (unsigned shard = 0; shard < WALK_SHARDS && !walk.stopped; shard++)
		if (!shard_walk(&walk, shard))
			return false;
	return walk.stopped || directory_walk(&walk, "");
}
