/* The relays' interface, for settings that configure none. */
#include "core/relay/relay.h"

bool relay_configured(const struct settings *settings)
{
	return settings->fleet.redis || settings->edge.strategy > EDGE_SWR_PERIODIC;
}

bool relay_check(const struct settings *settings, struct error *error)
{
	return !relay_configured(settings) || error_usage(error, "this build has no relays yet");
}

bool relays_start(struct cache *cache, struct relays **relays, struct error *error)
{
	struct view view = view_open(cache);
	bool sound = relay_check(view.settings, error);

	view_close(&view);
	*relays = NULL;
	return sound;
}

void relays_reload(struct relays *relays)
{
	(void)relays;
}

void relays_stop(struct relays **relays)
{
	*relays = NULL;
}

bool relays_cut_off(const struct relays *relays)
{
	return relays != NULL;
}

struct confirmation relay_confirm(const struct view *view, uint64_t id)
{
	(void)id;
	return (struct confirmation){!relay_configured(view->settings), json_object(), {{0}}};
}

void confirmation_free(struct confirmation *confirmation)
{
	json_decref(confirmation->json);
	list_free(&confirmation->sentences);
}

struct backlog relay_backlog(const struct view *view)
{
	uint64_t id = relay_configured(view->settings) ? 1 : UINT64_MAX;

	return (struct backlog){id, id};
}

json_t *relay_status(const struct view *view)
{
	(void)view;
	return json_pack("{s:n, s:n}", "edge", "fleet");
}

void relay_describe(const json_t *status, struct list *sentences)
{
	(void)status;
	(void)sentences;
}
