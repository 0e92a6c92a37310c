/* The ways in which a request is answered. Each queues a response, and ends the steps. */
#pragma once

#include "serve/request/request.h"

#define CACHE_STATUS_HIT "vpcache; hit"
#define CACHE_STATUS_STALE "vpcache; hit; detail=stale"

/* The request's page, after its preconditions and range. */
enum step reply_page(struct request *request, enum outcome outcome, const char *cache_status);

/* The request's page as the body of an error. */
enum step reply_error_page(struct request *request, unsigned status, enum outcome outcome);

/* The private answer in the request's result, as it arrives. */
enum step reply_stream(struct request *request, enum outcome outcome, const char *cache_status);

/* A line of plain text. `extra` may be NULL. */
enum step reply_message(struct request *request, unsigned status, const char *message,
                        const struct field *extra, enum outcome outcome);
enum step reply_unavailable(struct request *request);

/* The whole of a fresh page, as any request with this one's name would get it; or NULL. */
struct MHD_Response *reply_prepare(struct request *request, struct page *page, int64_t wall_ns);

/* Queues the response, which stays the caller's, and counts and logs the request. */
void reply_queue(struct request *request, struct MHD_Response *response, unsigned status,
                 int64_t size_bytes, enum outcome outcome);

void reply_note_visit(const struct request *request, const struct page *page);
