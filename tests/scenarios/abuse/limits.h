/* Tries a limit just under and just over, in processes whose memory is capped. */
#pragma once

#include <sys/resource.h>

#include "tests/support/scenario.h"

#define MEMORY_CAP_BYTES (128 * MIB)

/* The figures are the manual's, not the code's constants, so that the two cannot drift apart. */
struct limit {
	const char *name;
	const char *(*attempt)(size_t amount); /* NULL if it was taken, else what was said */
	size_t under;
	size_t over;
	const char *refusal;
};

#define limits_try(limits) HERE(limits_check(limits, COUNT_OF(limits)))

/* The refusal comes first, so that what follows shows that it broke nothing. */
static inline void limits_check(const struct limit *limits, size_t count)
{
	for (const struct limit *limit = limits; limit < limits + count; limit++) {
		const char *said = limit->attempt(limit->over);

		if (!said || !strstr(said, limit->refusal))
			test_fail("%s: %zu should be refused with \"%s\", but: %.500s", limit->name,
			          limit->over, limit->refusal, said ? said : "it was taken");

		said = limit->attempt(limit->under);
		if (said)
			test_fail("%s: %zu should be taken, but: %.500s", limit->name, limit->under,
			          said);
	}
}

/* A sanitizer's shadow memory would pass any cap. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

static inline void memory_cap(void)
{
#ifndef SANITIZED
	if (setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_CAP_BYTES, MEMORY_CAP_BYTES}) < 0)
		abort();
#endif
}

/* Stacks count against the cap, so the number of threads must not follow the machine. */
#define capped_server(yaml) server_start(formatted("threads: 2\n%s", yaml), .prepare = memory_cap)

#define capped_run(...) capped_run_words(WORDS(__VA_ARGS__))

static inline const struct process *capped_run_words(const char *const *arguments)
{
	return process_finish(
		process_start(vpcache_binary(), .arguments = arguments, .prepare = memory_cap));
}

static inline const char *complaint_of(const struct process *process)
{
	return process->status == 0 ? NULL : formatted("%s%s", process->err, process->out);
}

static inline const char *objection_of(const struct reply *reply)
{
	return reply->status == 200 ? NULL : formatted("%d %.300s", reply->status, reply->body);
}

/* Copies of the piece, in each of which a "$" becomes its number in five digits. */
static inline const char *repeated(const char *piece, size_t count)
{
	struct buffer text = {0};
	const char *mark = strchr(piece, '$');

	for (size_t i = 0; i < count; i++) {
		if (mark)
			buffer_format(&text, "%.*s%05zu%s", (int)(mark - piece), piece, i,
			              mark + 1);
		else
			buffer_add_string(&text, piece);
	}
	return count ? test_keep(buffer_take(&text)) : "";
}

/* START and END with as many "a" between them as make that size. */
static inline const char *padded(const char *start, const char *end, size_t size)
{
	return formatted("%s%s%s", start, repeated("a", size - strlen(start) - strlen(end)), end);
}
