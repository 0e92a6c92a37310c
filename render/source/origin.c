/* The origin source: an HTTP server, reached over connections that are kept for the next render. */
#include "render/source/source.h"

#include <sys/queue.h>

#include "core/base/cleanup.h"
#include "render/source/transfer.h"

/* One render uses it at a time, so there are never more of them than of workers. */
struct connection {
	CURL *client;
	CURLM *multi; /* it holds the socket */
	SLIST_ENTRY(connection) link;
};

struct origin {
	struct source source;
	pthread_mutex_t mutex;
	SLIST_HEAD(, connection) idle; /* the latest first, as it is the likeliest to be open */
};

static struct connection *take_idle(struct origin *origin)
{
	LOCKED(&origin->mutex);
	struct connection *connection = SLIST_FIRST(&origin->idle);

	if (connection)
		SLIST_REMOVE_HEAD(&origin->idle, link);
	return connection;
}

static void put_idle(struct origin *origin, struct connection *connection)
{
	LOCKED(&origin->mutex);
	SLIST_INSERT_HEAD(&origin->idle, connection, link);
}

static bool origin_render(struct source *source, const struct ask *ask, struct sink *sink,
                          struct error *error)
{
	struct origin *origin = CONTAINER_OF(source, struct origin, source);
	struct connection *connection = take_idle(origin);

	if (!connection) {
		connection = NEW(struct connection);
		connection->client = client_new();
	}
	if (!connection->multi)
		connection->multi = curl_multi_init();

	bool whole = transfer_run(connection->multi, connection->client, ask, sink, error);

	put_idle(origin, connection);
	return whole;
}

static void origin_close(struct source *source)
{
	struct origin *origin = CONTAINER_OF(source, struct origin, source);

	for (struct connection *connection; (connection = take_idle(origin));) {
		client_free(&connection->client);
		curl_multi_cleanup(connection->multi);
		free(connection);
	}
	pthread_mutex_destroy(&origin->mutex);
	free(origin);
}

bool origin_open(struct cache *cache, struct source **source, struct error *error)
{
	static const struct source_type type = {.render = origin_render, .close = origin_close};
	struct origin *origin = NEW(struct origin);

	(void)cache;
	(void)error;
	origin->source.type = &type;
	pthread_mutex_init(&origin->mutex, NULL);
	*source = &origin->source;
	return true;
}
