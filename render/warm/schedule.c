/* Decides when a server warms itself. */
#include "render/warm/schedule.h"

#include <inttypes.h>

#include "core/base/cleanup.h"
#include "core/base/log.h"
#include "core/base/ticker.h"
#include "core/base/timing.h"
#include "render/warm/warm.h"

#define LOOK_EVERY_NS (250 * MILLISECOND)

/* Each run walks the tree and reads the sitemaps, so a burst of purges shares one. */
#define REST_NS SECOND

struct schedule {
	struct ticker *ticker;
	struct view view;
	struct source *source;
	int64_t ran_ns;    /* the steady time at which the last run began; 0 before the first */
	int64_t purged_ns; /* the latest purge at that time */
};

static bool schedule_watch(const struct warm_tally *tally, void *ticker)
{
	(void)tally;
	return !ticker_stopping(ticker);
}

/* False if another warmer is at work, and may have been given other pages. */
static bool schedule_run(struct schedule *schedule, struct ticker *ticker)
{
	const struct warm_plan plan = {
		.deadline_ns = FOREVER,
		.server_source = schedule->source,
		.watch = schedule_watch,
		.context = ticker,
	};
	struct warm_tally tally;
	struct error error;
	enum warm_ending ending = warm_run(&schedule->view, &plan, &tally, &error);

	if (ending == WARM_FAILED)
		log_line("warm-every: %s", error.message);
	else if (ending == WARM_FINISHED && tally.rendered + tally.failed > 0)
		log_line("warm-every: %" PRIu64 " rendered, %" PRIu64 " fresh, %" PRIu64 " failed",
		         tally.rendered, tally.fresh, tally.failed);
	return ending != WARM_BUSY;
}

static int64_t schedule_tick(struct ticker *ticker, void *context)
{
	struct schedule *schedule = context;
	int64_t now_ns = time_steady();

	view_refresh(&schedule->view, now_ns);

	const struct settings *settings = schedule->view.settings;

	if (settings->warm_every_ns == 0 || settings->dev)
		return REST_NS;

	int64_t purged_ns = tree_summary(schedule->view.tree).latest_ns;

	if (schedule->ran_ns && purged_ns == schedule->purged_ns &&
	    now_ns < time_add(schedule->ran_ns, settings->warm_every_ns))
		return LOOK_EVERY_NS;

	if (schedule_run(schedule, ticker)) {
		schedule->ran_ns = now_ns;
		schedule->purged_ns = purged_ns;
	}
	return REST_NS;
}

struct schedule *schedule_start(struct cache *cache, struct source *source)
{
	struct schedule *schedule = NEW(struct schedule);

	schedule->view = view_open(cache);
	schedule->source = source;
	schedule->ticker = ticker_start("warm-every", schedule_tick, schedule);
	return schedule;
}

void schedule_stop(struct schedule **schedule)
{
	if (!*schedule)
		return;
	ticker_stop(&(*schedule)->ticker);
	view_close(&(*schedule)->view);
	free(TAKE(*schedule));
}
