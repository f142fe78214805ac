/* The page's strings. Its tables hold their indexes, so each is stored once. */
#pragma once

#include "common/cleanup.h"

#include <jansson.h>

/* As the text report would print it. Null for NULL. */
json_t *json_printable(const char *text);

struct texts;

struct texts *texts_new(void);
void texts_free(struct texts *texts);
DEFINE_SCOPED(texts)

/* NULL gives 0, the index of "". */
int texts_add(struct texts *texts, const char *text);

/* The same, and frees the text. */
int texts_take(struct texts *texts, char *text);

json_t *texts_json(const struct texts *texts);
