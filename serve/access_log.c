/* Buffers the access log's lines, off the hit path. */
#include "serve/access_log.h"

#include <fcntl.h>

#include "core/base/cleanup.h"
#include "core/base/ticker.h"
#include "core/base/timing.h"

#define FLUSH_EVERY_NS (200 * MILLISECOND)
#define FLUSH_AT_BYTES (128 * KIB)
#define PENDING_MAX_BYTES (2 * MIB)

struct pending {
	pthread_mutex_t mutex;
	struct buffer lines;
	char gap[128];
};

struct access_log {
	struct pending loops[THREADS_MAX];
	struct counters *counters;
	struct ticker *ticker;
	pthread_mutex_t writing;
	int fd;

	/* Tells of dropped lines. The writer is stuck then, and stderr may be stuck with it. */
	struct ticker *warner;
	atomic_bool warning_due;
};

static struct buffer pending_take(struct pending *pending)
{
	LOCKED(&pending->mutex);
	struct buffer lines = pending->lines;

	pending->lines = (struct buffer){0};
	return lines;
}

/* The caller holds `writing`. */
static void log_flush(struct access_log *log)
{
	for (size_t i = 0; i < THREADS_MAX; i++) {
		AUTO(buffer_free) struct buffer lines = pending_take(&log->loops[i]);
		struct error error;

		if (log->fd >= 0 && !file_write_all(log->fd, buffer_view(&lines))) {
			error_describe(&error, errno, false, "cannot write to the access log");
			counters_trouble(log->counters, TROUBLE_LOG, "%s", error.message);
		}
	}
}

static int64_t log_chore(struct ticker *ticker, void *context)
{
	struct access_log *log = context;
	LOCKED(&log->writing);

	(void)ticker;
	log_flush(log);
	return log->fd < 0 ? FOREVER : FLUSH_EVERY_NS;
}

static int64_t warn_chore(struct ticker *ticker, void *context)
{
	struct access_log *log = context;

	(void)ticker;
	if (atomic_exchange(&log->warning_due, false))
		counters_trouble(log->counters, TROUBLE_LOG,
		                 "the access log is not keeping up, so lines are dropped; check "
		                 "its disk or its reader");
	return FOREVER;
}

struct access_log *access_log_start(struct counters *counters)
{
	struct access_log *log = NEW(struct access_log);

	for (size_t i = 0; i < THREADS_MAX; i++)
		pthread_mutex_init(&log->loops[i].mutex, NULL);
	pthread_mutex_init(&log->writing, NULL);
	log->counters = counters;
	log->fd = -1;
	log->ticker = ticker_start("access-log", log_chore, log);
	log->warner = ticker_start("log-warner", warn_chore, log);
	return log;
}

void access_log_stop(struct access_log **pointer)
{
	AUTO(pointer_free) struct access_log *log = TAKE(*pointer);

	if (!log)
		return;
	ticker_stop(&log->warner);
	ticker_stop(&log->ticker);
	log_flush(log);
	fd_close(&log->fd);
}

bool access_log_open(const char *path, int *fd, struct error *error)
{
	*fd = -1;
	if (!path)
		return true;

	*fd = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
	                             : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
	return *fd >= 0 || error_set(error, errno, "cannot open the access log %s", path);
}

void access_log_use(struct access_log *log, int fd)
{
	LOCKED(&log->writing);

	log_flush(log);
	fd_close(&log->fd);
	log->fd = fd;
	ticker_wake(log->ticker);
}

void access_log_add(struct access_log *log, size_t loop, struct text line)
{
	struct buffer *lines = &log->loops[loop].lines;
	LOCKED(&log->loops[loop].mutex);

	if (lines->size >= PENDING_MAX_BYTES) {
		/*
		 * The warning counts one line, and those that come while it is due are counted
		 * here.
		 */
		if (atomic_exchange(&log->warning_due, true))
			log->counters->troubles[TROUBLE_LOG]++;
		else
			ticker_wake(log->warner);
		return;
	}
	if (lines->size < FLUSH_AT_BYTES && lines->size + line.size >= FLUSH_AT_BYTES)
		ticker_wake(log->ticker);
	buffer_add(lines, line);
}
