/* Ties one of our objects to a scope: `SCOPED(job) *job = job_find(...)` calls job_free on the way out. */
#pragma once

#define DEFINE_SCOPED(name) \
    static inline void name##_free_scoped(struct name **object) \
    { \
        if (*object) \
            name##_free(*object); \
    }

#define SCOPED(name) __attribute__((cleanup(name##_free_scoped))) struct name
