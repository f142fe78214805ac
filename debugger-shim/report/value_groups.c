#include "report/value_groups.h"

#include "report/json.h"

static void clear_group(void *group)
{
    g_array_unref(((struct value_group *)group)->ranks);
}

GArray *value_groups_new(void)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct value_group));
    g_array_set_clear_func(groups, clear_group);
    return groups;
}

guint value_groups_begin(GArray *groups, const struct snapshot *snapshot, const struct variable *variable,
                         int rank)
{
    struct value_group group = { variable, snapshot_location(snapshot, variable->site), rankset_new() };
    rankset_add(group.ranks, rank);
    g_array_append_val(groups, group);
    return groups->len - 1;
}

const char *value_scope(const struct snapshot *snapshot, const struct variable *variable)
{
    const struct location *location = snapshot_location(snapshot, variable->site);
    return location ? location->function : variable->scope;
}

const char *value_text(const struct variable *variable)
{
    if (variable->kind == VARIABLE_OPTIMIZED_OUT)
        return "optimized out";
    return variable->value ?: variable->kind == VARIABLE_NOT_FOUND ? "not found" : "unknown";
}

bool value_is_nan(const struct variable *variable)
{
    return variable->kind == VARIABLE_REAL && strcasestr(value_text(variable), "nan");
}

bool value_is_infinite(const struct variable *variable)
{
    return variable->kind == VARIABLE_REAL && strcasestr(value_text(variable), "inf");
}

static json_t *group_json(const struct value_group *group)
{
    static const char *const kinds[] = {
        [VARIABLE_INTEGER] = "integer",
        [VARIABLE_REAL] = "real",
        [VARIABLE_BOOLEAN] = "boolean",
        [VARIABLE_OTHER] = "other",
        [VARIABLE_OPTIMIZED_OUT] = "optimized_out",
        [VARIABLE_UNREADABLE] = "unreadable",
        [VARIABLE_NOT_FOUND] = "not_found",
    };
    const struct variable *variable = group->variable;
    json_t *object = json_pack("{soss}", "ranks", json_ranks(group->ranks), "kind", kinds[variable->kind]);
    bool has_value = variable_kind_is_scalar(variable->kind) || variable->kind == VARIABLE_OTHER;
    json_put_text(object, has_value ? "value" : "reason", variable->value);
    json_put_text(object, "function", group->location ? group->location->function : NULL);
    json_put_text(object, "file", group->location ? group->location->file : NULL);
    json_put_text(object, "scope", variable->scope);
    if (variable->may_be_unset)
        json_object_set_new(object, "may_be_unset", json_true());
    return object;
}

json_t *value_groups_json(const char *name, const GArray *groups)
{
    json_t *array = json_array();
    FOR_EACH (const struct value_group, group, groups)
        json_array_append_new(array, group_json(group));
    return json_pack("{soso}", "name", json_text(name), "groups", array);
}
