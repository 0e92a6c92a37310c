/* Hands a finished answer to the sink. */
#pragma once

#include "render/site/answer/answer.h"
#include "render/source/source.h"

/* A file is sent in pieces, so it may be of any size. */
bool answer_send(const struct answer *answer, bool with_body, struct sink *sink,
                 struct error *error);
