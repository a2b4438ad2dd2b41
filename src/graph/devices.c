/* Keeps device configurations with the nodes and values that they describe. */
#include "graph/devices.h"

bool node_has_operand(const Node *node, const Value *value) {
    if (value->producer == node)
        return !value->removed;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) == value)
            return true;
    return false;
}

bool node_is_sharded(const Node *node) {
    for (const DeviceConfig *config = node->devices; config; config = config->next)
        for (size_t i = 0; i < config->shardings.count; i++)
            if (config->shardings.items[i].value &&
                node_has_operand(node, config->shardings.items[i].value))
                return true;
    return false;
}

static Sharding *sharding_of(const DeviceConfig *config, const Value *value) {
    for (size_t i = 0; value && i < config->shardings.count; i++)
        if (config->shardings.items[i].value == value)
            return &config->shardings.items[i];
    return NULL;
}

static bool configs_conflict(const DeviceConfig *a, const DeviceConfig *b) {
    if (a->has_stage && b->has_stage && a->stage != b->stage)
        return true;
    for (size_t i = 0; i < a->shardings.count; i++) {
        const Sharding *other = sharding_of(b, a->shardings.items[i].value);
        if (other && !bytes_equal(other->message, a->shardings.items[i].message))
            return true;
    }
    return false;
}

bool devices_conflict(const DeviceConfig *a, const DeviceConfig *b) {
    for (; a; a = a->next)
        for (const DeviceConfig *other = b; other; other = other->next)
            if (bytes_equal(a->id, other->id) && configs_conflict(a, other))
                return true;
    return false;
}

static DeviceConfig *config_like(Arena *arena, DeviceConfig **list, const DeviceConfig *model) {
    while (*list && !bytes_equal((*list)->id, model->id))
        list = &(*list)->next;
    if (!*list) {
        *list = NEW(arena, DeviceConfig);
        **list = (DeviceConfig){.id = model->id, .message = model->message};
    }
    return *list;
}

void devices_merge(Arena *arena, DeviceConfig **list, const DeviceConfig *from) {
    for (; from; from = from->next) {
        DeviceConfig *config = config_like(arena, list, from);
        if (!config->has_stage) {
            config->has_stage = from->has_stage;
            config->stage = from->stage;
        }
        for (size_t i = 0; i < from->shardings.count; i++) {
            Sharding sharding = from->shardings.items[i];
            if (sharding.value && !sharding_of(config, sharding.value))
                ARENA_PUSH(arena, &config->shardings, sharding);
        }
    }
}

void devices_inherit(Node *node, const Node *from) {
    devices_merge(&node->graph->model->arena, &node->devices, from->devices);
}

bool devices_can_rebind(const Value *from, const Value *to) {
    for (const Use *use = from->graph->model->has_devices ? from->uses : NULL; use; use = use->next)
        for (const DeviceConfig *config = use->node->devices; config; config = config->next) {
            const Sharding *own = sharding_of(config, from);
            const Sharding *other = sharding_of(config, to);
            if (own && other && node_has_operand(use->node, to) &&
                !bytes_equal(own->message, other->message))
                return false;
        }
    return true;
}

void devices_rebind(Node *node, const Value *from, const Value *to) {
    for (DeviceConfig *config = node->devices; config && from != to; config = config->next) {
        if (!sharding_of(config, from))
            continue;
        /* A lossy rule may change the rank, and with it what an axis means. */
        bool holds = !from->type.has_rank || !to->type.has_rank || from->type.rank == to->type.rank;
        size_t count = 0;
        for (size_t i = 0; i < config->shardings.count; i++) {
            Sharding sharding = config->shardings.items[i];
            if (sharding.value == from && holds)
                config->shardings.items[count++] = (Sharding){to, sharding.message};
            else if (sharding.value != from && sharding.value != to)
                config->shardings.items[count++] = sharding;
        }
        config->shardings.count = count;
    }
}
