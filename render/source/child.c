/* Spawns a command, and reads its three pipes until it ends. */
#include "render/source/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/base/cleanup.h"
#include "core/base/timing.h"

#define READ_BYTES (64 * KIB)
#define COMPLAINTS_KEPT_BYTES 400

/* The command's descriptors 1, 2 and 3 come first, in that order. */
enum watched {
	WATCH_BODY,
	WATCH_COMPLAINTS,
	WATCH_HEADERS,
	PIPE_COUNT,
	WATCH_EXIT = PIPE_COUNT,
	WATCH_CANCEL,
	WATCH_COUNT,
};

struct child {
	pid_t pid;
	bool succeeded;
	struct pollfd watched[WATCH_COUNT]; /* a descriptor is -1 once it has ended */
	int write_ends[PIPE_COUNT];
};

static void close_write_ends(struct child *child)
{
	for (size_t i = 0; i < PIPE_COUNT; i++)
		fd_close(&child->write_ends[i]);
}

/* The shell is reaped only here, so the group's id cannot have passed to another process. */
static void child_end(struct child *child)
{
	if (child->pid > 0 && !child->succeeded)
		kill(-child->pid, SIGKILL);
	while (child->pid > 0 && waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
		continue;

	close_write_ends(child);
	for (size_t i = 0; i <= WATCH_EXIT; i++)
		fd_close(&child->watched[i].fd);
}

static bool open_pipes(struct child *child, struct error *error)
{
	for (size_t i = 0; i < PIPE_COUNT; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_set(error, errno, "cannot make a pipe for the command");
		child->watched[i].fd = ends[0];
		child->write_ends[i] = ends[1];
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
	}
	return true;
}

/* Workers block every signal and the server ignores some. A command expects neither. */
static void attributes_init(posix_spawnattr_t *attributes)
{
	sigset_t none;
	sigset_t all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(attributes);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
	                                             POSIX_SPAWN_SETSIGDEF);
}

static bool spawn(struct child *child, const struct child_job *job, struct error *error)
{
	AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	AUTO(pointer_free)
	char **environment = memory_zeroed(list_count(job->environment) + 1, sizeof(char *));
	char *arguments[] = {"sh", "-c", (char *)job->command, NULL};
	size_t count = 0;

	LIST_EACH(variable, job->environment)
		environment[count++] = (char *)variable;

	attributes_init(&attributes);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < PIPE_COUNT; i++)
		posix_spawn_file_actions_adddup2(&actions, child->write_ends[i], i + 1);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions, PIPE_COUNT + 1);
	posix_spawn_file_actions_addchdir_np(&actions, job->directory);

	pid_t pid;
	int code = posix_spawn(&pid, "/bin/sh", &actions, &attributes, arguments, environment);

	if (code != 0)
		return error_set(error, code, "cannot start the command in %s", job->directory);
	child->pid = pid;
	close_write_ends(child);

	child->watched[WATCH_EXIT].fd = (int)syscall(SYS_pidfd_open, pid, 0);
	return child->watched[WATCH_EXIT].fd >= 0 ||
	       error_set(error, errno, "cannot watch the command");
}

/* Reads what is there now, and stops once it has passed the limit. */
static void drain(struct pollfd *pipe, struct buffer *into, size_t max_bytes)
{
	while (pipe->fd >= 0 && into->size <= max_bytes) {
		ssize_t count = read(pipe->fd, buffer_reserve(into, READ_BYTES), READ_BYTES);

		buffer_resize(into, into->size + (size_t)MAX(count, 0));
		if (count < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (count <= 0)
			fd_close(&pipe->fd);
	}
}

static void keep_last(struct buffer *buffer, size_t count)
{
	if (buffer->size <= count)
		return;
	memmove(buffer->data, buffer->data + buffer->size - count, count);
	buffer_resize(buffer, count);
}

static bool drain_all(struct child *child, const struct child_job *job, struct child_output *output,
                      struct error *error)
{
	drain(&child->watched[WATCH_BODY], &output->body, job->max_body_bytes);
	drain(&child->watched[WATCH_HEADERS], &output->headers, CHILD_HEADERS_MAX_BYTES);
	drain(&child->watched[WATCH_COMPLAINTS], &output->complaints, READ_BYTES);
	keep_last(&output->complaints, COMPLAINTS_KEPT_BYTES);

	if (output->body.size > job->max_body_bytes)
		return error_set(error, 0, "the command wrote more than max-page-size, %s",
		                 size_spell(job->max_body_bytes).text);
	if (output->headers.size > CHILD_HEADERS_MAX_BYTES)
		return error_set(error, 0, "the command wrote more than %s of headers",
		                 size_spell(CHILD_HEADERS_MAX_BYTES).text);
	return true;
}

static bool exited_well(struct child *child, struct error *error)
{
	siginfo_t end = {0};

	fd_close(&child->watched[WATCH_EXIT].fd);
	if (waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT) < 0)
		return error_set(error, errno, "cannot learn how the command ended");
	if (end.si_code != CLD_EXITED)
		return error_set(error, 0, "the command was killed by signal %d", end.si_status);
	if (end.si_status != 0)
		return error_set(error, 0, "the command exited with status %d", end.si_status);
	return true;
}

/* Something that the command left running may hold the other two pipes for ever. */
static bool collect(struct child *child, const struct child_job *job, const struct sink *sink,
                    struct child_output *output, struct error *error)
{
	while (child->watched[WATCH_BODY].fd >= 0 || child->watched[WATCH_EXIT].fd >= 0) {
		int left_ms = sink_time_left_ms(sink);

		if (left_ms == 0)
			return error_set(error, ETIMEDOUT, "the command did not end in time");
		if (poll(child->watched, WATCH_COUNT, left_ms) < 0 && errno != EINTR)
			return error_set(error, errno, "cannot wait for the command");
		if (child->watched[WATCH_CANCEL].revents)
			return error_set(error, ECANCELED, "the command was stopped");
		if (!drain_all(child, job, output, error))
			return false;
		if (child->watched[WATCH_EXIT].revents && !exited_well(child, error))
			return false;
	}
	return drain_all(child, job, output, error);
}

static void quote_complaints(const struct child_output *output, struct error *error)
{
	struct text complaints = text_trim(buffer_view(&output->complaints));
	struct error cause = *error;

	if (complaints.size == 0)
		return;
	error_describe(error, 0, false, "%s: %.*s", cause.message, TEXT_ARGS(complaints));
	error->code = cause.code;
}

bool child_run(const struct child_job *job, const struct sink *sink, struct child_output *output,
               struct error *error)
{
	AUTO(child_end) struct child child = {.write_ends = {-1, -1, -1}};

	for (size_t i = 0; i < WATCH_COUNT; i++)
		child.watched[i] = (struct pollfd){.fd = -1, .events = POLLIN};
	child.watched[WATCH_CANCEL].fd = sink->cancel_fd;

	child.succeeded = open_pipes(&child, error) && spawn(&child, job, error) &&
	                  collect(&child, job, sink, output, error);
	if (!child.succeeded)
		quote_complaints(output, error);
	return child.succeeded;
}

void child_output_free(struct child_output *output)
{
	buffer_free(&output->body);
	buffer_free(&output->complaints);
	buffer_free(&output->headers);
}
