/* One thread that compresses files for the hot set. */
#include "serve/press.h"

#include "core/base/cleanup.h"
#include "core/base/ticker.h"
#include "core/base/timing.h"
#include "core/page/compress.h"

#define JOBS_MAX 128

struct job {
	struct view view;
	struct hot_name name;
	struct page *page;
};

struct press {
	struct hot *hot;
	struct ticker *ticker;
	pthread_mutex_t mutex;
	struct job jobs[JOBS_MAX];
	size_t job_count;
};

static void job_free(struct job *job)
{
	view_close(&job->view);
	hot_name_free(&job->name);
	page_release(&job->page);
}

/* The same file, with no body loaded. */
static struct page *page_twin(const struct page *page)
{
	struct page *twin = page_new();

	twin->kind = page->kind;
	twin->identity = page->identity;
	twin->record = page->record;
	twin->record.key = string_copy(page->record.key);
	twin->record.path = string_copy(page->record.path);
	twin->record.headers = (struct fields){0};
	fields_add_all(&twin->record.headers, &page->record.headers);
	list_add_all(&twin->keys, &page->keys);
	return twin;
}

static void job_run(struct hot *hot, const struct job *job)
{
	AUTO(buffer_free) struct buffer plain = {0};
	AUTO(page_release) struct page *twin = page_twin(job->page);
	struct error unreadable;

	if (!page_read_body(job->page, &plain, &unreadable))
		return;

	/* A large file is read from its descriptor, and may have been rewritten meanwhile. */
	struct digest digest = digest_of(buffer_view(&plain));

	if (digest_equal(&digest, &twin->record.extents[ENCODING_IDENTITY].digest))
		page_compress(twin, job->name.accepted, buffer_view(&plain));
	if (twin->bodies[job->name.accepted].data &&
	    twin->record.extents[job->name.accepted].size_bytes <
	            job->view.settings->memory_bytes / 8)
		hot_replace(hot, &job->view, &job->name, job->page, twin);
}

static bool job_take(struct press *press, struct job *job)
{
	LOCKED(&press->mutex);

	if (press->job_count == 0)
		return false;
	*job = press->jobs[--press->job_count];
	return true;
}

static int64_t press_chore(struct ticker *ticker, void *context)
{
	AUTO(job_free) struct job job = {0};
	struct press *press = context;

	(void)ticker;
	if (!job_take(press, &job))
		return FOREVER;
	job_run(press->hot, &job);
	return 0;
}

struct press *press_start(struct hot *hot)
{
	struct press *press = NEW(struct press);

	press->hot = hot;
	pthread_mutex_init(&press->mutex, NULL);
	press->ticker = ticker_start("press", press_chore, press);
	return press;
}

void press_stop(struct press **pointer)
{
	AUTO(pointer_free) struct press *press = TAKE(*pointer);

	if (!press)
		return;
	ticker_stop(&press->ticker);
	for (size_t i = 0; i < press->job_count; i++)
		job_free(&press->jobs[i]);
}

bool press_submit(struct press *press, const struct view *view, const struct hot_name *name,
                  struct page *page)
{
	LOCKED(&press->mutex);

	if (press->job_count == JOBS_MAX)
		return false;
	press->jobs[press->job_count++] =
		(struct job){view_copy(view), hot_name_copy(name), page_hold(page)};
	ticker_wake(press->ticker);
	return true;
}
